// A profile's tables refer to one another and come in any order, so the whole text is read before any event is made.
//
// What stays of a process, a thread or a counter is its *outline*: an object with the members that we know, in which a
// handle stands for each array that may be large, and a number for each outline inside it.
#pragma once

#include <optional>
#include <string_view>

#include "converter/ir/reader.h"
#include "readers/common/json/number_columns.h"
#include "readers/common/json/values.h"
#include "readers/firefox/value_lists.h"

namespace traceconv::firefox {

// A member of each object of an outline that a fault has cut.
constexpr std::string_view kIsCut = "";

template <typename Handle>
Handle handle_of(const Value& member) {
  const bool fits = member.kind == ValueKind::kBytes && member.bytes.size() == sizeof(Handle);
  return fits ? load<Handle>(member.bytes.data()) : Handle();
}

class Document {
 public:
  Document(Input& input, TraceBuilder& trace);

  // Why the text could not be read to its end.
  const std::optional<json::TextFault>& fault() const { return fault_; }
  Value root() const { return ValueReader(root_.view()).value(); }
  // For the members `processes`, `threads`, `counters` and `sampleGroups`.
  template <typename Visit>
  void for_each_outline(const Value& list, Visit visit) const {
    Buffer scratch;
    for (ValueReader in = json::items_of(list); in.more();)
      visit(ValueReader(outlines_.get(in.value().bits, scratch)).value());
  }

  const json::NumberColumns& numbers() const { return numbers_; }
  const ValueLists& values() const { return values_; }

 private:
  // What an object is, or the value of a key.
  enum class Part : uint8_t {
    kProcess,
    kThread,  // Also a counter, and the tables that threads share.
    kTable,
    kMarkers,
    kProcesses,
    kThreads,
    kNumbers,
    kValues,
    kMarkerData,
    kSmall,
    kViewerDetail,
    kIgnored,
  };

  static Part part_of(Part object, std::string_view key);
  void read_object(Part part, Buffer& to);
  void read_member(Part part, const std::string& key, Buffer& to);
  void read_outlines(Part item, Buffer& to);

  TraceBuilder& trace_;
  json::TextStream text_;
  json::NumberColumns numbers_;
  ValueLists values_;
  BlockStore outlines_;
  Buffer root_;
  size_t depth_ = 0;
  std::optional<json::TextFault> fault_;
};

}  // namespace traceconv::firefox
