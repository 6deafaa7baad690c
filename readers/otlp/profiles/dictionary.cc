#include "readers/otlp/profiles/dictionary.h"

#include <string>

#include "converter/base/text/from_hex.h"
#include "converter/ir/limits.h"
#include "readers/otlp/losses.h"

namespace traceconv::otlp {
namespace {

constexpr std::array<std::string_view, DictionaryField::kStacks + 1> kTableNames{
    "", "mapping", "location", "function", "link", "string", "attribute", "stack"};

uint32_t line_number(uint64_t line) { return line <= UINT32_MAX ? static_cast<uint32_t>(line) : 0; }

}  // namespace

Dictionary::Dictionary(const Workspace& workspace)
    : catalog_(workspace.catalog),
      losses_(workspace.losses),
      charge_(workspace.budget, "tables of profiles"),
      values_(workspace.losses) {}

void Dictionary::add(const WireField& entry) {
  if (entry.number >= tables_.size())
    return losses_.add_named(kUnknownField, "dictionary." + std::to_string(entry.number));
  constexpr size_t kBytesPerEntry = 24;
  Table& table = tables_[entry.number];
  if (entry.number == DictionaryField::kStrings) {
    strings_.push_back(catalog_[catalog_.intern(values_.text(entry.bytes))]);
    values_.strings = strings_;
  } else {
    table.bytes.append(entry.bytes);
    charge_.add(static_cast<int64_t>(entry.bytes.size()));
  }
  table.ends.push_back(table.bytes.size());
  charge_.add(kBytesPerEntry);
}

void Dictionary::clear() {
  tables_ = {};
  strings_.clear();
  values_.strings = {};
  frames_.clear();
  mappings_.clear();
  charge_.set(0);
}

// Entry 0 should be empty, but some producers use it, and others leave it out.
std::string_view Dictionary::entry(uint32_t table, uint64_t index) {
  const std::vector<size_t>& ends = tables_[table].ends;
  if (index < ends.size())
    return tables_[table].bytes.view().substr(0, ends[index]).substr(index == 0 ? 0 : ends[index - 1]);
  if (index != 0) losses_.add_named(kMissingEntry, kTableNames[table]);
  return {};
}

std::span<const FrameId> Dictionary::stack(uint64_t index) {
  stack_.clear();
  each_field(entry(DictionaryField::kStacks, index), ListField::kItems, [this](const WireField& locations) {
    locations.each_varint([this](uint64_t location) {
      if (stack_.size() <= kMaxStackDepth) stack_.push_back(frame(location));  // The chunk counts a cut.
    });
  });
  return stack_;
}

Dictionary::Entry Dictionary::attribute(uint64_t index) {
  const Message fields(entry(DictionaryField::kAttributes, index));
  value_.clear();
  values_.add_value(fields.bytes(AttributeField::kValue), value_);
  return {values_.string_at(fields[AttributeField::kKey]), ValueReader(value_.view()).value(),
          values_.string_at(fields[AttributeField::kUnit])};
}

void Dictionary::add_link(uint64_t index, Buffer& attributes) {
  const Message link(entry(DictionaryField::kLinks, index));
  const TraceId trace = trace_id_of(link.bytes(LinkField::kTraceId));
  const uint64_t span = span_id_of(link.bytes(LinkField::kSpanId));
  if (trace != TraceId{} || span != 0) add_ids(trace, span, attributes);
}

FrameId Dictionary::frame(uint64_t index) {
  constexpr size_t kMaxInlined = 1024;  // Each use of the location repeats them.
  if (index < frames_.size() && frames_[index] != FrameId::kNone) return frames_[index];
  const Message location(entry(DictionaryField::kLocations, index));
  if (index >= size(DictionaryField::kLocations)) return catalog_.intern_frame("[unknown]");
  frames_.resize(size(DictionaryField::kLocations));
  frames_[index] = catalog_.intern_frame("[unknown]");  // It stays if the location is damaged.
  std::vector<Line> lines;
  location.each_message(LocationField::kLines, [&](const Message& place) {
    if (lines.size() == kMaxInlined) throw MalformedMessage("a location has more than 1024 inlined functions");
    const Message function(entry(DictionaryField::kFunctions, place[LineField::kFunction]));
    Line line{string_id(function[FunctionField::kName]), string_id(function[FunctionField::kSystemName]),
              string_id(function[FunctionField::kFile]), line_number(place[LineField::kLine]),
              line_number(function[FunctionField::kStartLine])};
    if (line.function == StringId::kNone) line.function = line.system_name;
    if (line.function != StringId::kNone) lines.push_back(line);
    if (place[LineField::kColumn] != 0) losses_.add_named(kDetail, "column");
  });
  if (location.has(LocationField::kAttributes)) losses_.add_named(kDetail, "attributes of a location");
  const SymbolId symbol = lines.empty() ? SymbolId::kNone : catalog_.intern_symbol(lines);
  return frames_[index] = catalog_.intern_frame(mapping(location[LocationField::kMapping]),
                                                location[LocationField::kAddress], /*is_return=*/false, symbol);
}

// A file with a build id can be named from --symbol-dir and the like, where the profiler gave only addresses.
MappingId Dictionary::mapping(uint64_t index) {
  const std::string_view bytes = entry(DictionaryField::kMappings, index);
  if (bytes.empty()) return MappingId::kNone;
  mappings_.resize(size(DictionaryField::kMappings));
  std::optional<MappingId>& known = mappings_[index];
  if (known) return *known;
  known = MappingId::kNone;
  const Message fields(bytes);
  Module module{.path = std::string(values_.string_at(fields[MappingField::kFile]))};
  fields.each(MappingField::kAttributes, [&](const WireField& indexes) {
    indexes.each_varint([&](uint64_t attribute_index) {
      const Entry entry = attribute(attribute_index);
      if (entry.key != "process.executable.build_id.gnu") return losses_.add_named(kDetail, "attributes of a mapping");
      module.build_id = from_hex(entry.value.bytes).value_or("");
    });
  });
  module.look_up = !module.build_id.empty() && !module.path.starts_with('[');
  if (module.look_up) module.kind = ModuleKind::kUser;
  known = catalog_.intern(Mapping{catalog_.intern(module), fields[MappingField::kStart], fields[MappingField::kLimit],
                                  fields[MappingField::kOffset]});
  return *known;
}

}  // namespace traceconv::otlp
