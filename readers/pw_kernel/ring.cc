#include "readers/pw_kernel/ring.h"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "converter/base/byte_cursor.h"

namespace traceconv::pw_kernel {
namespace {

constexpr int64_t kStampPeriod = int64_t{1} << kStampBits;
constexpr int64_t kMaxStepBack = kStampPeriod / 64;

int64_t signed_step(const Record& from, const Record& to) {
  return (int64_t{to.stamp()} - from.stamp() + kStampPeriod * 3 / 2) % kStampPeriod - kStampPeriod / 2;
}

// Where the newest record of a full ring meets the oldest.
struct Seam {
  size_t oldest = 0;
  bool is_sure = false;
  bool operator==(const Seam&) const = default;
};

// There are three witnesses. The stamps are right while the ring covers less than half their period. The chain of
// switches often breaks at the seam. The write index is exact, but the word taken for it may be something else.
class SeamFinder {
 public:
  explicit SeamFinder(const Ring& ring) : records_(ring.records) {
    weigh_stamps();
    if (!ring.is_cut && ring.hole_slots == 0) find_chain_break();
  }

  Seam find(std::optional<size_t> by_index) const {
    if (by_index && is_plausible(*by_index) && (!break_ || break_->has(*by_index, records_.size())))
      return {*by_index, true};
    if (break_ && !(are_stamps_clear_ && break_->has(by_stamps_, records_.size()))) {
      if (const size_t by_chain = after_largest_step(*break_); is_plausible(by_chain))
        return {by_chain, stands_out(by_chain, *break_)};
    }
    return {by_stamps_, are_stamps_clear_};
  }

 private:
  // Indexes of records, which may go round the end.
  struct Stretch {
    size_t first = 0;
    size_t count = 0;
    bool has(size_t index, size_t size) const { return (index + size - first) % size < count; }
  };

  int64_t step_into(size_t index) const {
    return signed_step(records_[(index + records_.size() - 1) % records_.size()], records_[index]);
  }

  size_t after_largest_step(Stretch stretch) const {
    size_t best = stretch.first;
    for (size_t i = 0; i < stretch.count; ++i) {
      const size_t index = (stretch.first + i) % records_.size();
      if (std::abs(step_into(index)) > std::abs(step_into(best))) best = index;
    }
    return best;
  }

  // They are clear if one step back undoes all the others.
  void weigh_stamps() {
    int64_t sum = 0;
    size_t long_steps_back = 0;
    for (size_t i = 0; i < records_.size(); ++i) {
      sum += step_into(i);
      if (step_into(i) < -kMaxStepBack) ++long_steps_back;
      if (step_into(i) < step_into(by_stamps_)) by_stamps_ = i;
    }
    are_stamps_clear_ = sum == 0 && long_steps_back <= 1 && (step_into(by_stamps_) < 0 || records_.size() == 1);
    if (!are_stamps_clear_) by_stamps_ = after_largest_step({0, records_.size()});
  }

  // A switch takes out the thread that the one before brought in. Several breaks tell nothing.
  void find_chain_break() {
    std::optional<size_t> previous;
    size_t breaks = 0;
    for (size_t i = 0; i < 2 * records_.size(); ++i) {  // The first lap only finds the last switch.
      const Record& record = records_[i % records_.size()];
      if (record.kind() != RecordKind::kSwitch) continue;
      if (i >= records_.size() && records_[*previous % records_.size()].incoming() != record.outgoing()) {
        break_ = {(*previous + 1) % records_.size(), i - *previous};
        ++breaks;
      }
      previous = i;
    }
    if (breaks != 1) break_.reset();
  }

  // Whether the step into `index` is more than twice any other of the stretch, `rival` apart.
  bool stands_out(size_t index, Stretch stretch, std::optional<size_t> rival = {}) const {
    for (size_t i = 0; i < stretch.count; ++i) {
      const size_t other = (stretch.first + i) % records_.size();
      if (other != index && other != rival && 2 * std::abs(step_into(other)) >= std::abs(step_into(index)))
        return false;
    }
    return true;
  }

