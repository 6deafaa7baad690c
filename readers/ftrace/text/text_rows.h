// The part of reading text that goes from line to line, on the ordered thread.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "converter/analysis/kernel/kernel_records.h"
#include "converter/analysis/kernel/syscall_args.h"
#include "readers/common/linux/markers.h"
#include "readers/ftrace/rows.h"
#include "readers/ftrace/text/graph_timeline.h"
#include "readers/ftrace/text/line_parser.h"

namespace traceconv::ftrace {

class TextRows {
 public:
  TextRows(TraceBuilder& trace, Tasks& tasks) : trace_(trace), tasks_(tasks), markers_(trace), graph_(trace, tasks) {}

  // False if the line makes no sense where it stands.
  bool add(const TextLine& line, std::string_view fields, Place place);
  void finish();

 private:
  struct Cpu {
    // The last event, which a stack may follow.
    uint64_t chunk_number = 0;
    size_t row = 0;
    std::optional<int32_t> tid;
    TextLine::Form form = TextLine::Form::kUserStack;
    // Two instances may both have recorded the scheduler. In all but the first, its events are plain records.
    std::optional<std::string> switch_instance;
    std::optional<std::string> wakeup_instance;
  };
  // A stack whose frames are still arriving.
  struct OpenStack {
    Chunk* chunk;
    size_t row;
  };

  void add_event(const TextLine& line, std::string_view fields);
  TrackId track_of(const LineHeader& header);
  TrackId track_of(const SchedTask& task, const Event& row);
  void shape_sched(const TextLine& line, Event& row);
  std::string_view shape_marker(const TextLine& line, Event& row);
  void guess_machine(const Event& record);
  bool join_stack(const TextLine& line);
  void close_stack();
  void close_gap();
  void read_comment(std::string_view text);
  void turn_chunk();

  TraceBuilder& trace_;
  Tasks& tasks_;
  MarkerTracks markers_;
  GraphTimeline graph_;
  std::vector<Cpu> cpus_;

  // A chunk is held back until the next is full, because a stack may still come for one of its rows.
  std::shared_ptr<Chunk> held_;
  std::shared_ptr<Chunk> chunk_ = Chunk::create();
  uint64_t chunk_number_ = 1;

  std::optional<OpenStack> open_stack_;
  std::vector<FrameId> stack_;
  std::optional<std::pair<Gap, Place>> gap_;  // Waits for the time of the next event.
  int64_t last_time_ns_ = 0;
  bool has_calls_ = false;
  bool invents_times_ = false;
  bool counts_ticks_ = false;
  KernelRecords kernel_records_{trace_.catalog};
  MachineGuess machine_;
  Buffer attributes_;
};

}  // namespace traceconv::ftrace
