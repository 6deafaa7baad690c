#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "converter/base/hash.h"
#include "converter/base/paged/memory.h"
#include "converter/ir/ids.h"

namespace traceconv {

// The slices that are open on one track, or under one async key, and the one rule by which an end finds its begin:
// a named end closes the innermost slice of that name if there is one; any other end closes the innermost.
// `T` is what the user keeps about a slice.
template <typename T>
class OpenSlices {
 public:
  struct Entry {
    uint64_t name_hash;
    T slice;
  };

  // Names are given as text, or else all as ids.
  template <typename Name>
  T& begin_slice(const Name& name, T slice) {
    entries_.push_back({key_of(name), std::move(slice)});
    return entries_.back().slice;
  }

  // Nothing if no slice is open, which is normal after a ring buffer has wrapped.
  template <typename Name>
  std::optional<T> end_slice(const Name& name) {
    if (entries_.empty()) return std::nullopt;
    return take(depth_ended_by(name));
  }

  // The two halves of end_slice(). A slice must be open.
  template <typename Name>
  size_t depth_ended_by(const Name& name) const {
    if (is_named(name) && entries_.size() > 1) {
      const uint64_t hash = key_of(name);
      const size_t outermost = entries_.size() - std::min(entries_.size(), kSearchDepth);
      for (size_t depth = entries_.size(); depth-- > outermost;) {
        if (entries_[depth].name_hash == hash) return depth;
      }
    }
    return entries_.size() - 1;
  }
  T take(size_t depth) {
    T slice = std::move(entries_[depth].slice);
    entries_.erase(entries_.begin() + static_cast<ptrdiff_t>(depth));
    return slice;
  }

  bool empty() const { return entries_.empty(); }
  PagedVector<Entry>& entries() { return entries_; }  // Outermost first.
  const PagedVector<Entry>& entries() const { return entries_; }

 private:
  // Keeps a track with a million unfinished slices from costing a million steps an end.
  static constexpr size_t kSearchDepth = 1024;

  static uint64_t key_of(std::string_view name) { return hash_bytes(name); }
  static uint64_t key_of(StringId name) { return index_of(name); }
  static bool is_named(std::string_view name) { return !name.empty(); }
  static bool is_named(StringId name) { return name != StringId::kNone; }

  PagedVector<Entry> entries_;
};

}  // namespace traceconv
