#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "converter/base/proto/wire_reader.h"
#include "converter/ir/workspace.h"
#include "readers/otlp/fields.h"
#include "readers/otlp/values.h"

namespace traceconv::otlp {

// The tables of one request. They refer to one another in any order, so entries are decoded when first used.
// The look-ups throw MalformedMessage.
class Dictionary {
 public:
  struct Entry {
    std::string_view key;
    Value value;
    std::string_view unit;
  };

  explicit Dictionary(const Workspace& workspace);

  void add(const WireField& entry);
  void clear();
  size_t size(uint32_t table) const { return tables_[table].ends.size(); }

  Values& values() { return values_; }
  // Valid until the next call.
  std::span<const FrameId> stack(uint64_t index);
  Entry attribute(uint64_t index);
  void add_link(uint64_t index, Buffer& attributes);

 private:
  struct Table {
    Buffer bytes;
    std::vector<size_t> ends;
  };

  std::string_view entry(uint32_t table, uint64_t index);
  FrameId frame(uint64_t index);
  MappingId mapping(uint64_t index);
  StringId string_id(uint64_t index) { return catalog_.intern(values_.string_at(index)); }

  Catalog& catalog_;
  Losses& losses_;
  MemoryCharge charge_;
  Values values_;
  std::array<Table, DictionaryField::kStacks + 1> tables_;
  std::vector<std::string_view> strings_;
  std::vector<FrameId> frames_;  // By location.
  std::vector<std::optional<MappingId>> mappings_;
  std::vector<FrameId> stack_;
  Buffer value_;
};

}  // namespace traceconv::otlp
