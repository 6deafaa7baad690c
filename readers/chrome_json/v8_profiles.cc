#include "readers/chrome_json/v8_profiles.h"

#include <algorithm>
#include <tuple>

#include "readers/chrome_json/losses.h"
#include "readers/common/json/values.h"
#include "readers/common/stacks/v8_profile.h"

namespace traceconv::chrome_json {
namespace {

// Takes an event's `args.data`. Old files have the times beside the samples.
void add_piece(const Value& data, V8Profile& to, Losses& losses) {
  const Value profile = json::member(data, "cpuProfile");
  const auto either = [&](std::string_view key) {
    const Value outer = json::member(data, key);
    return outer.kind != ValueKind::kNull ? outer : json::member(profile, key);
  };
  if (const std::optional<int64_t> start_ns = json::time_of(either("startTime"))) to.start_at(*start_ns);
  for (ValueReader nodes = json::items_of(json::member(profile, "nodes")); nodes.more();) to.add_node(nodes.value());

  ValueReader deltas = json::items_of(either("timeDeltas"));
  for (ValueReader samples = json::items_of(json::member(profile, "samples")); samples.more();) {
    const Value leaf = samples.value();
    const std::optional<int64_t> delta_ns = deltas.more() ? json::time_of(deltas.value()) : std::nullopt;
    delta_ns ? to.add_sample(leaf, *delta_ns) : losses.add(kBadProfile);
  }
}

}  // namespace

V8Profiles::V8Profiles(TraceBuilder& trace, Places& places)
    : trace_(trace), places_(places), charge_(trace.budget, "V8 profile chunks"), data_(trace.options.temp_dir) {}

void V8Profiles::add(ValueReader& notice, int64_t base_ns) {
  const Value pid = notice.value();
  const TrackId thread = places_.thread(pid, notice.value());
  const std::string_view name = notice.value().bytes;
  const std::string_view id = notice.value().bytes;
  const int64_t time_ns = saturating_add(notice.value().as_int(), base_ns);
  const Value data = json::member(notice.value(), "data");
  if (data.kind != ValueKind::kObject) return;

  // A CpuProfile event is a whole profile.
  const std::string key = name == "CpuProfile" ? std::to_string(pieces_.size())
                                               : std::to_string(places_.number(pid)) + " " + std::string(id);
  pieces_.push_back({profiles_.add(key).index, name == "ProfileChunk", time_ns, thread, data_.size()});
  data_.add(data.bytes);
  charge_.set(profiles_.memory() + pieces_.capacity() * sizeof(Piece));
}

void V8Profiles::finish() {
  std::stable_sort(pieces_.begin(), pieces_.end(), [](const Piece& a, const Piece& b) {
    return std::tie(a.profile, a.time_ns, a.is_chunk) < std::tie(b.profile, b.time_ns, b.is_chunk);
  });
  Buffer scratch;
  // Chunks come from the profiler's own thread. A second Profile event with one id starts afresh.
  for (auto first = pieces_.begin(); first != pieces_.end();) {
    auto head =
        std::find_if(first, pieces_.end(), [&](const Piece& p) { return p.profile != first->profile || !p.is_chunk; });
    if (head != pieces_.end() && head->profile == first->profile) std::rotate(first, head, head + 1);
    V8Profile profile(trace_, first->thread, first->time_ns, kUnknownFrame);
    const uint32_t number = first->profile;
    do {
      add_piece({.kind = ValueKind::kObject, .bytes = data_.get(first->data, scratch)}, profile, trace_.losses);
    } while (++first != pieces_.end() && first->profile == number && first->is_chunk);
    profile.finish();
  }
}

}  // namespace traceconv::chrome_json
