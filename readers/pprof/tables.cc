#include "readers/pprof/tables.h"

#include "converter/base/os/file.h"
#include "converter/base/text/from_hex.h"
#include "converter/base/text/text.h"

namespace traceconv::pprof {
namespace {

constexpr LossKind kMissingEntry{"pprof.missing_entry", "references to table entries that the file lacks",
                                 Severity::kDamage};
constexpr LossKind kZeroId{"pprof.zero_id", "table entries have no id, so they were numbered in order",
                           Severity::kNote};
constexpr LossKind kBadUtf8{"pprof.bad_utf8", "replaced bytes that are not UTF-8 in strings"};
constexpr LossKind kSourceColumn{"pprof.source_column", "dropped the columns of source positions"};

uint32_t line_number(uint64_t line) { return line <= UINT32_MAX ? static_cast<uint32_t>(line) : 0; }

// A file with a build id can be named from --symbol-dir and the like, if the producer did not name its frames.
Module module_of(std::string_view path, std::string_view build_id_text, bool has_functions) {
  // Capitals would not be written back as they were.
  const std::optional<std::string> build_id =
      to_lower(build_id_text) == build_id_text ? from_hex(build_id_text) : std::nullopt;
  Module module{.path = std::string(path), .build_id = build_id.value_or(std::string(build_id_text))};
  if (build_id && !build_id->empty() && !path.starts_with('[')) {
    module.kind = ModuleKind::kUser;
    module.look_up = !has_functions;
  }
  return module;
}

}  // namespace

Numbers read_numbers(ByteCursor in, int highest_field, Losses& losses) {
  Numbers numbers{};
  while (!in.empty()) {
    const ProfileField field = read_field(in);
    if (field.number <= highest_field) {
      numbers[field.number] = field.integer();
    } else {
      losses.add(kUnknownField, field.body.place());
    }
  }
  return numbers;
}

Tables::Tables(const Workspace& workspace)
    : catalog_(workspace.catalog),
      losses_(workspace.losses),
      charge_(workspace.budget, "locations and functions of the profile") {}

bool Tables::add(const ProfileField& field) {
  charge_.set(strings_.size() * sizeof(StringId) + mappings_.memory() + functions_.memory() + locations_.memory() +
              lines_.size() * sizeof(LineEntry));
  switch (field.number) {
    case schema::Profile::kMappingsFieldNumber:
      return add_mapping(field.bytes());
    case schema::Profile::kFunctionsFieldNumber:
      return add_function(field.bytes());
    case schema::Profile::kLocationsFieldNumber:
      return add_location(field.bytes());
    default:
      add_string(field.bytes());
      return true;
  }
}

void Tables::add_string(const ByteCursor& in) {
  if (!is_utf8(in.rest())) losses_.add(kBadUtf8, in.place());
  strings_.push_back(catalog_.intern(in.rest()));
}

bool Tables::add_mapping(const ByteCursor& in) {
  const Numbers numbers = read_numbers(in, schema::Mapping::kHasInlinesFieldNumber, losses_);
  if (numbers[schema::Mapping::kIdFieldNumber] == 0) losses_.add(kZeroId, in.place());
  return mappings_.add(numbers[schema::Mapping::kIdFieldNumber], {numbers});
}

bool Tables::add_function(const ByteCursor& in) {
  using Fields = schema::Function;
  const Numbers numbers = read_numbers(in, Fields::kStartLineFieldNumber, losses_);
  if (numbers[Fields::kIdFieldNumber] == 0) losses_.add(kZeroId, in.place());
  return functions_.add(numbers[Fields::kIdFieldNumber],
                        {numbers[Fields::kNameTextFieldNumber], numbers[Fields::kSystemNameTextFieldNumber],
                         numbers[Fields::kFileTextFieldNumber], line_number(numbers[Fields::kStartLineFieldNumber])});
}

bool Tables::add_location(ByteCursor in) {
  uint64_t id = 0;
  LocationEntry location{.first_line = lines_.size()};
  while (!in.empty()) {
    const ProfileField field = read_field(in);
    if (field.number == schema::Location::kIdFieldNumber) {
      id = field.integer();
    } else if (field.number == schema::Location::kMappingIdFieldNumber) {
      location.mapping_id = field.integer();
    } else if (field.number == schema::Location::kAddressFieldNumber) {
      location.address = field.integer();
    } else if (field.number == schema::Location::kLinesFieldNumber) {
      constexpr uint32_t kMaxInlined = 1024;  // Each use of the location repeats them.
      if (++location.line_count > kMaxInlined) in.fail("a location has more than 1024 inlined functions");
      const Numbers line = read_numbers(field.bytes(), schema::Line::kColumnFieldNumber, losses_);
      if (line[schema::Line::kColumnFieldNumber] != 0) losses_.add(kSourceColumn, field.body.place());
      lines_.push_back({line[schema::Line::kFunctionIdFieldNumber], line_number(line[schema::Line::kLineFieldNumber])});
    } else if (field.number != schema::Location::kIsSharedFieldNumber) {
      losses_.add(kUnknownField, field.body.place());
    }
  }
  if (id == 0) losses_.add(kZeroId, in.place());
  return locations_.add(id, location);
}

StringId Tables::string_id(uint64_t index) {
  if (index < strings_.size()) return strings_[index];
  if (index != 0) losses_.add_named(kMissingEntry, "string");
  return StringId::kNone;
}

std::string_view Tables::text(uint64_t index) { return catalog_[string_id(index)]; }

std::string_view Tables::main_file() {
  const MappingEntry* first = mappings_.first();
  return first == nullptr ? std::string_view() : text(first->numbers[schema::Mapping::kPathTextFieldNumber]);
}

FrameId Tables::frame(uint64_t location_id) {
  LocationEntry* location = locations_.find(location_id);
  if (location == nullptr) {
    losses_.add_named(kMissingEntry, "location");
    return catalog_.intern_frame("[unknown]");
  }
  if (location->frame == FrameId::kNone) {
    location->frame = catalog_.intern_frame(mapping(location->mapping_id), location->address, false, symbol(*location));
  }
  return location->frame;
}

// To pprof, a mapping that is not there is no fault.
MappingId Tables::mapping(uint64_t id) {
  using Fields = schema::Mapping;
  MappingEntry* entry = mappings_.find(id);
  if (entry == nullptr) return MappingId::kNone;
  if (entry->mapping == MappingId::kNone) {
    const Numbers& numbers = entry->numbers;
    const Module module =
        module_of(text(numbers[Fields::kPathTextFieldNumber]), text(numbers[Fields::kBuildIdTextFieldNumber]),
                  numbers[Fields::kHasFunctionsFieldNumber] != 0);
    entry->mapping =
        catalog_.intern(Mapping{catalog_.intern(module), numbers[Fields::kStartFieldNumber],
                                numbers[Fields::kEndFieldNumber], numbers[Fields::kFileOffsetFieldNumber]});
  }
  return entry->mapping;
}

SymbolId Tables::symbol(const LocationEntry& location) {
  symbol_lines_.clear();
  for (size_t index = location.first_line; index < location.first_line + location.line_count; ++index) {
    const FunctionEntry* function = functions_.find(lines_[index].function_id);
    if (function == nullptr) {
      if (lines_[index].function_id != 0) losses_.add_named(kMissingEntry, "function");
      continue;
    }
    Line line{string_id(function->name), string_id(function->system_name), string_id(function->file),
              lines_[index].line, function->start_line};
    if (line.function == StringId::kNone) line.function = line.system_name;
    if (line.function != StringId::kNone) symbol_lines_.push_back(line);
  }
  // Our writer gives a frame without a name that of its module, in brackets.
  if (symbol_lines_.size() == 1 && location.mapping_id != 0) {
    const std::string_view name = catalog_[symbol_lines_.front().function];
    const std::string_view file = base_name(catalog_[catalog_[mapping(location.mapping_id)].module].path);
    const std::string_view stem = file.empty() ? "unknown" : file;
    if (name.starts_with('[') && name.ends_with(']') && (name == file || name.substr(1, name.size() - 2) == stem))
      return SymbolId::kNone;
  }
  return symbol_lines_.empty() ? SymbolId::kNone : catalog_.intern_symbol(symbol_lines_);
}

}  // namespace traceconv::pprof
