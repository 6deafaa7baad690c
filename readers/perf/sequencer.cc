#include "readers/perf/sequencer.h"

#include <algorithm>

#include "readers/perf/loss_kinds.h"

namespace traceconv::perf {
namespace {

// A thread's samples wait only while it stays in the kernel, so this many means that records were lost.
constexpr size_t kMaxWaiting = 1 << 15;
constexpr int64_t kNodeBytes = 192;

}  // namespace

void Sequencer::add(const Chunk& rows, const std::vector<Dependency>& dependencies) {
  for (size_t i = 0; i < rows.events.size(); ++i) {
    const Event& event = rows.events[i];
    charge_.add(kNodeBytes + event.data_size);
    unordered_.emplace_hint(unordered_.end(), Order{event.time_ns, arrivals_++},
                            Row{OwnedEvent(event), dependencies[i]});
  }
}

int64_t Sequencer::advance(int64_t time_ns) {
  while (!unordered_.empty() && unordered_.begin()->first.first <= time_ns) {
    process(unordered_.extract(unordered_.begin()));
  }
  return waiting_.empty() ? time_ns : std::min(time_ns, waiting_.begin()->first.first);
}

void Sequencer::finish() {
  advance(kInt64Max);
  while (!waiting_.empty()) give_up_oldest();
}

void Sequencer::process(Rows::node_type node) {
  Row& row = node.mapped();
  if (row.needs.is_user_stack) {
    complete_waiting(row);
    return charge_.add(-kNodeBytes - row.event->data_size);
  }
  if (row.needs.counter) {
    const auto [total, is_new] = totals_.try_emplace(*row.needs.counter, 0);
    if (is_new) charge_.add(kNodeBytes);
    const uint64_t before = std::exchange(total->second, row.event->value);
    // A total that falls belongs to a new thread with an old tid. Like perf, leave out a member that did not count.
    row.weight = row.event->value < before ? row.event->value : row.event->value - before;
    if (row.weight == 0) return charge_.add(-kNodeBytes - row.event->data_size);
  }
  if (!row.needs.cookie) return emit(std::move(node), {});
  waiting_by_thread_[row.event->track].push_back(node.key());
  waiting_.insert(std::move(node));
  if (waiting_.size() > kMaxWaiting) give_up_oldest();
}

// The thread is back in user space, so those of its samples that wait for another cookie wait in vain.
void Sequencer::complete_waiting(const Row& user_stack) {
  const auto thread = waiting_by_thread_.extract(user_stack.event->track);
  if (thread.empty()) return;
  for (const Order& order : thread.mapped()) {
    Rows::node_type node = waiting_.extract(order);
    const bool matches = node.mapped().needs.cookie == user_stack.needs.cookie;
    if (!matches) trace_.losses.add(kDeferredMissing);
    emit(std::move(node), matches ? user_stack.event->stack() : std::span<const FrameId>());
  }
}

void Sequencer::give_up_oldest() {
  Rows::node_type node = waiting_.extract(waiting_.begin());
  const auto thread = waiting_by_thread_.find(node.mapped().event->track);
  thread->second.erase(std::find(thread->second.begin(), thread->second.end(), node.key()));
  if (thread->second.empty()) waiting_by_thread_.erase(thread);
  trace_.losses.add(kDeferredMissing);
  emit(std::move(node), {});
}

void Sequencer::emit(Rows::node_type node, std::span<const FrameId> user_stack) {
  const Row& row = node.mapped();
  Event event = *row.event;
  if (row.needs.counter) event.value = std::min<uint64_t>(row.weight, kInt64Max);
  EventData data = data_of(event);
  stack_.assign(data.stack.begin(), data.stack.end());
  stack_.insert(stack_.end(), user_stack.begin(), user_stack.end());
  data.stack = stack_;
  trace_.add(event, data);
  charge_.add(-kNodeBytes - event.data_size);
}

}  // namespace traceconv::perf
