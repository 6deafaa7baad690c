#include "converter/symbols/elf/dwarf_file.h"

#include <fmt/format.h>
#include <gelf.h>

#include <algorithm>
#include <array>
#include <new>

#include "converter/symbols/elf/elfutils_call.h"

namespace traceconv::symbols {
namespace {

// "info" for .debug_info and .zdebug_info; nothing for other sections.
std::string_view dwarf_part(std::string_view name) {
  for (const std::string_view prefix : {".debug_", ".zdebug_"}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return {};
}

bool is_needed(std::string_view part) {
  constexpr std::array<std::string_view, 9> kForLines{"info",     "abbrev", "str",    "str_offsets", "line",
                                                      "line_str", "addr",   "ranges", "rnglists"};
  return std::find(kForLines.begin(), kForLines.end(), part) != kForLines.end();
}

// libdw reads and inflates every section that it knows, but passes over those without contents. Only our copy of the
// header changes.
void hide_section(Elf_Scn* section) {
  GElf_Shdr header;
  if (gelf_getshdr(section, &header) == nullptr) return;
  header.sh_type = SHT_NOBITS;
  gelf_update_shdr(section, &header);
}

// libdw would do it too, but passes over a section that fails without a sign.
const Elf_Data* load_section(const Section& section, Elf_Scn* contents) {
  if (section.name.starts_with(".z")) elf_compress_gnu(contents, 0, 0);
  if ((section.flags & SHF_COMPRESSED) != 0) elf_compress(contents, 0, 0);
  return elf_getdata(contents, nullptr);
}

// libdw looks for the end of a string without a bound.
bool ends_inside_a_string(Elf_Scn* section) {
  const Elf_Data* data = elf_getdata(section, nullptr);
  if (data == nullptr || data->d_buf == nullptr || data->d_size == 0) return false;
  return static_cast<const char*>(data->d_buf)[data->d_size - 1] != '\0';
}

// libdw's own handler ends the process.
[[gnu::noreturn]] void throw_out_of_memory() { throw std::bad_alloc(); }

}  // namespace

std::string read_inflated(const ElfFile& file, const Section& section) {
  const ElfHandle elf = file.open_handle();
  const Elf_Data* data = nullptr;
  call_elfutils(file.file, [&] { data = load_section(section, elf_getscn(elf.get(), section.index)); });
  if (data == nullptr || data->d_buf == nullptr) file.fail(fmt::format("its section {} is damaged", section.name));
  return {static_cast<const char*>(data->d_buf), data->d_size};
}

DwarfFile::DwarfFile(std::shared_ptr<const ElfFile> file) : file_(std::move(file)), elf_(file_->open_handle()) {
  for (const Section& section : file_->sections) {
    const std::string_view part = dwarf_part(section.name);
    Elf_Scn* contents = elf_getscn(elf_.get(), section.index);
    if (is_needed(part)) {
      call_elfutils(file_->file, [&] { load_section(section, contents); });
    } else if (!part.empty()) {
      hide_section(contents);
    }
  }
  call_elfutils(file_->file, [&] {
    dwarf_.reset(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr));
    if (!dwarf_) file_->fail(fmt::format("its debug information is damaged ({})", dwarf_errmsg(-1)));
  });
  dwarf_new_oom_handler(dwarf_.get(), throw_out_of_memory);
  for (const Section& section : file_->sections) {
    const std::string_view part = dwarf_part(section.name);
    if (!is_needed(part)) continue;
    Elf_Scn* inflated = elf_getscn(elf_.get(), section.index);
    if (part.ends_with("str") && ends_inside_a_string(inflated))
      file_->fail(fmt::format("its section {} ends inside a string", section.name));
    if (GElf_Shdr header; gelf_getshdr(inflated, &header) != nullptr) bytes_ += header.sh_size;
  }
}

}  // namespace traceconv::symbols
