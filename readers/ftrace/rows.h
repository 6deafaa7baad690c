// What the binary and the text reader both make.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "converter/ir/reader.h"

namespace traceconv::ftrace {

// Far above any machine, and below Event::kNoCpu.
constexpr uint32_t kMaxCpus = 16384;

// clone()'s flag for a thread, as task_newtask records it.
constexpr uint64_t kCloneThread = 0x10000;

// Events that the kernel lost on one CPU, just before `time_ns`.
struct Gap {
  int64_t time_ns = 0;
  uint16_t cpu = 0;
  std::optional<uint64_t> events;  // If it counted them.
};

// Counts the loss, and adds an instant that marks the place. Safe on any thread.
void add_gap(const Gap& gap, TrackId global_track, Place place, const Workspace& workspace, Chunk& chunk);

// The kernel records a stack as an event of its own, after the one it belongs to. This gives that row the stack.
void replace_stack(Chunk& chunk, size_t row_index, std::span<const FrameId> stack);

Module kernel_module();

inline void put_string(Buffer& fields, std::string_view utf8) {
  fields.put(static_cast<uint32_t>(utf8.size()));
  fields.append(utf8);
}

}  // namespace traceconv::ftrace
