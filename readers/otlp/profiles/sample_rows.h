#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/ir/reader.h"
#include "readers/otlp/origins.h"
#include "readers/otlp/profiles/layout.h"

namespace traceconv::otlp {

// Makes the rows of samples. Its methods throw MalformedMessage.
class SampleRows {
 public:
  SampleRows(TraceBuilder& trace, Origins& origins, Dictionary& dictionary)
      : trace_(trace), origins_(origins), dictionary_(dictionary) {}

  // `header` is the profile without its samples.
  void start_profile(std::string_view header, ProcessId process, SampleLayout layout);
  void add(std::string_view sample);
  uint64_t count() const { return count_; }

 private:
  // What attributes say about a sample.
  struct Labels {
    std::string packed;
    std::optional<int64_t> pid, tid;
    std::string process_name, thread_name;
  };

  void describe_trace(const Message& header);
  void add_labels(const WireField& indexes, Labels& to);
  TypeId type_of(bool is_aggregate);
  TrackId track_of(const Labels& labels);
  void add_rows(Event row, const EventData& data);

  TraceBuilder& trace_;
  Origins& origins_;
  Dictionary& dictionary_;
  std::optional<std::string> main_name_;
  uint64_t count_ = 0;

  // Of the profile.
  ProcessId process_ = ProcessId::kNone;
  SampleLayout layout_ = kNewLayout;
  RecordType type_;
  std::array<TypeId, 2> type_ids_{};
  int64_t time_ns_ = 0;
  Labels shared_labels_;

  Labels labels_;
  std::vector<int64_t> values_;
  std::vector<int64_t> times_;
  Buffer attributes_;
};

}  // namespace traceconv::otlp
