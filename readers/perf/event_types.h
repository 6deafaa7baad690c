// The record type of each event, and the packing of its fields.
#pragma once

#include <vector>

#include "converter/ir/workspace.h"
#include "readers/perf/recording.h"
#include "readers/perf/sample.h"
#include "readers/perf/survey.h"

namespace traceconv::perf {

struct EventType {
  TypeId type = TypeId::kNone;
  // For when the event is a member of a group, and all that is known of it is its count.
  TypeId count_type = TypeId::kNone;
  TypeId misfit_type = TypeId::kNone;  // For a tracepoint whose payload does not fit its format.
  // For a tracepoint with an EventHeader: its type with only the fields that the sample adds, and where that starts.
  TypeId event_header_type = TypeId::kNone;
  uint32_t event_header_at = 0;
  Kind kind = Kind::kSample;
  bool needs_more = false;  // Its payload names threads or describes itself.
  bool has_fields = false;
  std::optional<uint32_t> undescribed_from;  // The raw data from here on has no format, and is kept as bytes.
  bool has_weight = true;
  // Each sample is one context switch, so its stack is where the thread blocked.
  bool gives_blocking_stack = false;
  // If a sample has only its fixed fields, and perhaps a payload that is copied as it is: the size of its row's fields.
  std::optional<uint32_t> flat_size;
  bool stands_alone = false;  // A sample says nothing about other times, so a cut can skip it.
};

struct EventTypes {
  std::vector<EventType> by_event;
  TypeId switch_type = TypeId::kNone;  // Of switches that are no tracepoint.
  bool has_flat_samples = false;
  bool has_whole_cpus = false;  // sched_switch was recorded, and for every thread.
};

// Also lists the sample types in the catalog's info.
EventTypes define_event_types(const Recording& recording, const Survey& survey, const Workspace& workspace);

// Appends the values of the type's fields. After kMisfit, they are those of `misfit_type`.
Tracepoint::Repacked pack_fields(const EventInfo& event, const EventType& type, const Sample& sample, Buffer& to);

}  // namespace traceconv::perf
