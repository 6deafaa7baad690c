#include "converter/symbols/elf/elf_symbols.h"

#include <fmt/format.h>
#include <gelf.h>
#include <lzma.h>

#include <algorithm>
#include <new>
#include <utility>

#include "converter/symbols/elf/go_functions.h"
#include "converter/symbols/elf/plt.h"

namespace traceconv::symbols {
namespace {

constexpr size_t kMaxMiniDebugInfo = size_t{256} << 20;

// Calls `visit` with each defined, named symbol.
template <typename Visit>
void for_each_symbol(const ElfFile& file, const Section& table, const Visit& visit) {
  const ElfHandle handle = file.open_handle();
  const bool wide = gelf_getclass(handle.get()) == ELFCLASS64;
  const size_t stride = wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
  const auto decode = [&file]<typename Raw>(Raw raw) {
    const auto host = [&file](auto value) { return file.order == ByteOrder::kBig ? byte_swap(value) : value; };
    return GElf_Sym{host(raw.st_name),  raw.st_info,        raw.st_other,
                    host(raw.st_shndx), host(raw.st_value), host(raw.st_size)};
  };
  for_each_record(file, table, stride, [&](const char* record) {
    const GElf_Sym symbol = wide ? decode(load<Elf64_Sym>(record)) : decode(load<Elf32_Sym>(record));
    if (symbol.st_name != 0 && symbol.st_shndx != SHN_UNDEF) visit(symbol);
  });
}

const Section& names_of(const ElfFile& file, const Section& table) {
  if (table.link >= file.sections.size() || file.sections[table.link].type != SHT_STRTAB) {
    file.fail("its symbol table has no names");
  }
  return file.sections[table.link];
}

bool holds_code(const Section& section) {
  return (section.flags & SHF_ALLOC) != 0 && (section.flags & SHF_EXECINSTR) != 0;
}

bool can_name_code(const GElf_Sym& symbol) {
  const int type = GELF_ST_TYPE(symbol.st_info);
  const int visibility = GELF_ST_VISIBILITY(symbol.st_other);
  if (type == STT_NOTYPE) return visibility != STV_HIDDEN && visibility != STV_INTERNAL;
  return type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT;
}

SymbolTable::Binding binding_of(const GElf_Sym& symbol) {
  const int binding = GELF_ST_BIND(symbol.st_info);
  if (binding == STB_WEAK) return SymbolTable::Binding::kWeak;
  return binding == STB_GLOBAL ? SymbolTable::Binding::kGlobal : SymbolTable::Binding::kLocal;
}

// Where the kernel puts each section of a module's code, from the module's start: in order, without what it frees
// after loading. The size of a PLT is settled only then, so nothing is known of what follows one.
std::vector<std::optional<uint64_t>> kernel_module_layout(const ElfFile& file) {
  std::vector<std::optional<uint64_t>> starts(file.sections.size());
  uint64_t end = 0;
  for (const Section& section : file.sections) {
    if (section.name == ".plt") break;
    if (!holds_code(section) || section.name.starts_with(".init")) continue;
    const uint64_t spare = std::max<uint64_t>(section.alignment, 1) - 1;
    end = starts[section.index].emplace((end + spare) & ~spare) + section.size;
  }
  return starts;
}

// In a stripped file, the next symbol may be far away. The index of unwind tables still knows where functions start.
class FunctionStarts {
 public:
  explicit FunctionStarts(const ElfFile& file) : file_(file) {}

  uint64_t distance_to_next(uint64_t address) {
    if (!std::exchange(loaded_, true)) load_index();
    const auto next = std::upper_bound(starts_.begin(), starts_.end(), address);
    return next == starts_.end() ? UINT64_MAX : *next - address;
  }

 private:
  void load_index() {
    constexpr std::string_view kUsualEncodings = "\x01\x1b\x03\x3b";  // Pairs of 32-bit offsets, from byte 12.
    const Section* section = file_.section(".eh_frame_hdr");
    const std::string index = section != nullptr ? file_.read(*section) : "";
    if (!index.starts_with(kUsualEncodings)) return;
    for (size_t at = 12; at + 8 <= index.size(); at += 8) {
      starts_.push_back(section->address + static_cast<uint64_t>(int64_t{load<int32_t>(&index[at], file_.order)}));
    }
    std::sort(starts_.begin(), starts_.end());
  }

