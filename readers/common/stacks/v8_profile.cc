#include "readers/common/stacks/v8_profile.h"

#include <algorithm>

#include "readers/common/json/values.h"

namespace traceconv {

Event v8_sample_row(Catalog& catalog, TrackId thread) {
  const TypeId type = catalog.intern(RecordType{
      .name = "cpu", .source_name = "v8", .metric = {MetricKind::kDuration, "cpu", "nanoseconds"}, .is_main = true});
  return {.type = type, .track = thread, .kind = Kind::kSample, .flags = Event::kHasValue};
}

FrameId v8_frame(Catalog& catalog, std::string_view function, std::string_view url, int64_t line_from_zero) {
  if (function == "(root)") return FrameId::kNone;
  const uint32_t number =
      line_from_zero >= 0 && line_from_zero < INT32_MAX ? static_cast<uint32_t>(line_from_zero) + 1 : 0;
  const Line line{.function = catalog.intern(function.empty() ? "(anonymous)" : function),
                  .file = catalog.intern(url),
                  .line = number,
                  .start_line = number};
  return catalog.intern_frame(MappingId::kNone, 0, false, catalog.intern_symbol({&line, 1}));
}

V8Profile::V8Profile(TraceBuilder& trace, TrackId thread, int64_t start_ns, const LossKind& unknown_frame)
    : trace_(trace),
      unknown_frame_(unknown_frame),
      nodes_(trace.budget),
      time_ns_(start_ns),
      row_(v8_sample_row(trace.catalog, thread)) {
  row_.flags |= Event::kDerived;
}

void V8Profile::add_node(const Value& node) {
  const std::string id = json::id_text_of(json::member(node, "id"));
  const Value call = json::member(node, "callFrame");
  nodes_.define(id, frame_of(call.kind == ValueKind::kObject ? call : node));
  if (const std::string parent = json::id_text_of(json::member(node, "parent")); !parent.empty())
    nodes_.link(id, parent);
  for (ValueReader children = json::items_of(json::member(node, "children")); children.more();) {
    nodes_.link(json::id_text_of(children.value()), id);
  }
}

FrameId V8Profile::frame_of(const Value& call) {
  return v8_frame(trace_.catalog, json::string_of(json::member(call, "functionName")),
                  json::string_of(json::member(call, "url")),
                  json::integer_of(json::member(call, "lineNumber")).value_or(-1));
}

// A delta may be negative. Time that an earlier sample has covered is not counted again.
void V8Profile::add_sample(const Value& leaf, int64_t delta_ns) {
  time_ns_ = saturating_add(time_ns_, delta_ns);
  const int64_t weight_ns = leaf_ ? saturating_sub(time_ns_, latest_ns_) : delta_ns;
  row_.value = static_cast<uint64_t>(std::max<int64_t>(0, weight_ns));
  write_sample();
  latest_ns_ = std::max(latest_ns_, time_ns_);
  row_.time_ns = time_ns_;
  leaf_ = json::id_text_of(leaf);
}

void V8Profile::write_sample() {
  if (!leaf_) return;
  if (!nodes_.stack_of(*leaf_, stack_)) trace_.losses.add(unknown_frame_);
  trace_.add(row_, {.stack = stack_});
}

}  // namespace traceconv
