#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "converter/base/buffer.h"
#include "converter/base/hash.h"
#include "converter/base/index_table.h"

namespace traceconv {

// Numbers distinct byte strings from 0, by first use. For names, stacks or any packed key. Not thread-safe.
class StringIndex {
 public:
  struct Entry {
    uint32_t index;
    bool is_new;
  };

  Entry add(std::string_view key) { return add(key, hash_bytes(key)); }
  Entry add(std::string_view key, uint64_t hash) {
    if (const uint32_t found = find(key, hash); found != IndexTable::kAbsent) return {found, false};
    const auto index = static_cast<uint32_t>(size());
    bytes_.append(key);
    ends_.push_back(bytes_.size());
    table_.insert(hash, index);
    return {index, true};
  }
  // IndexTable::kAbsent if the key was never added.
  uint32_t find(std::string_view key, uint64_t hash) const {
    return table_.find(hash, [&](uint32_t index) { return (*this)[index] == key; });
  }

  // Valid until the next add().
  std::string_view operator[](uint32_t index) const {
    return {bytes_.data() + ends_[index], ends_[index + 1] - ends_[index]};
  }
  size_t size() const { return ends_.size() - 1; }
  size_t key_bytes() const { return bytes_.size(); }
  size_t memory() const { return bytes_.size() + ends_.size() * sizeof(size_t) + table_.memory(); }

  void clear() {
    bytes_.clear();
    ends_.resize(1);
    table_.clear();
  }

 private:
  Buffer bytes_;
  std::vector<size_t> ends_{0};
  IndexTable table_;
};

}  // namespace traceconv
