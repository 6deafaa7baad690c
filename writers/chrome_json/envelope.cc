#include "writers/chrome_json/envelope.h"

#include <charconv>
#include <tuple>

#include "converter/base/string_index.h"
#include "converter/base/text/text.h"
#include "converter/ir/attributes.h"
#include "converter/ir/conventions.h"
#include "schemas/chrome_json.h"
#include "writers/chrome_json/viewer_times.h"
#include "writers/common/json_text.h"

namespace traceconv::chrome_json_writer {
namespace {

namespace keys = chrome_json_schema;

void append_member(Buffer& to, std::string_view key, const Value& value, WideIntegers wide = WideIntegers::kBare) {
  append_key(to, key);
  append_value(to, value, wide);
  to.push(',');
}

Value text_value(std::string_view text) { return {.kind = ValueKind::kString, .bytes = text}; }
Value integer_value(int64_t number) { return {.kind = ValueKind::kInt, .bits = static_cast<uint64_t>(number)}; }

void append_args_among(Buffer& to, std::string_view attributes) {
  for (AttributeReader in(attributes); in.more();) {
    const Attribute attribute = in.next();
    if (attribute.kind == AttributeKind::kArg && attribute.key != "name") {
      append_member(to, attribute.key, attribute.value, WideIntegers::kQuoted);
    }
  }
}

// The text of args that hold nothing but a text under `key`.
std::optional<std::string_view> only_text(const Value& args, std::string_view key) {
  ValueReader in(args.kind == ValueKind::kObject ? args.bytes : std::string_view());
  if (!in.more() || in.key() != key) return std::nullopt;
  const Value text = in.value();
  return text.kind == ValueKind::kString && !in.more() ? std::optional(text.bytes) : std::nullopt;
}

// Bazel writes the number in quotes, and Perfetto refuses that.
std::optional<int64_t> quoted_sort_index(const Value& args) {
  const std::string_view text = only_text(args, "sort_index").value_or("");
  int64_t index = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), index);
  return error == std::errc() && end == text.end() ? std::optional(index) : std::nullopt;
}

// clang writes these, and to Perfetto they are errors.
bool is_empty_name(const Value& args) {
  const std::optional<std::string_view> name = only_text(args, "name");
  return name && name->empty();
}

class MetadataEvents {
 public:
  MetadataEvents(const Catalog& catalog, const Seats& seats, Pages& pages)
      : catalog_(catalog), seats_(seats), pages_(pages) {}

  // An array of the source's own events.
  void add_source_events(std::string_view list, bool is_whole_trace) {
    for (const Seats::NamedProcess& named : seats_.processes()) {
      if (named.process != ProcessId::kNone) pids_.find_or_add(catalog_[named.process].pid, named.pid);
    }
    for (const Seats::NamedThread& named : seats_.threads()) {
      const Track& track = catalog_[named.track];
      if (track.kind != TrackKind::kThread || !track.tid) continue;
      tids_.find_or_add({catalog_[track.process].pid, *track.tid}, named.seat.tid);
    }
    for (ValueReader in(list); in.more();) {
      const Value event = in.value();
      if (event.kind == ValueKind::kObject) add_source_event(event.bytes, is_whole_trace);
    }
  }

  // Labels and sort indexes, in place of the source's own events. Call it before those are added.
  void add_details() {
    for (const Seats::NamedProcess& named : seats_.processes()) {
      const std::string& attributes = catalog_[named.process].attributes;
      add_detail("process_labels", {named.pid, 0}, "labels", find_property(attributes, kProcessLabels));
      add_detail("process_sort_index", {named.pid, 0}, "sort_index", find_property(attributes, kSortIndex));
    }
    for (const Seats::NamedThread& named : seats_.threads())
      add_detail("thread_sort_index", named.seat, "sort_index",
                 find_property(catalog_[named.track].attributes, kSortIndex));
  }

  // Names what the source's own events have not.
  void add_names() {
    for (const Seats::NamedProcess& named : seats_.processes()) {
      if (named.name.empty() || named_pids_.find(named.pid) != nullptr) continue;
      const Process& process = catalog_[named.process];
      begin_event("process_name", {named.pid, named.pid}, "name", text_value(named.name));
      if (!process.command_line.empty()) append_member(to_, "command_line", text_value(process.command_line));
      end_event(process.attributes);
    }
    for (const Seats::NamedThread& named : seats_.threads()) {
      if (named.name.empty() || named_tids_.find({named.seat.pid, named.seat.tid}) != nullptr) continue;
      begin_event("thread_name", named.seat, "name", text_value(named.name));
      end_event(catalog_[named.track].attributes);
    }
  }

