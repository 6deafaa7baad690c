// A stub jumps through a slot of the global offset table, and that slot's relocation names the function. Pairing stubs
// with relocations by their order instead goes wrong in any library that has indirect functions.
#include "converter/symbols/elf/plt.h"

#include <elf.h>

#include <map>

namespace traceconv::symbols {
namespace {

struct Stub {
  uint64_t start = 0;
  uint32_t size = 0;
};
using StubsBySlot = std::multimap<uint64_t, Stub>;

constexpr size_t kMaxStubNameBytes = size_t{32} << 20;

// [endbr64] [bnd] jmp *slot(%rip)
void find_x86_stubs(const Section& section, std::string_view code, StubsBySlot& stubs) {
  constexpr std::string_view kEndbr = "\xf3\x0f\x1e\xfa";
  const uint32_t size = section.name == ".plt.got" && !code.starts_with(kEndbr) ? 8 : 16;
  for (size_t start = 0; start + size <= code.size(); start += size) {
    std::string_view rest = code.substr(start, size);
    if (rest.starts_with(kEndbr)) rest.remove_prefix(kEndbr.size());
    if (rest.starts_with('\xf2')) rest.remove_prefix(1);
    if (rest.size() < 6 || !rest.starts_with("\xff\x25")) continue;
    const uint64_t next = section.address + (rest.data() - code.data()) + 6;
    stubs.emplace(next + static_cast<uint64_t>(int64_t{load<int32_t>(rest.data() + 2)}),
                  Stub{section.address + start, size});
  }
}

// [bti c]  adrp x16, page;  ldr x17, [x16, offset];  add;  [autia1716]  br x17
void find_arm64_stubs(const Section& section, std::string_view code, StubsBySlot& stubs) {
  constexpr uint32_t kBti = 0xd503245f;
  constexpr uint32_t kAuthenticate = 0xd503219f;
  const auto word = [code](size_t at) { return load<uint32_t>(code.data() + at); };
  for (size_t at = 0; at + 16 <= code.size(); at += 4) {
    if ((word(at) & 0x9f00001f) != 0x90000010 || (word(at + 4) & 0xffc003ff) != 0xf9400211) continue;
    const uint32_t pages = (word(at) >> 5 & 0x7ffff) << 2 | (word(at) >> 29 & 3);
    const auto distance = static_cast<uint64_t>(int64_t{static_cast<int32_t>(pages << 11)} * 2);
    const uint64_t slot =
        ((section.address + at) & ~uint64_t{0xfff}) + distance + uint64_t{word(at + 4) >> 10 & 0xfff} * 8;
    const uint32_t before = at >= 4 && word(at - 4) == kBti ? 4 : 0;
    stubs.emplace(slot, Stub{section.address + at - before, before + (word(at + 12) == kAuthenticate ? 20 : 16)});
  }
}

StubsBySlot find_stubs(const ElfFile& binary) {
  StubsBySlot stubs;
  for (const char* name : {".plt", ".plt.sec", ".plt.got", ".iplt"}) {
    const Section* section = binary.section(name);
    if (section == nullptr) continue;
    (binary.machine == EM_X86_64 ? find_x86_stubs : find_arm64_stubs)(*section, binary.read(*section), stubs);
  }
  return stubs;
}

// The functions that relocations refer to.
class Imports {
 public:
  Imports(const ElfFile& binary, const SymbolTable& table) : binary_(binary), table_(table) {}

  std::string name_of(const Elf64_Rela& relocation) const {
    if (ELF64_R_SYM(relocation.r_info) == 0) {
      const SymbolTable::Entry* resolver = table_.find(static_cast<uint64_t>(relocation.r_addend));
      return resolver == nullptr ? "" : table_.best_name(*resolver).mangled;
    }
    const uint64_t offset = ELF64_R_SYM(relocation.r_info) * sizeof(Elf64_Sym);
    if (symbols_ == nullptr || offset >= symbols_->size) return "";
    const std::string name_offset = binary_.read({.name = ".dynsym", .offset = symbols_->offset + offset, .size = 4});
    return read_string(binary_.file, binary_.sections[symbols_->link].offset, binary_.sections[symbols_->link].size,
                       load<uint32_t>(name_offset.data()));
  }

 private:
  const ElfFile& binary_;
  const SymbolTable& table_;
  const Section* symbols_ = binary_.section_of_type(SHT_DYNSYM);  // Its link was checked when the table was read.
};

}  // namespace

void add_plt_entries(const ElfFile& binary, SymbolTable& table) {
  if ((binary.machine != EM_X86_64 && binary.machine != EM_AARCH64) || binary.order != ByteOrder::kLittle) return;
  StubsBySlot stubs = find_stubs(binary);
  const Imports imports(binary, table);
  std::vector<SymbolTable::Entry> entries;
  for (const char* name : {".rela.plt", ".rela.dyn"}) {
    const Section* section = binary.section(name);
    if (section == nullptr || section->entry_size != sizeof(Elf64_Rela)) continue;
    for_each_record(binary, *section, sizeof(Elf64_Rela), [&](const char* record) {
      const auto relocation = load<Elf64_Rela>(record);
      const auto [first, last] = stubs.equal_range(relocation.r_offset);
      if (first == last) return;
      if (const std::string target = imports.name_of(relocation); !target.empty()) {
        const uint32_t stub_name = table.add_name(target + "@plt");
        if (stub_name > kMaxStubNameBytes) binary.fail("its imports have absurdly long names");
        for (auto stub = first; stub != last; ++stub)
          entries.push_back({stub->second.start, stub->second.size, stub_name});
      }
      stubs.erase(first, last);
    });
  }
  for (const SymbolTable::Entry& entry : entries) table.add(entry);
}

}  // namespace traceconv::symbols
