#include "readers/ftrace/dat/time_options.h"

#include <algorithm>

#include "converter/base/text/text.h"
#include "readers/common/linux/scan.h"
#include "readers/common/tick_rate.h"
#include "readers/ftrace/rows.h"

namespace traceconv::ftrace {
namespace {

int64_t clamp_to_int64(__int128_t value) {
  return static_cast<int64_t>(std::clamp<__int128_t>(value, kInt64Min, kInt64Max));
}

int64_t number_in_option(ByteCursor in) {
  std::string_view text = trim(until_nul(in.rest()));
  const bool is_negative = scan::take_prefix(text, "-");
  const std::optional<uint64_t> number = scan::c_number<uint64_t>(text);
  if (!number) in.fail("a time offset is not a number");
  return static_cast<int64_t>(is_negative ? 0 - *number : *number);
}

}  // namespace

void TimeOptions::read_date(ByteCursor in) {
  offset_ns_ = saturating_add(offset_ns_, saturating_mul(number_in_option(in), 1000));
  has_date_ = true;
  is_plain_ = false;
}

void TimeOptions::read_offset(ByteCursor in) {
  offset_ns_ = saturating_add(offset_ns_, number_in_option(in));
  is_plain_ = false;
}

void TimeOptions::read_tsc(ByteCursor in) {
  tsc_multiplier_ = in.read<uint32_t>("TSC multiplier");
  tsc_shift_ = std::min<uint32_t>(in.read<uint32_t>("TSC shift"), 127);
  is_plain_ = false;
}

void TimeOptions::read_guest_shift(ByteCursor in) {
  in.skip(8, "host's trace id");
  interpolates_ = (in.read<uint32_t>("time shift flags") & 1) != 0;
  const auto cpus = in.read<uint32_t>("number of shifted CPUs");
  if (cpus > kMaxCpus) in.fail("the time shift names too many CPUs");
  shifts_.assign(cpus, {});
  for (std::vector<Shift>& shifts : shifts_) {
    const auto count = in.read<uint32_t>("number of time shifts");
    const auto times = in.array<int64_t>(count, "times of shifts");
    const auto offsets = in.array<int64_t>(count, "offsets of shifts");
    const auto scales = in.array<uint64_t>(count, "scales of shifts");
    for (size_t i = 0; i < count; ++i) shifts.push_back({times[i], offsets[i], scales[i]});
  }
  for (std::vector<Shift>& shifts : shifts_) {
    for (Shift& shift : shifts) {
      if (!in.empty()) shift.scale_fraction_bits = std::min<uint64_t>(in.read<uint64_t>("fraction bits"), 127);
    }
    std::stable_sort(shifts.begin(), shifts.end(), [](const Shift& a, const Shift& b) { return a.time < b.time; });
  }
  is_plain_ = false;
}

void TimeOptions::set_tick_rate(int64_t hz) {
  tick_hz_ = hz;
  is_plain_ = false;
}

int64_t TimeOptions::to_host(int64_t time, const std::vector<Shift>& shifts) const {
  if (shifts.empty()) return time;
  if (shifts.size() == 1) return saturating_add(time, shifts[0].offset);
  const auto after = std::upper_bound(shifts.begin() + 1, shifts.end() - 1, time,
                                      [](int64_t t, const Shift& shift) { return t < shift.time; });
  const Shift& before = after[-1];
  int64_t offset = before.offset;
  if (const int64_t span = saturating_sub(after->time, before.time); interpolates_ && span > 0) {
    const __int128_t drift = __int128_t{saturating_sub(time, before.time)} * saturating_sub(after->offset, offset);
    offset = saturating_add(offset, clamp_to_int64((drift + span / 2) / span));
  }
  return saturating_add(clamp_to_int64((__int128_t{time} * before.scale) >> before.scale_fraction_bits), offset);
}

int64_t TimeOptions::convert(uint64_t timestamp, uint16_t cpu) const {
  int64_t time = clamp_to_int64(timestamp);
  if (cpu < shifts_.size()) time = to_host(time, shifts_[cpu]);
  if (has_tsc()) time = clamp_to_int64((__int128_t{time} * tsc_multiplier_) >> tsc_shift_);
  if (tick_hz_ != 0) time = ticks_to_ns(time, tick_hz_);
  return saturating_add(time, offset_ns_);
}

}  // namespace traceconv::ftrace
