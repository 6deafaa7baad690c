#include "readers/perfetto/clocks.h"

#include <algorithm>

#include "converter/base/proto/wire_reader.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto {
namespace {

using pftrace::ClockReading;
using pftrace::ClockSnapshot;

constexpr size_t kMaxClocksInSnapshot = 32;
constexpr size_t kMaxGlobalClocks = 64;
constexpr size_t kMaxLinks = 4096;  // For each pair of clocks; beyond it, every second one is forgotten.
constexpr int64_t kMaxRoundTripNs = 30'000'000'000;  // The machines exchange messages in pairs, this far apart.

// 0 if the snapshot has none.
int64_t reading_of(std::string_view snapshot, uint32_t clock) {
  int64_t time_ns = 0;
  Message(snapshot).each_message(ClockSnapshot::kClocks, [&](const Message& reading) {
    if (reading[ClockReading::kClockId] == clock) time_ns = reading.as_int(ClockReading::kTimestamp);
  });
  return time_ns;
}

}  // namespace

struct Clocks::Reading {
  uint32_t id;
  int64_t time_ns;
  int64_t unit_ns;
  bool is_incremental;
};

Clocks::Clocks(MemoryBudget& budget) : trace_clock_(ClockSnapshot::BOOTTIME), charge_(budget, "clock snapshots") {}

void Clocks::add_snapshot(std::string_view bytes, SequenceClocks& own) {
  const Message snapshot(bytes);
  const auto primary = static_cast<uint32_t>(snapshot[ClockSnapshot::kTraceClock]);
  if (primary != 0 && primary != trace_clock_ && !in_use_ && !SequenceClock::is_id(primary)) {
    trace_clock_ = primary;
    routes_stale_ = true;
  }

  std::vector<Reading> readings;
  snapshot.each_message(ClockSnapshot::kClocks, [&](const Message& clock) {
    if (readings.size() == kMaxClocksInSnapshot) throw MalformedMessage("a snapshot has more than 32 clocks");
    const auto id = static_cast<uint32_t>(clock[ClockReading::kClockId]);
    const int64_t unit_ns = std::max<int64_t>(clock.as_int(ClockReading::kUnitNs), 1);
    const int64_t time_ns = saturating_mul(clock.as_int(ClockReading::kTimestamp), unit_ns);
    if (id != 0) readings.push_back({id, time_ns, unit_ns, clock[ClockReading::kIsIncremental] != 0});
  });

  for (const Reading& reading : readings) {
    if (SequenceClock::is_id(reading.id)) continue;
    if (clocks_.size() == kMaxGlobalClocks && !clocks_.contains(reading.id)) {
      throw MalformedMessage("the trace has more than 64 global clocks");
    }
    clocks_[reading.id].unit_ns = reading.unit_ns;
  }
  for (const Reading& from : readings) {
    for (const Reading& to : readings) link(from, to);
  }
  anchor(readings, own);
}

// Two exchanges are a round trip from each side. A message is taken to need as long on its way back as on its way out.
bool Clocks::synchronize(std::string_view sync) {
  using pftrace::ClockExchange;
  __int128_t sum_ns = 0;
  int64_t trips = 0;
  int64_t last_own_ns = 0;
  int64_t last_host_ns = 0;
  Message(sync).each_message(pftrace::ClockSync::kExchanges, [&](const Message& exchange) {
    SequenceClocks unused;
    add_snapshot(exchange.bytes(ClockExchange::kOwn), unused);
    const int64_t own_ns = reading_of(exchange.bytes(ClockExchange::kOwn), trace_clock_);
    const int64_t host_ns = reading_of(exchange.bytes(ClockExchange::kHost), trace_clock_);
    if (std::min({own_ns, host_ns, last_own_ns, last_host_ns}) > 0 && own_ns >= last_own_ns &&
        own_ns - last_own_ns < kMaxRoundTripNs) {
      sum_ns += last_host_ns - (last_own_ns + (own_ns - last_own_ns) / 2);
      sum_ns += last_host_ns + (host_ns - last_host_ns) / 2 - own_ns;
      trips += 2;
    }
    last_own_ns = own_ns;
    last_host_ns = host_ns;
  });
  if (trips != 0) to_host_ns_ = static_cast<int64_t>(sum_ns / trips);
  return trips != 0;
}

