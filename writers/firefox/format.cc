// The Firefox Profiler's processed format, in version 60, which later viewers upgrade.
#include "writers/firefox/format.h"

#include <algorithm>
#include <string>

#include "converter/analysis/kernel/kernel_slices.h"
#include "converter/base/paged/number_map.h"
#include "schemas/firefox.h"
#include "writers/firefox/counters.h"
#include "writers/firefox/markers.h"
#include "writers/firefox/samples.h"

namespace traceconv::firefox_writer {
namespace {

constexpr LossKind kTooLarge{
    "firefox.large_output", "the file has more megabytes than the Firefox Profiler loads; select less, or try .pftrace",
    Severity::kNote};
// The longest string of V8, which holds the file as one.
constexpr uint64_t kViewerLimitBytes = (uint64_t{512} << 20) - 24;

// The viewer tells processes, and threads, apart by their ids alone. So the second with the id 7 is "7.1".
class UniqueIds {
 public:
  std::string take(int64_t id) {
    const uint32_t earlier = uses_[id]++;
    return earlier == 0 ? std::to_string(id) : fmt::format("{}.{}", id, earlier);
  }

 private:
  NumberMap<int64_t, uint32_t> uses_;
};

class FirefoxWriter final : public Writer {
 public:
  FirefoxWriter(const Workspace& workspace, Output& output)
      : catalog_(workspace.catalog),
        losses_(workspace.losses),
        spool_(workspace),
        out_(output, spool_),
        tables_(workspace, spool_),
        samples_(workspace, spool_, tables_),
        markers_(workspace, spool_, tables_),
        counters_(workspace, spool_),
        kernel_slices_(workspace, [this](const ChunkPtr& batch) { add_to_timeline(*batch); }) {}

  void write(const ChunkPtr& batch) override {
    if (!std::exchange(has_started_, true)) start_ns_ = end_ns_ = batch->events.front().time_ns;
    for (const Event& event : batch->events) list(event.track);
    samples_.add(batch);
    kernel_slices_.add(batch);
  }

  void finish() override {
    kernel_slices_.finish();
    samples_.finish();
    markers_.finish(end_ns_);

    out_.raw("{");
    write_meta();
    out_.raw(R"("libs":[],"pages":[],)");
    tables_.write(out_);
    write_threads();
    write_counters();
    if (const uint64_t size = out_.finish(); size > kViewerLimitBytes) losses_.add(kTooLarge, size / 1'000'000);
  }

  std::optional<ShownWeight> shown_weight() const override { return samples_.shown_weight(); }

 private:
  struct ShownProcess {
    std::string pid;  // Empty until it has a thread.
    uint32_t thread = 0;
    bool has_main_thread = false;
  };

  void list(TrackId track) {
    if (std::exchange(is_listed_[track], 1) == 0) tracks_.push_back(track);
  }

  void add_to_timeline(const Chunk& batch) {
    for (const Event& event : batch.events) {
      list(event.track);
      if (event.kind == Kind::kSwitch) list(event.as_switch().next);
      if (event.kind == Kind::kWakeup) list(event.as_wakeup().woken);
      end_ns_ = std::max(end_ns_, event.kind == Kind::kComplete ? event.end_ns() : event.time_ns);
      event.kind == Kind::kCounter ? counters_.add(event) : markers_.add(event);
    }
  }

  // `symbolicated` keeps the viewer from asking Mozilla's server for names.
  void write_meta() {
    const TraceInfo& info = catalog_.info;
    out_.raw(R"("meta":{"version":33,"preprocessedProfileVersion":60,"processType":0,"product":"traceconv",)"
             R"("stackwalk":0,"symbolicated":true,"usesOnlyOneStackType":true,"sourceCodeIsNotOnSearchfox":true,)"
             R"("sampleUnits":{"time":"ms","eventDelay":"ms","threadCPUDelta":"ns"},"profilingStartTime":0,)");
    const int64_t length_ns = saturating_sub(std::max(end_ns_, samples_.end_ns()), start_ns_);
    out_.milliseconds("profilingEndTime", saturating_add(length_ns, samples_.interval_ns()));
    out_.milliseconds("interval", samples_.interval_ns());
    const std::optional<int64_t> to_unix = info.offset_to(Clock::kRealtime);
    out_.milliseconds("startTime", to_unix ? saturating_add(start_ns_, *to_unix) : 0);
    if (const std::optional<int64_t> offset = info.offset_to(Clock::kMonotonic))
      out_.plain(firefox_schema::kMonotonicStart, saturating_add(start_ns_, *offset));
    out_.raw(fmt::format("\"{}\":{{", firefox_schema::kOwnKey));
    out_.text(firefox_schema::kStartNs, std::to_string(start_ns_));
    out_.plain(firefox_schema::kIsProfile, info.is_profile);
    out_.close('}');
    markers_.write_definitions(out_);
    out_.close('}');
  }

