#include "converter/ir/catalog.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "converter/base/errors.h"
#include "converter/base/hash.h"
#include "converter/base/index_table.h"
#include "converter/base/spin_mutex.h"
#include "converter/base/string_index.h"
#include "converter/base/text/text.h"

namespace traceconv {
namespace {

// Copies that never move, packed into blocks.
template <typename T>
class Arena {
 public:
  std::span<const T> keep(std::span<const T> items) {
    if (blocks_.empty() || blocks_.back().capacity() - blocks_.back().size() < items.size()) {
      blocks_.emplace_back().reserve(std::max(items.size(), kBlockBytes / sizeof(T)));
    }
    std::vector<T>& block = blocks_.back();
    block.insert(block.end(), items.begin(), items.end());
    return std::span<const T>(block).last(items.size());
  }

 private:
  static constexpr size_t kBlockBytes = 32 << 10;
  std::vector<std::vector<T>> blocks_;
};

// An index, its lock, and what it and its entries cost.
struct InternIndex {
  InternIndex(MemoryBudget& budget, const char* what) : charge(budget, what) {}

  // `add` stores the entry, which takes `bytes`, and returns its index.
  template <typename Equals, typename Add>
  uint32_t find_or_add(uint64_t hash, size_t bytes, Equals equals, Add add) {
    const std::lock_guard lock(mutex);
    uint32_t index = table.find(hash, equals);
    if (index != IndexTable::kAbsent) return index;
    index = add();
    table.insert(hash, index);
    entry_bytes += bytes;
    charge.set(entry_bytes + table.memory());
    return index;
  }

  SpinMutex mutex;
  IndexTable table;
  size_t entry_bytes = 0;
  MemoryCharge charge;
};

// Some of the frames. Each mapping has a table of its own: few mappings are in use at a time, so theirs stay in the
// CPU's cache, where one table for all would miss it on every lookup.
struct FrameShard {
  static constexpr size_t kTableBytes = 96;

  explicit FrameShard(MemoryBudget& budget) : charge(budget, "distinct code addresses") {}

  SpinMutex mutex;
  tsl::robin_map<MappingId, IndexTable, NumberHash> tables;
  MemoryCharge charge;
};

// For entries with many members, which are compared by a packed key.
struct KeyedIndex {
  KeyedIndex(MemoryBudget& budget, const char* what) : charge(budget, what) {}

  template <typename T>
  uint32_t find_or_add(const Buffer& key, const T& entry, size_t bytes, StableVector<T>& entries) {
    const std::lock_guard lock(mutex);
    const StringIndex::Entry found = keys.add(key.view());
    if (found.is_new) {
      entries.push(entry);
      charge.add(static_cast<int64_t>(bytes + 2 * key.size()));
    }
    return found.index + 1;
  }

  SpinMutex mutex;
  StringIndex keys;
  MemoryCharge charge;
};

template <typename... Members>
void put_key(Buffer& key, const Members&... members) {
  const auto put = [&key](const auto& member) {
    if constexpr (std::is_convertible_v<decltype(member), std::string_view>) {
      key.put_sized(member);
    } else {
      key.put(member);
    }
  };
  (put(members), ...);
}

// Returns the number of fields at all levels.
size_t put_fields_key(Buffer& key, const std::vector<Field>& fields) {
  size_t count = fields.size();
  key.put_varint(count);
  for (const Field& field : fields) {
    put_key(key, field.name, field.kind, field.count);
    count += put_fields_key(key, field.children);
  }
  return count;
}

template <typename T>
uint32_t append_entry(PagedArray<T>& entries, T entry) {
  entries.push_back(std::move(entry));
  return entries.size() - 1;
}

// Short text lies inside its string.
template <typename... Texts>
int64_t bytes_on_heap(const Texts&... texts) {
  return ((texts.size() > std::string().capacity() ? std::ssize(texts) : 0) + ...);
}

void repair_names(std::vector<Field>& fields) {
  for (Field& field : fields) {
    field.name = repair_utf8(field.name);
    repair_names(field.children);
  }
}

}  // namespace

struct Catalog::Indexes {
  // Frames are the one table that workers add to all the time, so it is split to keep them from waiting.
  static constexpr size_t kFrameShards = 16;

  explicit Indexes(MemoryBudget& budget)
      : strings(budget, "distinct names"),
        types(budget, "record types"),
        modules(budget, "modules"),
        mappings(budget, "mappings"),
        symbols(budget, "symbols"),
        frame_entries(budget, "distinct code addresses"),
        tracks(budget, "processes and tracks") {
    for (auto& shard : frames) shard = std::make_unique<FrameShard>(budget);
  }

