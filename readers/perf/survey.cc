#include "readers/perf/survey.h"

#include <fmt/format.h>

#include "converter/ir/limits.h"
#include "readers/perf/inflate.h"
#include "readers/perf/loss_kinds.h"
#include "readers/perf/side_records.h"
#include "readers/perf/tool_pool.h"

namespace traceconv::perf {
namespace {

constexpr uint64_t kBlockSize = 512 << 10;

bool is_text(const Part& part, uint64_t begin, uint64_t end) {
  constexpr uint64_t kLongestMessage = 64 << 10;
  if (end - begin > kLongestMessage) return false;
  Buffer bytes;
  part.input->read_at(begin, bytes, end - begin);
  const std::string_view text = bytes.view();
  return text.ends_with('\n') &&
         std::all_of(text.begin(), text.end(), [](char c) { return (c >= ' ' && c <= '~') || c == '\n' || c == '\t'; });
}

class Surveyor {
 public:
  Surveyor(Recording& recording, TaskLog& log, const Workspace& workspace)
      : recording_(recording),
        log_(log),
        workspace_(workspace),
        side_records_(recording, log, workspace.losses),
        survey_(workspace.budget),
        jobs_(
            workspace.pool, workspace.budget, [this](Job& job) { guess_and_scan(job); },
            [this](Job& job) { commit(job); }) {}

  Survey run() {
    for (part_index_ = 0; part_index_ < recording_.parts.size(); ++part_index_) survey_part();
    survey_.has_samples.resize(recording_.events.all().size());
    survey_.lost_events = side_records_.finish();
    survey_.sees_every_switch = unmatched_switches_ * 100 <= matched_switches_;
    for (Segment& segment : survey_.segments) segment.earliest = std::min(segment.earliest, survey_.latest);
    std::stable_sort(survey_.segments.begin(), survey_.segments.end(),
                     [](const Segment& a, const Segment& b) { return a.earliest < b.earliest; });
    return std::move(survey_);
  }

 private:
  struct Job {
    uint64_t begin = 0;
    uint64_t end = 0;
    BlockSummary summary;
  };

  void survey_part() {
    part_ = recording_.parts[part_index_];
    next_record_ = next_block_ = part_.begin;
    window_.open(part_, part_.begin, 0);
    while (next_block_ < part_.end || jobs_.pending()) {
      if (next_block_ >= part_.end) {
        jobs_.commit_oldest();
        continue;
      }
      Job& job = jobs_.next();
      if (next_block_ >= part_.end) continue;
      job.begin = next_block_;
      job.end = next_block_ = std::min(next_block_ + kBlockSize, part_.end);
      jobs_.submit();
    }
    end_hole(part_.end);
  }

  void guess_and_scan(Job& job) {
    windows_.use([&](Window& window) {
      window.open(part_, job.begin, 0);
      scan_block(recording_, window, job.begin, job.end, /*search=*/job.begin != part_.begin, job.summary);
    });
  }

  // The guess was right if the previous block ended where this one's scan began. Otherwise it is scanned again.
  void commit(Job& job) {
    const BlockSummary& summary = job.summary;
    bool is_scanned = hole_ ? next_record_ == job.begin : summary.first == next_record_;
    while (next_record_ < job.end) {
      if (!std::exchange(is_scanned, false)) {
        scan_block(recording_, window_, next_record_, job.end, /*search=*/hole_.has_value(), job.summary);
      }
      if (summary.stop != BlockSummary::Stop::kNoRecord) end_hole(summary.first);
      take_summary(summary);
      next_record_ = summary.next;
      handle_stop(job);
    }
  }

  void take_summary(const BlockSummary& summary) {
    for (Segment segment : summary.segments) {
      segment.part = static_cast<uint32_t>(part_index_);
      survey_.segments.push_back(segment);
    }
    survey_.charge.set(survey_.segments.capacity() * sizeof(Segment));
    add_side_records(summary);
    log_.add(summary.sightings, summary.scheduled);

    const Tally& tally = summary.tally;
    survey_.has_samples.resize(recording_.events.all().size());
    for (const uint32_t event : tally.sampled_events) survey_.has_samples[event] = true;
    for (const auto& [event, periods] : tally.cycles) {
      survey_.cycles[event].samples += periods.samples;
      survey_.cycles[event].total += periods.total;
      survey_.cycles[event].time_ns += periods.time_ns;
    }
    for (const auto& [event, hits] : tally.skipped) survey_.skipped[event] += hits;
    survey_.latest = std::max(survey_.latest, tally.latest);
    recording_.cpu_count = std::max(recording_.cpu_count, tally.cpu_count);
    survey_.has_switch_records = survey_.has_switch_records || tally.switch_records != 0;
    matched_switches_ += tally.matched_switches;
    unmatched_switches_ += tally.unmatched_switches;
  }

