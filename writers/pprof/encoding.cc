#include "writers/pprof/encoding.h"

#include "converter/base/text/text.h"

namespace traceconv::pprof_writer {

uint32_t StringTable::add(std::string_view text) {
  if (text.empty()) return 0;
  std::string repaired;
  const StringIndex::Entry own = own_.add(as_utf8(text, repaired));
  if (own.is_new) own_places_.push_back(append({own.index, false}));
  return own_places_[own.index];
}

uint32_t StringTable::add(StringId id) {
  uint32_t& place = catalog_places_[id];
  if (place == 0 && id != StringId::kNone) place = append({index_of(id), true});
  return place;
}

uint32_t StringTable::append(Entry entry) {
  entries_.push_back(entry);
  charge_.set(entries_.size() * (sizeof(Entry) + sizeof(uint32_t)) + own_.memory());
  return static_cast<uint32_t>(entries_.size() - 1);
}

void StringTable::write(Output& output) const {
  Buffer bytes;
  ProtoWriter profile(bytes);
  for (const Entry entry : entries_) {
    const std::string_view text = entry.in_catalog ? catalog_[StringId{entry.index}] : own_[entry.index];
    profile.bytes(schema::Profile::kStringsFieldNumber, text);
    write_if_large(bytes, output);
  }
  output.write(bytes.view());
}

}  // namespace traceconv::pprof_writer
