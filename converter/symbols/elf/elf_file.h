// The headers of an ELF file. Files are read and never mapped, so one that shrinks cannot raise SIGBUS.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/base/bytes.h"
#include "converter/base/os/file.h"
#include "converter/ir/code.h"

struct Elf;

namespace traceconv::symbols {

struct Segment {
  uint64_t offset = 0;
  uint64_t address = 0;
  uint64_t file_size = 0;
  uint64_t memory_size = 0;
  bool executable = false;
};

struct Section {
  std::string name;
  size_t index = 0;
  uint32_t type = 0;
  uint32_t link = 0;
  uint64_t flags = 0;
  uint64_t address = 0;
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t entry_size = 0;
  uint64_t alignment = 0;
};

struct EndElf {
  void operator()(Elf* elf) const;
};
using ElfHandle = std::unique_ptr<Elf, EndElf>;

// Whether ELF files hold half of the descriptors that we may open. Who keeps files for later then lets them go.
bool are_many_files_open();

// It does not change once it is made, so threads may share it.
struct ElfFile {
  // Throws InputError if this is no ELF file, or its headers are damaged.
  ElfFile(File opened, std::string unique_name);

  // A handle for one thread. It keeps whatever sections are read through it. Throws InputError.
  ElfHandle open_handle() const;
  [[noreturn]] void fail(std::string_view cause) const;

  // Sections that take no room in the file are not found.
  const Section* section(std::string_view name) const;
  const Section* section_of_type(uint32_t wanted) const;
  // Throws InputError if the section does not lie inside the file.
  std::string read(const Section& part) const;
  bool has_debug_info() const;

  const Segment* text_segment() const;
  // The address that the file's own tables use for a run-time address.
  std::optional<uint64_t> link_address(const Mapping& mapping, uint64_t address) const;

  size_t memory() const { return sizeof(*this) + sections.size() * sizeof(Section); }

  File file;
  std::string identity;  // Changes when the file does.
  uint16_t type = 0;
  uint16_t machine = 0;
  ByteOrder order = ByteOrder::kLittle;
  bool has_code = true;  // False for a separate debug file.
  std::vector<Segment> segments;
  std::optional<Segment> unwind_index;  // .eh_frame_hdr, as the loader finds it.
  std::vector<Section> sections;        // By index.
  std::string build_id;
  std::string debug_link;
  uint32_t debug_link_crc = 0;

 private:
  struct Counted {
    Counted();
    Counted(const Counted&) = delete;
    ~Counted();
  };

  void read_headers();

  Counted counted_;
};

// Calls `visit` with the bytes of each record of a table, which is never in memory whole. Throws InputError.
template <typename Visit>
void for_each_record(const ElfFile& file, const Section& table, size_t stride, const Visit& visit) {
  Section block = table;
  for (uint64_t done = 0; table.size - done >= stride; done += block.size) {
    block.offset = table.offset + done;
    block.size = std::min<uint64_t>((table.size - done) / stride, 4096) * stride;
    const std::string bytes = file.read(block);
    for (size_t at = 0; at < bytes.size(); at += stride) visit(&bytes[at]);
  }
}

// The string at `index` in a string table, or nothing if it does not end inside the table and the file.
std::string read_string(const File& file, uint64_t table_offset, uint64_t table_size, uint64_t index);

// The build id in a run of ELF notes, or nothing.
std::string build_id_in_notes(std::string_view notes, ByteOrder order, size_t alignment = 4);
// Old perf versions pad short ids with zeros, and all cut long ones to 20 bytes.
bool same_build_id(std::string_view recorded, std::string_view actual);

// A file that lives in memory.
File memory_file(const std::string& name, std::string_view bytes);

}  // namespace traceconv::symbols