  void add_side_records(const BlockSummary& summary) {
    std::string_view rest = summary.side_bytes;
    for (const uint64_t offset : summary.side_records) {
      const auto header = RecordHeader::at(rest.data(), recording_.order);
      const std::string_view body = rest.substr(0, header.size).substr(RecordHeader::kSize);
      add_side_record(header, {body, part_.input->place(offset + RecordHeader::kSize), recording_.order}, offset);
      rest.remove_prefix(header.size);
    }
  }

  void add_side_record(RecordHeader header, ByteCursor body, uint64_t offset) {
    side_records_.add(header, body, part_.input->place(offset), position_of(part_index_, offset));
  }

  void handle_stop(Job& job) {
    switch (job.summary.stop) {
      case BlockSummary::Stop::kDefinition:
        // Later blocks were scanned without it.
        jobs_.discard();
        next_block_ = job.end;
        return read_definition(window_);
      case BlockSummary::Stop::kCompressed:
        return inflate_rest();
      case BlockSummary::Stop::kCut:
        // Near the end of a whole file, a record that does not fit has a wrong size, and others may follow.
        if (!recording_.is_cut && part_.end != part_.input->size()) return begin_hole();
        return end_at_cut();
      case BlockSummary::Stop::kDamage:
        return begin_hole();
      default:
        return;
    }
  }

  void read_definition(Window& window) {
    const uint64_t offset = next_record_;
    if (!window.hold(offset, RecordHeader::kSize)) return end_at_cut();
    auto header = RecordHeader::at(window.at(offset), recording_.order);
    if (!header.plausible() || !window.hold(offset, header.size)) return begin_hole();  // The file has changed.
    const uint64_t payload = payload_size(header, window.bytes(offset, header.size), recording_.order);
    const uint64_t after = offset + header.size;
    if (payload > kMaxRecordSize) return begin_hole();
    if (!window.reach(after + payload)) return end_at_cut();
    next_record_ = after + payload;
    if (payload != 0) {
      add_side_record(header, {window.bytes(after, payload), part_.input->place(after), recording_.order}, offset);
    } else {
      if (header.type == Record::kTracingData) header.type = Record::kSimpleperfTracingData;
      add_side_record(header, window.body(offset, header, recording_.order), offset);
    }
  }

  void inflate_rest() {
    const Part rest{part_.input, next_record_, part_.end};
    stop_part();
    recording_.parts.insert(recording_.parts.begin() + static_cast<ptrdiff_t>(part_index_) + 1,
                            inflate_part(rest, recording_, workspace_));
  }

  void end_at_cut() {
    if (is_text(part_, next_record_, part_.end)) {
      workspace_.losses.add(kStrayText, part_.input->place(next_record_));
    } else if (!recording_.is_cut) {
      workspace_.losses.add(kCutShort, part_.input->place(next_record_), 1, "the last record is incomplete");
    }
    stop_part();
  }

  void stop_part() {
    jobs_.discard();
    next_record_ = next_block_ = part_.end;
  }

  void begin_hole() { hole_ = next_record_++; }

  void end_hole(uint64_t end) {
    if (!hole_) return;
    const uint64_t begin = *std::exchange(hole_, std::nullopt);
    workspace_.losses.add(is_text(part_, begin, end) ? kStrayText : kHole, part_.input->place(begin), 1,
                          fmt::format("{} bytes", end - begin));
  }

  Recording& recording_;
  TaskLog& log_;
  const Workspace& workspace_;
  SideRecords side_records_;
  Survey survey_;
  uint64_t matched_switches_ = 0;
  uint64_t unmatched_switches_ = 0;

  size_t part_index_ = 0;
  Part part_;
  uint64_t next_block_ = 0;
  uint64_t next_record_ = 0;      // In a hole, where the search goes on.
  std::optional<uint64_t> hole_;  // Where the records stopped making sense.
  Window window_;                 // For what the ordered thread reads again.
  ToolPool<Window> windows_;
  OrderedJobs<Job> jobs_;
};

}  // namespace

Survey survey_records(Recording& recording, TaskLog& log, const Workspace& workspace) {
  return Surveyor(recording, log, workspace).run();
}

}  // namespace traceconv::perf
