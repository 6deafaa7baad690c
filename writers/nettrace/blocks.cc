#include "writers/nettrace/blocks.h"

#include <ctime>
#include <string>
#include <utility>
#include <vector>

#include "converter/base/text/text.h"

namespace traceconv::nettrace_writer {
namespace {

constexpr int64_t kNanosPerSecond = 1'000'000'000;
constexpr int64_t kYear2000Ns = 946'684'800 * kNanosPerSecond;  // Stands in for a date that the source lacks.
// TraceEvent rounds a mapping's p_vaddr down to this. Ours are at the start of a page already, of whatever size.
constexpr uint32_t kPageSize = 4096;

void put_date(Buffer& to, int64_t unix_ns) {
  const time_t seconds = unix_ns / kNanosPerSecond;
  tm date{};
  gmtime_r(&seconds, &date);
  const auto milliseconds = static_cast<int>(unix_ns % kNanosPerSecond / 1'000'000);
  for (const int part : {date.tm_year + 1900, date.tm_mon + 1, date.tm_wday, date.tm_mday, date.tm_hour, date.tm_min,
                         date.tm_sec, milliseconds}) {
    to.put(static_cast<uint16_t>(part));
  }
}

std::vector<std::pair<std::string_view, std::string>> trace_keys(const TraceInfo& info, uint32_t cpu_count,
                                                                 int64_t shift_ns) {
  std::vector<std::pair<std::string_view, std::string>> keys;
  keys.emplace_back(wire::kCpuCountKey, std::to_string(cpu_count));
  keys.emplace_back(wire::kPageSizeKey, std::to_string(kPageSize));
  if (info.is_dotnet_runtime) keys.emplace_back(wire::kRuntimeFormKey, "1");
  keys.emplace_back(wire::kWriterKey, wire::kWriterName);
  keys.emplace_back(wire::kKnownCpusKey, std::to_string(info.cpu_count));
  if (!info.hostname.empty()) keys.emplace_back(wire::kHostKey, repair_utf8(cut_utf8(info.hostname, 1024)));
  if (shift_ns != 0) keys.emplace_back(wire::kTimeShiftKey, std::to_string(shift_ns));
  if (info.is_profile) {
    keys.emplace_back(wire::kProfileKey, info.profile_duration_ns ? std::to_string(*info.profile_duration_ns) : "");
  }
  for (const TraceInfo::ClockOffset& clock : info.clocks) {
    keys.emplace_back(wire::kClockKeys[static_cast<size_t>(clock.clock)], std::to_string(clock.offset_ns));
  }
  return keys;
}

}  // namespace

size_t begin_block(Buffer& to) {
  to.put(uint32_t{0});
  return to.size();
}

void end_block(Buffer& to, size_t begun, wire::BlockKind kind) {
  const uint32_t header = static_cast<uint32_t>(kind) << 24 | static_cast<uint32_t>(to.size() - begun);
  store(to.data() + begun - sizeof(header), header);
}

size_t begin_sized(Buffer& to) {
  to.put(uint16_t{0});
  return to.size();
}

void end_sized(Buffer& to, size_t begun) {
  store(to.data() + begun - sizeof(uint16_t), static_cast<uint16_t>(to.size() - begun));
}

void RowBlocks::add(std::string_view row) {
  if (bytes_.empty() || bytes_.size() - begun_ >= kFullBlockSize) {
    begun_ = begin_block(bytes_);
    if (kind_ == wire::BlockKind::kMetadata) bytes_.put(uint16_t{0});  // The size of a header, of which there is none.
  }
  bytes_.append(row);
  end_block(bytes_, begun_, kind_);
}

void RowBlocks::move_to(Buffer& to) {
  to.append(bytes_.view());
  bytes_.clear();
}

void append_file_header(Buffer& to, const TraceInfo& info, uint32_t cpu_count, int64_t first_ns, int64_t shift_ns) {
  to.append(wire::kMagic);
  for (const uint32_t word : {0U, wire::kMajorVersion, 0U}) to.put(word);

  const size_t begun = begin_block(to);
  const std::optional<int64_t> to_unix_ns = info.offset_to(Clock::kRealtime);
  const int64_t unix_ns = to_unix_ns ? saturating_add(first_ns, *to_unix_ns) : -1;
  put_date(to, unix_ns >= 0 ? unix_ns : kYear2000Ns);
  // TraceEvent skips events that are at its start time.
  to.put(saturating_add(first_ns, shift_ns) - 1);
  to.put(kNanosPerSecond);
  to.put(uint32_t{sizeof(uint64_t)});  // Invented addresses need 64 bits, whatever the source has.
  const auto keys = trace_keys(info, cpu_count, shift_ns);
  to.put(static_cast<uint32_t>(keys.size()));
  for (const auto& [key, value] : keys) {
    to.put_sized(key);
    to.put_sized(value);
  }
  end_block(to, begun, wire::BlockKind::kTrace);
}

void append_sequence_point(Buffer& to, int64_t ticks, uint32_t event_sequence, uint32_t system_sequence) {
  const size_t begun = begin_block(to);
  to.put(ticks);
  to.put(uint32_t{0});  // Threads and metadata stay known.
  to.put(uint32_t{2});
  for (const uint32_t number : {kEventCapture, event_sequence, kSystemCapture, system_sequence}) to.put_varint(number);
  end_block(to, begun, wire::BlockKind::kSequencePoint);
}

void EventBlocks::begin(int64_t ticks) {
  begun_ = begin_block(to_);
  to_.put(wire::kEventBlockHeaderSize);
  to_.put(wire::kCompressedHeaders);
  to_.put(ticks);
  to_.put(ticks);
  last_ = {};
  last_size_ = 0;
  full_at_ = *begun_ + kFullBlockSize;
}

void EventBlocks::close() {
  if (!begun_) return;
  store(to_.data() + *begun_ + wire::kEventBlockHeaderSize - sizeof(int64_t), last_.ticks);
  end_block(to_, *begun_, wire::BlockKind::kEvents);
  begun_.reset();
}

}  // namespace traceconv::nettrace_writer
