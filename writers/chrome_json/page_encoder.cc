// Turns a page of lines into JSON text.
#include <fmt/core.h>

#include <optional>

#include "converter/base/text.h"
#include "converter/ir/attributes.h"
#include "schemas/chrome_json.h"
#include "writers/chrome_json/json_text.h"
#include "writers/chrome_json/pages.h"
#include "writers/common/names.h"
#include "writers/common/slice_folder.h"

namespace traceconv::chrome_json_writer {
namespace {

namespace schema = chrome_json_schema;

std::string guid_text(std::string_view bytes) {
  if (bytes.size() != sizeof(Guid)) return to_hex(bytes);
  return fmt::format("{:08x}-{:04x}-{:04x}-{}-{}", load<uint32_t>(bytes.data()), load<uint16_t>(bytes.data() + 4),
                     load<uint16_t>(bytes.data() + 6), to_hex(bytes.substr(8, 2)), to_hex(bytes.substr(10)));
}

// Whether the encoder writes that key itself, so that a property must not.
bool is_own_key(std::string_view key) {
  return key == "name" || key == "cat" || key == "ts" || key == "args" || key == "ph" || key == "pid" || key == "tid";
}

// What a row's attributes say about its line, besides args and further keys.
struct Extras {
  std::optional<int64_t> thread_time_ns, thread_duration_ns;
  std::optional<std::string_view> phase;
  std::optional<int32_t> pid, tid;
  bool has_id = false;
  bool has_scope = false;
};

class PageEncoder {
 public:
  PageEncoder(const Workspace& workspace, Page& page)
      : catalog_(workspace.catalog),
        inlines_(workspace.options.inlines.value_or(false)),
        page_(page),
        out_(page.text) {}

  void encode() {
    out_.clear();
    for (size_t i = 0; i < page_.lines.size(); ++i) {
      if (page_.lines[i].phase != Line::kMoreSeries) add_line(i);
    }
  }

 private:
  void add_line(size_t index) {
    const Line& line = page_.lines[index];
    const Event* row = line.row == Line::kNoRow ? nullptr : &page_.rows.events[line.row];
    args_.clear();
    keys_.clear();
    Extras extras;
    if (row != nullptr) extras = sort_attributes(attributes_of(line, *row));

    add_name_and_category(line, row, extras);
    add_phase_and_place(line, extras);
    add_keys_of_phase(line, row, extras);
    if (row != nullptr) add_keys_of_row(line, *row);
    if (line.phase == 'C') add_series(index);
    if (!keys_.empty()) out_.append(keys_.view());
    if (!args_.empty()) {
      out_.append(",\"args\":{");
      out_.append(args_.view());
      close_list(out_, '}');
    }
    out_.push('}');
  }

  std::string_view attributes_of(const Line& line, const Event& row) {
    if (!line.has_end_row && row.fields_size == 0) return row.attributes();
    merged_.clear();
    append_merged_attributes(catalog_, row, line.has_end_row ? &row + 1 : nullptr, merged_);
    return merged_.view();
  }

  // Fills `args_` and `keys_`.
  Extras sort_attributes(std::string_view packed) {
    Extras extras;
    for (AttributeReader in(packed); in.more();) {
      const Attribute attribute = in.next();
      switch (attribute.kind) {
        case AttributeKind::kArg:
        case AttributeKind::kLabel:
          add_arg(attribute.key, attribute.value);
          break;
        case AttributeKind::kProperty:
          if (attribute.key.starts_with(schema::kPrefix)) add_property(attribute, extras);
          break;
        case AttributeKind::kThreadTime:
          extras.thread_time_ns = attribute.value.as_int();
          break;
        case AttributeKind::kThreadDuration:
          extras.thread_duration_ns = attribute.value.as_int();
          break;
        default:
          add_correlation(attribute);
      }
    }
    return extras;
  }

  void add_arg(std::string_view key, const Value& value) {
    append_key(args_, key);
    append_value(args_, value, WideIntegers::kQuoted);
    args_.push(',');
  }

