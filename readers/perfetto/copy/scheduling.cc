#include "readers/perfetto/copy/scheduling.h"

#include "converter/base/proto/proto_writer.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto::cut {
namespace {

using pftrace::FtraceEvent;
using pftrace::FtraceEventBundle;
using pftrace::TracePacket;

// Bits of a task's state.
constexpr int64_t kRunnable = 0;
constexpr int64_t kUninterruptible = 0x82;  // D, and the idle state of kernel threads.
constexpr int64_t kExited = 0x30;

}  // namespace

Scheduling::Thread& Scheduling::thread_of(const Item& item, size_t span) {
  const auto [found, is_new] = spans_[span].threads.try_emplace(item.key);
  Thread& thread = found.value();
  if (is_new) charge_.add(3 * sizeof(Thread));
  if (!item.name.empty() && item.time_ns >= thread.entered_ns)
    thread.name_size = static_cast<uint8_t>(item.name.copy(thread.name.data(), thread.name.size()));
  return thread;
}

void Scheduling::add(const Packet& packet, const Item& item, size_t span) {
  if (item.role == Role::kBlockedReason) {
    const Timed reason{item.time_ns, packet.id_of(item)};
    Timed& first = spans_[span].first_reasons.try_emplace(item.key, reason).first.value();
    first = std::min(first, reason);
    return;
  }
  if (span > edges_.parts()) return;
  if (item.role == Role::kWaking) {
    Thread& thread = thread_of(item, span);
    thread.woken_ns = std::max(thread.woken_ns, item.time_ns);
    return;
  }

  if (packet.cpu >= on_cpu_.size()) on_cpu_.resize(packet.cpu + 1, Item::kNobody);
  const auto next = static_cast<int32_t>(item.key);
  const int32_t before = std::exchange(on_cpu_[packet.cpu], next);
  if (const int32_t prev = item.is_compact ? before : item.tid; prev > 0) {
    if (Thread& thread = spans_[span].threads[prev]; item.time_ns >= thread.left_ns) {
      thread.left_ns = item.time_ns;
      thread.state = item.value;
    }
  }
  if (next > 0) {
    if (Thread& thread = thread_of(item, span); item.time_ns >= thread.entered_ns) {
      thread.entered_ns = item.time_ns;
      thread.cpu = packet.cpu;
      thread.priority = item.priority;
    }
  }
  if (auto& running = spans_[span].running[packet.cpu]; item.time_ns >= running.first) running = {item.time_ns, next};
  to_boottime_ns_ = saturating_sub(saturating_add(item.stamp, packet.to_boottime_ns), item.time_ns);
  sequence_id_ = packet.sequence_id;
}

void Scheduling::take(const Span& later) {
  for (const auto& [tid, change] : later.threads) {
    Thread& thread = now_.threads[tid];
    thread.woken_ns = std::max(thread.woken_ns, change.woken_ns);
    if (change.name_size != 0) std::tie(thread.name, thread.name_size) = std::tie(change.name, change.name_size);
    if (change.left_ns != kNoTime) std::tie(thread.left_ns, thread.state) = std::tie(change.left_ns, change.state);
    if (change.entered_ns == kNoTime) continue;
    thread.entered_ns = change.entered_ns;
    thread.cpu = change.cpu;
    thread.priority = change.priority;
  }
  for (const auto& [cpu, running] : later.running) now_.running[cpu] = running;
}

std::vector<Scheduling::Additions> Scheduling::finish() {
  std::vector<Additions> parts(edges_.parts());
  for (size_t edge = 0; edge < edges_.ns.size(); ++edge) {
    take(spans_[edge]);
    if (now_.running.empty() || edges_.ns[edge] > survey_.last_switch_ns) continue;
    if (edge > 0) write_end(edge, parts[edge - 1]);
    if (edge < parts.size()) write_start(edges_.ns[edge], parts[edge]);
  }
  return parts;
}

std::string Scheduling::packet_of(uint32_t payload, std::string_view bytes) const {
  Buffer packet;
  ProtoWriter(packet).number(TracePacket::kSequenceId, sequence_id_);
  ProtoWriter(packet).bytes(payload, bytes);
  return std::string(packet.view());
}

