#include "readers/firefox/frames.h"

#include <charconv>

namespace traceconv::firefox {
namespace {

template <typename Number>
std::optional<Number> whole_number(std::string_view digits, int base) {
  Number number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number, base);
  return error == std::errc() && end == digits.data() + digits.size() ? std::optional(number) : std::nullopt;
}

// What a frame is called until the viewer has looked its name up.
std::optional<uint64_t> address_in(std::string_view name) {
  return name.starts_with("0x") ? whole_number<uint64_t>(name.substr(2), 16) : std::nullopt;
}

uint32_t line_of(double cell) { return static_cast<uint32_t>(index_below(cell, UINT32_MAX).value_or(0)); }

// Takes ":12" off the end.
std::optional<uint32_t> take_last_number(std::string_view& text) {
  const size_t colon = text.rfind(':');
  const auto number = colon == text.npos ? std::nullopt : whole_number<uint32_t>(text.substr(colon + 1), 10);
  if (number) text = text.substr(0, colon);
  return number;
}

struct Location {
  std::string_view function{}, file{}, library{};
  uint32_t line = 0;
};

// "name (in library) + 12", "name (url:line:column)[source]", "url:line:column", or else a label.
Location split_location(std::string_view text) {
  if (const size_t in = text.rfind(" (in "); in != text.npos) {
    const size_t end = text.find(')', in);
    const std::string_view rest = end == text.npos ? "?" : text.substr(end + 1);
    if (rest.empty() || rest.starts_with(" + ") || rest.starts_with(" ("))
      return {.function = text.substr(0, in), .library = text.substr(in + 5, end - in - 5)};
  }
  std::string_view place = text;
  if (const size_t source = place.rfind('['); source != place.npos && place.ends_with(']'))
    place =
        whole_number<uint32_t>(place.substr(source + 1, place.size() - source - 2), 10) ? place.substr(0, source) : "";
  std::string_view function;
  if (const size_t open = place.rfind(" ("); open != place.npos && place.ends_with(')')) {
    function = place.substr(0, open);
    place = place.substr(open + 2, place.size() - open - 3);
  }
  const std::optional<uint32_t> last = take_last_number(place);
  if (!last || place.empty()) return {.function = text};
  const uint32_t line = take_last_number(place).value_or(*last);
  // A script that another has evaluated is "outer -> inner".
  if (const size_t arrow = place.rfind(" -> "); arrow != place.npos) place.remove_prefix(arrow + 4);
  return {.function = function, .file = place, .line = line};
}

class FrameReader {
 public:
  FrameReader(TraceBuilder& trace, const Document& document, const Value& tables, const Value& shared,
              const Strings& strings, Libraries& libraries)
      : trace_(trace),
        catalog_(trace.catalog),
        document_(document),
        tables_(tables),
        sources_(json::member(shared, "sources")),
        strings_(strings),
        libraries_(libraries),
        charge_(trace.budget, "stack frames") {}

  Frames read() {
    const Value table = json::member(tables_, "frameTable");
    is_gecko_table(table) ? read_gecko(table) : read_processed(table);
    return std::move(frames_);
  }

 private:
  struct Function {
    Line line{};
    std::optional<uint64_t> address{};  // If it has no name.
    double library = std::nan("");
    MappingId mapping = MappingId::kNone;  // If its library is only a name.
  };

  std::string_view string(double index) {
    const std::optional<std::string_view> text = strings_.find(index, scratch_);
    frames_.bad_indexes += text || std::isnan(index) ? 0 : 1;
    return text.value_or("");
  }

  FrameId named(const Line& line, MappingId mapping) {
    const SymbolId symbol = line.function == StringId::kNone ? SymbolId::kNone : catalog_.intern_symbol({&line, 1});
    return catalog_.intern_frame(mapping, 0, false, symbol);
  }

  void read_gecko(const Value& table) {
    TableRows rows(document_, table, {"location", "line"}, 1, &trace_.losses);
    charge_.set(rows.left() * 2 * sizeof(FrameId));
    while (rows.next()) {
      const std::string_view text = string(rows[0]);
      if (const std::optional<uint64_t> address = address_in(text)) {
        frames_.as_leaf.push_back(libraries_.frame_at(*address, false));
        frames_.as_caller.push_back(libraries_.frame_at(*address, *address != 0));
        continue;
      }
      const Location location = split_location(text);
      const bool is_script = location.function.empty() && !location.file.empty();
      const Line line{.function = is_script ? catalog_.intern("(root scope) " + std::string(location.file))
                                            : catalog_.intern(location.function),
                      .file = catalog_.intern(location.file),
                      .line = line_of(rows[1]),
                      .start_line = location.line};
      const FrameId frame =
          named(line, location.library.empty() ? MappingId::kNone : libraries_.without_addresses(location.library));
      frames_.as_leaf.push_back(frame);
      frames_.as_caller.push_back(frame);
    }
  }