  const ElfFile& file_;
  bool loaded_ = false;
  std::vector<uint64_t> starts_;
};

void add_symbols(const SharedElf& file, uint32_t section_type, SymbolTable& table) {
  const Section* symbols = file->section_of_type(section_type);
  if (symbols == nullptr) return;
  const uint8_t source = table.add_source(file, names_of(*file, *symbols));
  const bool marks_code = file->machine == EM_ARM || file->machine == EM_AARCH64 || file->machine == EM_RISCV;
  const std::vector<std::optional<uint64_t>> layout = kernel_module_layout(*file);
  FunctionStarts functions(*file);
  table.reserve_more(std::min(symbols->size, file->file.size()) / sizeof(Elf64_Sym));
  for_each_symbol(*file, *symbols, [&](const GElf_Sym& symbol) {
    if (symbol.st_shndx >= std::min<size_t>(file->sections.size(), SHN_LORESERVE) || !can_name_code(symbol)) return;
    const Section& section = file->sections[symbol.st_shndx];
    const std::optional<uint64_t> shift = file->type == ET_REL ? layout[section.index] : 0;
    if (!holds_code(section) || !shift) return;

    SymbolTable::Entry entry{.start = symbol.st_value, .name = symbol.st_name, .source = source};
    const int type = GELF_ST_TYPE(symbol.st_info);
    if (file->machine == EM_ARM && type == STT_FUNC) entry.start &= ~uint64_t{1};  // The bit means Thumb.
    if (marks_code && type == STT_NOTYPE && table.raw_name(entry).starts_with('$')) return;
    entry.binding = binding_of(symbol);
    entry.open_ended = symbol.st_size == 0;
    uint64_t size =
        entry.open_ended ? section.size - std::min(section.size, entry.start - section.address) : symbol.st_size;
    if (entry.open_ended && section_type == SHT_DYNSYM) size = std::min(size, functions.distance_to_next(entry.start));
    entry.size = static_cast<uint32_t>(std::min<uint64_t>(size, UINT32_MAX));
    entry.start += *shift;
    table.add(entry);
  });
}

// .gnu_debugdata is an xz-compressed ELF file with the symbols that .dynsym lacks.
SharedElf mini_debug_info(const ElfFile& binary) {
  const Section* section = binary.section(".gnu_debugdata");
  if (section == nullptr) return nullptr;
  const std::string packed = binary.read(*section);
  File plain = memory_file(binary.file.name(), "");
  lzma_stream stream{};
  const std::unique_ptr<lzma_stream, void (*)(lzma_stream*)> end(&stream, lzma_end);
  lzma_ret state = lzma_stream_decoder(&stream, kMaxMiniDebugInfo, 0);
  stream.next_in = reinterpret_cast<const uint8_t*>(packed.data());
  stream.avail_in = packed.size();
  std::string block(size_t{1} << 16, '\0');
  while (state == LZMA_OK && stream.total_out < kMaxMiniDebugInfo) {
    stream.next_out = reinterpret_cast<uint8_t*>(block.data());
    stream.avail_out = block.size();
    state = lzma_code(&stream, LZMA_FINISH);
    plain.write({block.data(), block.size() - stream.avail_out});
  }
  if (state == LZMA_MEM_ERROR) throw std::bad_alloc();
  if (state != LZMA_STREAM_END) binary.fail("its section .gnu_debugdata is damaged");
  return std::make_shared<ElfFile>(std::move(plain), "");
}

std::shared_ptr<SymbolTable> read_symbols(const SharedElf& binary, const SharedElf& debug_file) {
  auto table = std::make_shared<SymbolTable>();
  const auto has_table = [](const SharedElf& file) { return file && file->section_of_type(SHT_SYMTAB) != nullptr; };
  if (has_table(debug_file) || has_table(binary)) {
    add_symbols(has_table(debug_file) ? debug_file : binary, SHT_SYMTAB, *table);
    table->finish();
  } else if (const SharedElf mini = mini_debug_info(*binary)) {
    add_symbols(mini, SHT_SYMTAB, *table);
  } else {
    add_go_functions(binary, *table);
  }
  add_symbols(binary, SHT_DYNSYM, *table);
  table->finish();
  add_plt_entries(*binary, *table);
  table->finish();
  return table;
}

}  // namespace

std::shared_ptr<const SymbolTable> elf_symbols(Cache& cache, const SharedElf& binary, const SharedElf& debug_file) {
  const std::string key = fmt::format("symbols {} {}", binary->identity, debug_file ? debug_file->identity : "");
  return cache.get<SymbolTable>(key, [&] { return read_symbols(binary, debug_file); });
}

std::optional<uint64_t> address_of_symbol(const ElfFile& file, std::string_view name) {
  const Section* symbols = file.section_of_type(SHT_SYMTAB);
  if (symbols == nullptr) return std::nullopt;
  const std::string names = file.read(names_of(file, *symbols));
  const std::string wanted = std::string(name) + '\0';
  std::optional<uint64_t> address;
  for_each_symbol(file, *symbols, [&](const GElf_Sym& symbol) {
    if (symbol.st_name < names.size() && names.compare(symbol.st_name, wanted.size(), wanted) == 0) {
      address = symbol.st_value;
    }
  });
  return address;
}

}  // namespace traceconv::symbols
