#include "readers/common/stacks/v8_events.h"

#include <algorithm>
#include <tuple>

#include "readers/common/json/values.h"
#include "readers/common/stacks/v8_profile.h"

namespace traceconv {
namespace {

// Returns how many samples have no time. Old files have the times beside the samples.
uint64_t add_piece(const Value& data, int64_t clock_ahead_ns, V8Profile& to) {
  const Value profile = json::member(data, "cpuProfile");
  const auto either = [&](std::string_view key) {
    const Value outer = json::member(data, key);
    return outer.kind != ValueKind::kNull ? outer : json::member(profile, key);
  };
  if (const std::optional<int64_t> start_ns = json::time_of(either("startTime")))
    to.start_at(saturating_sub(*start_ns, clock_ahead_ns));
  for (ValueReader nodes = json::items_of(json::member(profile, "nodes")); nodes.more();) to.add_node(nodes.value());

  uint64_t without_time = 0;
  ValueReader deltas = json::items_of(either("timeDeltas"));
  for (ValueReader samples = json::items_of(json::member(profile, "samples")); samples.more();) {
    const Value leaf = samples.value();
    const std::optional<int64_t> delta_ns = deltas.more() ? json::time_of(deltas.value()) : std::nullopt;
    delta_ns ? to.add_sample(leaf, *delta_ns) : void(++without_time);
  }
  return without_time;
}

}  // namespace

V8Events::V8Events(TraceBuilder& trace, const LossKind& unknown_frame, const LossKind& no_time)
    : trace_(trace),
      unknown_frame_(unknown_frame),
      no_time_(no_time),
      charge_(trace.budget, "V8 profile chunks"),
      data_(trace.options.temp_dir) {}

void V8Events::add(std::string_view name, std::string_view profile, TrackId thread, int64_t time_ns,
                   const Value& data) {
  if (data.kind != ValueKind::kObject) return;

  // A CpuProfile event is a whole profile.
  const std::string key = name == "CpuProfile" ? std::to_string(pieces_.size()) : std::string(profile);
  pieces_.push_back({profiles_.add(key).index, name == "ProfileChunk", time_ns, thread, data_.size()});
  data_.add(data.bytes);
  charge_.set(profiles_.memory() + pieces_.capacity() * sizeof(Piece));
}

void V8Events::finish(int64_t clock_ahead_ns) {
  std::stable_sort(pieces_.begin(), pieces_.end(), [](const Piece& a, const Piece& b) {
    return std::tie(a.profile, a.time_ns, a.is_chunk) < std::tie(b.profile, b.time_ns, b.is_chunk);
  });
  Buffer scratch;
  // Chunks come from the profiler's own thread. A second Profile event with one id starts afresh.
  for (auto first = pieces_.begin(); first != pieces_.end();) {
    auto head =
        std::find_if(first, pieces_.end(), [&](const Piece& p) { return p.profile != first->profile || !p.is_chunk; });
    if (head != pieces_.end() && head->profile == first->profile) std::rotate(first, head, head + 1);
    V8Profile profile(trace_, first->thread, first->time_ns, unknown_frame_);
    const uint32_t number = first->profile;
    do {
      const Value data{.kind = ValueKind::kObject, .bytes = data_.get(first->data, scratch)};
      trace_.losses.add(no_time_, add_piece(data, clock_ahead_ns, profile));
    } while (++first != pieces_.end() && first->profile == number && first->is_chunk);
    profile.finish();
  }
}

}  // namespace traceconv
