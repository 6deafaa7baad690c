#include "writers/nettrace/metadata.h"

#include "converter/base/text/text.h"

namespace traceconv::nettrace_writer {

void Metadata::add_note(std::string_view key, std::string_view value) {
  if (value.empty()) return;
  options.put(wire::OptionTag::kKeyValue);
  options.put_sized(key);
  options.put_sized(cut_utf8(value, kMaxNoteSize));
}

uint32_t MetadataTable::add(const Metadata& metadata) {
  Buffer row;
  const size_t begun = begin_sized(row);
  row.put_varint(++last_id_);
  row.put_sized(metadata.provider);
  row.put_varint(metadata.event_id);
  row.put_sized(metadata.name);
  metadata.fields.append_to(row);
  row.put(static_cast<uint16_t>(metadata.options.size()));
  row.append(metadata.options.view());
  end_sized(row, begun);
  blocks_.add(row.view());
  return last_id_;
}

}  // namespace traceconv::nettrace_writer
