// What keeps a worker from asking the catalog about every event.
#pragma once

#include <array>
#include <vector>

#include "converter/base/string_index.h"
#include "converter/ir/catalog.h"
#include "readers/chrome_json/event_fields.h"
#include "readers/chrome_json/window.h"

namespace traceconv::chrome_json {

// A record type for each phase and category.
class TypeCache {
 public:
  explicit TypeCache(Catalog& catalog) : catalog_(catalog) {}

  TypeId find(std::string_view phase, std::string_view category) {
    const uint64_t hash = hash_bytes(category) + static_cast<uint8_t>(phase.front());
    const uint32_t found = table_.find(hash, [&](uint32_t index) {
      const RecordType& type = *entries_[index].type;
      return type.source_name.front() == phase.front() && type.category == category &&
             (type.source_name.size() + phase.size() == 2 || type.source_name == phase);
    });
    return found != IndexTable::kAbsent ? entries_[found].id : add(hash, phase, category);
  }

 private:
  struct Entry {
    const RecordType* type;
    TypeId id;
  };

  TypeId add(uint64_t hash, std::string_view phase, std::string_view category) {
    const TypeId id = catalog_.intern(RecordType{.category = std::string(category), .source_name = std::string(phase)});
    table_.insert(hash, static_cast<uint32_t>(entries_.size()));
    entries_.push_back({&catalog_[id], id});
    return id;
  }

  Catalog& catalog_;
  IndexTable table_;
  std::vector<Entry> entries_;
};

// Numbers the tracks of one window by first use. The ordered thread replaces the numbers with the catalog's.
class WindowTracks {
 public:
  void begin(Window& window) {
    keys_ = &window.tracks;
    recent_.fill({});
  }

  TrackId thread(const ThreadNumber& pid, const ThreadNumber& tid) {
    if (pid.label || tid.label) [[unlikely]]
      return add(TrackKey::kThread, {&pid, &tid});
    Recent& recent = recent_[hash_pair(pid.number, tid.number) % recent_.size()];
    if (!recent.is_set || recent.pid != pid.number || recent.tid != tid.number) [[unlikely]] {
      recent = {pid.number, tid.number, add(TrackKey::kThread, {&pid, &tid}), true};
    }
    return recent.track;
  }

  TrackId add(TrackKey kind, std::initializer_list<const ThreadNumber*> numbers,
              std::initializer_list<std::string_view> names = {}) {
    key_.clear();
    key_.put(kind);
    for (const ThreadNumber* number : numbers) number->write(key_);
    for (const std::string_view name : names) ValueWriter(key_).string(name);
    return static_cast<TrackId>(keys_->add(key_.view()).index);
  }

 private:
  struct Recent {
    int64_t pid = 0;
    int64_t tid = 0;
    TrackId track = TrackId::kNone;
    bool is_set = false;
  };

  StringIndex* keys_ = nullptr;
  std::array<Recent, 128> recent_{};
  Buffer key_;
};

}  // namespace traceconv::chrome_json
