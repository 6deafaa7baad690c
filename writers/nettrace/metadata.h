#pragma once

#include <optional>
#include <string>

#include "writers/nettrace/fields.h"

namespace traceconv::nettrace_writer {

// Names and notes are shortened to this, so that a row's size fits its 16 bits.
constexpr size_t kMaxNoteSize = 2048;

// One row of a metadata block, in the making.
struct Metadata {
  std::string provider{};
  uint32_t event_id = 0;
  std::string name{};
  FieldList fields{};
  Buffer options{};

  template <typename T>
  void add_option(wire::OptionTag tag, T value) {
    options.put(tag);
    options.put(value);
  }
  // An empty value is left out.
  void add_note(std::string_view key, std::string_view value);
};

// Numbers metadata rows, and holds them until they are written.
class MetadataTable {
 public:
  uint32_t add(const Metadata& metadata);
  void move_to(Buffer& to) { blocks_.move_to(to); }

 private:
  RowBlocks blocks_{wire::BlockKind::kMetadata};
  uint32_t last_id_ = 0;
};

}  // namespace traceconv::nettrace_writer
