// Lays out a profile without times as slices, each as long as its weight. Perf samples would not do: the viewer counts
// those, and ignores their weights.
#pragma once

#include <map>

#include "converter/analysis/slices/sample_slices.h"
#include "writers/perfetto/descriptors.h"

namespace traceconv::perfetto_writer {

class ProfileRows {
 public:
  ProfileRows(const Workspace& workspace, Descriptors& descriptors, PageSink& sink)
      : workspace_(workspace), descriptors_(descriptors), sink_(sink), slices_(workspace) {}

  void add(const Event& sample);
  void finish();

 private:
  // The samples of one type and track.
  struct Row {
    uint64_t uuid = 0;
    int64_t time_ns = 0;
    SampleSlices::Stack open{};
  };

  Row& row_of(const Event& sample);
  void close_to(Row& row, size_t depth);

  Workspace workspace_;
  Descriptors& descriptors_;
  PageSink& sink_;
  SampleSlices slices_;
  std::vector<Row> rows_;
  std::map<std::pair<TypeId, TrackId>, size_t> row_indexes_;
  uint64_t samples_ = 0;
  uint64_t negative_ = 0;
};

}  // namespace traceconv::perfetto_writer