  void flush() {
    pages_.write_events(to_.view());
    to_.clear();
  }

 private:
  // An object whose pid and tid, if it has them, are those of the IR.
  void add_source_event(std::string_view members, bool is_whole_trace) {
    std::optional<int64_t> pid, tid;
    std::string_view name;
    Value args;
    for (ValueReader in(members); in.more();) {
      const std::string_view key = in.key();
      const Value value = in.value();
      if (key == "pid") pid = value.as_int();
      if (key == "tid") tid = value.as_int();
      if (key == "args") args = value;
      if (key == "name" && value.kind == ValueKind::kString) name = value.bytes;
    }
    const int32_t* process = pids_.find(pid.value_or(0));
    const int32_t* thread = tids_.find({pid.value_or(0), tid.value_or(0)});
    const bool is_of_thread = name.starts_with("thread_");
    const bool is_in_file = (is_of_thread ? thread : process) != nullptr;
    const bool is_name = name == "thread_name" || name == "process_name";
    if (!is_whole_trace && (!is_in_file || is_name)) return;
    if (!is_whole_trace && details_.contains({name, process != nullptr ? *process : 0, is_of_thread ? *thread : 0}))
      return;
    if (is_name && is_empty_name(args)) return;
    const Seat seat{process != nullptr ? *process : unused_number(pid.value_or(0)),
                    thread != nullptr ? *thread : unused_number(tid.value_or(0))};
    if (name == "process_name" && seat.pid == pid) named_pids_[seat.pid] = true;
    if (name == "thread_name" && seat.tid == tid) named_tids_[{seat.pid, seat.tid}] = true;
    copy_event(members, seat);
  }

  // For a process or thread that has no events. Substitutes count up, so these count down.
  int32_t unused_number(int64_t number) {
    if (number >= -1 && number < SmallIds::kFirstSubstitute) return static_cast<int32_t>(number);
    return unused_.find_or_add(number, INT32_MAX - static_cast<int32_t>(unused_.size()));
  }

  void copy_event(std::string_view members, Seat seat) {
    bool has_time = false;
    bool has_category = false;
    flush_if_large();
    to_.append(",\n{\"ph\":\"M\",");
    append_member(to_, "pid", integer_value(seat.pid));
    append_member(to_, "tid", integer_value(seat.tid));
    for (ValueReader in(members); in.more();) {
      const std::string_view key = in.key();
      const Value value = in.value();
      has_time |= key == "ts";
      has_category |= key == "cat";
      if ((key == "ts" || key == "tts" || key == "tdur") && value.kind == ValueKind::kInt) {
        append_key(to_, key);
        const int64_t time_ns = std::max<int64_t>(value.as_int(), 0);  // Perfetto drops what lies below zero.
        to_.advance_to(store(store_microseconds(to_.room(kMaxNumberSize + 1), time_ns), ','));
      } else if (const std::optional<int64_t> index = key == "args" ? quoted_sort_index(value) : std::nullopt) {
        to_.append("\"args\":{\"sort_index\":" + std::to_string(*index) + "},");
      } else if (key != "pid" && key != "tid" && key != "ph") {
        append_member(to_, key, value, key == "args" ? WideIntegers::kQuoted : WideIntegers::kBare);
      }
    }
    if (!has_time) to_.append("\"ts\":0,");
    if (!has_category) to_.append("\"cat\":\"__metadata\",");
    close_list(to_, '}');
  }

  void add_detail(std::string_view event, Seat seat, std::string_view key, const std::optional<Value>& value) {
    if (!value) return;
    details_[{event, seat.pid, seat.tid}] = true;
    begin_event(event, seat, key, *value);
    end_event({});
  }

  void begin_event(std::string_view event, Seat seat, std::string_view key, const Value& value) {
    flush_if_large();
    to_.append(",\n{");
    append_member(to_, "name", text_value(event));
    to_.append("\"cat\":\"__metadata\",\"ph\":\"M\",");
    append_member(to_, "pid", integer_value(seat.pid));
    append_member(to_, "tid", integer_value(seat.tid));
    to_.append("\"ts\":0,\"args\":{");
    append_member(to_, key, value);
  }