  void add_correlation(const Attribute& attribute) {
    const auto add_guid = [&](std::string_view key) {
      add_arg(key, {.kind = ValueKind::kString, .bytes = guid_text(attribute.value.bytes)});
    };
    if (attribute.kind == AttributeKind::kActivityId) add_guid("activity_id");
    if (attribute.kind == AttributeKind::kRelatedActivityId) add_guid("related_activity_id");
    if (attribute.kind == AttributeKind::kTraceId) add_arg("trace_id", attribute.value);
    if (attribute.kind == AttributeKind::kSpanId) {
      add_arg("span_id", {.kind = ValueKind::kString, .bytes = fmt::format("{:016x}", attribute.value.bits)});
    }
  }

  void add_property(const Attribute& property, Extras& extras) {
    const Value& value = property.value;
    const std::string_view key = property.key.substr(schema::kPrefix.size());
    if (is_own_key(key)) {
      const bool is_small = value.kind == ValueKind::kInt && value.bits <= INT32_MAX;
      if (property.key == schema::kPhase && value.kind == ValueKind::kString) extras.phase = value.bytes;
      if (property.key == schema::kPid && is_small) extras.pid = static_cast<int32_t>(value.bits);
      if (property.key == schema::kTid && is_small) extras.tid = static_cast<int32_t>(value.bits);
      return;
    }
    extras.has_id |= property.key == schema::kId || property.key == schema::kId2;
    extras.has_scope |= key == "s";
    keys_.push(',');
    append_key(keys_, key);
    append_value(keys_, value, WideIntegers::kBare);
  }

  void add_name_and_category(const Line& line, const Event* row, const Extras& extras) {
    out_.append(",\n{\"name\":");
    if (line.category != Line::Category::kOfRow) {
      append_json_string(out_, line.name);
      if (line.category == Line::Category::kSample) out_.append(",\"cat\":\"sample\"");
      if (line.category == Line::Category::kSchedule) out_.append(",\"cat\":\"schedule\"");
      if (line.category == Line::Category::kFlow) out_.append(",\"cat\":\"flow\"");
      return;
    }
    if (line.phase == 'C' && !extras.has_id) {
      add_counter_name(*row);
    } else {
      append_json_string(out_, event_name(catalog_, *row));
    }
    out_.append(category_key(row->type));
  }

  // A viewer tells a process's counters apart by name alone.
  void add_counter_name(const Event& row) {
    const Track& track = catalog_[row.track];
    const std::string_view name = track.name.empty() ? event_name(catalog_, row) : std::string_view(track.name);
    if (track.cpu) return append_json_string(out_, fmt::format("{} (cpu {})", name, *track.cpu));
    if (track.tid) return append_json_string(out_, fmt::format("{} (tid {})", name, *track.tid));
    append_json_string(out_, name);
  }

  std::string_view category_key(TypeId id) {
    if (id != category_type_) {
      category_type_ = id;
      const RecordType& type = catalog_[id];
      category_.clear();
      category_.append(",\"cat\":");
      append_json_string(category_, type.category.empty() ? type.provider : type.category);
    }
    return category_.view();
  }

  void add_phase_and_place(const Line& line, const Extras& extras) {
    out_.append(",\"ph\":");
    if (line.phase == 'i' && extras.phase) {
      append_json_string(out_, *extras.phase);
    } else {
      store_bytes(out_.extend(3), std::string_view(std::array{'"', line.phase, '"'}.data(), 3));
    }
    char* at = out_.room(6 * (kMaxNumberSize + 8));
    at = store_signed(store_bytes(at, ",\"pid\":"), extras.pid.value_or(line.seat.pid));
    at = store_signed(store_bytes(at, ",\"tid\":"), extras.tid.value_or(line.seat.tid));
    at = store_microseconds(store_bytes(at, ",\"ts\":"), line.time_ns);
    if (line.phase == 'X') at = store_microseconds(store_bytes(at, ",\"dur\":"), static_cast<int64_t>(line.value));
    if (extras.thread_time_ns) at = store_microseconds(store_bytes(at, ",\"tts\":"), *extras.thread_time_ns);
    if (extras.thread_duration_ns) at = store_microseconds(store_bytes(at, ",\"tdur\":"), *extras.thread_duration_ns);
    out_.advance_to(at);
  }