  void write_threads() {
    out_.raw(R"("threads":[)");
    for (const TrackId track : tracks_) {
      const auto& runs = samples_.runs_of(track);
      const auto best = std::ranges::find_if(runs, [this](const auto& run) { return samples_.is_best(run.second); });
      if (best != runs.end() || markers_.has(track))
        write_thread(track, best != runs.end() ? &best->second : nullptr, /*is_own=*/true);
      for (const auto& [series, run] : runs) {
        if (!samples_.is_best(run) && samples_.is_shown(run)) write_thread(track, &run, /*is_own=*/false);
      }
    }
    // A counter hangs on a thread of its process, and the viewer refuses a file without any.
    for (const TrackId track : tracks_) {
      if (counters_.has(track) && processes_[catalog_[track].process].pid.empty())
        write_thread(track, nullptr, /*is_own=*/false);
    }
    if (thread_count_ == 0) write_thread(TrackId::kNone, nullptr, /*is_own=*/false);
    out_.close(']');
  }

  // A track's own thread has its markers.
  void write_thread(TrackId id, const Samples::Run* run, bool is_own) {
    const Track& track = catalog_[id];
    const int64_t pid = catalog_[track.process].pid;
    ShownProcess& process = processes_[track.process];
    if (process.pid.empty()) {
      process.pid = track.process == ProcessId::kNone ? firefox_schema::kNoProcess : pids_.take(pid);
      process.thread = thread_count_;
    }
    const bool is_main = is_own && track.kind == TrackKind::kThread && track.tid == pid && !process.has_main_thread;
    if (is_main) process = {process.pid, thread_count_, true};
    ++thread_count_;

    out_.raw(R"({"processType":"default","processStartupTime":0,"processShutdownTime":null,"registerTime":0,)"
             R"("unregisterTime":null,"pausedRanges":[],)");
    out_.text("name", thread_title(track, run != nullptr ? samples_.title(*run) : std::string()));
    if (track.process != ProcessId::kNone) out_.text("processName", process_name(catalog_, track.process));
    out_.text("pid", process.pid);
    out_.text("tid", tids_.take(track.tid.value_or(pid)));
    out_.plain("isMainThread", is_main);
    out_.plain("showMarkersInTimeline", run == nullptr);
    samples_.write(out_, run, start_ns_);
    markers_.write(out_, is_own ? id : TrackId::kNone, start_ns_);
    out_.close('}');
  }

  std::string thread_title(const Track& track, const std::string& event) const {
    std::string name = track.kind == TrackKind::kCounter ? "counters" : track.name;
    if (name.empty() && track.tid) name = fmt::format("thread {}", *track.tid);
    if (name.empty() && !event.empty()) return event;
    if (name.empty()) name = track.process == ProcessId::kNone ? "trace" : "process";
    return event.empty() ? name : fmt::format("{} ({})", name, event);
  }

  void write_counters() {
    out_.raw(R"("counters":[)");
    for (const TrackId track : tracks_) {
      if (!counters_.has(track)) continue;
      const ShownProcess& process = processes_[catalog_[track].process];
      out_.raw("{");
      out_.text("pid", process.pid);
      out_.plain("mainThreadIndex", process.thread);
      counters_.write(out_, track, start_ns_);
      out_.close('}');
    }
    out_.close(']');
  }

  const Catalog& catalog_;
  Losses& losses_;
  Spool spool_;
  JsonOut out_;
  SharedTables tables_;
  Samples samples_;
  Markers markers_;
  Counters counters_;
  KernelSlices kernel_slices_;

  bool has_started_ = false;
  int64_t start_ns_ = 0;
  int64_t end_ns_ = 0;
  PagedArray<TrackId> tracks_;  // By first use.
  IdMap<TrackId, uint8_t> is_listed_;
  IdMap<ProcessId, ShownProcess> processes_;
  UniqueIds pids_, tids_;
  uint32_t thread_count_ = 0;
};

}  // namespace

WriterFormat writer_format() {
  return {
      .name = "firefox",
      .summary = "a profile with markers and counters, for the Firefox Profiler",
      .viewer = "profiler.firefox.com",
      .extensions = {".firefox.json"},
      .carries = {Kind::kSample, Kind::kInstant, Kind::kBegin, Kind::kEnd, Kind::kComplete, Kind::kAsyncBegin,
                  Kind::kAsyncEnd, Kind::kAsyncInstant, Kind::kCounter, Kind::kSwitch, Kind::kWakeup},
      .needs = [](const FormatOptions&) { return WriterNeeds{.first = WriterNeeds::First::kFrameNames}; },
      .open = [](const Workspace& workspace,
                 Output& output) { return std::make_unique<FirefoxWriter>(workspace, output); },
  };
}

}  // namespace traceconv::firefox_writer
