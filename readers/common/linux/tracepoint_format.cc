#include "readers/common/linux/tracepoint_format.h"

#include <algorithm>
#include <initializer_list>

#include "converter/base/text/text.h"
#include "readers/common/linux/scan.h"

namespace traceconv {
namespace {

using Shape = TracepointField::Shape;
using Storage = TracepointField::Storage;

constexpr size_t kMaxTracepointFields = 512;
constexpr uint32_t kMaxFieldExtent = 1 << 20;

// The C declaration of a field, such as "__data_loc u32[] ids" or "char comm[16]".
struct Declaration {
  std::string_view type;
  std::string_view name;
  std::optional<std::string_view> length;  // Between the brackets: a number, an expression or nothing.
  Storage storage = Storage::kFixed;
};

Declaration parse_declaration(std::string_view text) {
  Declaration result;
  text = trim(text);
  if (scan::take_prefix(text, "__data_loc")) result.storage = Storage::kDataLoc;
  if (scan::take_prefix(text, "__rel_loc")) result.storage = Storage::kRelLoc;
  if (const size_t open = text.find('['); text.ends_with(']') && open != scan::kNotFound) {
    result.length = trim(text.substr(open + 1, text.size() - open - 2));
    text = trim(text.substr(0, open));
  }
  size_t name_start = text.size();
  while (name_start > 0 && scan::is_word_char(text[name_start - 1])) --name_start;
  result.name = text.substr(name_start);
  result.type = trim(text.substr(0, name_start));
  if (const size_t open = result.type.find('['); open != scan::kNotFound) {
    result.length = "";
    result.type = trim(result.type.substr(0, open));
  }
  scan::take_prefix(result.type, "const ");
  return result;
}

// For arrays whose length the format does not give as a number. 1 if the type is unknown.
uint8_t size_of_type(std::string_view type, KernelAbi abi) {
  const auto is_any = [type](std::initializer_list<std::string_view> endings) {
    return std::any_of(endings.begin(), endings.end(), [type](std::string_view end) { return type.ends_with(end); });
  };
  if (is_any({"64", "64_t", "long long", "long long int"})) return 8;
  if (is_any({"*", "long", "long int", "size_t"})) return abi.long_size;
  if (is_any({"16", "16_t", "short", "short int"})) return 2;
  if (is_any({"32", "32_t", "int", "unsigned", "pid_t"})) return 4;
  return 1;
}

bool is_number_size(uint32_t size) { return size == 1 || size == 2 || size == 4 || size == 8; }

void shape_array(TracepointField& field, const Declaration& declaration, KernelAbi abi) {
  field.item_size = size_of_type(declaration.type, abi);
  if (field.storage == Storage::kFixed) {
    const uint32_t count = scan::number<uint32_t>(declaration.length.value_or("")).value_or(0);
    if (count != 0 && field.size % count == 0 && is_number_size(field.size / count)) {
      field.item_size = static_cast<uint8_t>(field.size / count);
    }
    if (field.size % field.item_size != 0) field.item_size = 1;
  }
  if (field.item_size > 1) {
    field.shape = Shape::kNumbers;
  } else {
    field.shape = declaration.type == "char" ? Shape::kText : Shape::kBytes;
  }
}

std::optional<uint32_t> number_after(std::string_view text, std::string_view label) {
  std::string_view digits = trim(scan::after(text, label));
  return scan::take_number<uint32_t>(digits);
}

// `line` is "TYPE NAME;  offset:N;  size:N;  signed:N;". Kernels before 2.6.33 give no sign.
std::optional<TracepointField> parse_field(std::string_view line, KernelAbi abi) {
  const Declaration declaration = parse_declaration(scan::take_until(line, ';'));
  const std::optional<uint32_t> offset = number_after(line, "offset:");
  const std::optional<uint32_t> size = number_after(line, "size:");
  if (declaration.name.empty() || !offset || !size || std::max(*offset, *size) > kMaxFieldExtent) return std::nullopt;

  TracepointField field;
  field.name = declaration.name;
  field.offset = *offset;
  field.size = *size;
  field.storage = *size == 0 ? Storage::kRest : declaration.storage;
  field.is_pointer = declaration.type.ends_with('*');
  field.is_signed = !field.is_pointer && number_after(line, "signed:").value_or(0) != 0;
  field.order = abi.order;
  if (field.storage >= Storage::kDataLoc && *size != 4) return std::nullopt;
  if (declaration.length || field.storage != Storage::kFixed) {
    shape_array(field, declaration, abi);
  } else if (!is_number_size(*size)) {
    field.shape = Shape::kBytes;
  } else {
    field.item_size = static_cast<uint8_t>(*size);
    if (declaration.type == "char *") field.shape = Shape::kTextAddress;
  }
  return field;
}

// The comma-separated parts of a print format: the quoted format, then its arguments.
std::vector<std::string_view> split_arguments(std::string_view source) {
  std::vector<std::string_view> parts;
  size_t start = 0;
  int64_t depth = 0;
  bool quoted = false;
  for (size_t at = 0; at < source.size(); ++at) {
    const char c = source[at];
    if (c == '\\') ++at;
    if (c == '"') quoted = !quoted;
    if (quoted) continue;
    if (c == '(' || c == '{') ++depth;
    if (c == ')' || c == '}') --depth;
    if (c == ',' && depth == 0) {
      parts.push_back(trim(source.substr(start, at - start)));
      start = at + 1;
    }
  }
  parts.push_back(trim(source.substr(start)));
  return parts;
}

// The name of the first field that a print argument mentions.
std::string_view field_in_argument(std::string_view argument) {
  std::string_view rest = scan::after(argument, "_array(");
  if (rest.empty()) rest = scan::after(argument, "REC->");
  return rest.substr(0, std::find_if_not(rest.begin(), rest.end(), scan::is_word_char) - rest.begin());
}

// Only the way they are printed tells a function's address from a number, and a MAC address in a char array from text.
void apply_print_format(TracepointFormat& format) {
  const std::vector<std::string_view> parts = split_arguments(format.print_format);
  std::string_view conversions = parts[0];
  for (size_t i = 1; i < parts.size() && i <= kMaxTracepointFields; ++i) {
    do scan::take_until(conversions, '%');
    while (scan::take_prefix(conversions, "%"));
    if (conversions.starts_with('*') || conversions.starts_with(".*")) ++i;
    if (i == parts.size() || !(conversions.starts_with('p') || parts[i].starts_with("__print_hex"))) continue;
    const bool as_symbol = conversions.size() > 1 && scan::contains("sSfF", conversions.substr(1, 1));
    const std::string_view name = field_in_argument(parts[i]);
    for (TracepointField& field : format.fields) {
      if (field.name != name) continue;
      if (field.shape == Shape::kText) field.shape = Shape::kBytes;
      if (field.shape == Shape::kNumber && field.size >= 4 && as_symbol) field.is_code = true;
    }
  }
}

}  // namespace

std::optional<std::string_view> TracepointField::bytes(std::string_view payload) const {
  const size_t end = size_t{offset} + size;
  if (end > payload.size()) return std::nullopt;
  if (storage == Storage::kFixed) return payload.substr(offset, size);
  if (storage == Storage::kRest) return payload.substr(offset);
  const auto location = load<uint32_t>(payload.data() + offset, order);
  const size_t start = (location & 0xffff) + (storage == Storage::kRelLoc ? end : 0);
  const size_t length = location >> 16;
  if (length == 0) return std::string_view();
  if (start + length > payload.size()) return std::nullopt;
  return payload.substr(start, length);
}

std::string_view TracepointField::text(std::string_view payload) const {
  return until_nul(bytes(payload).value_or(std::string_view()));
}

const TracepointField* TracepointFormat::find(std::string_view field_name) const {
  for (const TracepointField& field : fields) {
    if (field.name == field_name) return &field;
  }
  return nullptr;
}

std::optional<std::vector<TracepointField>> parse_tracepoint_fields(std::string_view text, KernelAbi abi) {
  std::vector<TracepointField> fields;
  while (!text.empty()) {
    std::string_view line = trim(scan::take_until(text, '\n'));
    if (line.starts_with("print fmt:")) break;
    if (!scan::take_prefix(line, "field:") && !scan::take_prefix(line, "field special:")) continue;
    std::optional<TracepointField> field = parse_field(line, abi);
    if (!field || fields.size() == kMaxTracepointFields) return std::nullopt;
    fields.push_back(std::move(*field));
  }
  return fields;
}

std::optional<TracepointFormat> parse_tracepoint_format(std::string_view system, std::string_view text, KernelAbi abi) {
  const std::optional<uint32_t> id = tracepoint_id_in(text);
  std::optional<std::vector<TracepointField>> fields = parse_tracepoint_fields(text, abi);
  if (!id || !fields || tracepoint_name_in(text).empty()) return std::nullopt;
  TracepointFormat format{repair_utf8(system), repair_utf8(tracepoint_name_in(text)), *id, std::move(*fields),
                          std::string(trim(scan::after(text, "print fmt:")))};
  apply_print_format(format);
  return format;
}

std::string_view tracepoint_name_in(std::string_view text) {
  std::string_view rest = scan::after(text, "name:");
  return trim(scan::take_until(rest, '\n'));
}

std::optional<uint32_t> tracepoint_id_in(std::string_view text) {
  std::string_view rest = scan::after(text, "\nID:");
  return scan::number<uint32_t>(trim(scan::take_until(rest, '\n')));
}

}  // namespace traceconv
