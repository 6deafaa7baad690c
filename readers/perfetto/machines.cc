#include "readers/perfetto/machines.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/ir/attribute_edits.h"
#include "converter/ir/conventions.h"
#include "converter/ir/machine_numbers.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto {
namespace {

constexpr LossKind kOtherMachine{"perfetto.other_machine",
                                 "numbered the CPUs of other machines after the host's, and moved pids that were taken",
                                 Severity::kNote};
constexpr LossKind kNoClockSync{"perfetto.no_clock_sync",
                                "machines exchanged no clock readings with the host, so their times are their own",
                                Severity::kNote};

constexpr size_t kMaxMachines = 64;

// Has its own table of threads, and passes events on with the CPUs and keys that they have in the whole trace.
class MachineTrace final : public TraceBuilder {
 public:
  MachineTrace(TraceBuilder& whole, uint32_t id, uint32_t first_cpu)
      : TraceBuilder(whole, whole.binaries), whole_(whole), id_(id), first_cpu_(first_cpu) {
    wants_args = whole.wants_args;
  }

  void count(std::string_view source_name, uint64_t events) override { whole_.count(source_name, events); }
  void read_embedded(std::string_view format, Input& input) override { whole_.read_embedded(format, input); }

 private:
  uint16_t moved(uint16_t cpu) const { return std::min<uint32_t>(cpu + first_cpu_, Event::kNoCpu); }

  void accept(std::shared_ptr<Chunk> chunk) override {
    for (Event& event : chunk->events) {
      event.cpu = moved(event.cpu);
      if (event.kind >= Kind::kAsyncBegin && event.kind <= Kind::kFlowEnd)
        event.value = key_of_machine(event.value, id_);
      if (event.kind != Kind::kWakeup) continue;
      Wakeup wakeup = event.as_wakeup();
      wakeup.target_cpu = moved(wakeup.target_cpu);
      event.value = std::bit_cast<uint64_t>(wakeup);
    }
    whole_.emit(std::move(chunk));
  }
  // The next machine's events may be earlier.
  void release(int64_t /*time_ns*/) override {}

  TraceBuilder& whole_;
  uint32_t id_;
  uint32_t first_cpu_;
};

}  // namespace

void Machines::read_each(const std::function<void(TraceBuilder&, uint32_t)>& read) {
  Catalog& catalog = trace_.catalog;
  const uint32_t first_process = catalog.process_limit();
  const uint32_t first_track = catalog.track_limit();
  read(trace_, 0);
  finish_machine(first_track);
  for (current_ = 1; current_ < machines_.size(); ++current_) {
    // While a machine is read, the trace's info has that machine's CPUs and clocks.
    Machine& machine = machines_[current_];
    machine.first_cpu = std::exchange(catalog.info.cpu_count, 0);
    const std::vector<TraceInfo::ClockOffset> clocks = std::exchange(catalog.info.clocks, {});
    MachineTrace own(trace_, machine.id, machine.first_cpu);
    read(own, machine.id);
    own.flush();
    finish_machine(machines_[current_ - 1].track_limit);
    if (!clocks.empty()) catalog.info.clocks = clocks;
  }
  if (machines_.size() > 1) tell_apart(first_process, first_track);
}

void Machines::finish_machine(uint32_t first_track) {
  Catalog& catalog = trace_.catalog;
  Machine& machine = machines_[current_];
  machine.process_limit = catalog.process_limit();
  machine.track_limit = catalog.track_limit();
  uint32_t cpus = catalog.info.cpu_count;
  for (uint32_t i = first_track; i < machine.track_limit; ++i) {
    std::optional<uint32_t>& cpu = catalog.edit(TrackId{i}).cpu;
    if (!cpu || *cpu >= Event::kNoCpu) continue;
    cpus = std::max(cpus, *cpu + 1);
    *cpu += machine.first_cpu;
  }
  catalog.info.cpu_count = std::min<uint32_t>(machine.first_cpu + cpus, Event::kNoCpu);
}

// The first machine that has any track keeps its numbers and names.
void Machines::tell_apart(uint32_t first_process, uint32_t first_track) {
  Catalog& catalog = trace_.catalog;
  MachineNumbers pids;
  MachineNumbers tids;
  uint32_t index = 0;
  for (const Machine& machine : machines_) {
    const std::string name = fmt::format("machine {}", machine.id);
    for (; first_process < machine.process_limit; ++first_process) {
      Process& process = catalog.edit(ProcessId{first_process});
      if (index != 0) {
        set_property(process.attributes, kProcessOrigin,
                     process.name.empty() ? fmt::format("pid {} ({})", process.pid, name) : name);
      }
      renumber(process.pid, pids.number_for(index, process.pid), kOriginalPid, process.attributes);
    }
    if (first_track == machine.track_limit) continue;
    for (; first_track < machine.track_limit; ++first_track) {
      Track& track = catalog.edit(TrackId{first_track});
      if (track.tid) renumber(*track.tid, tids.number_for(index, *track.tid), kOriginalTid, track.attributes);
      if (index == 0 || track.process != ProcessId::kNone || track.cpu) continue;
      track.name = track.name.empty() ? name : fmt::format("{} ({})", track.name, name);
    }
    if (index++ != 0) trace_.losses.add_named(kOtherMachine, name);
  }
}

void Machines::meet(uint32_t id, Context& context) {
  if (std::ranges::find(machines_, id, &Machine::id) != machines_.end()) return;
  if (machines_.size() == kMaxMachines) return context.lose(kUnknownPayload, "packets of more than 64 machines");
  machines_.push_back({.id = id});
}

void Machines::set_clocks(Context& context) {
  if (!host_clock_) return;
  context.clocks.follow_host(*host_clock_);
  bool is_in_step = false;
  Lookahead syncs = context.look_ahead(pftrace::TracePacket::kClockSync);
  while (!is_in_step && syncs.advance([&](std::string_view sync) { is_in_step = context.clocks.synchronize(sync); }))
    continue;
  if (!is_in_step) trace_.losses.add(kNoClockSync);
}

}  // namespace traceconv::perfetto
