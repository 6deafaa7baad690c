#include "readers/pw_kernel/threads.h"

#include <fmt/format.h>

#include "converter/ir/attribute_edits.h"
#include "converter/ir/conventions.h"
#include "readers/pw_kernel/loss_kinds.h"

namespace traceconv::pw_kernel {
namespace {

constexpr uint64_t kKernelId = 0;
constexpr int64_t kBytesPerThread = 64;

std::string invented_name(uint32_t id) { return id == 0 ? "unknown thread" : fmt::format("thread {:#010x}", id); }

}  // namespace

Threads::Threads(const Firmware& firmware, TraceBuilder& trace) : trace_(trace), charge_(trace.budget, "threads") {
  for (const Firmware::Process& process : firmware.processes) pid_of(process.id, process.name);
  for (const Firmware::Thread& thread : firmware.threads) {
    const auto id = static_cast<uint32_t>(thread.id);  // Records keep only these bits.
    if (threads_.contains(id)) continue;
    threads_[id] = {add_thread(thread.process_id, thread.name.empty() ? invented_name(id) : thread.name), true};
    trace.catalog.edit(threads_[id].track).is_idle = thread.process_id == kKernelId && thread.name == "idle";
  }
}

TrackId Threads::track(uint32_t id, Place place) {
  if (const auto found = threads_.find(id); found != threads_.end()) return found->second.track;
  if (id != 0) trace_.losses.add_named(kUnknownThread, fmt::format("{:#010x}", id), 1, place);
  return (threads_[id] = {add_thread(kKernelId, invented_name(id)), false}).track;
}

bool Threads::is_listed(uint32_t id) const {
  const auto found = threads_.find(id);
  return found != threads_.end() && found->second.is_listed;
}

int64_t Threads::pid_of(uint64_t process_id, const std::string& name) {
  const auto [entry, is_new] = pids_.try_emplace(process_id, pids_.size() + 1);
  if (is_new) {
    const std::string invented = process_id == kKernelId ? "kernel" : fmt::format("process {:#010x}", process_id);
    Process& process = trace_.catalog.edit(trace_.threads.process(entry->second));
    process.name = name.empty() ? invented : name;
    set_property(process.attributes, kHasNameFormats, Value{});
  }
  return entry->second;
}

TrackId Threads::add_thread(uint64_t process_id, std::string name) {
  charge_.add(kBytesPerThread);
  const TrackId track = trace_.threads.thread(pid_of(process_id), next_tid_++);
  trace_.catalog.edit(track).name = std::move(name);
  return track;
}

}  // namespace traceconv::pw_kernel
