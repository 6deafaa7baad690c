// Lays out a profile without times as slices, each as long as its weight. Perf samples would not do: the viewer counts
// those, and ignores their weights.
#pragma once

#include <map>

#include "writers/perfetto/descriptors.h"

namespace traceconv::perfetto_writer {

class ProfileSlices {
 public:
  ProfileSlices(const Workspace& workspace, Descriptors& descriptors, PageSink& sink, bool with_debug_info)
      : workspace_(workspace), descriptors_(descriptors), sink_(sink), with_debug_info_(with_debug_info) {}

  void add(const Event& sample);
  void finish();

 private:
  // The samples of one type and track.
  struct Row {
    uint64_t uuid = 0;
    int64_t time_ns = 0;
    std::vector<StringId> open;  // Root first.
  };

  Row& row_of(const Event& sample);
  void name_stack(const Event& sample);
  void close_to(Row& row, size_t depth);

  Workspace workspace_;
  Descriptors& descriptors_;
  PageSink& sink_;
  bool with_debug_info_;
  std::vector<Row> rows_;
  std::map<std::pair<TypeId, TrackId>, size_t> row_indexes_;
  std::vector<StringId> names_;
  uint64_t samples_ = 0;
  uint64_t negative_ = 0;
};

}  // namespace traceconv::perfetto_writer
