#include "readers/ftrace/rows.h"

#include "converter/ir/attributes.h"
#include "readers/common/linux/tracepoint.h"
#include "readers/ftrace/loss_kinds.h"

namespace traceconv::ftrace {

void add_gap(const Gap& gap, TrackId global_track, Place place, const Workspace& workspace, Chunk& chunk) {
  workspace.losses.add(gap.events ? kRecorderLost : kUncountedGap, place, gap.events.value_or(1));
  Buffer args;
  add_arg(args, "cpu").unsigned_integer(gap.cpu);
  if (gap.events) add_arg(args, "events").unsigned_integer(*gap.events);
  const TypeId type = workspace.catalog.intern(tracepoint_type("ftrace", "events_lost"));
  chunk.add({.time_ns = gap.time_ns, .type = type, .track = global_track, .cpu = gap.cpu, .flags = Event::kDerived},
            {.attributes = args.view()});
}

void replace_stack(Chunk& chunk, size_t row_index, std::span<const FrameId> stack) {
  const OwnedEvent before(chunk.events[row_index]);
  EventData data = data_of(*before);
  data.stack = stack;
  const Event after = chunk.add(*before, data);
  chunk.events.pop_back();
  chunk.events[row_index] = after;
}

Module kernel_module() { return {.path = "[kernel.kallsyms]", .kind = ModuleKind::kKernel}; }

}  // namespace traceconv::ftrace
