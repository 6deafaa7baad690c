// What the parts of the pprof writer share: the schema's field numbers and the string table.
#pragma once

#include <vector>

#include "converter/base/output.h"
#include "converter/base/proto/proto_writer.h"
#include "converter/base/string_index.h"
#include "converter/ir/catalog.h"
#include "schemas/pprof.pb.h"

namespace traceconv::pprof_writer {

namespace schema = pprof_schema;

// Writes what has gathered in `bytes`, once it is worth a call.
inline void write_if_large(Buffer& bytes, Output& output) {
  if (bytes.size() < (size_t{256} << 10)) return;
  output.write(bytes.view());
  bytes.clear();
}

class StringTable {
 public:
  StringTable(const Catalog& catalog, MemoryBudget& budget) : catalog_(catalog), charge_(budget, "distinct names") {}

  uint32_t add(std::string_view text);  // Repairs bad UTF-8.
  uint32_t add(StringId id);
  void write(Output& output) const;

 private:
  // Names in the catalog may be many megabytes in all, so they are not copied.
  struct Entry {
    uint32_t index;
    bool in_catalog;
  };

  uint32_t append(Entry entry);

  const Catalog& catalog_;
  MemoryCharge charge_;
  std::vector<Entry> entries_{{index_of(StringId::kNone), true}};
  IdMap<StringId, uint32_t> catalog_places_;
  StringIndex own_;
  std::vector<uint32_t> own_places_;
};

}  // namespace traceconv::pprof_writer
