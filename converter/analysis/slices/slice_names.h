// Slices carry their names as text. Stacks of slices are made of the catalog's ids for them.
#pragma once

#include <vector>

#include "converter/base/string_index.h"
#include "converter/ir/catalog.h"
#include "converter/ir/event.h"

namespace traceconv {

// Each thread needs its own.
class SliceNames {
 public:
  explicit SliceNames(Catalog& catalog) : catalog_(catalog) {}

  static bool is_slice(Kind kind) { return kind >= Kind::kBegin && kind <= Kind::kAsyncEnd; }

  // kNone for an end without a name, and for what is no slice.
  StringId of(const Event& event) {
    if (!is_slice(event.kind)) return StringId::kNone;
    if (event.name_size != 0) return id_of(event.name());
    return event.kind == Kind::kEnd || event.kind == Kind::kAsyncEnd ? StringId::kNone
                                                                     : id_of(catalog_[event.type].name);
  }

 private:
  static constexpr size_t kMaxMemory = 1 << 20;

  StringId id_of(std::string_view name) {
    const StringIndex::Entry entry = recent_.add(name);
    if (!entry.is_new) return ids_[entry.index];
    const StringId id = ids_.emplace_back(catalog_.intern(name));
    if (recent_.memory() > kMaxMemory) {
      recent_.clear();
      ids_.clear();
    }
    return id;
  }

  Catalog& catalog_;
  StringIndex recent_;
  std::vector<StringId> ids_;
};

}  // namespace traceconv
