#pragma once

#include <array>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "converter/analysis/profile/series.h"
#include "converter/analysis/profile/stack_totals.h"
#include "converter/analysis/sched/off_cpu.h"
#include "converter/analysis/slices/bounded_names.h"
#include "converter/analysis/slices/profile_slices.h"
#include "converter/analysis/slices/slice_totals.h"
#include "converter/ir/writer.h"

namespace traceconv {

// Adds up a trace's samples, records, slices and waits by stack. pprof, folded stacks and flame graphs all show this.
class Profile {
 public:
  static constexpr KindSet kCarries{Kind::kSample,   Kind::kInstant,    Kind::kBegin,    Kind::kEnd,
                                    Kind::kComplete, Kind::kAsyncBegin, Kind::kAsyncEnd, Kind::kAsyncInstant,
                                    Kind::kSwitch,   Kind::kWakeup};

  // Where a stack was seen.
  struct Context {
    TrackId track;
    std::string_view labels;  // Packed attributes: each kLabel, and after it the property for its unit if it has one.
  };

  // The slices or waits of one series that end in one code.
  struct Timed {
    uint32_t series;
    Code leaf;
    Instance longest{};
    int64_t weightless = 0;  // Those that are in no row of totals().
  };

  static WriterNeeds needs(const FormatOptions& options);

  // `format` starts the ids of the losses. Without `keeps_details` a context is only a track and kBaseLabel, and a
  // stack of slices that weighs nothing has no row.
  Profile(const Workspace& workspace, std::string_view format, bool keeps_details);

  void add(const ChunkPtr& batch);
  // Throws UsageError if there are events and --weight fits none of them.
  void finish();

  // After finish(), on any thread. Everything is numbered in order of first use.
  const std::vector<Series>& series() const { return series_; }  // The source's own list comes first.
  const StackTotals& totals() const { return totals_; }
  const std::unordered_map<uint64_t, Timed>& timed() const { return timed_; }
  uint32_t context_count() const { return contexts_.size(); }
  Context context(uint32_t index) const;
  std::string_view name(Code code) const { return names_[code.name()]; }
  std::optional<int64_t> start_ns() const { return start_ns_; }
  int64_t duration_ns() const { return start_ns_ ? saturating_sub(end_ns_, *start_ns_) : 0; }

 private:
  void add_named(const ChunkPtr& batch);
  void add_event(const Event& event);
  void add_by_stack(const Event& event, const Series& series, const Totals& totals);
  void add_thread_sample(const Event& event, uint32_t context, Totals totals);
  void add_wait(const OffCpuTracker::Wait& wait, int64_t end_ns);
  Timed& add_instance(uint32_t series, Code leaf, Instance instance);
  void add_slices();
  void check_weight() const;

  uint32_t series_of(TypeId type, bool is_sample);
  uint32_t add_thread_series(TypeId type);
  uint32_t add_series(Series series);
  uint32_t add_time_series(Series::Role role);
  uint32_t time_series(Series::Role role) {
    std::optional<uint32_t>& index = role_series_[index_of(role)];
    return index ? *index : *(index = add_time_series(role));
  }
  uint32_t slice_series(bool is_async) {
    return time_series(is_async ? Series::Role::kAsyncSlices : Series::Role::kSlices);
  }
  uint32_t context_of(TrackId track, std::string_view attributes = {});
  Code event_name_code(std::string_view name);
  Code name_code(std::string_view name) { return Code::of_name(names_.add(name).index); }

  Workspace workspace_;
  std::string format_;
  bool keeps_details_;
  std::optional<WeightField> field_;
  MemoryCharge charge_;
  std::optional<int64_t> start_ns_;
  int64_t end_ns_ = kInt64Min;

  std::vector<Series> series_;
  std::array<IdMap<TypeId, std::optional<uint32_t>>, 2> type_series_;  // For records, and for samples.
  IdMap<TypeId, uint32_t> part_series_;                                // For thread samples.
  IdMap<uint32_t, std::optional<uint32_t>> role_series_;
  StringIndex names_;
  BoundedNames event_names_{workspace_.losses, workspace_.budget};  // Of instants.
  std::vector<Code> event_name_codes_;
  PagedArray<std::pair<TrackId, std::optional<uint32_t>>> contexts_;  // With an index into `labelled_`.
  StringIndex labelled_;                                              // A track, then labels.
  std::vector<uint32_t> labelled_contexts_;
  IdMap<TrackId, std::optional<uint32_t>> plain_contexts_;
  Buffer context_key_;

  OffCpuTracker off_cpu_;
  ProfileSlices named_slices_{workspace_.catalog};
  std::optional<SliceTotals> slices_;  // Until finish().
  StackTotals totals_;
  std::unordered_map<uint64_t, Timed> timed_;
};

}  // namespace traceconv
