// Catalog ids. Each kind counts from 1, densely; 0 is "none", and looks up an empty entry.
//
// Processes and tracks are added on the ordered thread, so their ids are the same in every run. Workers may add the
// others, whose values therefore vary: a writer numbers them by first use, and never sorts or iterates by them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "converter/base/paged/array.h"

namespace traceconv {

enum class ProcessId : uint32_t { kNone };
enum class TrackId : uint32_t { kNone };
enum class TypeId : uint32_t { kNone };
enum class StringId : uint32_t { kNone };
enum class ModuleId : uint32_t { kNone };
enum class MappingId : uint32_t { kNone };
enum class SymbolId : uint32_t { kNone };
enum class FrameId : uint32_t { kNone };

template <typename Id>
constexpr uint32_t index_of(Id id) {
  return static_cast<uint32_t>(id);
}

// A trace may have millions of these, of which few are in use at a time.
template <typename Id>
constexpr bool kIsPaged = std::is_same_v<Id, ProcessId> || std::is_same_v<Id, TrackId> || std::is_same_v<Id, MappingId>;

// A value for each id, default-constructed on first use. A lookup may move the other values.
template <typename Id, typename T, bool kPaged = kIsPaged<Id>>
class IdMap {
 public:
  T& operator[](Id id) {
    if (index_of(id) >= items_.size()) [[unlikely]]
      grow_to(index_of(id) + size_t{1});
    return items_[index_of(id)];
  }
  const T* find(Id id) const { return index_of(id) < items_.size() ? &items_[index_of(id)] : nullptr; }

  uint32_t size() const { return static_cast<uint32_t>(items_.size()); }  // One more than the highest id used.
  // To charge to the budget.
  size_t memory() const {
    if constexpr (kPaged) {
      return 0;
    } else {
      return items_.capacity() * sizeof(T);
    }
  }
  void clear() {
    if constexpr (kPaged) {
      items_ = {};
    } else {
      items_.clear();
    }
  }

 private:
  [[gnu::noinline]] void grow_to(size_t count) {
    if constexpr (kPaged) {
      items_.grow_to(count);
    } else {
      items_.resize(count);
    }
  }

  std::conditional_t<kPaged, PagedArray<T>, std::vector<T>> items_;
};

}  // namespace traceconv
