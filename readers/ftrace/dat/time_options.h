#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "converter/base/byte_cursor.h"

namespace traceconv::ftrace {

// The options of trace.dat that turn a page's timestamps into nanoseconds, applied in trace-cmd's order.
class TimeOptions {
 public:
  void read_date(ByteCursor in);
  void read_offset(ByteCursor in);
  void read_tsc(ByteCursor in);
  void read_guest_shift(ByteCursor in);
  void set_tick_rate(int64_t hz);

  int64_t to_ns(uint64_t timestamp, uint16_t cpu) const {
    if (is_plain_ && timestamp <= kInt64Max) [[likely]]
      return static_cast<int64_t>(timestamp);
    return convert(timestamp, cpu);
  }

  bool has_date() const { return has_date_; }
  bool has_tsc() const { return tsc_multiplier_ != 0; }
  bool is_guest() const { return !shifts_.empty(); }
  int64_t offset_ns() const { return offset_ns_; }

 private:
  // One measurement of a guest's clock against its host's.
  struct Shift {
    int64_t time = 0;
    int64_t offset = 0;
    uint64_t scale = 1;
    uint64_t scale_fraction_bits = 0;
  };

  int64_t convert(uint64_t timestamp, uint16_t cpu) const;
  int64_t to_host(int64_t time, const std::vector<Shift>& shifts) const;

  bool is_plain_ = true;
  bool has_date_ = false;
  int64_t offset_ns_ = 0;
  uint32_t tsc_multiplier_ = 0;
  uint32_t tsc_shift_ = 0;
  int64_t tick_hz_ = 0;
  bool interpolates_ = false;
  std::vector<std::vector<Shift>> shifts_;  // By CPU, in time order.
};

}  // namespace traceconv::ftrace
