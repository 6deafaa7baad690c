// Chooses the events that are written as slices, instants or flow points, and gives them to the folder.
#pragma once

#include <span>

#include "converter/analysis/slices/flow_ids.h"
#include "converter/analysis/slices/slice_folder.h"

namespace traceconv::chrome_json_writer {

// How a trace's samples are shown.
class SampleForms {
 public:
  explicit SampleForms(const Catalog& catalog);

  // Allocations and totals say nothing about how time was spent, so they are only instants.
  bool is_only_instant(const Event& sample) const {
    const RecordType& type = catalog_[sample.type];
    return !is_profile_ && (type.is_aggregate || type.metric.kind == MetricKind::kBytes);
  }
  bool is_drawn(const Event& sample) const {
    return !is_only_instant(sample) && !(sample.has(Event::kDerived) && source_has_sample_slices_);
  }
  // A profile's samples have no time for an instant.
  bool has_times() const { return !is_profile_; }

 private:
  const Catalog& catalog_;
  const bool is_profile_;
  const bool source_has_sample_slices_;
};

class alignas(64) SliceFeed {
 public:
  SliceFeed(const Catalog& catalog, const SampleForms& samples) : catalog_(catalog), samples_(samples) {}

  void add(std::span<const Event> events, size_t index, SliceFolder& folder);
  void end_batch() { flows_.end_batch(); }
  void count_losses(Losses& losses) const;

 private:
  void add_sample(const Event& sample, SliceFolder& folder);
  void add_flows_of(const Event& event, SliceFolder& folder);

  const Catalog& catalog_;
  const SampleForms& samples_;
  FlowIds flows_;
  uint64_t flows_without_start_ = 0;
  uint64_t async_flows_ = 0;
  uint64_t without_details_ = 0;
};

}  // namespace traceconv::chrome_json_writer
