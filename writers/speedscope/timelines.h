// What the viewer can show in the order of time: the samples and the slices of each track.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "converter/analysis/profile/series.h"
#include "converter/analysis/slices/slice_folder.h"
#include "writers/speedscope/document.h"
#include "writers/speedscope/record_sorter.h"

namespace traceconv::speedscope_writer {

class Timelines final : private FoldedSliceSink {
 public:
  explicit Timelines(const Workspace& workspace)
      : workspace_(workspace), charge_(workspace.budget, "threads"), records_(workspace), folder_(workspace, *this) {}

  // Takes all events in time order. False for one that has no place here.
  bool add(const Event& event);
  void end_batch() { folder_.end_batch(); }
  void finish();

  // After finish().
  const std::vector<Series>& series() const { return series_; }
  static Measure measure_of(const Series& series) { return series.lacks_weights ? Measure::kCount : Measure::kWeight; }
  void write(Document& document, size_t best_series);

 private:
  // One profile.
  struct Row {
    TrackId track;
    uint32_t series;
    uint32_t lane;
  };

  void add_sample(const Event& sample);
  void on_slice(const FoldedSlice& slice) override;
  uint32_t series_of(TypeId type);
  uint32_t row_of(const Row& row);
  void write_sample(Document& document, const Series& series, std::string_view record);

  Workspace workspace_;
  MemoryCharge charge_;
  RecordSorter records_;
  SliceFolder folder_;
  std::vector<Series> series_;
  StringIndex series_keys_;
  IdMap<TypeId, std::optional<uint32_t>> type_series_;
  std::optional<uint32_t> slice_series_;
  StringIndex rows_;
  std::optional<int64_t> first_ns_;
  int64_t last_ns_ = kInt64Min;
  uint64_t summaries_ = 0;
  uint64_t lost_ends_ = 0;
  Buffer record_;
  std::vector<uint32_t> stack_;
};

}  // namespace traceconv::speedscope_writer
