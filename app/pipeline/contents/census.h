#pragma once

#include <string_view>
#include <vector>

#include "app/pipeline/contents/contents.h"
#include "converter/ir/catalog.h"
#include "converter/ir/event.h"

namespace traceconv {

// As viewers show them: a tracepoint's system and a .NET provider are categories too.
std::vector<std::string_view> categories_of(const RecordType& type);

// Counts events, in any order.
class Census {
 public:
  explicit Census(const Catalog& catalog) : catalog_(catalog) {}

  void add(const Event& event);
  // Without the findings.
  Contents contents() const;

 private:
  void add_tracks(Contents& contents) const;

  const Catalog& catalog_;
  int64_t first_ns_ = kInt64Max;
  int64_t last_ns_ = kInt64Min;
  IdMap<TypeId, uint64_t> by_type_;
  IdMap<TrackId, uint64_t> by_track_;
  NameCounts slice_names_;
};

}  // namespace traceconv
