// What keeps a worker from asking the catalog about every event.
#pragma once

#include <array>
#include <set>
#include <string>
#include <vector>

#include "converter/base/string_index.h"
#include "converter/base/text/recent_texts.h"
#include "converter/ir/catalog.h"
#include "readers/chrome_json/event_fields.h"
#include "readers/chrome_json/window.h"

namespace traceconv::chrome_json {

// A record type for each phase and category.
class TypeCache {
 public:
  explicit TypeCache(Catalog& catalog) : catalog_(catalog) {}

  [[gnu::always_inline]] TypeId find(std::string_view phase, std::string_view category) {
    if (phase.size() != 1) [[unlikely]]
      return look_up(phase, category);
    const auto letter = static_cast<uint8_t>(phase.front());
    if (!category.empty())
      return TypeId{recent_.find(category, letter, [&] { return index_of(look_up(phase, category)); })};
    TypeId& type = without_category_[letter];
    if (type == TypeId::kNone) type = look_up(phase, category);
    return type;
  }

 private:
  [[gnu::noinline]] TypeId look_up(std::string_view phase, std::string_view category) {
    key_.clear();
    key_.put_sized(phase);
    key_.append(category);
    const StringIndex::Entry entry = keys_.add(key_.view());
    if (entry.is_new)
      types_.push_back(
          catalog_.intern(RecordType{.category = std::string(category), .source_name = std::string(phase)}));
    return types_[entry.index];
  }

  Catalog& catalog_;
  RecentTexts<10> recent_;
  std::array<TypeId, 256> without_category_{};
  StringIndex keys_;
  std::vector<TypeId> types_;
  Buffer key_;
};

// A record type for each name and category of complete events. Their rows then need no data at all, which halves what a
// profile has to sort. Names can be data, so only the first few thousand get one.
class NamedTypes {
 public:
  explicit NamedTypes(Catalog& catalog) : catalog_(catalog) {}

  // kNone if the row must have the name itself.
  [[gnu::always_inline]] TypeId find(std::string_view name, std::string_view category) {
    const auto tag = static_cast<uint8_t>(category.size());
    const Entry& entry = entries_[recent_.find(name, tag, [&] { return look_up(name, category); })];
    return entry.type == TypeId::kNone || entry.category == category ? entry.type
                                                                     : entries_[look_up(name, category)].type;
  }

 private:
  static constexpr uint32_t kMaxTypes = 8192;
  static constexpr size_t kLongest = 256;

  struct Entry {
    TypeId type = TypeId::kNone;
    std::string_view category;
  };

  [[gnu::noinline]] uint32_t look_up(std::string_view name, std::string_view category) {
    if (name.size() + category.size() > kLongest) return 0;
    key_.clear();
    key_.put_sized(name);
    key_.append(category);
    const uint64_t hash = hash_bytes(key_.view());
    if (const uint32_t known = keys_.find(key_.view(), hash); known != IndexTable::kAbsent) return known + 1;
    if (catalog_.type_limit() >= kMaxTypes) return 0;
    const TypeId type =
        catalog_.intern(RecordType{.name = std::string(name), .category = std::string(category), .source_name = "X"});
    entries_.push_back({type, *categories_.emplace(category).first});
    return keys_.add(key_.view(), hash).index + 1;
  }

  Catalog& catalog_;
  RecentTexts<12> recent_;
  StringIndex keys_;
  std::vector<Entry> entries_{1};     // The first is for names without a type.
  std::set<std::string> categories_;  // The catalog's copies are too far apart to stay in a core's cache.
  Buffer key_;
};

// Numbers the tracks of one window by first use. The ordered thread replaces the numbers with the catalog's.
class WindowTracks {
 public:
  void begin(Window& window) {
    keys_ = &window.tracks;
    recent_.fill({});
  }

  [[gnu::always_inline]] TrackId thread(const ThreadNumber& pid, const ThreadNumber& tid) {
    if (pid.label || tid.label) [[unlikely]]
      return add(TrackKey::kThread, {&pid, &tid});
    Recent& recent =
        recent_[(3 * static_cast<uint64_t>(pid.number) + 5 * static_cast<uint64_t>(tid.number)) % recent_.size()];
    if (!recent.is_set || recent.pid != pid.number || recent.tid != tid.number) [[unlikely]] {
      recent = {pid.number, tid.number, add(TrackKey::kThread, {&pid, &tid}), true};
    }
    return recent.track;
  }

  [[gnu::noinline]] TrackId add(TrackKey kind, std::initializer_list<const ThreadNumber*> numbers,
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
