#include "converter/symbols/elf/pe_file.h"

#include <algorithm>

#include "converter/base/byte_cursor.h"
#include "converter/base/errors.h"

namespace traceconv::symbols {
namespace {

std::string bytes_at(const File& file, uint64_t offset, size_t size) {
  if (offset >= file.size()) return {};
  std::string bytes(size, '\0');
  bytes.resize(file.read_at(offset, bytes.data(), bytes.size()));
  return bytes;
}

// Where the header that follows "PE\0\0" is.
std::optional<uint64_t> pe_header_offset(const File& file) {
  constexpr size_t kDosHeaderSize = 64;
  const std::string dos = bytes_at(file, 0, kDosHeaderSize);
  if (dos.size() < kDosHeaderSize || !dos.starts_with("MZ")) return std::nullopt;
  const uint64_t offset = load<uint32_t>(&dos[kDosHeaderSize - 4], ByteOrder::kLittle);
  if (bytes_at(file, offset, 4) != std::string_view("PE\0\0", 4)) return std::nullopt;
  return offset + 4;
}

std::string signature_in_debug_directory(const File& file, uint64_t offset, uint32_t size) {
  constexpr size_t kEntrySize = 28;
  constexpr uint32_t kR2rMapEntry = 21;
  constexpr size_t kSignatureSize = 16;
  const std::string entries = bytes_at(file, offset, std::min<size_t>(size, 64 * kEntrySize));
  for (size_t at = 0; at + kEntrySize <= entries.size(); at += kEntrySize) {
    if (load<uint32_t>(&entries[at + 12], ByteOrder::kLittle) != kR2rMapEntry) continue;
    const std::string data = bytes_at(file, load<uint32_t>(&entries[at + 24], ByteOrder::kLittle), 4 + kSignatureSize);
    if (data.starts_with("R2RM")) return data.substr(4);
  }
  return {};
}

}  // namespace

bool is_pe_file(const File& file) { return pe_header_offset(file).has_value(); }

PeFile::PeFile(const File& file) {
  const std::optional<uint64_t> start = pe_header_offset(file);
  if (!start) throw InputError(file.name(), "it is not a PE file");
  const std::string headers = bytes_at(file, *start, 8192);
  ByteCursor in(headers, {file.name(), *start}, ByteOrder::kLittle);
  in.skip(2, "machine");
  const auto section_count = in.read<uint16_t>("section count");
  in.skip(12, "time and symbol table");
  const auto optional_size = in.read<uint16_t>("size of the optional header");
  in.skip(2, "flags");
  const std::string_view optional = in.bytes(optional_size, "optional header");
  for (size_t i = 0; i < section_count; ++i) {
    in.skip(12, "section name and size in memory");
    Part& section = sections.emplace_back();
    section.address = in.read<uint32_t>("section address");
    section.size = in.read<uint32_t>("section size");
    section.offset = in.read<uint32_t>("section offset");
    in.skip(16, "relocations, lines and flags");
  }

  const size_t debug_entry = optional.starts_with("\x0b\x02") ? 160 : 144;  // In the 64-bit and the 32-bit form.
  if (optional.size() < debug_entry + 8) return;
  if (const auto directory = file_offset(load<uint32_t>(&optional[debug_entry], ByteOrder::kLittle))) {
    r2rmap_signature =
        signature_in_debug_directory(file, *directory, load<uint32_t>(&optional[debug_entry + 4], ByteOrder::kLittle));
  }
}

std::optional<uint64_t> PeFile::file_offset(uint64_t address) const {
  for (const Part& section : sections) {
    if (address - section.address < section.size) return address - section.address + section.offset;
  }
  return std::nullopt;
}

}  // namespace traceconv::symbols
