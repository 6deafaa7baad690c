#include "converter/symbols/elf/go_functions.h"

#include <algorithm>

namespace traceconv::symbols {
namespace {

constexpr uint32_t kGo116 = 0xfffffffa;
constexpr uint32_t kGo118 = 0xfffffff0;
constexpr uint32_t kGo120 = 0xfffffff1;

class GoSection {
 public:
  GoSection(const ElfFile& file, const Section& section) : file_(file), bytes_(file.read(section)) {}

  uint64_t number(uint64_t offset, size_t width) const {
    if (offset > bytes_.size() || width > bytes_.size() - offset) fail();
    if (width == 1) return static_cast<uint8_t>(bytes_[offset]);
    return width == 4 ? load<uint32_t>(&bytes_[offset], file_.order) : load<uint64_t>(&bytes_[offset], file_.order);
  }
  [[noreturn]] void fail() const { file_.fail("its table of Go functions is damaged"); }

 private:
  const ElfFile& file_;
  std::string bytes_;
};

// Where Go's own code starts, which may follow code in C. Go 1.26 moved this from the table to the module's record.
uint64_t start_of_go_code(const ElfFile& binary, uint64_t in_table, size_t word) {
  constexpr size_t kTextWord = 22;
  const Section* module = binary.section(".go.module");
  return in_table != 0 || module == nullptr ? in_table : GoSection(binary, *module).number(kTextWord * word, word);
}

}  // namespace

void add_go_functions(const SharedElf& binary, SymbolTable& table) {
  const Section* section = binary->section(".gopclntab");
  if (section == nullptr) section = binary->section(".data.rel.ro.gopclntab");
  if (section == nullptr || section->size == 0) return;
  const GoSection go(*binary, *section);
  const uint64_t version = go.number(0, 4);
  if (version != kGo116 && version != kGo118 && version != kGo120) return;
  const size_t word = go.number(7, 1);
  if (word != 4 && word != 8) go.fail();
  const auto header = [&](size_t index) { return go.number(8 + index * word, word); };

  // Go 1.18 put the start of the code into the header, and made addresses 32-bit offsets from it.
  const bool is_relative = version != kGo116;
  const uint64_t base = is_relative ? start_of_go_code(*binary, header(2), word) : 0;
  if (is_relative && base == 0) return;  // Only the loader fills it in.
  const size_t field = is_relative ? 4 : word;
  const uint64_t count = header(0);
  const uint64_t names_at = header(is_relative ? 3 : 2);
  const uint64_t functions_at = header(is_relative ? 7 : 6);
  if (names_at > section->size || count > section->size / (2 * field)) go.fail();

  Section names = *section;
  names.offset += names_at;
  names.size -= names_at;
  const uint8_t source = table.add_source(binary, names);
  table.reserve_more(count);
  for (uint64_t at = functions_at; at != functions_at + count * 2 * field; at += 2 * field) {
    const uint64_t start = go.number(at, field);
    const uint64_t end = go.number(at + 2 * field, field);
    if (end < start) go.fail();
    const uint64_t name = go.number(functions_at + go.number(at + field, field) + field, 4);
    table.add({.start = base + start,
               .size = static_cast<uint32_t>(std::min<uint64_t>(end - start, UINT32_MAX)),
               .name = static_cast<uint32_t>(name),
               .source = source});
  }
}

}  // namespace traceconv::symbols