void Scheduling::write_switch(Buffer& to, int64_t time_ns, int32_t prev, int64_t state, int32_t next) {
  using pftrace::SchedSwitch;
  ProtoWriter out(to);
  const auto describe = [&](int32_t tid, uint32_t name_field, uint32_t tid_field, uint32_t priority_field) {
    const Thread& thread = now_.threads[tid];
    out.text(name_field, tid == 0 ? "swapper" : std::string_view(thread.name.data(), thread.name_size));
    out.number(tid_field, tid);
    out.number(priority_field, thread.priority);
  };
  out.message(FtraceEventBundle::kEvents, [&] {
    out.number(FtraceEvent::kTimestamp, std::max<int64_t>(saturating_add(time_ns, to_boottime_ns_), 0));
    out.number(FtraceEvent::kTid, prev);
    out.message(FtraceEvent::kSchedSwitch, [&] {
      describe(prev, SchedSwitch::kPrevName, SchedSwitch::kPrevTid, SchedSwitch::kPrevPriority);
      out.number(SchedSwitch::kPrevState, state);
      describe(next, SchedSwitch::kNextName, SchedSwitch::kNextTid, SchedSwitch::kNextPriority);
    });
  });
}

// Only a switch can give a thread a state. So each waiting thread has its last turn again, for a nanosecond, and the
// running ones enter after them.
void Scheduling::write_start(int64_t edge_ns, Additions& part) {
  std::map<uint32_t, std::vector<std::pair<int32_t, int64_t>>>
      turns;  // By CPU: tids, and the states that they leave in.
  NumberMap<bool> is_running;
  for (const auto& on_cpu : now_.running) is_running[on_cpu.second.second] = true;
  for (const auto& [tid, thread] : now_.threads) {
    const bool is_woken = thread.woken_ns > std::max(thread.left_ns, thread.entered_ns);
    const bool waits =
        thread.left_ns != kNoTime && thread.left_ns >= thread.entered_ns && (thread.state & kExited) == 0;
    if (thread.left_ns >= thread.entered_ns && (thread.state & kExited) != 0 && !is_woken) part.exited[tid] = true;
    if (static_cast<int32_t>(tid) <= 0 || is_running.contains(tid) || (!is_woken && !waits)) continue;
    const uint32_t cpu = now_.running.contains(thread.cpu) ? thread.cpu : now_.running.begin()->first;
    turns[cpu].emplace_back(tid, is_woken ? kRunnable : thread.state);
  }

  Buffer tree;
  for (const auto& [cpu, running] : now_.running) {
    std::vector<std::pair<int32_t, int64_t>>& order = turns[cpu];
    std::ranges::sort(order);
    order.emplace_back(running.second, kRunnable);
    part.has_work |= running.second != 0;
    Buffer bundle;
    ProtoWriter(bundle).number(FtraceEventBundle::kCpu, cpu);
    int64_t time_ns = saturating_sub(edge_ns, static_cast<int64_t>(order.size()));
    std::pair<int32_t, int64_t> prev{0, kRunnable};
    for (const auto& turn : order) {
      write_switch(bundle, time_ns++, prev.first, prev.second, turn.first);
      prev = turn;
      if (!survey_.threads.created.contains(turn.first)) continue;
      ProtoWriter out(tree);
      out.message(pftrace::ProcessTree::kThreads, [&] {
        out.number(pftrace::ThreadEntry::kTid, turn.first);
        out.number(pftrace::ThreadEntry::kPid, survey_.threads.pid_of(turn.first));
      });
    }
    part.first.push_back(packet_of(TracePacket::kFtraceEvents, bundle.view()));
  }
  if (!tree.empty()) part.first.push_back(packet_of(TracePacket::kProcessTree, tree.view()));
}

// A thread that still runs would have no length.
void Scheduling::write_end(size_t edge, Additions& part) {
  for (const auto& [cpu, running] : now_.running) {
    if (running.second == 0) continue;
    Buffer bundle;
    ProtoWriter(bundle).number(FtraceEventBundle::kCpu, cpu);
    write_switch(bundle, edges_.ns[edge], running.second, kRunnable, 0);
    part.last.push_back(packet_of(TracePacket::kFtraceEvents, bundle.view()));
  }
  for (const auto& [tid, thread] : now_.threads) {
    if ((thread.state & kUninterruptible) == 0 || thread.left_ns < thread.entered_ns) continue;
    for (size_t span = edge + 1; span < spans_.size(); ++span) {
      const auto reason = spans_[span].first_reasons.find(tid);
      if (reason == spans_[span].first_reasons.end()) continue;
      part.reasons.push_back(reason->second);
      break;
    }
  }
}

}  // namespace traceconv::perfetto::cut
