#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

namespace traceconv::symbols {

// Keeps the most recently used results of parsing, up to a size. Safe on any thread.
class Cache {
 public:
  // `make` returns a std::shared_ptr<T>, or null; T has memory(). Threads that want one key wait for one call.
  // What `make` throws is passed on, and nothing is kept. A key must always be used with the same T.
  template <typename T, typename Make>
  std::shared_ptr<T> get(const std::string& key, const Make& make) {
    return std::static_pointer_cast<T>(get_value(key, [&] {
      const std::shared_ptr<T> made = make();
      return Value{made, made ? made->memory() : 0};
    }));
  }
  void clear();

 private:
  struct Value {
    std::shared_ptr<void> object;
    size_t bytes = 0;
  };
  struct Entry;
  using Entries = std::list<std::shared_ptr<Entry>>;

  std::shared_ptr<void> get_value(const std::string& key, const std::function<Value()>& make);
  std::shared_ptr<Entry> touch(const std::string& key);
  void account(Entry& entry, size_t bytes);

  std::mutex mutex_;
  Entries entries_;  // Most recently used first.
  std::unordered_map<std::string, Entries::iterator> by_key_;
  size_t bytes_ = 0;
};

}  // namespace traceconv::symbols
