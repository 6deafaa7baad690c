#pragma once

#include <functional>

#include "app/pipeline/contents/survey.h"
#include "app/pipeline/format_list.h"
#include "app/pipeline/merge_links.h"
#include "app/pipeline/merge_rundown.h"
#include "app/pipeline/sort/sieve.h"
#include "app/pipeline/sort/sorter.h"
#include "app/pipeline/tally.h"

namespace traceconv {

// The pipeline's side of one reader: counts its events and hands them to the sorter.
class Intake final : public TraceBuilder {
 public:
  struct Route {
    Tally& tally;
    Sorter* sorter;  // Null when events are only counted.
    size_t input;
    WriterNeeds::First needed_first;  // Decides whether watermarks release events.
    std::function<void()> on_chunk;
    RundownCollector* rundown = nullptr;  // These two only in a merge.
    LinkCollector* links = nullptr;
  };

  Intake(const Workspace& workspace, symbols::Binaries& shared_binaries, const FormatList& formats, Route route)
      : TraceBuilder(workspace, shared_binaries), formats_(formats), route_(std::move(route)) {}

  void count(std::string_view source_name, uint64_t events) override {
    route_.tally.add_without_row(source_name, events);
  }
  void read_embedded(std::string_view format, Input& input) override;

  // After the reader has returned.
  void finish();

  const TimeSpan& span() const { return span_; }

  void sift_with(Sieve& sieve);
  // The source events that a cut has dropped before the sorter, and the time of the last.
  uint64_t sifted() const { return skipped + (sieve_ != nullptr ? sieve_->dropped() : 0); }
  int64_t last_sifted_ns() const {
    return std::max(last_skipped_ns, sieve_ != nullptr ? sieve_->last_dropped_ns() : kInt64Min);
  }

  Survey* survey = nullptr;  // Gets the events as they come.

 private:
  void accept(std::shared_ptr<Chunk> chunk) override;
  void release(int64_t time_ns) override;
  void note_contents(const Chunk& chunk);
  void settle_contents();
  void move_late_events(Chunk& chunk);

  const FormatList& formats_;
  Route route_;
  Sieve* sieve_ = nullptr;
  TimeSpan span_;
  int64_t released_ns_ = kInt64Min;
  unsigned embedding_ = 0;
  bool contents_are_settled_ = false;
};

}  // namespace traceconv
