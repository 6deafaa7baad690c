#include "converter/symbols/elf/elf_file.h"

#include <fmt/format.h>
#include <gelf.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>

#include "converter/base/errors.h"
#include "converter/base/os/machine.h"
#include "converter/base/text/text.h"
#include "converter/ir/limits.h"
#include "converter/symbols/elf/elfutils_call.h"

namespace traceconv::symbols {
namespace {

constexpr size_t kMaxNoteBytes = 4096;
constexpr size_t kMaxSectionName = 64;
constexpr size_t kMaxSegments = 256;

std::atomic<uint64_t> open_elf_files = 0;

std::string read_build_id(const ElfFile& elf, uint64_t offset, uint64_t size, uint64_t alignment) {
  if (offset > elf.file.size()) return {};
  std::string notes(std::min<uint64_t>(size, kMaxNoteBytes), '\0');
  notes.resize(elf.file.read_at(offset, notes.data(), notes.size()));
  return build_id_in_notes(notes, elf.order, alignment == 8 ? 8 : 4);
}

void read_sections(Elf* handle, ElfFile& elf) {
  size_t count = 0;
  size_t names = 0;
  if (elf_getshdrnum(handle, &count) != 0 || elf_getshdrstrndx(handle, &names) != 0) {
    elf.fail("its section headers are damaged");
  }
  for (size_t index = 0; index < count; ++index) {
    GElf_Shdr header;
    if (gelf_getshdr(elf_getscn(handle, index), &header) == nullptr) elf.fail("its section headers are damaged");
    const char* name = elf_strptr(handle, names, header.sh_name);
    elf.sections.push_back({name == nullptr ? "" : std::string(name, strnlen(name, kMaxSectionName)), index,
                            header.sh_type, header.sh_link, header.sh_flags, header.sh_addr, header.sh_offset,
                            header.sh_size, header.sh_entsize, header.sh_addralign});
    if (header.sh_type == SHT_NOBITS && (header.sh_flags & SHF_EXECINSTR) != 0 && elf.sections.back().name == ".text") {
      elf.has_code = false;
    }
    if (header.sh_type == SHT_NOTE && elf.build_id.empty()) {
      elf.build_id = read_build_id(elf, header.sh_offset, header.sh_size, header.sh_addralign);
    }
  }
}

void read_segments(Elf* handle, ElfFile& elf) {
  size_t count = 0;
  if (elf_getphdrnum(handle, &count) != 0) elf.fail("its program headers are damaged");
  for (size_t index = 0; index < std::min(count, kMaxSegments); ++index) {
    GElf_Phdr header;
    if (gelf_getphdr(handle, static_cast<int>(index), &header) == nullptr) elf.fail("its program headers are damaged");
    if (header.p_type == PT_LOAD) {
      elf.segments.push_back(
          {header.p_offset, header.p_vaddr, header.p_filesz, header.p_memsz, (header.p_flags & PF_X) != 0});
    } else if (header.p_type == PT_GNU_EH_FRAME) {
      elf.unwind_index = {header.p_offset, header.p_vaddr, header.p_filesz, header.p_memsz};
    } else if (header.p_type == PT_NOTE && elf.build_id.empty()) {
      elf.build_id = read_build_id(elf, header.p_offset, header.p_filesz, header.p_align);
    }
  }
}

// A file name, padding to four bytes, and a checksum.
void read_debug_link(ElfFile& elf) {
  const Section* section = elf.section(".gnu_debuglink");
  if (section == nullptr || section->size < 8 || section->size > kMaxNoteBytes) return;
  const std::string link = elf.read(*section);
  elf.debug_link = link.substr(0, std::min(link.find('\0'), link.size() - 4));
  elf.debug_link_crc = load<uint32_t>(link.data() + link.size() - 4, elf.order);
}

// A debug file keeps addresses but not file offsets. A mapping as large as the code's pages is the code.
std::optional<uint64_t> link_address_by_size(const Segment& text, const Mapping& mapping, uint64_t address) {
  for (const uint64_t page : {0x1000U, 0x4000U, 0x10000U}) {
    const uint64_t first = text.address & ~(page - 1);
    const uint64_t last = (text.address + text.memory_size + page - 1) & ~(page - 1);
    if (mapping.end - mapping.start == last - first) return address - mapping.start + first;
  }
  return std::nullopt;
}

}  // namespace

void EndElf::operator()(Elf* elf) const { elf_end(elf); }

bool are_many_files_open() {
  constexpr uint64_t kAlwaysOpen = 8;  // The standard streams, the input, the outputs and temporary files.
  return 2 * open_elf_files + kAlwaysOpen > open_file_limit();
}

ElfFile::Counted::Counted() { ++open_elf_files; }
ElfFile::Counted::~Counted() { --open_elf_files; }

ElfFile::ElfFile(File opened, std::string unique_name) : file(std::move(opened)), identity(std::move(unique_name)) {
  // Files in /proc claim to be regular and empty, and reading some of them blocks.
  if (file.size() < sizeof(Elf32_Ehdr)) fail("it is not an ELF file");
  call_elfutils(file, [this] { read_headers(); });
}

void ElfFile::read_headers() {
  const ElfHandle handle = open_handle();
  GElf_Ehdr header;
  if (gelf_getehdr(handle.get(), &header) == nullptr) fail("its ELF header is damaged");
  type = header.e_type;
  machine = header.e_machine;
  order = header.e_ident[EI_DATA] == ELFDATA2MSB ? ByteOrder::kBig : ByteOrder::kLittle;
  read_sections(handle.get(), *this);
  if (sections.empty() && header.e_shoff != 0) fail("it is cut short");
  read_segments(handle.get(), *this);
  read_debug_link(*this);
}

ElfHandle ElfFile::open_handle() const {
  [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
  ElfHandle handle;
  call_elfutils(file, [&] { handle.reset(elf_begin(file.descriptor(), ELF_C_READ, nullptr)); });
  if (!handle || elf_kind(handle.get()) != ELF_K_ELF) fail("it is not an ELF file");
  return handle;
}

void ElfFile::fail(std::string_view cause) const { throw InputError(file.name(), cause); }

const Section* ElfFile::section(std::string_view name) const {
  for (const Section& candidate : sections) {
    if (candidate.name == name && candidate.type != SHT_NOBITS) return &candidate;
  }
  return nullptr;
}

const Section* ElfFile::section_of_type(uint32_t wanted) const {
  for (const Section& candidate : sections) {
    if (candidate.type == wanted) return &candidate;
  }
  return nullptr;
}

std::string ElfFile::read(const Section& part) const {
  const uint64_t size = file.size();
  if (part.offset <= size && part.size <= size - part.offset) {
    std::string bytes(part.size, '\0');
    if (file.read_at(part.offset, bytes.data(), bytes.size()) == bytes.size()) return bytes;
  }
  fail(fmt::format("its section {} lies outside the file", part.name));
}

bool ElfFile::has_debug_info() const { return section(".debug_info") != nullptr || section(".zdebug_info") != nullptr; }

const Segment* ElfFile::text_segment() const {
  for (const Segment& segment : segments) {
    if (segment.executable) return &segment;
  }
  return nullptr;
}

std::optional<uint64_t> ElfFile::link_address(const Mapping& mapping, uint64_t address) const {
  if (!has_code) {
    const Segment* text = text_segment();
    if (text == nullptr) return std::nullopt;
    return type == ET_EXEC ? address : link_address_by_size(*text, mapping, address);
  }
  const uint64_t offset = address - mapping.start + mapping.file_offset;
  for (const Segment& segment : segments) {
    if (offset - segment.offset < segment.file_size) return offset - segment.offset + segment.address;
  }
  // The files of `perf inject --jit` have no segment, or one that is too short.
  const Section* text = section(".text");
  if (text == nullptr || offset - text->offset >= text->size) return std::nullopt;
  return offset - text->offset + text->address;
}

std::string read_string(const File& file, uint64_t table_offset, uint64_t table_size, uint64_t index) {
  if (index >= table_size) return {};
  std::string text;
  for (const size_t wanted : {size_t{256}, size_t{4096}, kMaxNameSize}) {
    text.resize(std::min<uint64_t>(wanted, table_size - index));
    const size_t size = file.read_at(table_offset + index, text.data(), text.size());
    const size_t length = until_nul({text.data(), size}).size();
    if (length < size || size == kMaxNameSize) return text.substr(0, length);
  }
  return {};
}

std::string build_id_in_notes(std::string_view notes, ByteOrder order, size_t alignment) {
  constexpr size_t kHeaderSize = 12;
  const auto aligned = [alignment](uint64_t size) { return (size + alignment - 1) / alignment * alignment; };
  while (notes.size() >= kHeaderSize) {
    const uint64_t name_size = load<uint32_t>(notes.data(), order);
    const uint64_t size = load<uint32_t>(notes.data() + 4, order);
    const uint64_t start = aligned(kHeaderSize + name_size);
    if (start + size > notes.size()) break;
    if (load<uint32_t>(notes.data() + 8, order) == NT_GNU_BUILD_ID &&
        notes.substr(kHeaderSize, name_size) == std::string_view("GNU\0", 4)) {
      return std::string(notes.substr(start, size));
    }
    notes.remove_prefix(std::min<uint64_t>(aligned(start + size), notes.size()));
  }
  return {};
}

bool same_build_id(std::string_view recorded, std::string_view actual) {
  constexpr size_t kPerfIdSize = 20;
  if (recorded.empty() || actual.empty()) return false;
  if (recorded.size() != kPerfIdSize) return recorded == actual;
  actual = actual.substr(0, kPerfIdSize);
  return recorded.starts_with(actual) && recorded.find_first_not_of('\0', actual.size()) == std::string_view::npos;
}

File memory_file(const std::string& name, std::string_view bytes) {
  const int descriptor = memfd_create("traceconv", MFD_CLOEXEC);
  if (descriptor < 0) throw MachineError(errno_message(name, "hold in memory"));
  File file(descriptor, name);
  file.write(bytes);
  return file;
}

}  // namespace traceconv::symbols
