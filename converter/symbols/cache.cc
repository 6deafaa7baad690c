#include "converter/symbols/cache.h"

#include "converter/symbols/elf/elf_file.h"

namespace traceconv::symbols {
namespace {

constexpr size_t kMaxCachedBytes = size_t{48} << 20;
constexpr size_t kMaxCachedEntries = 256;

}  // namespace

struct Cache::Entry {
  std::string key;
  size_t bytes = 0;  // These two are guarded by the cache's mutex.
  bool evicted = false;

  std::mutex making;
  bool made = false;
  std::shared_ptr<void> object;
};

std::shared_ptr<void> Cache::get_value(const std::string& key, const std::function<Value()>& make) {
  const std::shared_ptr<Entry> entry = touch(key);
  const std::lock_guard lock(entry->making);
  if (!entry->made) {
    Value value = make();
    entry->object = std::move(value.object);
    entry->made = true;
    account(*entry, value.bytes);
  }
  return entry->object;
}

std::shared_ptr<Cache::Entry> Cache::touch(const std::string& key) {
  const std::lock_guard lock(mutex_);
  if (const auto found = by_key_.find(key); found != by_key_.end()) {
    entries_.splice(entries_.begin(), entries_, found->second);
  } else {
    entries_.push_front(std::make_shared<Entry>());
    entries_.front()->key = key;
    by_key_.emplace(key, entries_.begin());
  }
  return entries_.front();
}

void Cache::account(Entry& entry, size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (entry.evicted) return;
  const auto evict = [this](Entries::iterator place) {
    bytes_ -= (*place)->bytes;
    (*place)->evicted = true;
    by_key_.erase((*place)->key);
    entries_.erase(place);
  };
  entry.bytes = bytes;
  bytes_ += bytes;
  if (bytes > kMaxCachedBytes) evict(by_key_.at(entry.key));
  while (bytes_ > kMaxCachedBytes || entries_.size() > kMaxCachedEntries ||
         (!entries_.empty() && are_many_files_open()))
    evict(std::prev(entries_.end()));
}

void Cache::clear() {
  const std::lock_guard lock(mutex_);
  for (const std::shared_ptr<Entry>& entry : entries_) entry->evicted = true;
  entries_.clear();
  by_key_.clear();
  bytes_ = 0;
}

}  // namespace traceconv::symbols
