// Catalog ids. Each kind counts from 1, densely; 0 is "none", and looks up an empty entry.
//
// Processes and tracks are added on the ordered thread, so their ids are the same in every run. Workers may add the
// others, whose values therefore vary: a writer numbers them by first use, and never sorts or iterates by them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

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

// A value for each id, default-constructed on first use. A lookup may move the other values.
template <typename Id, typename T>
class IdMap {
 public:
  T& operator[](Id id) {
    if (index_of(id) >= items_.size()) [[unlikely]]
      items_.resize(index_of(id) + size_t{1});
    return items_[index_of(id)];
  }
  const T* find(Id id) const { return index_of(id) < items_.size() ? &items_[index_of(id)] : nullptr; }
  uint32_t size() const { return static_cast<uint32_t>(items_.size()); }  // One more than the highest id used.
  size_t memory() const { return items_.capacity() * sizeof(T); }
  void clear() { items_.clear(); }

 private:
  std::vector<T> items_;
};

}  // namespace traceconv
