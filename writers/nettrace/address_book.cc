#include "writers/nettrace/address_book.h"

#include <fmt/format.h>

#include "converter/base/text/text.h"

namespace traceconv::nettrace_writer {
namespace {

// No processor has addresses here. Moved mappings lie in the first area, and invented addresses in the second.
constexpr uint64_t kMovedArea = uint64_t{0x10} << 56;
constexpr uint64_t kInventedArea = uint64_t{0x70} << 56;
constexpr uint64_t kInventedEnd = uint64_t{0x71} << 56;
constexpr uint64_t kPoolSize = uint64_t{1} << 28;
constexpr uint64_t kNamesSize = uint64_t{1} << 30;  // At the start of the invented area. The pools follow.
constexpr uint64_t kLargestMapping = uint64_t{1} << 56;
constexpr int64_t kAlteredCost = 48;

bool is_free(const AddressBook::Ranges& ranges, uint64_t start, uint64_t end) {
  if (start < kInventedEnd && end > kMovedArea) return false;
  const auto after = ranges.lower_bound(end);
  return after == ranges.begin() || std::prev(after)->second.end <= start;
}

// A return address and an interrupted instruction share their address, and nearly always their function. Where a
// function may start, they part: the later one steps a byte into the code that it stands for.
int64_t twin_offset(const Frame& frame, const Mapping& mapping) {
  constexpr uint64_t kFunctionAlignment = 16;
  if (frame.address % kFunctionAlignment != 0 || frame.address <= mapping.start || frame.address + 1 >= mapping.end)
    return 0;
  return frame.is_return ? -1 : 1;
}

// The address in its ELF file at which a mapping starts. If the file was not found, it is right for what GNU ld makes:
// a program that is loaded this low has fixed addresses, and in any other file they equal the offsets.
uint64_t elf_address_of(const Mapping& mapping, const Module& module) {
  constexpr uint64_t kLowestRelocated = 0x1000'0000;
  const bool is_known = module.text_address != 0 || module.text_offset != 0;
  if (!is_known && module.kind == ModuleKind::kUser && mapping.start < kLowestRelocated) return mapping.start;
  return mapping.file_offset + module.text_address - module.text_offset;
}

// PerfView's Lookup Symbols takes p_vaddr for the start of the mapping, and ignores the mapping's own offset.
std::string symbol_metadata(const Mapping& mapping, const Module& module) {
  if (!module.symbol_metadata.empty()) return repair_utf8(module.symbol_metadata);
  if (module.build_id.empty()) return "";
  Buffer debug_link;
  append_json_string(debug_link, repair_utf8(cut_utf8(module.debug_link, kMaxNoteSize)));
  return fmt::format(R"({{"type":"ELF","build_id":"{}","debug_link":{},"p_vaddr":"{:#x}","p_offset":"{:#x}"}})",
                     to_hex(module.build_id), debug_link.view(), elf_address_of(mapping, module), mapping.file_offset);
}

}  // namespace

AddressBook::AddressBook(const Workspace& workspace, const Processes& processes, const SystemEvents& events,
                         Announce announce)
    : catalog_(workspace.catalog),
      processes_(processes),
      events_(events),
      announce_(std::move(announce)),
      inlines_(workspace.options.inlines),
      charge_(workspace.budget, "distinct addresses in each process"),
      retired_(workspace.options.temp_dir) {}

bool AddressBook::is_invented(uint64_t address) { return address >= kInventedArea && address < kInventedEnd; }

std::shared_ptr<const RecentAddresses> AddressBook::recent() {
  constexpr size_t kMostCached = 1 << 18;
  if (const size_t wanted = std::min(live_frames_, kMostCached); wanted > recent_->size() / 2) {
    const size_t before = recent_->memory();
    recent_ = std::make_shared<RecentAddresses>(std::bit_ceil(2 * wanted));
    charge_.add(static_cast<int64_t>(recent_->memory() - before));
  }
  return recent_;
}

uint64_t AddressBook::address_of(const UsedFrame& used) {
  if (const std::optional<uint64_t> address = recent_->find(used.id, used.space)) return *address;
  const uint64_t address = find_or_add(used);
  if (address_count(used.id, address) == 1) recent_->add(used.id, used.space, address);
  return address;
}

uint64_t AddressBook::find_or_add(const UsedFrame& used) {
  const FrameId id = used.id;
  const SpaceId space = used.space;
  const Frame& frame = used.frame;
  AddressSpace& addresses = spaces_[space];
  if (addresses.retired_as) revive(space);
  if (frame.address == 0 && frame.mapping == MappingId::kNone && lines_of(id).size() == 1) return add_name(id, space);
  if (const auto found = addresses.altered.find(id); found != addresses.altered.end()) return found->second;

  // One probe finds the frame, or else those that want the same address.
  const uint64_t hash = index_hash(frame);
  bool has_rival = false;
  bool has_twin = false;
  const auto is_same = [&](uint32_t other) {
    if (other == index_of(id)) return true;
    const Frame& rival = catalog_[static_cast<FrameId>(other)];
    if (rival.address == frame.address && rival.mapping == frame.mapping) {
      (rival.is_return == frame.is_return ? has_rival : has_twin) = true;
    }
    return false;
  };
  if (addresses.index.find(hash, is_same) != IndexTable::kAbsent) return frame.address;

  std::optional<uint64_t> address;
  if (!has_rival && lines_of(frame).size() <= 1) {
    address = has_twin && frame.mapping == MappingId::kNone && frame.address != 0 ? frame.address
                                                                                  : real_address(frame, space);
  }
  if (address && has_twin) *address += twin_offset(frame, catalog_[frame.mapping]);
  const size_t index_memory = addresses.index.memory();
  if (address) {
    addresses.index.insert(hash, index_of(id));
  } else {
    address = invent_address(id, space);
  }
  if (*address == frame.address) {
    addresses.real.put(id);
  } else {
    addresses.altered.emplace(id, *address);
    charge_.add(kAlteredCost);
  }
  ++addresses.frame_count;
  ++live_frames_;
  charge_.add(static_cast<int64_t>(sizeof(FrameId) + addresses.index.memory() - index_memory));
  return *address;
}

uint64_t AddressBook::address_of_name(uint32_t number) { return kInventedArea + number * kStride; }

uint64_t AddressBook::add_name(FrameId id, SpaceId space) {
  uint32_t& known = name_numbers_[id];
  if (known == 0) {
    if (names_.size() == kNamesSize / kStride) throw MachineError("the trace has more than 2^28 distinct frames");
    names_.push_back(id);
    known = static_cast<uint32_t>(names_.size());
    charge_.add(2 * sizeof(FrameId));
  }
  const uint32_t number = known - 1;
  AddressSpace& addresses = spaces_[space];
  if (addresses.names.empty()) {
    add_mapping(space, {ModuleId::kNone, kInventedArea, kInventedArea + kNamesSize},
                wire::Addressing::kInventedWithoutModule, 0);
  }
  uint64_t& bits = addresses.names[number / kNamesInWord];
  if (bits == 0) charge_.add(kAlteredCost);
  if (const uint64_t bit = uint64_t{1} << number % kNamesInWord; (bits & bit) == 0) {
    bits |= bit;
    ++addresses.frame_count;
    ++live_frames_;
  }
  return address_of_name(number);
}

void AddressBook::retire(SpaceId space) {
  AddressSpace& addresses = spaces_[space];
  if (addresses.retired_as) return;
  try {
    retired_.add(addresses.real.view());
  } catch (const MachineError&) {
    return;  // Without a temporary file, it only takes more memory.
  }
  addresses.retired_as = retired_.size() - 1;
  live_frames_ -= addresses.frame_count;
  charge_.add(-static_cast<int64_t>(addresses.real.size() + addresses.index.memory()));
  addresses.real = Buffer();
  addresses.index = IndexTable();
  charge_.add(-kAlteredCost * (std::ssize(addresses.altered) + std::ssize(addresses.names)));
  addresses.retired = {{addresses.altered.begin(), addresses.altered.end()},
                       {addresses.names.begin(), addresses.names.end()},
                       {addresses.ranges.begin(), addresses.ranges.end()},
                       {addresses.shifts.begin(), addresses.shifts.end()}};
  addresses.altered = Altered();
  addresses.names = UsedNames();
  addresses.ranges.clear();
  addresses.shifts.clear();
}

void AddressBook::revive(SpaceId space) {
  AddressSpace& addresses = spaces_[space];
  Buffer scratch;
  addresses.real.append(real_frames(space, scratch));
  addresses.retired_as.reset();
  const auto add = [&](FrameId id) { addresses.index.insert(index_hash(catalog_[id]), index_of(id)); };
  for (size_t at = 0; at < addresses.real.size(); at += sizeof(FrameId)) add(load<FrameId>(addresses.real.data() + at));
  const Retired retired = std::exchange(addresses.retired, {});
  addresses.names.insert(retired.names.begin(), retired.names.end());
  charge_.add(kAlteredCost * std::ssize(retired.names));
  addresses.ranges.insert(retired.ranges.begin(), retired.ranges.end());
  addresses.shifts.insert(retired.shifts.begin(), retired.shifts.end());
  for (const auto& [id, address] : retired.altered) {
    addresses.altered.emplace(id, address);
    charge_.add(kAlteredCost);
    if (!is_invented(address)) add(id);
  }
  live_frames_ += addresses.frame_count;
  charge_.add(static_cast<int64_t>(addresses.real.size() + addresses.index.memory()));
}

void AddressBook::finish() {
  for (uint32_t space = 1; space < spaces_.size(); ++space) {
    IndexTable& index = spaces_[SpaceId{space}].index;
    charge_.add(-static_cast<int64_t>(std::exchange(index, IndexTable()).memory()));
  }
}

std::string_view AddressBook::real_frames(SpaceId space, Buffer& scratch) const {
  const AddressSpace& addresses = *spaces_.find(space);
  return addresses.retired_as ? retired_.get(*addresses.retired_as, scratch) : addresses.real.view();
}

void AddressBook::list_ranges(SpaceId space, std::vector<std::pair<uint64_t, Range>>& to) const {
  const AddressSpace& addresses = *spaces_.find(space);
  to.assign(addresses.ranges.begin(), addresses.ranges.end());
  to.insert(to.end(), addresses.retired.ranges.begin(), addresses.retired.ranges.end());
}

std::optional<uint64_t> AddressBook::real_address(const Frame& frame, SpaceId space) {
  // The runtime's methods have a module, but no mapping.
  const Mapping& mapping = catalog_[frame.mapping];
  if (frame.mapping != MappingId::kNone && !(events_.is_runtime_form && mapping.end == 0)) {
    if (frame.address < mapping.start || frame.address >= mapping.end || frame.address == 0) return std::nullopt;
    const std::optional<uint64_t> shift = shift_of(frame.mapping, space);
    return shift ? std::optional(frame.address + *shift) : std::nullopt;
  }
  if (frame.address == 0) return frame.symbol() == SymbolId::kNone ? std::optional<uint64_t>(0) : std::nullopt;
  // The frame may get a name, and a symbol needs some mapping of its process.
  if (spaces_[space].first_mapping_id == 0) pool_of(ModuleId::kNone, space, 0);
  Ranges& ranges = spaces_[space].ranges;
  if (frame.address == UINT64_MAX || !is_free(ranges, frame.address, frame.address + 1)) {
    // With an invented address, unknown code would be shown in the module that is named after the process.
    const bool is_unknown = frame.mapping == MappingId::kNone && frame.symbol() == SymbolId::kNone;
    return is_unknown ? std::optional<uint64_t>(0) : std::nullopt;
  }
  ranges[frame.address] = {frame.address + 1, 0};
  return frame.address;
}

inline std::optional<uint64_t> AddressBook::shift_of(MappingId id, SpaceId space) {
  KnownShift& known = recent_shifts_[index_of(id) % recent_shifts_.size()];
  if (known.mapping != id || known.space != space) known = {id, space, find_or_add_shift(id, space)};
  return known.shift;
}

std::optional<uint64_t> AddressBook::find_or_add_shift(MappingId id, SpaceId space) {
  AddressSpace& addresses = spaces_[space];
  const auto [entry, is_new] = addresses.shifts.try_emplace(id);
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
  const ModuleId module = catalog_[catalog_[frame].mapping].module;
  Pool& pool = pool_of(catalog_[module].path.empty() ? ModuleId::kNone : module, space, size);
  return std::exchange(pool.next, pool.next + size);
}

AddressBook::Pool& AddressBook::pool_of(ModuleId module, SpaceId space, uint64_t size) {
  Pool& pool = spaces_[space].pools[module];
  if (pool.end - pool.next > size) return pool;
  pool.next = kInventedArea + kNamesSize + mapping_count_ * kPoolSize;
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
  if (events_.is_runtime_form) return;

  const Processes::Space& process = processes_[space];
  const Module& module = catalog_[written.module];
  Buffer payload;
  for (const uint64_t number : {id, written.start, written.end, written.file_offset}) payload.put_varint(number);
  const bool is_nameless = addressing == wire::Addressing::kInventedWithoutModule;
  put_short_utf8(payload, is_nameless ? shown_process_name(catalog_, process.process) : repair_utf8(module.path));
  payload.put_varint(metadata_id_of(written, process.thread));
  payload.put_varint(static_cast<uint64_t>(module.kind));
  payload.put_varint(static_cast<uint64_t>(addressing));
  payload.put_varint(shift);
  announce_(events_.mapping, process.thread, payload.view());
}

uint64_t AddressBook::metadata_id_of(const Mapping& mapping, uint32_t thread) {
  const auto [entry, is_new] = metadata_ids_.try_emplace({mapping.module, mapping.file_offset}, 0);
  if (!is_new) return entry->second;
  const std::string text = symbol_metadata(mapping, catalog_[mapping.module]);
  if (text.empty()) return 0;
  Buffer payload;
  payload.put_varint(entry->second = ++metadata_count_);
  put_short_utf8(payload, text);
  put_short_utf8(payload, "");
  announce_(events_.mapping_metadata, thread, payload.view());
  return entry->second;
}

}  // namespace traceconv::nettrace_writer
