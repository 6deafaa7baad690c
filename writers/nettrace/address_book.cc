#include "writers/nettrace/address_book.h"

#include <fmt/core.h>

#include "converter/base/text.h"

namespace traceconv::nettrace_writer {
namespace {

// No processor has addresses here. Moved mappings lie in the first area, and invented addresses in the second.
constexpr uint64_t kMovedArea = uint64_t{0x10} << 56;
constexpr uint64_t kInventedArea = uint64_t{0x70} << 56;
constexpr uint64_t kInventedEnd = uint64_t{0x71} << 56;
constexpr uint64_t kPoolSize = uint64_t{1} << 28;
constexpr uint64_t kLargestMapping = uint64_t{1} << 56;
constexpr size_t kRangeCost = 128;

bool is_free(const AddressBook::Ranges& ranges, uint64_t start, uint64_t end) {
  if (start < kInventedEnd && end > kMovedArea) return false;
  const auto after = ranges.lower_bound(end);
  return after == ranges.begin() || std::prev(after)->second.end <= start;
}

std::string symbol_metadata(const Module& module) {
  Buffer debug_link;
  append_json_string(debug_link, repair_utf8(cut_utf8(module.debug_link, kMaxNoteSize)));
  return fmt::format(R"({{"type":"ELF","build_id":"{}","debug_link":{},"p_vaddr":"{:#x}","p_offset":"{:#x}"}})",
                     to_hex(module.build_id), debug_link.view(), module.text_address, module.text_offset);
}

}  // namespace

AddressBook::AddressBook(const Workspace& workspace, const Processes& processes, const SystemEvents& events,
                         Announce announce)
    : catalog_(workspace.catalog),
      processes_(processes),
      events_(events),
      announce_(std::move(announce)),
      inlines_(workspace.options.inlines.value_or(false)),
      charge_(workspace.budget, "distinct addresses in each process") {
  uses_.push({});
}

bool AddressBook::is_invented(uint64_t address) { return address >= kInventedArea && address < kInventedEnd; }

void AddressBook::prepare() {
  for (uint32_t missing = catalog_.frame_limit() - recent_.size(); missing != 0; --missing) recent_.push(0);
}

const AddressBook::Use& AddressBook::use_of(FrameId id, SpaceId space) {
  uint32_t& recent = recent_[index_of(id)];
  if (uses_[recent].space == space) return uses_[recent];

  // Frames at one place hash alike, so one probe finds both the frame and its rivals.
  const Frame& frame = catalog_[id];
  const uint64_t hash = hash_pair(frame.address != 0 ? frame.address : index_of(id), index_of(space));
  bool has_rival = false;
  uint32_t index = index_.find(hash, [&](uint32_t other) {
    if (uses_[other].space != space) return false;
    const Frame& rival = catalog_[uses_[other].frame];
    has_rival |= rival.address == frame.address && rival.mapping == frame.mapping && rival.is_return == frame.is_return;
    return uses_[other].frame == id;
  });
  const bool has_inlines = lines_of(id).size() > 1;
  if (index == IndexTable::kAbsent) {
    const std::optional<uint64_t> real = has_rival || has_inlines ? std::nullopt : real_address(frame, space);
    index = uses_.push({real ? *real : invent_address(id, space), id, space});
    index_.insert(hash, index);
    charge_.set(size_t{uses_.size()} * sizeof(Use) + size_t{recent_.size()} * sizeof(uint32_t) + index_.memory() +
                range_count_ * kRangeCost);
  }
  if (!has_inlines) __atomic_store_n(&recent, index, __ATOMIC_RELEASE);
  return uses_[index];
}

std::optional<uint64_t> AddressBook::real_address(const Frame& frame, SpaceId space) {
  if (frame.mapping != MappingId::kNone) {
    const Mapping& mapping = catalog_[frame.mapping];
    if (frame.address < mapping.start || frame.address >= mapping.end || frame.address == 0) return std::nullopt;
    const std::optional<uint64_t> shift = shift_of(frame.mapping, space);
    return shift ? std::optional(frame.address + *shift) : std::nullopt;
  }
  if (frame.address == 0) return frame.symbol() == SymbolId::kNone ? std::optional<uint64_t>(0) : std::nullopt;
  // The frame may get a name, and a symbol needs some mapping of its process.
  if (spaces_[space].first_mapping_id == 0) pool_of(ModuleId::kNone, space, 0);
  Ranges& ranges = spaces_[space].ranges;
  if (frame.address == UINT64_MAX || !is_free(ranges, frame.address, frame.address + 1)) return std::nullopt;
  ranges[frame.address] = {frame.address + 1, 0};
  ++range_count_;
  return frame.address;
}

std::optional<uint64_t> AddressBook::shift_of(MappingId id, SpaceId space) {
  AddressSpace& addresses = spaces_[space];
  const auto [entry, is_new] = addresses.shifts.emplace(id, std::nullopt);
  const Mapping& mapping = catalog_[id];
  if (!is_new || mapping.end - mapping.start > kLargestMapping) return entry->second;
  uint64_t shift = 0;
  if (!is_free(addresses.ranges, mapping.start, mapping.end)) {
    constexpr uint64_t kAlignment = uint64_t{1} << 32;  // The low half of a moved address is the real one.
    const uint64_t start = kMovedArea + addresses.next_free + mapping.start % kAlignment;
    const uint64_t end = start + (mapping.end - mapping.start);
    if (end > kInventedArea) return std::nullopt;
    addresses.next_free = (end - kMovedArea + kAlignment) & ~(kAlignment - 1);
    shift = start - mapping.start;
  }
  add_mapping(space, {mapping.module, mapping.start + shift, mapping.end + shift, mapping.file_offset},
              wire::Addressing::kReal, shift);
  return entry->second = shift;
}

uint64_t AddressBook::invent_address(FrameId frame, SpaceId space) {
  const uint64_t size = invented_count(frame) * kStride;
  Pool& pool = pool_of(catalog_[catalog_[frame].mapping].module, space, size);
  return std::exchange(pool.next, pool.next + size);
}

AddressBook::Pool& AddressBook::pool_of(ModuleId module, SpaceId space, uint64_t size) {
  Pool& pool = spaces_[space].pools[module];
  if (pool.end - pool.next > size) return pool;
  pool.next = kInventedArea + mapping_count_ * kPoolSize;
  pool.end = pool.next + kPoolSize;
  add_mapping(space, {module, pool.next, pool.end},
              module == ModuleId::kNone ? wire::Addressing::kInventedWithoutModule : wire::Addressing::kInvented, 0);
  return pool;
}

// Ids are not shared between processes, which TraceEvent before 3.2 would not resolve.
void AddressBook::add_mapping(SpaceId space, const Mapping& written, wire::Addressing addressing, uint64_t shift) {
  const uint64_t id = ++mapping_count_;
  AddressSpace& addresses = spaces_[space];
  addresses.ranges[written.start] = {written.end, id};
  if (addresses.first_mapping_id == 0) addresses.first_mapping_id = id;
  ++range_count_;

  const Processes::Space& process = processes_[space];
  const Module& module = catalog_[written.module];
  Buffer payload;
  for (const uint64_t number : {id, written.start, written.end, written.file_offset}) payload.put_varint(number);
  // PerfView calls a stack broken unless it starts in libc, or in a module that is named like the process.
  const bool is_nameless = addressing == wire::Addressing::kInventedWithoutModule;
  put_short_utf8(payload, is_nameless ? shown_process_name(catalog_, process.process) : repair_utf8(module.path));
  payload.put_varint(metadata_id_of(written.module, process.thread));
  payload.put_varint(static_cast<uint64_t>(module.kind));
  payload.put_varint(static_cast<uint64_t>(addressing));
  payload.put_varint(shift);
  announce_(events_.mapping, process.thread, payload.view());
}

uint64_t AddressBook::metadata_id_of(ModuleId module, uint32_t thread) {
  if (catalog_[module].build_id.empty()) return 0;
  if (metadata_ids_[module] == 0) {
    Buffer payload;
    payload.put_varint(metadata_ids_[module] = ++metadata_count_);
    put_short_utf8(payload, symbol_metadata(catalog_[module]));
    put_short_utf8(payload, "");
    announce_(events_.mapping_metadata, thread, payload.view());
  }
  return metadata_ids_[module];
}

void AddressBook::seal() { index_ = IndexTable(); }

}  // namespace traceconv::nettrace_writer
