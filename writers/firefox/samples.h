// What the viewer's call tree and flame graph add up. A thread there has one table of samples, so each series of a
// track is a run of its own.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "converter/analysis/profile/series.h"
#include "converter/analysis/slices/lost_ends.h"
#include "converter/analysis/slices/profile_slices.h"
#include "converter/analysis/slices/self_time.h"
#include "converter/analysis/slices/slice_names.h"
#include "writers/firefox/shared_tables.h"

namespace traceconv::firefox_writer {

class Samples {
 public:
  struct Run {
    uint32_t series = 0;
    Spool::List rows{};
    int64_t last_ns = 0;
    int64_t length_ns = 0;  // Of the latest sample; 0 if unknown.
  };

  Samples(const Workspace& workspace, Spool& spool, SharedTables& tables);

  void add(const ChunkPtr& batch);
  void finish();

  // The rest is for after finish().
  const PagedMap<uint32_t, Run>& runs_of(TrackId track) { return runs_[track]; }
  bool is_best(const Run& run) const { return run.series == best_; }
  bool is_shown(const Run& run) const { return is_best(run) || !repeats_markers(series_[run.series]); }
  // What its thread's name must add, because the viewer cannot tell. May be empty.
  std::string title(const Run& run) const;
  int64_t interval_ns() const;
  int64_t end_ns() const { return end_ns_; }
  std::optional<ShownWeight> shown_weight() const;
  // `run` may be null.
  void write(JsonOut& out, const Run* run, int64_t start_ns);

 private:
  // Without a stack, it only ends the sample before it.
  struct Row {
    int64_t time_ns;
    int64_t weight;
    uint64_t stack;
  };
  struct EndedSlice {
    int64_t start_ns, end_ns, self_ns;
    uint64_t stack;
  };
  // How a series' weights are written.
  enum class Scale : uint8_t { kOnes, kPlain, kTime, kBytes };

  static bool is_of_slices(const Series& series) {
    return series.role == Series::Role::kSlices || series.role == Series::Role::kAsyncSlices;
  }
  static bool repeats_markers(const Series& series) {
    return is_of_slices(series) || series.role == Series::Role::kRecords;
  }
  void add_event(const Event& event);
  void add_slices(const Chunk& batch);
  void add_slice(const SelfTime::Slice& slice);
  uint32_t stack_of(const Event& event, const RecordType& type);
  uint32_t series_of(const Event& event);
  Run& run_of(TrackId track, uint32_t series);
  Scale scale_of(const Series& series) const;
  Spool::List lay_out(const Spool::List& slices);
  void describe(JsonOut& out, const Series& series) const;

  Workspace workspace_;
  Spool& spool_;
  SharedTables& tables_;
  std::vector<Series> series_;  // Slices and async slices come first.
  std::map<std::string, uint32_t> series_by_key_;
  IdMap<uint32_t, uint32_t> type_series_;  // By twice the type, plus 1 for its samples.
  IdMap<TrackId, PagedMap<uint32_t, Run>> runs_;
  size_t best_ = 0;
  int64_t end_ns_ = kInt64Min;

  // Without samples, the call tree has the slices' self time. The markers count what is lost of slices.
  Losses counted_by_markers_;
  ProfileSlices named_slices_{workspace_.catalog};
  SliceNames slice_names_{workspace_};
  LostEnds lost_ends_{workspace_, [this](const ChunkPtr& batch) { add_slices(*batch); }};
  std::optional<SelfTime> self_time_;
};

}  // namespace traceconv::firefox_writer
