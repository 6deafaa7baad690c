// Turns a sequence's interned callstacks into frames of the catalog, and names frames when their symbols arrive.
#pragma once

#include <span>

#include "readers/perfetto/context.h"

namespace traceconv::perfetto {

class Stacks {
 public:
  explicit Stacks(Context& context);

  // Both are leaf first, and valid until the next call.
  std::span<const FrameId> of_callstack(Sequence& sequence, uint64_t iid);
  std::span<const FrameId> of_inline_callstack(std::string_view callstack);

  void add_symbols(std::string_view module_symbols);
  // Call it once, at the end.
  void apply_symbols();

 private:
  void push(FrameId frame);
  FrameId frame(Sequence& sequence, uint64_t iid);
  MappingId mapping(Sequence& sequence, InternedData::Entry& entry);
  std::string path_of(Sequence& sequence, const Message& mapping);
  std::string_view text(Sequence& sequence, Table table, uint64_t iid);
  Line line_of(std::string_view function, std::string_view file, uint64_t line);
  Line line_of(const Message& line);

  Context& context_;
  Catalog& catalog_;
  std::vector<FrameId> stack_;
  // A place is a hash of a module's path and build id, and of an address relative to it.
  IdMap<FrameId, uint64_t> places_;
  NumberMap<SymbolId> symbols_by_place_;
  MemoryCharge charge_;
};

}  // namespace traceconv::perfetto