  InternIndex strings;
  KeyedIndex types;
  KeyedIndex modules;
  InternIndex mappings;
  InternIndex symbols;
  std::array<std::unique_ptr<FrameShard>, kFrameShards> frames;
  SpinMutex frame_append;
  MemoryCharge frame_entries;
  Arena<char> text;
  Arena<Line> lines;
  MemoryCharge tracks;
};

Catalog::Catalog(MemoryBudget& budget) : indexes_(std::make_unique<Indexes>(budget)) {
  strings_.push({});
  types_.push({});
  modules_.push({});
  mappings_.push_back({});
  symbols_.push({});
  frames_.push({});
  processes_.push_back({});
  tracks_.push_back({.kind = TrackKind::kGlobal});
}

Catalog::~Catalog() = default;

StringId Catalog::intern(std::string_view text) {
  if (text.empty()) return StringId::kNone;
  std::string repaired;
  text = as_utf8(text, repaired);
  return static_cast<StringId>(indexes_->strings.find_or_add(
      hash_bytes(text), text.size() + sizeof(std::string_view), [&](uint32_t index) { return strings_[index] == text; },
      [&] { return strings_.push(bytes_of(indexes_->text.keep(text))); }));
}

TypeId Catalog::intern(const RecordType& type) {
  RecordType t = type;
  for (std::string* text : {&t.provider, &t.name, &t.category, &t.source_name, &t.metric.name, &t.metric.unit})
    *text = repair_utf8(*text);
  repair_names(t.fields);
  Buffer key;
  put_key(key, t.provider, t.name, t.category, t.source_name, t.metric.kind, t.metric.name, t.metric.unit,
          t.metric.interval_ns, t.metric.mean_weight, t.is_main, t.is_aggregate, t.is_off_cpu,
          t.provider_guid.has_value(), t.provider_guid.value_or(Guid{}), t.event_id.has_value(), t.event_id.value_or(0),
          t.keywords, t.version, t.opcode, t.level);
  const size_t fields = put_fields_key(key, t.fields);
  return static_cast<TypeId>(indexes_->types.find_or_add(key, t, sizeof t + fields * sizeof(Field), types_));
}

ModuleId Catalog::intern(const Module& module) {
  const Module& m = module;
  Buffer key;
  put_key(key, m.path, m.build_id, m.kind, m.text_address, m.text_offset, m.debug_link, m.symbol_metadata, m.look_up,
          m.pid, m.namespace_pid, m.inode, m.inode_generation, m.reference_symbol, m.reference_address,
          m.kernel_build_id, m.kernel_release, m.recording);
  return static_cast<ModuleId>(indexes_->modules.find_or_add(key, m, sizeof m, modules_));
}

MappingId Catalog::intern(const Mapping& mapping) {
  const uint64_t hash =
      hash_pair(hash_pair(mapping.start, mapping.end), hash_pair(mapping.file_offset, index_of(mapping.module)));
  const auto equals = [&](uint32_t index) {
    const Mapping& known = mappings_[index];
    return known.module == mapping.module && known.start == mapping.start && known.end == mapping.end &&
           known.file_offset == mapping.file_offset;
  };
  return static_cast<MappingId>(
      indexes_->mappings.find_or_add(hash, 0, equals, [&] { return append_entry(mappings_, mapping); }));
}

MappingId Catalog::add_mapping(const Mapping& mapping) {
  const std::lock_guard lock(indexes_->mappings.mutex);
  return static_cast<MappingId>(append_entry(mappings_, mapping));
}

SymbolId Catalog::intern_symbol(std::span<const Line> lines, bool from_debug_info) {
  if (lines.empty()) return SymbolId::kNone;
  const std::string_view key = bytes_of(lines);
  const auto equals = [&](uint32_t index) {
    return symbols_[index].from_debug_info == from_debug_info && bytes_of(symbols_[index].lines) == key;
  };
  return static_cast<SymbolId>(indexes_->symbols.find_or_add(hash_bytes(key), sizeof(Symbol) + key.size(), equals, [&] {
    return symbols_.push({indexes_->lines.keep(lines), from_debug_info});
  }));
}

SymbolId Catalog::intern_symbol(std::string_view function) {
  const Line line{.function = intern(function)};
  return intern_symbol({&line, 1});
}

FrameId Catalog::add_frame(const Frame& frame) {
  const std::lock_guard lock(indexes_->frame_append);
  if (frames_.size() == INT32_MAX) throw MachineError("the trace has more than 2^31 distinct code addresses");
  indexes_->frame_entries.add(sizeof frame);
  return static_cast<FrameId>(frames_.push(frame));
}

FrameId Catalog::intern_frame(MappingId mapping, uint64_t address, bool is_return, SymbolId symbol) {
  const Frame frame{address, mapping, index_of(symbol), is_return ? 1U : 0U};
  const uint64_t hash = hash_pair(address, uint64_t{index_of(mapping)} << 32 | index_of(symbol) << 1 | frame.is_return);
  const auto equals = [&](uint32_t index) { return std::memcmp(&frames_[index], &frame, sizeof frame) == 0; };
  FrameShard& shard = *indexes_->frames[(hash >> 32) % Indexes::kFrameShards];
  const std::lock_guard lock(shard.mutex);
  IndexTable& table = shard.tables[mapping];
  uint32_t index = table.find(hash, equals);
  if (index != IndexTable::kAbsent) return static_cast<FrameId>(index);
  index = index_of(add_frame(frame));
  const size_t before = table.memory();
  table.insert(hash, index);
  shard.charge.add(static_cast<int64_t>(table.memory() - before + (before == 0 ? FrameShard::kTableBytes : 0)));
  return static_cast<FrameId>(index);
}

void Catalog::close_frames_of(MappingId mapping) {
  for (const std::unique_ptr<FrameShard>& shard : indexes_->frames) {
    const std::lock_guard lock(shard->mutex);
    const auto table = shard->tables.find(mapping);
    if (table == shard->tables.end()) continue;
    shard->charge.add(-static_cast<int64_t>(table->second.memory() + FrameShard::kTableBytes));
    shard->tables.erase(table);
  }
}

FrameId Catalog::intern_frame(std::string_view function, MappingId mapping) {
  return intern_frame(mapping, 0, false, intern_symbol(function));
}

ProcessId Catalog::add(Process process) {
  indexes_->tracks.add(bytes_on_heap(process.name, process.command_line, process.attributes));
  return static_cast<ProcessId>(append_entry(processes_, std::move(process)));
}

TrackId Catalog::add(Track track) {
  indexes_->tracks.add(bytes_on_heap(track.name, track.series, track.attributes));
  return static_cast<TrackId>(append_entry(tracks_, std::move(track)));
}

}  // namespace traceconv
