#pragma once

#include <tsl/robin_map.h>

#include <array>
#include <deque>
#include <vector>

#include "converter/base/hash.h"
#include "converter/ir/workspace.h"
#include "readers/pprof/fields.h"

namespace traceconv::pprof {

constexpr LossKind kUnknownField{"pprof.unknown_field", "skipped fields of unknown meaning"};

// The numbers of a message that holds nothing else, by field number.
using Numbers = std::array<uint64_t, schema::Mapping::kHasInlinesFieldNumber + 1>;
Numbers read_numbers(ByteCursor in, int highest_field, Losses& losses);

// Entries by id. Ids may be any numbers, but mostly count from 1, and then need no index.
template <typename T>
class ById {
 public:
  // False if the id is taken. Some .NET profilers leave ids out, and refer to entries by their place from 1.
  bool add(uint64_t id, const T& entry) {
    if (id == 0) id = entries_.size() + 1;
    if (find(id) != nullptr) return false;
    if (sparse_.empty() && id == dense_ + 1) {
      ++dense_;
    } else {
      sparse_.emplace(id, entries_.size());
    }
    entries_.push_back(entry);
    return true;
  }
  T* find(uint64_t id) {
    if (id - 1 < dense_) return &entries_[id - 1];
    const auto found = sparse_.find(id);
    return found == sparse_.end() ? nullptr : &entries_[found->second];
  }
  const T* first() const { return entries_.empty() ? nullptr : &entries_.front(); }
  size_t memory() const { return entries_.size() * sizeof(T) + sparse_.bucket_count() * 3 * sizeof(uint64_t); }

 private:
  std::vector<T> entries_;
  uint64_t dense_ = 0;
  tsl::robin_map<uint64_t, size_t, NumberHash> sparse_;
};

// The strings, mappings, functions and locations of a profile. They come in any order, so all are added before any is
// looked up. A reference to a missing one is counted as damage.
class Tables {
 public:
  explicit Tables(const Workspace& workspace);

  // Takes a field of one of the four kinds. False if it repeats an id.
  bool add(const ProfileField& field);

  std::string_view text(uint64_t index);  // Valid UTF-8.
  FrameId frame(uint64_t location_id);
  std::string_view main_file();

 private:
  struct MappingEntry {
    Numbers numbers;
    MappingId mapping = MappingId::kNone;
  };
  struct FunctionEntry {
    uint64_t name;
    uint64_t system_name;
    uint64_t file;
    uint32_t start_line;
  };
  struct LineEntry {
    uint64_t function_id;
    uint32_t line;
  };
  struct LocationEntry {
    uint64_t mapping_id = 0;
    uint64_t address = 0;
    size_t first_line = 0;
    uint32_t line_count = 0;
    FrameId frame = FrameId::kNone;
  };

  void add_string(const ByteCursor& in);
  bool add_mapping(const ByteCursor& in);
  bool add_function(const ByteCursor& in);
  bool add_location(ByteCursor in);
  StringId string_id(uint64_t index);
  MappingId mapping(uint64_t id);
  SymbolId symbol(const LocationEntry& location);

  Catalog& catalog_;
  Losses& losses_;
  MemoryCharge charge_;
  std::vector<StringId> strings_;
  ById<MappingEntry> mappings_;
  ById<FunctionEntry> functions_;
  ById<LocationEntry> locations_;
  std::deque<LineEntry> lines_;
  std::vector<Line> symbol_lines_;
};

}  // namespace traceconv::pprof