void Clocks::link(const Reading& from, const Reading& to) {
  if (from.id == to.id || SequenceClock::is_id(from.id) || SequenceClock::is_id(to.id)) return;
  std::vector<Link>& links = clocks_[from.id].links[to.id];
  routes_stale_ = routes_stale_ || links.empty();
  if (links.size() == kMaxLinks) {
    for (size_t i = 0; i < kMaxLinks / 2; ++i) links[i] = links[2 * i];
    links.resize(kMaxLinks / 2);
    charge_.add(-static_cast<int64_t>(kMaxLinks / 2 * sizeof(Link)));
  }
  const auto after = std::ranges::upper_bound(links, from.time_ns, {}, &Link::from_ns);
  links.insert(after, {from.time_ns, saturating_sub(to.time_ns, from.time_ns)});
  charge_.add(sizeof(Link));
}

// Breadth first from the trace's clock, so that each clock takes its shortest chain.
void Clocks::find_routes() {
  if (!std::exchange(routes_stale_, false)) return;
  for (auto& entry : clocks_) entry.second.next_hop = 0;
  if (!clocks_.contains(trace_clock_)) return;
  std::vector<uint32_t> reached{trace_clock_};
  for (size_t i = 0; i < reached.size(); ++i) {
    for (const auto& entry : clocks_[reached[i]].links) {
      GlobalClock& neighbour = clocks_[entry.first];
      if (entry.first == trace_clock_ || neighbour.next_hop != 0) continue;
      neighbour.next_hop = reached[i];
      reached.push_back(entry.first);
    }
  }
}

// Ties the snapshot's sequence clocks to the best global clock that it leads to.
void Clocks::anchor(const std::vector<Reading>& readings, SequenceClocks& own) {
  find_routes();
  uint32_t best = 0;
  int best_rank = 0;
  int64_t best_time_ns = 0;
  for (const Reading& reading : readings) {
    uint32_t id = reading.id;
    int64_t time_ns = reading.time_ns;
    int rank = 1;
    if (!SequenceClock::is_id(id)) {
      rank = id == trace_clock_ ? 4 : clocks_[id].next_hop != 0 ? 3 : 2;
    } else if (const auto known = std::ranges::find(own, id, &SequenceClock::id); known != own.end()) {
      id = known->anchor;
      time_ns = saturating_add(time_ns, known->offset_ns);
    } else {
      continue;
    }
    if (id == 0 || rank <= best_rank) continue;
    best = id;
    best_rank = rank;
    best_time_ns = time_ns;
  }
  for (const Reading& reading : readings) {
    if (!SequenceClock::is_id(reading.id)) continue;
    std::erase_if(own, [&](const SequenceClock& known) { return known.id == reading.id; });
    own.push_back({reading.id, reading.is_incremental, reading.unit_ns, reading.time_ns, best,
                   saturating_sub(best_time_ns, reading.time_ns)});
  }
}

int64_t Clocks::follow_links(uint32_t clock, int64_t time, int64_t unit_ns) {
  find_routes();
  const auto start = clocks_.find(clock);
  if (start == clocks_.end() || start->second.next_hop == 0) return kNoTime;
  int64_t time_ns = saturating_mul(time, unit_ns != 0 ? unit_ns : start->second.unit_ns);
  for (GlobalClock* at = &start->second;; at = &clocks_[at->next_hop]) {
    // The latest snapshot that is not after the time, or else the first.
    const std::vector<Link>& links = at->links[at->next_hop];
    const auto after = std::ranges::upper_bound(links, time_ns, {}, &Link::from_ns);
    time_ns = saturating_add(time_ns, (after == links.begin() ? after : after - 1)->offset_ns);
    if (at->next_hop == trace_clock_) return saturating_add(time_ns, to_host_ns_);
  }
}

void Clocks::describe(TraceInfo& info) {
  constexpr std::pair<uint32_t, Clock> kKnown[] = {{ClockSnapshot::BOOTTIME, Clock::kBoottime},
                                                   {ClockSnapshot::MONOTONIC, Clock::kMonotonic},
                                                   {ClockSnapshot::MONOTONIC_RAW, Clock::kMonotonicRaw},
                                                   {ClockSnapshot::REALTIME, Clock::kRealtime}};
  for (const auto& [id, clock] : kKnown) {
    if (!clocks_.contains(id)) continue;
    // Time 0 comes before every snapshot, so this is the offset at the first.
    const int64_t zero_ns = convert(id, 0);
    if (zero_ns == kNoTime) continue;
    info.clocks.insert(id == trace_clock_ ? info.clocks.begin() : info.clocks.end(),
                       {clock, saturating_sub(0, zero_ns)});
  }
}

}  // namespace traceconv::perfetto