  void end_event(std::string_view attributes) {
    append_args_among(to_, attributes);
    close_list(to_, '}');
    to_.push('}');
  }

  void flush_if_large() {
    if (to_.size() >= size_t{256} << 10) flush();
  }

  const Catalog& catalog_;
  const Seats& seats_;
  Pages& pages_;
  Buffer to_;
  NumberMap<int64_t, int32_t> pids_;
  NumberMap<std::pair<int64_t, int64_t>, int32_t> tids_;
  NumberMap<int64_t, int32_t> unused_;
  PagedMap<std::tuple<std::string_view, int32_t, int32_t>, bool> details_;  // Those written: a name, a pid and a tid.
  NumberMap<int32_t, bool> named_pids_;
  NumberMap<std::pair<int32_t, int32_t>, bool> named_tids_;
};

// The keys of the file, each at most once.
class FileKeys {
 public:
  explicit FileKeys(Buffer& to) : to_(to) { written_.add("traceEvents"); }

  // If it returns true, write the value.
  bool begin(std::string_view key) {
    if (!written_.add(key).is_new) return false;
    to_.append(",\n");
    append_key(to_, key);
    return true;
  }
  void add(std::string_view key, const Value& value) {
    if (begin(key)) append_value(to_, value, WideIntegers::kBare);
  }

 private:
  Buffer& to_;
  StringIndex written_;
};

std::string_view bare(std::string_view property) { return property.substr(keys::kPrefix.size()); }

// The source's own anchor is stale if the times were shifted, so it is written from the clock.
void add_wall_clock(const TraceInfo& info, int64_t base_ns, FileKeys& file) {
  const std::optional<int64_t> offset_ns = info.offset_to(Clock::kRealtime);
  if (!offset_ns && (base_ns < kEpochNs || !info.clocks.empty())) return;
  const int64_t start_ns = saturating_add(offset_ns.value_or(0), base_ns);
  const bool is_clang = find_attribute(info.attributes, AttributeKind::kProperty, keys::kClangStartUs).has_value();
  if (is_clang) file.add(bare(keys::kClangStartUs), integer_value(start_ns / 1000));
  if (!is_clang || start_ns % 1000 != 0) file.add(bare(keys::kPyTorchStartNs), integer_value(start_ns));
}

}  // namespace

void write_metadata_events(const Catalog& catalog, const Seats& seats, uint64_t rows, Pages& pages) {
  MetadataEvents events(catalog, seats, pages);
  const std::string& attributes = catalog.info.attributes;
  const std::optional<Value> source_rows = find_attribute(attributes, AttributeKind::kProperty, keys::kRowCount);
  const std::optional<Value> list = find_attribute(attributes, AttributeKind::kProperty, keys::kMetadataEvents);
  const bool is_whole_trace = source_rows && source_rows->bits == rows;
  if (!is_whole_trace) events.add_details();
  if (list && list->kind == ValueKind::kArray) events.add_source_events(list->bytes, is_whole_trace);
  events.add_names();
  events.flush();
}

void write_file_keys(const Catalog& catalog, const Pages& pages, bool has_sample_slices, Output& output) {
  Buffer to;
  const TraceInfo& info = catalog.info;
  to.append("\n]");
  FileKeys file(to);
  if (!pages.stacks().empty() && file.begin("stackFrames")) pages.stacks().write(to, output);
  add_wall_clock(info, pages.base_ns(), file);
  for (AttributeReader in(info.attributes); in.more();) {
    const Attribute attribute = in.next();
    if (attribute.kind == AttributeKind::kProperty && attribute.key.starts_with(keys::kPrefix)) {
      file.add(bare(attribute.key), attribute.value);
    }
  }
  if (has_sample_slices) file.add(bare(keys::kHasSampleSlices), {.kind = ValueKind::kBool, .bits = 1});
  if (info.offset_to(Clock::kMonotonic) == 0 && file.begin("metadata")) {
    to.append(R"({"clock-domain":"LINUX_CLOCK_MONOTONIC"})");
  }
  Buffer other;
  if (!info.hostname.empty()) append_member(other, "hostname", text_value(repair_utf8(info.hostname)));
  append_args_among(other, info.attributes);
  if (!other.empty() && file.begin("otherData")) {
    to.push('{');
    to.append(other.view());
    close_list(to, '}');
  }
  to.append("}\n");
  output.write(to.view());
}

}  // namespace traceconv::chrome_json_writer
