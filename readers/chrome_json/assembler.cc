#include "readers/chrome_json/assembler.h"

#include "converter/ir/attribute_edits.h"
#include "converter/ir/attributes.h"
#include "converter/ir/conventions.h"
#include "readers/chrome_json/event_fields.h"
#include "readers/chrome_json/losses.h"
#include "readers/common/json/values.h"
#include "schemas/chrome_json.h"

namespace traceconv::chrome_json {
namespace {

// Of metadata events, and of the file's other keys.
constexpr size_t kMaxKeptBytes = size_t{8} << 20;

}  // namespace

Assembler::Assembler(TraceBuilder& trace, std::string_view file)
    : trace_(trace), file_(file), places_(trace), late_rows_(trace), profiles_(trace, kUnknownFrame, kBadProfile) {}

void Assembler::add(Window& window) {
  tracks_.clear();
  for (uint32_t i = 0; i < window.tracks.size(); ++i) tracks_.push_back(places_.track(window.tracks[i]));
  for (Event& row : window.rows->events) {
    row.track = tracks_[index_of(row.track)];
    row.time_ns = saturating_add(row.time_ns, base_ns_);
    rows_ += row.has(Event::kDerived) ? 0 : 1;
    is_clang_ |= row.has(Event::kSummary);
    if (row.kind == Kind::kEnd) late_rows_.note_end(row);
  }
  if (base_ns_ != 0) window.rows->summary.is_made = false;
  has_events_ |= !window.rows->events.empty() || !window.rowless.empty();
  add_notices(window.notices.view());
  for (const auto& [phase, count] : window.rowless) trace_.count(phase, count);
  trace_.losses.take(window.losses);
  late_rows_.add(window);
}

void Assembler::add_notices(std::string_view notices) {
  for (ValueReader in(notices); in.more();) {
    switch (static_cast<Notice>(in.byte())) {
      case Notice::kMetadata:
        add_metadata(in);
        break;
      case Notice::kProfile:
        add_profile(in);
        break;
      case Notice::kThreadName: {
        std::string& name = trace_.catalog.edit(tracks_[in.value().bits]).name;
        const std::string_view comm = in.value().bytes;
        if (name.empty()) name = comm;
      }
    }
  }
}

void Assembler::add_metadata(ValueReader& notice) {
  const Value pid = notice.value();
  const Value tid = notice.value();
  const Value event = notice.value();
  const std::string_view kind = json::string_of(json::member(event, "name"));
  const Value args = json::member(event, "args");
  const std::string name = json::id_text_of(json::member(args, "name"));
  if (kind == "process_name" && !name.empty()) trace_.catalog.edit(places_.process(pid)).name = name;
  if (kind == "thread_name" && !name.empty()) trace_.catalog.edit(places_.thread(pid, tid)).name = name;
  if (const std::string labels = json::id_text_of(json::member(args, "labels"));
      kind == "process_labels" && !labels.empty())
    set_property(trace_.catalog.edit(places_.process(pid)).attributes, kProcessLabels, labels);
  if (const std::optional<int64_t> index = json::integer_of(json::member(args, "sort_index"))) {
    if (kind == "process_sort_index")
      set_property(trace_.catalog.edit(places_.process(pid)).attributes, kSortIndex, *index);
    if (kind == "thread_sort_index")
      set_property(trace_.catalog.edit(places_.thread(pid, tid)).attributes, kSortIndex, *index);
  }

  if (!trace_.wants_args) return;
  if (metadata_events_.size() + event.bytes.size() > kMaxKeptBytes) return trace_.losses.add(kTooMuchMetadata);
  ValueWriter out(metadata_events_);
  const size_t begun = out.begin_object();
  out.key("pid");
  out.integer(places_.number(pid));
  out.key("tid");
  out.integer(places_.number(tid));
  metadata_events_.append(event.bytes);
  out.end(begun);
}

void Assembler::add_file_key(std::string_view key, const std::optional<Value>& value, Place place) {
  if (value && key == chrome_json_schema::kTimeBaseKey) {
    base_ns_ = json::integer_of(*value).value_or(0);
    return;
  }
  if (value) read_clock(key, *value);
  if (const auto rank =
          value && key == "distributedInfo" ? json::integer_of(json::member(*value, "rank")) : std::nullopt)
    set_property(trace_.catalog.info.attributes, kRank, *rank);
  if (!trace_.wants_args) return;
  if (!value || file_keys_.size() + key.size() + value->bytes.size() > kMaxKeptBytes) {
    return trace_.losses.add_named(kKeyTooLarge, key, 1, place);
  }
  add_json_property(file_keys_, key);
  ValueWriter(file_keys_).copy(*value);
}

void Assembler::read_clock(std::string_view key, const Value& value) {
  TraceInfo& info = trace_.catalog.info;
  const auto set = [&](Clock clock, std::optional<int64_t> offset_ns) {
    if (!offset_ns) return;
    std::erase_if(info.clocks, [clock](const TraceInfo::ClockOffset& known) { return known.clock == clock; });
    info.clocks.push_back({clock, clock == Clock::kRealtime ? saturating_sub(*offset_ns, base_ns_) : *offset_ns});
  };
  is_clang_ |= key == "beginningOfTime";
  if (key == "beginningOfTime") set(Clock::kRealtime, json::time_of(value));
  if (key == "baseTimeNanoseconds") set(Clock::kRealtime, json::integer_of(value));
  if (key == "metadata" && json::string_of(json::member(value, "clock-domain")) == "LINUX_CLOCK_MONOTONIC")
    set(Clock::kMonotonic, 0);
}

void Assembler::add_fault(const json::TextFault& fault, uint64_t count) {
  const std::string cause = fault.position.describe(fault.cause);
  if (first_fault_.empty()) first_fault_ = cause;
  trace_.losses.add(fault.kind == json::TextFault::kCutShort ? kCutShort : kDamaged, {file_, fault.position.offset},
                    count, cause);
}

void Assembler::add_profile(ValueReader& notice) {
  const Value pid = notice.value();
  const TrackId thread = places_.thread(pid, notice.value());
  const std::string_view name = notice.value().bytes;
  const std::string profile = std::to_string(places_.number(pid)) + " " + std::string(notice.value().bytes);
  const int64_t time_ns = saturating_add(notice.value().as_int(), base_ns_);
  profiles_.add(name, profile, thread, time_ns, json::member(notice.value(), "data"));
}

void Assembler::finish() {
  if (!has_events_ && !first_fault_.empty()) throw InputError(file_, first_fault_);
  late_rows_.finish();
  for (uint32_t i = first_process_; is_clang_ && i < trace_.catalog.process_limit(); ++i)
    set_property(trace_.catalog.edit(ProcessId{i}).attributes, kIsClang, Value{});
  profiles_.finish();
  if (!metadata_events_.empty()) {
    add_attribute(file_keys_, AttributeKind::kProperty, chrome_json_schema::kRowCount).unsigned_integer(rows_);
    add_attribute(file_keys_, AttributeKind::kProperty, chrome_json_schema::kMetadataEvents)
        .copy({.kind = ValueKind::kArray, .bytes = metadata_events_.view()});
  }
  trace_.catalog.info.attributes.append(file_keys_.view());
}

}  // namespace traceconv::chrome_json
