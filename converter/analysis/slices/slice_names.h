// Slices carry their names as text. Stacks of slices are made of the catalog's ids for them.
#pragma once

#include <vector>

#include "converter/analysis/names.h"
#include "converter/analysis/slices/bounded_names.h"
#include "converter/ir/event.h"
#include "converter/ir/workspace.h"

namespace traceconv {

// For one thread at a time. The ids are of the names that BoundedNames gives.
class SliceNames {
 public:
  explicit SliceNames(const Workspace& workspace, size_t free_names = BoundedNames::kFreeNames)
      : catalog_(workspace.catalog), names_(workspace.losses, workspace.budget, free_names) {}

  static constexpr KindSet kKinds{Kind::kBegin, Kind::kEnd, Kind::kComplete, Kind::kAsyncBegin, Kind::kAsyncEnd};
  static bool is_slice(Kind kind) { return kKinds.has(kind); }

  static bool is_end(const Event& event) { return event.kind == Kind::kEnd || event.kind == Kind::kAsyncEnd; }
  static BoundedNames::Use use_of(const Event& event) {
    return {is_end(event) ? 0U : 1U, event.kind == Kind::kComplete ? event.signed_value() : 0};
  }

  // kNone for an end without a name, and for what is no slice.
  StringId of(const Event& event) {
    if (!is_slice(event.kind)) return StringId::kNone;
    return of(is_end(event) ? event.name() : event_name(catalog_, event), use_of(event));
  }
  StringId of(std::string_view name, const BoundedNames::Use& use) {
    if (name.empty()) return StringId::kNone;
    const StringIndex::Entry entry = names_.add(name, use);
    if (entry.is_new) ids_.push_back(catalog_.intern(names_[entry.index]));
    return ids_[entry.index];
  }
  bool has_room_for(const StringIndex& names) const { return names_.has_room_for(names); }

 private:
  Catalog& catalog_;
  BoundedNames names_;
  std::vector<StringId> ids_;
};

}  // namespace traceconv
