// What the sources of names have in common.
#pragma once

#include <cstdint>
#include <span>

#include "converter/ir/workspace.h"
#include "converter/symbols/finder.h"
#include "converter/symbols/names/symbol_table.h"

namespace traceconv::symbols {

constexpr LossKind kDamagedFile{"symbols.damaged_file", "could not read names from a damaged file"};
constexpr LossKind kMismatchedFile{"symbols.mismatch", "refused names from a file that does not match the recording"};
constexpr LossKind kBadMapLine{"symbols.bad_map_line", "skipped a line of a perf map that is not START SIZE NAME"};

// A frame that wants a name.
struct Request {
  uint64_t address = 0;
  FrameId frame = FrameId::kNone;
  SymbolId symbol = SymbolId::kNone;  // The answer.
};

// The frames of modules that get their names from the same files. One thread works on it.
struct Naming {
  const Workspace& workspace;
  Finder& finder;
  const Module& module;
  std::span<Request> requests;
  bool debug_info = false;
  Refusal refusal{};  // Reported if no frame gets a name.
  bool has_binary = false;

  const Mapping& mapping_of(const Request& request) const {
    return workspace.catalog[workspace.catalog[request.frame].mapping];
  }
};

// The address of a request that its file knows nothing of.
constexpr uint64_t kNoAddress = UINT64_MAX;

// These answer what they can. They throw InputError for a damaged file.
void name_user_code(Naming& naming);
void name_kernel_code(Naming& naming);
void name_jit_code(Naming& naming);

// For those three: the requests' addresses must by now be link addresses, or the table's.
void name_from_elf(Naming& naming, const SharedElf& binary, const SharedElf& debug_file);
void name_from_table(Naming& naming, const SymbolTable& table);

Line function_line(Catalog& catalog, std::string_view readable, std::string_view mangled);
void sort_by_address(std::span<Request> requests);

}  // namespace traceconv::symbols
