#include "converter/symbols/unwind/frame_table.h"

#include <dwarf.h>
#include <elf.h>

#include <algorithm>
#include <map>

#include "converter/symbols/elf/dwarf_file.h"

namespace traceconv::symbols {

FrameTable::FrameTable(const ElfFile& file, Kind kind)
    : kind_(kind), is_arm_(file.machine == EM_AARCH64), order_(file.order) {
  if (kind == Kind::kEhFrame) read_eh_frame(file);
  for (const char* name : {".debug_frame", ".zdebug_frame"}) {
    if (kind == Kind::kDebugFrame && file.section(name) != nullptr) bytes_ = read_inflated(file, *file.section(name));
  }
  if (bytes_.size() > UINT32_MAX) file.fail("its unwind table is larger than 4 GB");
  index_functions();
}

// Without section headers, the index that the loader uses says where the table starts.
void FrameTable::read_eh_frame(const ElfFile& file) {
  if (const Section* section = file.section(".eh_frame")) {
    address_ = section->address;
    bytes_ = file.read(*section);
    return;
  }
  if (!file.unwind_index || !file.has_code) return;
  constexpr uint64_t kHeadSize = 12;
  const std::string head = file.read({.name = ".eh_frame_hdr", .offset = file.unwind_index->offset, .size = kHeadSize});
  ByteCursor in(head, {{}, file.unwind_index->address}, order_);
  address_ = take_encoded_address(in, static_cast<uint8_t>(in.bytes(4, "encodings")[1]));
  for (const Segment& segment : file.segments) {
    if (const uint64_t before = address_ - segment.address; before < segment.file_size) {
      bytes_ = file.read({.name = ".eh_frame", .offset = segment.offset + before, .size = segment.file_size - before});
      return;
    }
  }
}

void FrameTable::index_functions() {
  std::map<uint64_t, std::optional<uint8_t>> encodings;  // Of the common entries so far.
  for (uint64_t offset = 0, next = 0; offset < bytes_.size(); offset = next) {
    try {
      Entry entry = entry_at(offset);
      next = entry.end;
      if (!entry.common) continue;
      auto [encoding, is_new] = encodings.try_emplace(*entry.common);
      if (is_new) encoding->second = common_entry_at(*entry.common).address_encoding;
      const std::optional<uint8_t> known = encoding->second;
      if (!known) continue;
      const uint64_t start = take_encoded_address(entry.body, *known);
      const uint64_t size = take_encoded_address(entry.body, *known & 0x0f);
      if (size - 1 < UINT32_MAX)
        functions_.push_back({start, static_cast<uint32_t>(size), static_cast<uint32_t>(offset)});
    } catch (const InputError&) {
      if (next == offset) break;  // The end mark, or a length that leads nowhere.
    }
  }
  if (!std::ranges::is_sorted(functions_, {}, &Function::start))
    std::ranges::stable_sort(functions_, {}, &Function::start);
}

FrameTable::Entry FrameTable::entry_at(uint64_t offset) const {
  ByteCursor in(bytes_, {{}, address_}, order_);
  in.skip(offset, "entry");
  uint64_t size = in.read<uint32_t>("length");
  const bool is_wide = size == UINT32_MAX;
  if (is_wide) size = in.read<uint64_t>("length");
  const uint64_t body_offset = bytes_.size() - in.remaining();
  Entry entry{in.take(size, "entry"), std::nullopt, body_offset + size};
  const uint64_t id = is_wide ? entry.body.read<uint64_t>("id") : entry.body.read<uint32_t>("id");
  if (kind_ == Kind::kEhFrame && id != 0) entry.common = body_offset - id;
  if (kind_ == Kind::kDebugFrame && id != (is_wide ? UINT64_MAX : UINT32_MAX)) entry.common = id;
  return entry;
}

CommonEntry FrameTable::common_entry_at(uint64_t offset) const {
  const Entry entry = entry_at(offset);
  ByteCursor in = entry.body;
  const auto version = in.read<uint8_t>("version");
  const std::string_view letters = in.c_string("augmentation");
  CommonEntry common;
  common.has_augmentation = letters.starts_with('z');
  if (entry.common || (!common.has_augmentation && !letters.empty() && letters != "S"))
    in.fail("an entry is of an unknown kind");
  if (version >= 4) in.skip(2, "sizes of an address");
  common.code_unit = in.varint("code alignment");
  common.data_unit = take_signed_leb128(in);
  common.return_register = version == 1 ? in.read<uint8_t>("return register") : in.varint("return register");
  ByteCursor data = in.take(common.has_augmentation ? in.varint("size") : 0, "augmentation");
  constexpr size_t kMostLetters = 16;
  for (const char letter : letters.substr(0, kMostLetters)) {
    if (letter == 'S') common.signal = true;
    if (letter != 'L' && letter != 'P' && letter != 'R') continue;
    const auto encoding = data.read<uint8_t>("encoding");
    if (letter == 'P') take_encoded_address(data, encoding & 0x0f);
    if (letter == 'R') common.address_encoding = encoding;
  }
  common.instructions = in;
  return common;
}

std::optional<FrameRule> FrameTable::rule_at(uint64_t address) const try {
  const auto after = std::ranges::upper_bound(functions_, address, {}, &Function::start);
  if (after == functions_.begin() || address - after[-1].start >= after[-1].size) return std::nullopt;
  Entry entry = entry_at(after[-1].entry);
  const CommonEntry common = common_entry_at(entry.common.value_or(0));
  ByteCursor& in = entry.body;
  take_encoded_address(in, common.address_encoding);         // Where the function starts,
  take_encoded_address(in, common.address_encoding & 0x0f);  // and its size.
  if (common.has_augmentation) in.skip(in.varint("size"), "augmentation");
  return run_frame_program(common, in, after[-1].start, address, is_arm_);
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace traceconv::symbols
