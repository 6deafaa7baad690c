// The layouts of a sample, and of the trailer that other kernel records end with.
#pragma once

#include <array>
#include <bit>

#include "readers/perf/event_table.h"

namespace traceconv::perf {

// Who, when and where.
struct Origin {
  static constexpr uint32_t kNoCpu = UINT32_MAX;

  int32_t pid = kNoId;
  int32_t tid = kNoId;
  uint64_t time = 0;
  uint32_t cpu = kNoCpu;
};

// Further values of a sample, which become fields, in the order of the record.
struct ExtraValue {
  uint64_t bits;
  const char* name;
};
constexpr std::array<ExtraValue, 8> kExtraValues{{{kSampleAddress, "addr"},
                                                  {kSampleWeight | kSampleWeightParts, "weight"},
                                                  {kSampleDataSource, "data_src"},
                                                  {kSampleTransaction, "transaction"},
                                                  {kSamplePhysicalAddress, "phys_addr"},
                                                  {kSampleCgroup, "cgroup"},
                                                  {kSampleDataPageSize, "data_page_size"},
                                                  {kSampleCodePageSize, "code_page_size"}}};

// The running totals of a group's members.
struct CounterValues {
  ArrayView<uint64_t> words;
  size_t count = 0;
  size_t stride = 0;
  size_t id_index = 0;

  uint64_t total(size_t member) const { return words[member * stride]; }
  uint64_t id(size_t member) const { return words[member * stride + id_index]; }
};

// A view of one record. What the event's layout lacks is left as it was.
struct Sample {
  static constexpr size_t kWordsPerBranch = 3;  // From, to, flags.
  static constexpr uint64_t kAbi32 = 1;

  Origin origin;
  CpuMode mode = CpuMode::kUnknown;
  uint64_t ip = 0;
  uint64_t period = 0;
  CounterValues counters;
  ArrayView<uint64_t> callchain;
  std::string_view raw;
  ArrayView<uint64_t> branches;
  uint64_t register_abi = 0;
  ArrayView<uint64_t> user_registers;
  std::string_view user_stack;
  bool has_aux = false;
  size_t extra_count = 0;
  std::array<uint64_t, kExtraValues.size()> extras;
};

// Both throw InputError. `in` is the record without its header.
void parse_sample(const EventInfo& event, uint16_t misc, ByteCursor& in, Sample& sample);
// Also takes the trailer off the end of `in`.
Origin parse_trailer(const EventTable& events, ByteCursor& in);

// `body` must hold the event's fixed fields.
inline void read_origin(const EventInfo& event, const char* body, ByteOrder order, Origin& origin) {
  if (event.attr.samples(kSampleTid)) {
    origin.pid = load<int32_t>(body + event.fixed.tid, order);
    origin.tid = load<int32_t>(body + event.fixed.tid + 4, order);
  }
  if (event.attr.samples(kSampleTime)) origin.time = load<uint64_t>(body + event.fixed.time, order);
  if (event.attr.samples(kSampleCpu)) origin.cpu = load<uint32_t>(body + event.fixed.cpu, order);
}

}  // namespace traceconv::perf
