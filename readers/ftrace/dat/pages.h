// The pages of the kernel's ring buffer.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "readers/common/linux/tracepoint_format.h"

namespace traceconv::ftrace {

// Walks the records of one page. The page may be cut short.
class PageCursor {
 public:
  PageCursor(std::string_view page, uint32_t page_size, KernelAbi abi) : order_(abi.order) {
    const size_t header_size = sizeof(uint64_t) + abi.long_size;
    if (page.size() < header_size) return;
    timestamp_ = load<uint64_t>(page.data(), order_);
    const uint64_t commit = load_number(page.data() + sizeof(uint64_t), abi.long_size, order_);
    const size_t end = header_size + (commit & kLengthMask);
    is_hole_ = timestamp_ == 0 && commit == 0;
    is_damaged_ = end > page_size;
    if (is_damaged_) return;
    is_cut_ = end > page.size();
    rest_ = page.substr(header_size, end - header_size);
    follows_gap_ = (commit & kMissedEvents) != 0;
    if (follows_gap_ && (commit & kMissedStored) != 0 && end + abi.long_size <= page.size()) {
      lost_events_ = load_number(page.data() + end, abi.long_size, order_);
    }
  }

  // Moves to the next event. False at the end of the page, or at damage.
  [[gnu::always_inline]] bool next() {
    while (rest_.size() >= 4) {
      const uint32_t word = take_word();
      const uint32_t type = order_ == ByteOrder::kLittle ? word & 31 : word >> kDeltaBits;
      const uint32_t delta = order_ == ByteOrder::kLittle ? word >> 5 : word & kLengthMask;
      if (type - 1 < kLongestShortType) [[likely]]
        return take_payload(size_t{type} * 4, delta);
      if (type == kPadding && delta == 0) return false;
      if (rest_.size() < 4) return fail();
      const uint32_t operand = take_word();
      const uint64_t wide_time = uint64_t{operand} << kDeltaBits | delta;
      if (type == kTimeExtend) {
        timestamp_ += wide_time;
      } else if (type == kTimestamp) {
        timestamp_ = (timestamp_ >> 59 << 59) | wide_time;
      } else {
        // The length counts itself.
        if (operand < 4) return fail();
        if (!take_payload((size_t{operand} - 1) & ~size_t{3}, delta)) return false;
        if (type != kPadding) return true;
      }
    }
    return false;
  }

  uint64_t timestamp() const { return timestamp_; }  // Before next(), the page's.
  std::string_view payload() const { return payload_; }

  bool follows_gap() const { return follows_gap_; }
  std::optional<uint64_t> lost_events() const { return lost_events_; }
  bool is_damaged() const { return is_damaged_; }
  // Zeros would pass for a page without events, but the kernel gives even that a time.
  bool is_hole() const { return is_hole_; }

 private:
  static constexpr int kDeltaBits = 27;
  static constexpr uint32_t kLengthMask = (1U << kDeltaBits) - 1;
  static constexpr uint32_t kMissedEvents = 1U << 31;
  static constexpr uint32_t kMissedStored = 1U << 30;
  static constexpr uint32_t kLongestShortType = 28;
  static constexpr uint32_t kPadding = 29;
  static constexpr uint32_t kTimeExtend = 30;
  static constexpr uint32_t kTimestamp = 31;

  [[gnu::always_inline]] uint32_t take_word() {
    const auto word = load<uint32_t>(rest_.data(), order_);
    rest_.remove_prefix(4);
    return word;
  }

  [[gnu::always_inline]] bool take_payload(size_t size, uint32_t delta) {
    if (size > rest_.size()) [[unlikely]]
      return fail();
    timestamp_ += delta;
    payload_ = {rest_.data(), size};
    rest_.remove_prefix(size);
    return true;
  }

  // Half a record is to be expected where the file ends.
  bool fail() {
    is_damaged_ = !is_cut_;
    return false;
  }

  ByteOrder order_;
  std::string_view rest_;
  std::string_view payload_;
  uint64_t timestamp_ = 0;
  std::optional<uint64_t> lost_events_;
  bool follows_gap_ = false;
  bool is_cut_ = false;
  bool is_damaged_ = false;
  bool is_hole_ = false;
};

}  // namespace traceconv::ftrace