  // Since versions 71 and 75, a bit says whether a cell holds a value.
  static double unless_cleared(double cell, double flags, size_t bit) {
    return (index_below(flags, UINT32_MAX).value_or(bit) & bit) != 0 ? cell : std::nan("");
  }

  std::vector<Function> read_functions() {
    constexpr double kLibraryResource = 1;
    std::vector<Function> resources;
    TableRows resource(document_, json::member(tables_, "resourceTable"), {"name", "lib", "type"}, 1, nullptr);
    charge_.add(static_cast<int64_t>(resource.left() * sizeof(Function)));
    while (resource.next()) {
      const bool is_only_name = resource[2] == kLibraryResource && !index_below(resource[1], libraries_.size());
      resources.push_back(
          {.library = resource[1],
           .mapping = is_only_name ? libraries_.without_addresses(string(resource[0])) : MappingId::kNone});
    }
    std::vector<StringId> sources;
    TableRows source(document_, sources_, {"filename"}, 1, nullptr);
    charge_.add(static_cast<int64_t>(source.left() * sizeof(StringId)));
    while (source.next()) sources.push_back(catalog_.intern(string(source[0])));

    enum { kName, kResource, kFileName, kSource, kLineNumber, kFlags };
    TableRows row(document_, json::member(tables_, "funcTable"),
                  {"name", "resource", "fileName", "source", "lineNumber", "flags"}, 1, &trace_.losses);
    charge_.add(static_cast<int64_t>(row.left() * sizeof(Function)));
    std::vector<Function> functions;
    functions.reserve(row.left());
    while (row.next()) {
      const auto in_resource = index_below(unless_cleared(row[kResource], row[kFlags], 4), resources.size());
      Function& function = functions.emplace_back(in_resource ? resources[*in_resource] : Function());
      const std::string_view name = string(row[kName]);
      function.address = address_in(name);
      if (function.address) continue;
      function.line.function = catalog_.intern(name);
      const auto in_source = index_below(unless_cleared(row[kSource], row[kFlags], 8), sources.size());
      function.line.file = in_source ? sources[*in_source] : catalog_.intern(string(row[kFileName]));
      function.line.start_line = line_of(unless_cleared(row[kLineNumber], row[kFlags], 16));
    }
    return functions;
  }

  void read_processed(const Value& table) {
    if (table.kind == ValueKind::kNull) return;
    const std::vector<Function> functions = read_functions();
    enum { kFunction, kAddress, kLine, kLibrary, kFlags };
    TableRows row(document_, table, {"func", "address", "line", "lib", "flags"}, 1, &trace_.losses);
    charge_.add(static_cast<int64_t>(row.left() * sizeof(FrameId)));
    while (row.next()) {
      const std::optional<size_t> index = index_below(row[kFunction], functions.size());
      frames_.bad_indexes += index ? 0 : 1;
      Function function = index ? functions[*index] : Function();
      const double own_library = unless_cleared(row[kLibrary], row[kFlags], 2);
      const auto library = index_below(std::isnan(own_library) ? function.library : own_library, libraries_.size());
      const auto address = index_below(unless_cleared(row[kAddress], row[kFlags], 2), UINT32_MAX);
      const MappingId mapping = library ? libraries_.without_addresses(*library) : function.mapping;
      function.line.line = line_of(unless_cleared(row[kLine], row[kFlags], 16));
      // Return addresses have had their 1 taken off already.
      if (function.address && library && address) {
        frames_.as_leaf.push_back(libraries_.frame_in(*library, *address, false));
      } else if (function.address && mapping == MappingId::kNone) {
        frames_.as_leaf.push_back(catalog_.intern_frame(MappingId::kNone, *function.address, false));
      } else {
        frames_.as_leaf.push_back(named(function.line, mapping));
      }
    }
  }

  TraceBuilder& trace_;
  Catalog& catalog_;
  const Document& document_;
  const Value tables_;
  const Value sources_;
  const Strings& strings_;
  Libraries& libraries_;
  MemoryCharge charge_;
  Buffer scratch_;
  Frames frames_;
};

}  // namespace

Frames read_frames(TraceBuilder& trace, const Document& document, const Value& tables, const Value& shared,
                   const Strings& strings, Libraries& libraries) {
  return FrameReader(trace, document, tables, shared, strings, libraries).read();
}

}  // namespace traceconv::firefox
