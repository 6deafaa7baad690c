#include "app/pipeline/stages/splitter.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "app/pipeline/sort/event_log.h"
#include "app/pipeline/stages/batcher.h"
#include "app/pipeline/stages/clipper.h"
#include "converter/analysis/kernel/call_at_edge.h"
#include "converter/ir/conventions.h"

namespace traceconv {
namespace {

constexpr size_t kMaxParts = 100'000;

constexpr LossKind kPartTooLarge{"split.part_too_large", "wrote parts that exceed --split-size with a single event",
                                 Severity::kNote};

// One part, written but not yet accepted.
struct Part {
  FinishedOutput output;
  bool has_events = false;
  ChunkPtr carried;  // Into the next part; null after the last.
};

// The parts of one output.
class PartSeries {
 public:
  PartSeries(const Workspace& workspace, const Request& request, const OutputName& name, EventLog& log,
             std::vector<FinishedOutput>& finished)
      : workspace_(workspace), request_(request), name_(name), log_(log), finished_(finished) {}

  void write_by_time(int64_t every_ns) {
    int64_t edge_ns = log_[0].time_ns;
    while (carried_ != nullptr) {
      if (next_ < log_.size() && !carries_slices()) skip_empty_spans(edge_ns, every_ns);
      limit_parts(saturating_sub(carried_until_ns(), edge_ns) / every_ns);
      edge_ns = saturating_add(edge_ns, every_ns);
      uint64_t end = next_;
      while (end < log_.size() && (log_[end].time_ns < edge_ns || edge_ns == kInt64Max)) ++end;
      accept(write_span(end, edge_ns), end);
    }
  }

  void write_by_size(uint64_t limit) {
    constexpr uint64_t kGuessedEventSize = 64;
    for (uint64_t count = limit / kGuessedEventSize + 1; carried_ != nullptr;) {
      Part part = fit_part(limit, count);
      if (part.output.entry.bytes > limit) workspace_.losses.add(kPartTooLarge);
      accept(std::move(part), next_ + count);
    }
  }

  void write_by_process() {
    const Catalog& catalog = workspace_.catalog;
    const auto pid_of = [&](const Event& event) { return catalog[catalog[event.track].process].pid; };
    std::set<int64_t> pids;
    for (uint64_t i = 0; i < log_.size(); ++i) pids.insert(pid_of(log_[i]));
    for (const int64_t pid : pids) {
      const auto fill = [&](Part&, Batcher& batcher) {
        for (uint64_t i = 0; i < log_.size(); ++i) {
          if (const Event& event = log_[i]; pid_of(event) == pid) batcher.copy(event);
        }
      };
      accept(write_part(fmt::format("{}.{}{}", name_.stem, pid, name_.extension), fill), 0);
    }
  }

  std::vector<Loss> writer_losses() const { return writer_losses_.list(); }  // Of all parts.

 private:
  template <typename Fill>
  Part write_part(const std::string& path, Fill fill) {
    limit_parts(1);
    ++tried_;
    if (request_.on_progress && !request_.on_progress({Progress::Phase::kWriting, fraction_done(), log_.size()}))
      throw Cancelled();
    refuse_input_as_output(path, request_);
    Part part;
    Destination destination(workspace_, request_, name_, path);
    Batcher batcher([&](const ChunkPtr& batch) { destination.write(batch); });
    fill(part, batcher);
    batcher.finish();
    part.has_events = destination.has_events();
    part.output = destination.finish();
    return part;
  }

  // What was carried over and the events up to `end`, clipped at `edge_ns`.
  Part write_span(uint64_t end, int64_t edge_ns) {
    return write_part(name_.part_path(accepted_), [&](Part& part, Batcher& batcher) {
      Clipper clipper(edge_ns, workspace_);
      std::shared_ptr<Chunk> rows = Chunk::create();
      for (const Event& event : carried_->events) clipper.follow(event, *rows);
      for (uint64_t i = next_; i < end; ++i) {
        if (rows->events.size() >= Writer::kBatchEvents || rows->bytes() >= 2 * Writer::kBatchBytes)
          batcher.add(std::exchange(rows, Chunk::create()));
        clipper.follow(log_[i], *rows);
      }
      batcher.add(rows);
      if (end == log_.size() && !clipper.has_open_complete_slices()) return;
      const Clipper::Cut cut = clipper.cut();
      batcher.add(cut.ends);
      auto carried = std::make_shared<Chunk>();
      for (const Event& wait : cut.waits->events) {
        if (!log_.runs_again(wait.track, end)) continue;
        batcher.copy(Clipper::end_of_wait(wait));
        carried->add(wait, data_of(wait));
      }
      for (const Event& event : cut.carried->events) carried->add(event, data_of(event));
      part.carried = std::move(carried);
    });
  }

