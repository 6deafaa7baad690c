#include "converter/symbols/names/naming.h"

#include <algorithm>
#include <utility>

#include "converter/base/sort_by_number.h"
#include "converter/symbols/elf/debug_info.h"
#include "converter/symbols/elf/elf_symbols.h"

namespace traceconv::symbols {
namespace {

constexpr LossKind kUnverified{"symbols.unverified",
                               "took names from a file that could not be checked, as no build id was recorded",
                               Severity::kNote};

}  // namespace

Line function_line(Catalog& catalog, std::string_view readable, std::string_view mangled) {
  return {catalog.intern(readable), mangled == readable ? StringId::kNone : catalog.intern(mangled)};
}

void sort_by_address(std::span<Request> requests) { sort_by_number<&Request::address>(requests); }

void name_from_table(Naming& naming, const SymbolTable& table) {
  Catalog& catalog = naming.workspace.catalog;
  sort_by_address(naming.requests);
  const SymbolTable::Entry* previous = nullptr;
  SymbolId symbol = SymbolId::kNone;
  size_t passed = 0;
  for (Request& request : naming.requests) {
    const SymbolTable::Entry* entry = request.address == kNoAddress ? nullptr : table.find(request.address, passed);
    if (entry == nullptr) continue;
    if (entry != std::exchange(previous, entry)) {
      const SymbolTable::Name name = table.best_name(*entry);
      const Line line = function_line(catalog, name.readable, name.mangled);
      symbol = name.readable.empty() ? SymbolId::kNone : catalog.intern_symbol({&line, 1});
    }
    request.symbol = symbol;
  }
}

void name_from_elf(Naming& naming, const SharedElf& binary, const SharedElf& debug_file) {
  std::shared_ptr<const SymbolTable> table;
  try {
    table = elf_symbols(naming.finder.cache(), binary, debug_file);
  } catch (const InputError& error) {
    if (!debug_file || debug_file == binary) throw;
    // If the fault lies in the debug file, the binary's own names are still good.
    table = elf_symbols(naming.finder.cache(), binary, nullptr);
    naming.workspace.losses.add_named(kDamagedFile, error.what());
  }
  name_from_table(naming, *table);
  if (naming.debug_info && debug_file) add_source_lines(naming, debug_file);
}

void name_user_code(Naming& naming) {
  const Found found = naming.finder.find_binary(naming.module);
  naming.refusal = found.refusal;
  if (!found.file) return;
  naming.has_binary = true;
  if (!found.verified) naming.workspace.losses.add_named(kUnverified, naming.module.path);
  const bool is_vdso = naming.module.kind == ModuleKind::kVdso;
  for (Request& request : naming.requests) {
    Mapping mapping = naming.mapping_of(request);
    if (is_vdso) mapping.file_offset = 0;
    // Below 4 GiB it is the 32-bit vdso, which only a build id can tell from ours.
    const bool other_vdso = is_vdso && !found.verified && mapping.end <= UINT32_MAX;
    request.address = other_vdso ? kNoAddress : found.file->link_address(mapping, request.address).value_or(kNoAddress);
  }
  name_from_elf(naming, found.file, naming.finder.find_debug_file(naming.module, found.file));
}

}  // namespace traceconv::symbols
