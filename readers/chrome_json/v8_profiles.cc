#include "readers/chrome_json/v8_profiles.h"

#include <algorithm>
#include <tuple>

#include "readers/chrome_json/frame_tree.h"
#include "readers/chrome_json/losses.h"
#include "readers/chrome_json/values.h"

namespace traceconv::chrome_json {
namespace {

// One profile. A sample weighs the time until the next; the last weighs as much as the one before.
class ProfileBuilder {
 public:
  ProfileBuilder(TraceBuilder& trace, TrackId thread, int64_t start_ns)
      : trace_(trace), nodes_(trace.budget), time_ns_(start_ns) {
    const TypeId type = trace.catalog.intern(RecordType{
        .name = "cpu", .source_name = "v8", .metric = {MetricKind::kDuration, "cpu", "nanoseconds"}, .is_main = true});
    row_ = {.type = type, .track = thread, .kind = Kind::kSample, .flags = Event::kHasValue | Event::kDerived};
  }

  // Takes an event's `args.data`. Old files have the times beside the samples.
  void add(const Value& data) {
    const Value profile = member(data, "cpuProfile");
    const auto either = [&](std::string_view key) {
      const Value outer = member(data, key);
      return outer.kind != ValueKind::kNull ? outer : member(profile, key);
    };
    if (!leaf_) time_ns_ = time_of(either("startTime")).value_or(time_ns_);
    for (ValueReader nodes = items_of(member(profile, "nodes")); nodes.more();) add_node(nodes.value());

    ValueReader deltas = items_of(either("timeDeltas"));
    for (ValueReader samples = items_of(member(profile, "samples")); samples.more();) {
      const Value leaf = samples.value();
      const std::optional<int64_t> delta_ns = deltas.more() ? time_of(deltas.value()) : std::nullopt;
      delta_ns ? add_sample(leaf, *delta_ns) : trace_.losses.add(kBadProfile);
    }
  }

  void finish() {
    if (leaf_) write_sample();
  }

 private:
  void add_node(const Value& node) {
    const std::string id = id_text_of(member(node, "id"));
    const Value call = member(node, "callFrame");
    nodes_.define(id, frame_of(call.kind == ValueKind::kObject ? call : node));
    if (const std::string parent = id_text_of(member(node, "parent")); !parent.empty()) nodes_.link(id, parent);
    for (ValueReader children = items_of(member(node, "children")); children.more();) {
      nodes_.link(id_text_of(children.value()), id);
    }
  }

  FrameId frame_of(const Value& call) {
    const std::string_view name = string_of(member(call, "functionName"));
    if (name == "(root)") return FrameId::kNone;
    Catalog& catalog = trace_.catalog;
    const int64_t from_zero = integer_of(member(call, "lineNumber")).value_or(-1);
    const uint32_t number = from_zero >= 0 && from_zero < INT32_MAX ? static_cast<uint32_t>(from_zero) + 1 : 0;
    const Line line{.function = catalog.intern(name.empty() ? "(anonymous)" : name),
                    .file = catalog.intern(string_of(member(call, "url"))),
                    .line = number,
                    .start_line = number};
    return catalog.intern_frame(MappingId::kNone, 0, false, catalog.intern_symbol({&line, 1}));
  }

  // A delta may be negative. Time that an earlier sample has covered is not counted again.
  void add_sample(const Value& leaf, int64_t delta_ns) {
    time_ns_ = saturating_add(time_ns_, delta_ns);
    const int64_t weight_ns = leaf_ ? saturating_sub(time_ns_, latest_ns_) : delta_ns;
    row_.value = static_cast<uint64_t>(std::max<int64_t>(0, weight_ns));
    if (leaf_) write_sample();
    latest_ns_ = std::max(latest_ns_, time_ns_);
    row_.time_ns = time_ns_;
    leaf_ = id_text_of(leaf);
  }

  void write_sample() {
    if (!nodes_.stack_of(*leaf_, stack_)) trace_.losses.add(kUnknownFrame);
    trace_.add(row_, {.stack = stack_});
  }

  TraceBuilder& trace_;
  FrameTree nodes_;
  int64_t time_ns_;
  int64_t latest_ns_ = kInt64Min;
  Event row_;                        // The sample that waits for its weight,
  std::optional<std::string> leaf_;  // and its node.
  std::vector<FrameId> stack_;
};

}  // namespace

V8Profiles::V8Profiles(TraceBuilder& trace, Places& places)
    : trace_(trace), places_(places), charge_(trace.budget, "V8 profile chunks"), spool_(trace.options.temp_dir) {}

void V8Profiles::add(ValueReader& notice, int64_t base_ns) {
  const Value pid = notice.value();
  const TrackId thread = places_.thread(pid, notice.value());
  const std::string_view name = notice.value().bytes;
  const std::string_view id = notice.value().bytes;
  const int64_t time_ns = saturating_add(notice.value().as_int(), base_ns);
  const Value data = member(notice.value(), "data");
  if (data.kind != ValueKind::kObject) return;

  // A CpuProfile event is a whole profile.
  const std::string key = name == "CpuProfile" ? std::to_string(pieces_.size())
                                               : std::to_string(places_.number(pid)) + " " + std::string(id);
  pieces_.push_back({profiles_.add(key).index, name == "ProfileChunk", time_ns, thread, spool_.add(data.bytes)});
  charge_.set(profiles_.memory() + pieces_.capacity() * sizeof(Piece));
}

void V8Profiles::finish() {
  std::stable_sort(pieces_.begin(), pieces_.end(), [](const Piece& a, const Piece& b) {
    return std::tie(a.profile, a.time_ns, a.is_chunk) < std::tie(b.profile, b.time_ns, b.is_chunk);
  });
  // Chunks come from the profiler's own thread. A second Profile event with one id starts afresh.
  for (auto first = pieces_.begin(); first != pieces_.end();) {
    auto head =
        std::find_if(first, pieces_.end(), [&](const Piece& p) { return p.profile != first->profile || !p.is_chunk; });
    if (head != pieces_.end() && head->profile == first->profile) std::rotate(first, head, head + 1);
    ProfileBuilder profile(trace_, first->thread, first->time_ns);
    const uint32_t number = first->profile;
    do {
      profile.add({.kind = ValueKind::kObject, .bytes = spool_.get(first->args)});
    } while (++first != pieces_.end() && first->profile == number && first->is_chunk);
    profile.finish();
  }
}

}  // namespace traceconv::chrome_json
