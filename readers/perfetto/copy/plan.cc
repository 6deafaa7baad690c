#include "readers/perfetto/copy/plan.h"

#include "readers/perfetto/copy/pairing.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto::cut {
namespace {

class Planner {
 public:
  Planner(Walked& trace, const Survey& survey, const Choice* choice, const Edges& edges)
      : trace_(trace),
        survey_(survey),
        choice_(choice),
        edges_(edges),
        parts_(edges.parts()),
        outside_(edges.parts()),
        values_(edges.parts()),
        scheduling_(edges, survey, trace.workspace.budget),
        pairing_(trace.workspace.budget,
                 [this](std::span<const Pairing::Step> steps, bool is_finished) { keep_whole(steps, is_finished); }),
        charge_(trace.workspace.budget, "counters and tracks") {}

  std::vector<PartPlan> plan() {
    const auto detail = [&](size_t run) {
      return trace_.runs[run].first_ns >= edges_.ns.back() ? Detail::kPlainEvents : Detail::kAll;
    };
    Walker(trace_).walk(detail, [this](const Packet& packet, SequenceState&) { visit(packet); });
    pairing_.finish();
    std::vector<Scheduling::Additions> scheduling = scheduling_.finish();
    NumberMap<Latest> latest;
    for (size_t i = 0; i < parts_.size(); ++i) {
      latest.reserve(latest.size() + values_[i].size());
      for (const auto& [key, value] : values_[i]) latest[key] = value;
      parts_[i].scheduling = std::move(scheduling[i]);
      parts_[i].has_events |= parts_[i].scheduling.has_work;
      place_moves(i, latest);
    }
    return std::move(parts_);
  }

 private:
  struct Latest {
    Timed at;
    int32_t pid;  // Of the process that the value is about.
  };
  struct Outside {
    std::vector<Timed> before;
    std::vector<Timed> after;
  };

  void visit(const Packet& packet) {
    for (const Item& item : packet.items) {
      if (item.time_ns == kNoTime || (choice_ != nullptr && !choice_->keeps(packet, item))) continue;
      const size_t span = edges_.span_of(item.time_ns);
      if (span - 1 < parts_.size()) {
        parts_[span - 1].has_events = true;
        if (packet.track != 0) use_track(span - 1, packet.track);
      }
      follow(packet, item, span);
    }
  }

  void follow(const Packet& packet, const Item& item, size_t span) {
    const Timed at{item.time_ns, packet.id_of(item)};
    switch (item.role) {
      case Role::kPoint:
      case Role::kTimeless:
        return;
      case Role::kValue:
        if (packet.payload_number == pftrace::TracePacket::kGpuCounters) follow_period(item.key, at, span);
        if (span < values_.size()) {
          const bool is_of_writer = item.kind == pftrace::FtraceEvent::kRssStat;
          const Latest value{at, is_of_writer ? survey_.threads.pid_of(item.tid) : item.pid};
          const auto [latest, is_new] = values_[span].try_emplace(item.key, value);
          if (latest->second.at < at) latest.value() = value;
          if (is_new) charge_.add(kEntrySize);
        }
        return;
      case Role::kComplete: {
        const Timed end{saturating_add(item.time_ns, item.value), at.id + 1};
        return keep_whole(std::array<Pairing::Step, 2>{{{at, item.key, 0, item.role}, {end, item.key, 0, item.role}}},
                          true);
      }
      case Role::kSwitch:
      case Role::kWaking:
      case Role::kBlockedReason:
        return scheduling_.add(packet, item, span);
      default:
        return pairing_.add({at, item.key, item.tid, item.role});
    }
  }

  // A GPU counter's value is that of the time before it, so a part needs the first one after its end.
  void follow_period(uint64_t key, const Timed& at, size_t span) {
    const auto [first, is_new] = periods_.try_emplace({key, span}, at);
    first->second = std::min(first->second, at);
    if (is_new) charge_.add(kEntrySize);
  }

  void use_track(size_t part, uint64_t uuid) {
    if (parts_[part].tracks.try_emplace(uuid, true).second) charge_.add(kEntrySize);
  }

  // Each part that the steps reach into gets all of them.
  void keep_whole(std::span<const Pairing::Step> steps, bool is_finished) {
    const size_t first = edges_.span_of(steps.front().at.time_ns);
    const size_t last = is_finished ? edges_.span_of(steps.back().at.time_ns) : edges_.ns.size();
    if (first == last) return;
    for (size_t part = std::max<size_t>(first, 1) - 1; part < std::min(last, parts_.size()); ++part) {
      parts_[part].has_events |= is_finished;
      use_track(part, steps.front().key);
      for (const Pairing::Step& step : steps) {
        if (step.at.time_ns < edges_.ns[part]) outside_[part].before.push_back(step.at);
        if (step.at.time_ns >= edges_.ns[part + 1]) outside_[part].after.push_back(step.at);
      }
    }
  }

  // Slices are nearest to the edge, so that their lengths are the least off.
  void place_moves(size_t part, const NumberMap<Latest>& values) {
    std::vector<Timed>& moves = parts_[part].moves;
    const auto place_before = [&](std::vector<Timed>& items) {
      std::ranges::sort(items, std::greater());
      int64_t time_ns = edges_.ns[part];
      for (const Timed& item : items) moves.push_back({time_ns = std::max(time_ns - 1, item.time_ns), item.id});
    };
    const auto place_after = [&](std::vector<Timed>& items) {
      std::ranges::sort(items);
      int64_t time_ns = edges_.ns[part + 1];
      for (const Timed& item : items) {
        moves.push_back({std::min(time_ns, item.time_ns), item.id});
        time_ns = saturating_add(time_ns, 1);
      }
    };
    std::vector<Timed> latest;
    for (const auto& [key, value] : values) {
      if (parts_[part].scheduling.exited.contains(value.pid)) continue;
      latest.push_back(value.at);
      use_track(part, key);
    }
    place_before(latest);
    std::vector<Timed> next;
    std::optional<uint64_t> last_key;
    for (const auto& [where, first] : periods_) {
      if (where.second > part + 1 && std::exchange(last_key, where.first) != where.first) next.push_back(first);
    }
    place_after(next);
    place_before(outside_[part].before);
    place_after(outside_[part].after);
    for (const Timed& reason : parts_[part].scheduling.reasons) moves.push_back({edges_.ns[part + 1], reason.id});
    std::ranges::sort(moves, {}, &Timed::id);
  }

  static constexpr int64_t kEntrySize = 64;

  Walked& trace_;
  const Survey& survey_;
  const Choice* choice_;
  const Edges& edges_;
  std::vector<PartPlan> parts_;
  std::vector<Outside> outside_;
  std::vector<NumberMap<Latest>> values_;                 // The latest of each key, in each span.
  std::map<std::pair<uint64_t, size_t>, Timed> periods_;  // The first, by key and span.
  Scheduling scheduling_;
  Pairing pairing_;
  MemoryCharge charge_;
};

}  // namespace

std::vector<PartPlan> plan_parts(Walked& trace, const Survey& survey, const Choice* choice, const Edges& edges) {
  return Planner(trace, survey, choice, edges).plan();
}

}  // namespace traceconv::perfetto::cut
