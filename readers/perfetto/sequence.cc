#include "readers/perfetto/sequence.h"

#include "converter/base/proto/wire_reader.h"
#include "converter/base/text/text.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto {
namespace {

std::optional<Table> table_of(uint32_t field) {
  using Data = pftrace::InternedData;
  constexpr std::pair<uint32_t, Table> kTables[] = {
      {Data::kEventNames, Table::kEventNames},
      {Data::kCategories, Table::kCategories},
      {Data::kAnnotationNames, Table::kAnnotationNames},
      {Data::kAnnotationStrings, Table::kAnnotationStrings},
      {Data::kFrames, Table::kFrames},
      {Data::kCallstacks, Table::kCallstacks},
      {Data::kFunctionNames, Table::kFunctionNames},
      {Data::kSourceLocations, Table::kSourceLocations},
      {Data::kBuildIds, Table::kBuildIds},
      {Data::kMappingPaths, Table::kMappingPaths},
      {Data::kSourcePaths, Table::kSourcePaths},
      {Data::kMappings, Table::kMappings},
      {Data::kLogBodies, Table::kLogBodies},
      {Data::kKernelSymbols, Table::kKernelSymbols},
      {Data::kAnnotationTypes, Table::kAnnotationTypes},
      {Data::kGpuCounters, Table::kGpuCounters},
  };
  for (const auto& [number, table] : kTables) {
    if (number == field) return table;
  }
  return std::nullopt;  // It serves a payload that is not decoded, and that is what gets counted.
}

// These are decoded again at each use, which must not take long.
void check_is_small(std::string_view entry, bool has_only_numbers) {
  constexpr size_t kMaxFields = 128;
  constexpr size_t kMaxNumbersSize = 1024;
  WireReader in(entry);
  for (size_t fields = 0; in.more() && fields < kMaxFields; ++fields) in.next();
  if (in.more() || (has_only_numbers && entry.size() > kMaxNumbersSize)) {
    throw MalformedMessage("an interned frame, mapping or source location has more than 128 fields");
  }
}

}  // namespace

void InternedData::add_all(std::string_view interned_data) {
  for (WireReader in(interned_data); in.more();) {
    const WireField field = in.next();
    if (const std::optional<Table> table = table_of(field.number)) add(*table, field.bytes);
  }
}

void InternedData::add(Table table, std::string_view entry) {
  const Message message(entry);
  const uint64_t iid = message[pftrace::InternedText::kIid];
  std::string_view content = entry;
  std::string repaired;
  if (table <= Table::kAnnotationStrings) {
    content = message.bytes(pftrace::InternedText::kText);
    if (table != Table::kBuildIds && table != Table::kOldProfileStrings) content = as_utf8(content, repaired);
  } else if (table != Table::kCallstacks) {
    check_is_small(entry, table == Table::kMappings);
  }

  Entry* known = find(table, iid);
  if (known != nullptr && (*this)[*known] == content) return;
  if (known == nullptr) known = &add_entry(static_cast<size_t>(table), iid);
  *known = {bytes_.size(), static_cast<uint32_t>(content.size())};
  bytes_.append(content);
}

InternedData::Entry* InternedData::find_sparse(size_t table, uint64_t iid) {
  if (table >= sparse_.size()) return nullptr;
  const auto found = sparse_[table].find(iid);
  return found == sparse_[table].end() ? nullptr : &found.value();
}

InternedData::Entry& InternedData::add_entry(size_t table, uint64_t iid) {
  ++entry_count_;
  if (table >= dense_.size()) dense_.resize(table + 1);
  if (iid - 1 == dense_[table].size()) return dense_[table].emplace_back();
  if (table >= sparse_.size()) sparse_.resize(table + 1);
  return sparse_[table][iid];
}

void IncrementalState::set_defaults(std::string_view defaults) {
  using pftrace::PacketDefaults;
  using pftrace::TrackEventDefaults;
  clock = 0;
  each_field(defaults, PacketDefaults::kClockId, [&](const WireField& field) { clock = field.value; });

  const Message message(defaults);
  timebase = Message(message.bytes(PacketDefaults::kPerfSample)).bytes(pftrace::PerfSampleDefaults::kTimebase);
  sample_type = TypeId::kNone;

  track_uuid = 0;
  track = nullptr;
  extra_uuids.clear();
  extra_double_uuids.clear();
  for (WireReader in(message.bytes(PacketDefaults::kTrackEvent)); in.more();) {
    const WireField field = in.next();
    if (field.number == TrackEventDefaults::kTrackUuid) {
      track_uuid = field.value;
    } else if (field.number == TrackEventDefaults::kExtraUuids) {
      field.each_varint([&](uint64_t uuid) { add_extra_counter(extra_uuids, uuid); });
    } else if (field.number == TrackEventDefaults::kExtraDoubleUuids) {
      field.each_varint([&](uint64_t uuid) { add_extra_counter(extra_double_uuids, uuid); });
    }
  }
}

}  // namespace traceconv::perfetto
