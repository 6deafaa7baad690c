#pragma once

#include "readers/perf/recording.h"
#include "readers/perf/task_log.h"

namespace traceconv::perf {

// Takes the records that are not events, in the order of the file, and accounts for each.
class SideRecords {
 public:
  SideRecords(Recording& recording, TaskLog& log, Losses& losses) : recording_(recording), log_(log), losses_(losses) {}

  // `body` is the record without its header; for TRACING_DATA, the tracing data.
  void add(RecordHeader header, ByteCursor body, Place place, Moment position);
  // Returns the number of records and samples that the recorder lost.
  uint64_t finish();

 private:
  void add_kernel_record(RecordHeader header, ByteCursor in, Place place, Moment position);
  void add_tool_record(RecordHeader header, ByteCursor in, Place place);
  void add_feature(ByteCursor in);
  void join_pieces(Place place);
  void skip_unknown(RecordHeader header, Place place);

  Recording& recording_;
  TaskLog& log_;
  Losses& losses_;
  Buffer pieces_;  // Of a simpleperf record that is larger than 64 KB.
  int64_t lost_records_ = 0;
  int64_t lost_samples_ = 0;
  int64_t lost_at_exit_ = 0;
};

}  // namespace traceconv::perf
