// What the samples of a table measure.
#pragma once

#include "readers/firefox/meta.h"
#include "readers/firefox/tables.h"

namespace traceconv::firefox {

struct SampleKind {
  TypeId type = TypeId::kNone;  // kNone for samples that only repeat markers.
  double unit = 1;              // What a weight of 1 is, in the type's unit.
  // If not kNone, each sample also gives one of this type, which weighs its threadCPUDelta.
  TypeId cpu_type = TypeId::kNone;
};

// Whether every sample of the thread weighs the CPU time that it took. Firefox and samply also sample threads that
// wait.
bool weighs_cpu_time(const Document& document, const Value& thread, const Meta& meta);

// `is_cpu_time` says that this holds for all threads.
SampleKind kind_of_samples(Catalog& catalog, const Value& thread, const Meta& meta, bool is_cpu_time);
SampleKind kind_of_allocations(Catalog& catalog, bool is_native);

}  // namespace traceconv::firefox