  // A part that nearly fills `limit`. `count`, its number of events, comes in as a guess.
  Part fit_part(uint64_t limit, uint64_t& count) {
    constexpr double kAim = 0.92;
    constexpr double kFullEnough = 0.7;
    std::optional<Part> best;
    uint64_t fits = 0;
    uint64_t too_many = log_.size() - next_ + 1;
    for (int tries = 0;; ++tries) {
      count = std::clamp(count, fits + 1, too_many - 1);
      const uint64_t end = next_ + count;
      Part part = write_span(end, end < log_.size() ? log_[end].time_ns : kInt64Max);
      const double filled = static_cast<double>(part.output.entry.bytes + 1) / static_cast<double>(limit + 1);
      if (filled > 1 && count == 1) return part;
      (filled <= 1 ? fits : too_many) = count;
      if (filled <= 1) best = std::move(part);
      if (best && (fits + 1 == too_many || (filled <= 1 && filled >= kFullEnough))) break;
      // Size is seldom proportional to events when the first guesses fail.
      const double scaled = std::min(static_cast<double>(count) * kAim / filled, static_cast<double>(too_many));
      count = tries < 3 ? static_cast<uint64_t>(scaled) : std::min((fits + too_many) / 2, 4 * count);
    }
    count = fits;
    return std::move(*best);
  }

  void accept(Part part, uint64_t end) {
    next_ = end;
    carried_ = std::move(part.carried);
    for (const Loss& loss : std::exchange(part.output.losses, {})) writer_losses_.add(loss);
    if (!part.has_events) return;
    finished_.push_back(std::move(part.output));
    ++accepted_;
  }

  void limit_parts(int64_t more) const {
    if (more > static_cast<int64_t>(kMaxParts - tried_))
      throw UsageError(fmt::format("the split would make over {} parts; choose larger ones", kMaxParts));
  }

  // Up to this time a carried slice is sure to be open, so that every span makes a part.
  int64_t carried_until_ns() {
    int64_t until_ns = kInt64Min;
    for (const Event& event : carried_->events) {
      if (event.kind == Kind::kComplete)
        until_ns = std::max(until_ns, saturating_add(event.time_ns, event.signed_value()));
      if (begins_slice(event.kind) && next_ < log_.size()) until_ns = std::max(until_ns, log_[next_].time_ns);
    }
    return until_ns;
  }

  bool carries_slices() const {
    return std::any_of(carried_->events.begin(), carried_->events.end(),
                       [](const Event& event) { return event.kind == Kind::kComplete || begins_slice(event.kind); });
  }

  // Moves the start of the next part, and the values carried into it, to the span that holds the next event.
  // Waits stay, so that their time in the spans between is not lost.
  void skip_empty_spans(int64_t& start_ns, int64_t every_ns) {
    start_ns = saturating_add(start_ns, saturating_sub(log_[next_].time_ns, start_ns) / every_ns * every_ns);
    auto moved = std::make_shared<Chunk>();
    for (const Event& event : carried_->events) {
      if (is_call_at_edge(event)) {
        Clipper::add_call_at(start_ns, event, *moved);
      } else {
        moved->add(event, data_of(event)).time_ns = is_wait_at_edge(event) ? event.time_ns : start_ns;
      }
    }
    carried_ = std::move(moved);
  }

  double fraction_done() const { return static_cast<double>(next_) / static_cast<double>(log_.size()); }

  Workspace workspace_;
  const Request& request_;
  const OutputName& name_;
  EventLog& log_;
  std::vector<FinishedOutput>& finished_;
  Losses writer_losses_;
  uint64_t next_ = 0;  // The first event that is in no part yet.
  ChunkPtr carried_ = std::make_shared<Chunk>();
  size_t accepted_ = 0;
  size_t tried_ = 0;
};

class Splitter final : public Stage {
 public:
  Splitter(const Workspace& workspace, const Request& request, std::vector<OutputName> outputs,
           std::vector<FinishedOutput>& finished)
      : workspace_(workspace),
        request_(request),
        outputs_(std::move(outputs)),
        finished_(finished),
        log_(request.options.temp_dir) {}

  WriterNeeds needs() const override { return kNeedsCatalog; }

  void add(const ChunkPtr& batch) override {
    for (const Event& event : batch->events) {
      if (!request_.split.samples_by_process || event.kind == Kind::kSample) log_.add(event);
    }
  }

  void finish() override {
    log_.close();
    if (log_.size() == 0) return;
    std::vector<FinishedOutput> wholes;
    for (const OutputName& name : outputs_) {
      PartSeries series(workspace_, request_, name, log_, finished_);
      if (request_.split.every_ns != 0) series.write_by_time(request_.split.every_ns);
      if (request_.split.size != 0) series.write_by_size(request_.split.size);
      if (request_.split.samples_by_process) series.write_by_process();
      wholes.emplace_back().losses = series.writer_losses();
    }
    add_writer_losses(wholes, workspace_.losses);
  }

 private:
  Workspace workspace_;
  const Request& request_;
  std::vector<OutputName> outputs_;
  std::vector<FinishedOutput>& finished_;
  EventLog log_;
};

}  // namespace

std::unique_ptr<Stage> make_splitter(const Workspace& workspace, const Request& request,
                                     std::vector<OutputName> outputs, std::vector<FinishedOutput>& finished) {
  return std::make_unique<Splitter>(workspace, request, std::move(outputs), finished);
}

}  // namespace traceconv