  void add_keys_of_phase(const Line& line, const Event* row, const Extras& extras) {
    switch (line.phase) {
      case 'i':
        if (!extras.has_scope && (!extras.phase || extras.phase == "I")) add_scope(catalog_[row->track].kind);
        break;
      case 'f':
        if (row == nullptr || !row->has(Event::kBindsToNext)) out_.append(",\"bp\":\"e\"");
        [[fallthrough]];
      case 's':
      case 't':
      case 'b':
      case 'n':
      case 'e':
        if (!extras.has_id) add_id(line);
        break;
      default:
        break;
    }
  }

  void add_scope(TrackKind kind) {
    out_.append(",\"s\":");
    out_.append(kind == TrackKind::kGlobal ? "\"g\"" : kind == TrackKind::kProcess ? "\"p\"" : "\"t\"");
  }

  void add_id(const Line& line) {
    out_.append(",\"id\":");
    append_hex_string(out_, line.value);
  }

  void add_keys_of_row(const Line& line, const Event& row) {
    if (row.cpu != Event::kNoCpu) {
      out_.advance_to(store_unsigned(store_bytes(out_.room(2 * kMaxNumberSize), ",\"cpu\":"), row.cpu));
    }
    if (line.phase == 'i' && row.has(Event::kHasValue)) {
      const std::string& metric = catalog_[row.type].metric.name;
      add_arg(metric.empty() ? std::string_view("value") : metric, {.kind = ValueKind::kInt, .bits = row.value});
    }
    const Event& with_stack = row.depth == 0 && line.has_end_row ? (&row)[1] : row;
    if (with_stack.depth != 0) add_stack(with_stack.stack());
  }

  void add_stack(std::span<const FrameId> stack) {
    out_.append(",\"stack\":[");
    for (size_t i = stack.size(); i-- > 0;) {
      const Frame& frame = catalog_[stack[i]];
      const auto functions = catalog_[frame.symbol()].shown(inlines_);
      if (functions.empty()) add_function(unnamed_frame_name(catalog_, frame));
      for (size_t j = functions.size(); j-- > 0;) add_function(catalog_[functions[j].function]);
    }
    close_list(out_, ']');
  }

  void add_function(std::string_view name) {
    append_json_string(out_, name);
    out_.push(',');
  }

  // A value that the source did not write as a number is there as an arg, which stands for it.
  void add_series(size_t first) {
    for (size_t i = first; i == first || (i < page_.lines.size() && page_.lines[i].phase == Line::kMoreSeries); ++i) {
      const Event& row = page_.rows.events[page_.lines[i].row];
      const std::string& series = catalog_[row.track].series;
      if (i != first) sort_attributes(row.attributes());
      if (find_attribute(row.attributes(), AttributeKind::kArg, series)) continue;
      append_key(args_, series.empty() ? std::string_view("value") : series);
      const ValueKind kind = row.has(Event::kValueIsDouble) ? ValueKind::kDouble : ValueKind::kInt;
      append_value(args_, {.kind = kind, .bits = row.value}, WideIntegers::kBare);
      args_.push(',');
    }
  }

  const Catalog& catalog_;
  const bool inlines_;
  const Page& page_;
  Buffer& out_;
  Buffer args_;  // Each is followed by a comma.
  Buffer keys_;  // Each follows a comma.
  Buffer merged_;
  TypeId category_type_ = TypeId::kNone;
  Buffer category_;
};

}  // namespace

void encode_page(const Workspace& workspace, Page& page) { PageEncoder(workspace, page).encode(); }

}  // namespace traceconv::chrome_json_writer