  // One long silence makes clear stamps lie. It looks like the seam, and the true seam is the next largest step.
  bool is_plausible(size_t oldest) const {
    return !are_stamps_clear_ || oldest == by_stamps_ || stands_out(oldest, {0, records_.size()}, by_stamps_);
  }

  const std::vector<Record>& records_;
  size_t by_stamps_ = 0;
  bool are_stamps_clear_ = false;
  std::optional<Stretch> break_;
};

// The record that the word after the slots points at.
std::optional<size_t> oldest_by_index(std::string_view dump, const Firmware& firmware, const Ring& ring) {
  if (dump.size() < firmware.ring_size + firmware.word_size) return std::nullopt;
  const uint64_t slot =
      ByteCursor(dump.substr(firmware.ring_size), {}, firmware.order).word(firmware.word_size, "index");
  if (slot >= firmware.ring_size / kSlotSize) return std::nullopt;
  const auto found = std::partition_point(ring.records.begin(), ring.records.end(),
                                          [slot](const Record& record) { return record.slot < slot; });
  return static_cast<size_t>(found - ring.records.begin()) % ring.records.size();
}

}  // namespace

Record Record::at(std::string_view slots, uint32_t slot, ByteOrder order) {
  const ArrayView<uint32_t> words(slots.substr(slot * kSlotSize, kSlotSize), order);
  return {slot, words[0], {words[1], words[2], words[3]}};
}

Ring read_ring(std::string_view dump, const Firmware& firmware) {
  Ring ring;
  ring.is_cut = dump.size() < firmware.ring_size;
  const uint64_t slot_count = std::min<uint64_t>(dump.size(), firmware.ring_size) / kSlotSize;
  ring.records.reserve(slot_count);
  uint64_t unused = 0;  // Since the last used slot.
  for (uint32_t slot = 0; slot < slot_count; ++slot) {
    Record record = Record::at(dump, slot, firmware.order);
    if (!record.is_used()) {
      ++unused;
      continue;
    }
    // One slot may have been claimed, and not yet written, by code that an interrupt stopped.
    record.follows_hole = unused > 1;
    if (record.follows_hole) {
      if (ring.hole_slots == 0) ring.first_hole_offset = record.offset() - unused * kSlotSize;
      ring.hole_slots += unused;
    }
    unused = 0;
    if (record.is_defined()) {
      ring.records.push_back(record);
    } else if (ring.undefined++ == 0) {
      ring.first_undefined_offset = record.offset();
    }
  }
  if (unused != 0 || ring.records.empty()) return ring;

  const SeamFinder finder(ring);
  const Seam seam = finder.find(oldest_by_index(dump, firmware, ring));
  ring.is_order_sure = seam.is_sure;
  ring.needs_index = seam != finder.find(std::nullopt);
  std::rotate(ring.records.begin(), ring.records.begin() + static_cast<ptrdiff_t>(seam.oldest), ring.records.end());
  return ring;
}

// After an interrupt, the next stamps are back where they were. After a silence of nearly a period, they are not.
int64_t stamps_before(std::span<const Record> records, size_t index) {
  constexpr int64_t kAlwaysStepBack = 256;
  constexpr size_t kMaxNestedInterrupts = 8;
  const Record& previous = records[index - 1];
  const int64_t step = signed_step(previous, records[index]);
  if (step >= -kAlwaysStepBack) return step;
  if (step < -kMaxStepBack) return step + kStampPeriod;
  for (size_t later = index + 1; later <= index + kMaxNestedInterrupts; ++later) {
    if (later == records.size() || signed_step(previous, records[later]) >= 0) return step;
  }
  return step + kStampPeriod;
}

}  // namespace traceconv::pw_kernel
