#include "writers/perfetto/cpu_bundle.h"

#include <utility>

namespace traceconv::perfetto_writer {

using pftrace::CompactSched;

void CpuBundle::add_switch(int64_t time_ns, uint64_t prev_state, int32_t next_tid, uint8_t priority,
                           std::string_view name) {
  last_form_ = Form::kCompactSwitch;
  last_ns_ = time_ns;
  put(CompactSched::kSwitchDeltas, time_ns - std::exchange(last_switch_ns_, time_ns));
  put(CompactSched::kSwitchPrevStates, prev_state);
  put(CompactSched::kSwitchNextTids, next_tid);
  put(CompactSched::kSwitchNextPriorities, priority);
  put(CompactSched::kSwitchNextNames, names_.add(name).index);
}

void CpuBundle::add_waking(int64_t time_ns, int32_t tid, uint16_t target_cpu, uint16_t priority,
                           std::string_view name) {
  last_form_ = Form::kCompactWaking;
  last_ns_ = time_ns;
  put(CompactSched::kWakingDeltas, time_ns - std::exchange(last_waking_ns_, time_ns));
  put(CompactSched::kWakingTids, tid);
  put(CompactSched::kWakingCpus, target_cpu);
  put(CompactSched::kWakingPriorities, priority);
  put(CompactSched::kWakingNames, names_.add(name).index);
}

ProtoWriter CpuBundle::add_plain(Form form, int64_t time_ns) {
  last_form_ = form;
  last_ns_ = time_ns;
  has_plain_switch_ = has_plain_switch_ || form == Form::kPlainSwitch;
  return ProtoWriter(plain_);
}

void CpuBundle::write(uint16_t cpu, Buffer& packets) const {
  using pftrace::FtraceEventBundle;
  ProtoWriter out(packets);
  write_packet(out, kEventSequence, [&] {
    out.message(pftrace::TracePacket::kFtraceEvents, [&] {
      out.number(FtraceEventBundle::kCpu, cpu);
      packets.append(plain_.view());
      if (names_.size() == 0) return;
      out.message(FtraceEventBundle::kCompactSched, [&] {
        for (uint32_t i = 0; i < names_.size(); ++i) out.bytes(CompactSched::kNames, names_[i]);
        for (uint32_t column = 0; column < kColumns; ++column) out.text(column, columns_[column].view());
      });
    });
  });
}

}  // namespace traceconv::perfetto_writer
