#include "readers/nettrace/container.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <ctime>

#include "converter/base/text/text.h"
#include "converter/ir/limits.h"
#include "readers/common/holes.h"

namespace traceconv::nettrace {
namespace {

using wire::BlockKind;

constexpr LossKind kUnknownBlock{"nettrace.unknown_block", "skipped blocks of unknown kind"};

constexpr std::string_view kSerializer = "!FastSerialization.1";
constexpr std::string_view kObjectStart = "\x05\x05\x01";
constexpr char kObjectEnd = 6;
constexpr char kLastObject = 1;
constexpr size_t kLongestObjectHeader = 128;
// In version 6, after the block's size: its kind, the size of its header, and the flag for compressed rows.
constexpr std::string_view kEventBlockStart("\2\x14\0\1\0", 5);
constexpr uint64_t kBlockSizeBytes = 3;
constexpr size_t kWindowSize = 1 << 10;
constexpr int64_t kSecondNs = 1'000'000'000;
constexpr int64_t kUsualIntervalNs = 1'000'000;

std::optional<int64_t> read_date(ByteCursor& in) {
  const auto parts = in.array<uint16_t>(8, "start date");
  if (parts[0] < 1970 || parts[0] > 2200) return std::nullopt;
  tm date{};
  date.tm_year = parts[0] - 1900;
  date.tm_mon = parts[1] - 1;
  date.tm_mday = parts[3];
  date.tm_hour = parts[4];
  date.tm_min = parts[5];
  date.tm_sec = parts[6];
  return saturating_add(saturating_mul(timegm(&date), kSecondNs), parts[7] * int64_t{1'000'000});
}

void read_clock_and_pointer_size(ByteCursor& in, FileHeader& header) {
  header.start_unix_ns = read_date(in);
  header.start_ticks = in.read<int64_t>("start time");
  header.ticks_per_second = in.read<int64_t>("tick rate");
  if (header.ticks_per_second <= 0) in.fail(fmt::format("the tick rate is {}", header.ticks_per_second));
  header.pointer_size = in.read<uint32_t>("pointer size");
  if (header.pointer_size != 4 && header.pointer_size != 8) {
    in.fail(fmt::format("the pointer size is {}, not 4 or 8", header.pointer_size));
  }
}

struct ObjectType {
  uint32_t version;
  std::string_view name;
};

ObjectType read_object_type(ByteCursor& in) {
  const Place start = in.place();
  if (in.bytes(kObjectStart.size(), "object header") != kObjectStart) throw InputError(start, "no object starts here");
  const auto version = in.read<uint32_t>("object version");
  in.skip(sizeof(uint32_t), "lowest reader version");
  const std::string_view name = in.bytes(in.read<uint32_t>("type name size"), "type name");
  if (in.read<char>("end of the type") != kObjectEnd) throw InputError(start, "the object's type does not end");
  return {version, name};
}

void read_trace_object(ByteCursor& in, FileHeader& header) {
  if (in.bytes(kSerializer.size(), "serializer name") != kSerializer) in.fail("the serializer is unknown");
  const ObjectType type = read_object_type(in);
  if (type.name != "Trace") in.fail("the first object is not Trace");
  if (type.version != 4 && type.version != 5)
    in.fail(fmt::format("NetTrace version {} is not supported", type.version));
  read_clock_and_pointer_size(in, header);
  header.pid = in.read<int32_t>("process id");
  header.cpu_count = in.read<uint32_t>("cpu count");
  header.sample_interval_ns = in.read<int32_t>("sampling interval");
  in.skip(1, "end of the Trace object");
  header.size = in.place().offset;
}

void read_trace_block(const Input& input, ByteCursor& start, FileHeader& header) {
  const auto version = start.read<uint32_t>("major version");
  if (version != wire::kMajorVersion) start.fail(fmt::format("NetTrace version {} is not supported", version));
  start.skip(sizeof(uint32_t), "minor version");
  const auto word = start.read<uint32_t>("block header");
  if (static_cast<BlockKind>(word >> 24) != BlockKind::kTrace) start.fail("the first block is not Trace");
  Buffer body;
  input.read_at(start.place().offset, body, word & wire::kMaxBlockSize);
  ByteCursor in = ByteCursor(body.view(), start.place()).take(word & wire::kMaxBlockSize, "the Trace block");
  header.size = start.place().offset + body.size();
  read_clock_and_pointer_size(in, header);
  for (auto count = in.read<uint32_t>("key count"); count != 0; --count) header.notes.read_pair(in);

  const Notes& notes = header.notes;
  header.is_v6 = true;
  header.is_ours = notes.text(wire::kWriterKey) == wire::kWriterName;
  header.has_made_leaves = header.is_ours && !notes.has(wire::kRuntimeFormKey);
  header.cpu_count = notes.number(header.is_ours ? wire::kKnownCpusKey : wire::kCpuCountKey).value_or(0);
  header.sample_interval_ns = notes.number("ExpectedCPUSamplingRate").value_or(0);
  header.shift_ns = notes.number(wire::kTimeShiftKey).value_or(0);
}

std::optional<BlockKind> kind_of_object(std::string_view name) {
  if (name == "EventBlock") return BlockKind::kEvents;
  if (name == "MetadataBlock") return BlockKind::kMetadata;
  if (name == "StackBlock") return BlockKind::kStacks;
  if (name == "SPBlock") return BlockKind::kSequencePoint;
  return std::nullopt;
}

}  // namespace

void Notes::read_pair(ByteCursor& in) {
  constexpr size_t kMaxPairs = 256;
  std::string key = read_utf8(in, "key");
  std::string value = read_utf8(in, "value");
  if (pairs_.size() == kMaxPairs) return;
  memory_ += key.size() + value.size() + 2 * sizeof(*pairs_.begin());
  pairs_.insert_or_assign(std::move(key), std::move(value));
}

std::string Notes::text(std::string_view key) const {
  const auto found = pairs_.find(key);
  return found == pairs_.end() ? std::string() : found->second;
}

std::optional<int64_t> Notes::number(std::string_view key) const {
  const std::string value = text(key);
  int64_t number = 0;
  const bool is_number = std::from_chars(value.data(), value.data() + value.size(), number).ec == std::errc();
  return is_number ? std::optional(number) : std::nullopt;
}

size_t Notes::choice(std::string_view key, std::span<const std::string_view> names) const {
  return static_cast<size_t>(std::find(names.begin(), names.end(), text(key)) - names.begin()) % names.size();
}

int64_t FileHeader::scale(int64_t ticks) const {
  if (kSecondNs % ticks_per_second == 0) return saturating_mul(ticks, kSecondNs / ticks_per_second);
  const __int128_t ns = static_cast<__int128_t>(ticks) * kSecondNs / ticks_per_second;
  return static_cast<int64_t>(std::clamp<__int128_t>(ns, kInt64Min, kInt64Max));
}

FileHeader read_file_header(const Input& input) {
  ByteCursor in(input.head(), input.place(0));
  if (!input.head().starts_with(wire::kMagic)) {
    in.fail(input.head().substr(0, 32).find(kSerializer) != std::string_view::npos
                ? "this is a .netperf file, of .NET Core 2; only its successor, .nettrace, is supported"
                : "this is no NetTrace file: it does not start with \"Nettrace\"");
  }
  in.skip(wire::kMagic.size(), "magic");
  FileHeader header;
  in.read<uint32_t>("serializer name size") == 0 ? read_trace_block(input, in, header) : read_trace_object(in, header);
  if (header.sample_interval_ns <= 0) header.sample_interval_ns = kUsualIntervalNs;
  if (header.cpu_count > UINT16_MAX) header.cpu_count = 0;
  return header;
}

std::optional<Block> BlockStream::next() {
  while (!is_done_) {
    if (std::optional<Block> block = is_v6_ ? next_block() : next_object()) return block;
  }
  return std::nullopt;
}

std::optional<Block> BlockStream::next_block() {
  ByteCursor in = view(offset_, sizeof(uint32_t));
  if (in.remaining() < sizeof(uint32_t)) {
    losses_.add(kCutShort, in.place());
    is_done_ = true;
    return std::nullopt;
  }
  const auto word = in.read<uint32_t>("block header");
  const auto kind = static_cast<BlockKind>(word >> 24);
  if (kind == BlockKind::kEnd && view(offset_, kHole.size()).rest() == kHole) {
    losses_.add(kDamagedBlock, input_.place(offset_), 1, "a hole of zero bytes");
    find_next(kEventBlockStart, kBlockSizeBytes);
    return std::nullopt;
  }
  if (kind == BlockKind::kEnd) {
    end_at(in.place().offset);
    return std::nullopt;
  }
  const Place place = input_.place(offset_);
  const Block block = take_body(kind, in.place().offset, word & wire::kMaxBlockSize);
  if (kind != BlockKind::kTrace && kind <= BlockKind::kLabels) return block;
  losses_.add(kUnknownBlock, place);
  return std::nullopt;
}

std::optional<Block> BlockStream::next_object() {
  const Place place = input_.place(offset_);
  ByteCursor in = view(offset_, kLongestObjectHeader);
  if (in.rest() == std::string_view(&kLastObject, 1)) {
    end_at(offset_ + 1);
    return std::nullopt;
  }
  try {
    const std::optional<BlockKind> kind = kind_of_object(read_object_type(in).name);
    const uint64_t size = in.read<uint32_t>("block size");
    const uint64_t start = (in.place().offset + 3) & ~uint64_t{3};
    if (size > kMaxRecordSize) in.fail(fmt::format("a block of {} bytes is too large", size));
    const Place after_header = in.place();
    const std::string_view end = view(start + size, 1).rest();
    if (!end.empty() && end.front() != kObjectEnd)
      throw InputError(after_header, "the block does not end where its size says");
    const Block block = take_body(kind.value_or(BlockKind::kEnd), start, size);
    ++offset_;
    if (kind) return block;
    losses_.add(kUnknownBlock, place);
  } catch (const InputError& error) {
    const bool is_at_end = place.offset + kLongestObjectHeader > input_.size();
    losses_.add(is_at_end ? kCutShort : kDamagedBlock, place, 1, error.cause());
    is_done_ = is_at_end;
    find_next(kObjectStart, 0);
  }
  return std::nullopt;
}

Block BlockStream::take_body(BlockKind kind, uint64_t start, uint64_t size) {
  const uint64_t offset = std::min(start, input_.size());
  const uint64_t present = std::min(size, input_.size() - offset);
  is_done_ = present < size;
  if (is_done_) losses_.add(kCutShort, input_.place(offset_));
  offset_ = start + size;
  return {kind, offset, present, is_done_};
}

void BlockStream::end_at(uint64_t offset) {
  is_done_ = true;
  if (offset < input_.size()) losses_.add(kDamagedBlock, input_.place(offset_), 1, "more bytes follow an end mark");
}

// Goes to the next block that has `mark` after `lead` bytes.
void BlockStream::find_next(std::string_view mark, uint64_t lead) {
  constexpr size_t kStep = 4096;
  for (offset_ += 1 + lead; offset_ < input_.size(); offset_ += kStep) {
    const size_t found = view(offset_, kStep + mark.size()).rest().find(mark);
    if (found == std::string_view::npos) continue;
    offset_ = offset_ + found - lead;
    return;
  }
  is_done_ = true;
}

// Shorter than `size` only at the end of the input.
ByteCursor BlockStream::view(uint64_t offset, uint64_t size) {
  offset = std::min(offset, input_.size());
  size = std::min(size, input_.size() - offset);
  const uint64_t window_end = window_offset_ + window_.size();
  if (offset < window_offset_ || offset + size > window_end) {
    window_.drop_front(offset >= window_offset_ && offset < window_end ? offset - window_offset_ : window_.size());
    window_offset_ = offset;
    input_.read_at(offset + window_.size(), window_,
                   std::max(size + kLongestObjectHeader, kWindowSize) - window_.size());
  }
  return {window_.view().substr(offset - window_offset_, size), input_.place(offset)};
}

std::string read_utf8(ByteCursor& in, const char* what) { return repair_utf8(in.bytes(in.varint(what), what)); }

std::optional<std::string_view> take_utf16(std::string_view& bytes) {
  for (size_t at = 0; at + 1 < bytes.size(); at += sizeof(uint16_t)) {
    if (load<uint16_t>(bytes.data() + at) != 0) continue;
    const std::string_view units = bytes.substr(0, at);
    bytes.remove_prefix(at + sizeof(uint16_t));
    return units;
  }
  return std::nullopt;
}

std::string read_utf16(ByteCursor& in, const char* what) {
  std::string_view rest = in.rest();
  const std::optional<std::string_view> units = take_utf16(rest);
  if (!units) in.fail(fmt::format("{} does not end", what));
  in.skip(units->size() + sizeof(uint16_t), what);
  Buffer text;
  append_utf8_from_utf16(text, *units);
  return std::string(text.view());
}

}  // namespace traceconv::nettrace
