#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "converter/base/hash.h"
#include "converter/base/paged/array.h"

namespace traceconv {

// A hash map in paged memory, by a pid or a tid, or by a pair of both. Numbers that follow one another share their
// pages, so a trace whose threads come and go uses few at a time. Entries never move, and stay in order of arrival.
template <typename Key, typename T>
class NumberMap {
 public:
  struct Entry {
    Key key;
    uint32_t next;  // One more than the index of the next entry in its chain, or 0.
    T value;
  };

  // Null if it is absent.
  const T* find(Key key) const {
    if (heads_.empty()) return nullptr;
    for (uint32_t link = heads_[hash_of(key) & (heads_.size() - 1)]; link != 0;) {
      const Entry& entry = entries_[link - 1];
      if (entry.key == key) return &entry.value;
      link = entry.next;
    }
    return nullptr;
  }
  T* find(Key key) { return const_cast<T*>(std::as_const(*this).find(key)); }

  // The key's value, which is `value` if the key is new.
  T& find_or_add(Key key, T value) {
    T* known = find(key);
    return known != nullptr ? *known : add(key, std::move(value));
  }
  T& operator[](Key key) {
    T* known = find(key);
    return known != nullptr ? *known : add(key, T());
  }

  size_t size() const { return entries_.size(); }
  bool empty() const { return entries_.empty(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  static uint64_t hash_in(uint64_t scope, uint64_t number) { return hash_pair(number >> 10, scope) + (number & 1023); }
  template <typename Number>
  static uint64_t hash_of(Number number) {
    return hash_in(0, static_cast<uint64_t>(number));
  }
  // Main threads follow one another too.
  template <typename Pid, typename Tid>
  static uint64_t hash_of(std::pair<Pid, Tid> key) {
    const auto pid = static_cast<uint64_t>(key.first);
    const auto tid = static_cast<uint64_t>(key.second);
    return hash_in(pid == tid ? 0 : ~pid, tid);
  }

  [[gnu::noinline]] T& add(Key key, T value) {
    if (2 * size() >= heads_.size()) {
      PagedArray<uint32_t> heads;
      heads.grow_to(std::max<size_t>(256, size_t{2} * heads_.size()));
      heads_ = std::move(heads);
      for (uint32_t index = 0; index < size(); ++index) link(index);
    }
    Entry& entry = entries_.push_back({key, 0, std::move(value)});
    link(entries_.size() - 1);
    return entry.value;
  }

  void link(uint32_t index) {
    Entry& entry = entries_[index];
    entry.next = std::exchange(heads_[hash_of(entry.key) & (heads_.size() - 1)], index + 1);
  }

  PagedArray<uint32_t> heads_;  // Their number is a power of two.
  PagedArray<Entry> entries_;
};

}  // namespace traceconv
