#include "readers/perfetto/copy/copy.h"

#include <fmt/format.h>

#include <deque>

#include "readers/perfetto/copy/cutter.h"
#include "readers/perfetto/format.h"

namespace traceconv::perfetto {
namespace cut {
namespace {

constexpr std::string_view kCompressPacketsFlag = "compress-packets";

constexpr LossKind kCopiedWhole{"perfetto.copied_whole", "copied packets of unknown kinds whatever their time",
                                Severity::kNote};
constexpr LossKind kOwnerUnknown{"perfetto.owner_unknown",
                                 "left out packets of unknown kinds, which may be of any process"};

// Counts the rows that a test does not pass.
class RowCounter final : public TraceBuilder {
 public:
  using Test = std::function<bool(const Event&)>;
  RowCounter(const Workspace& workspace, symbols::Binaries& shared_binaries, Test keeps)
      : TraceBuilder(workspace, shared_binaries), keeps_(std::move(keeps)) {}

  void count(std::string_view, uint64_t) override {}
  void read_embedded(std::string_view, Input&) override {}

  uint64_t left_out = 0;

 private:
  void accept(std::shared_ptr<Chunk> chunk) override {
    for (const Event& event : chunk->events) left_out += event.has(Event::kDerived) || keeps_(event) ? 0 : 1;
  }
  void release(int64_t) override {}

  Test keeps_;
};

class Copy final : public TraceCopy {
 public:
  Copy(Input& input, TraceBuilder& trace, const CopyRequest& request)
      : request_(request),
        binaries_(trace.binaries),
        trace_{input, trace, request.on_progress},
        is_whole_(!request.cuts && !request.keeps_process),
        survey_(trace_, !is_whole_, request.keeps_process != nullptr) {}

  // False if the trace cannot be copied as it is asked.
  bool prepare(TraceBuilder& trace) {
    if (!is_whole_ && (!survey_.can_be_cut || survey_.has_several_machines)) return false;
    survey_.count(trace);
    first_ns = survey_.first_ns;
    last_ns = survey_.last_ns;
    if (request_.keeps_process && !choice_.emplace(trace_, survey_, request_).is_possible()) return false;
    for (const auto& [number, packets] : survey_.unknown_payloads) {
      if (!is_whole_)
        trace.losses.add_named(choice_ ? kOwnerUnknown : kCopiedWhole, fmt::format("payload {}", number), packets);
    }
    std::ranges::sort(survey_.sampled_ns);
    return true;
  }

  std::vector<int64_t> edges_by_size(int64_t start_ns, int64_t end_ns, uint64_t bytes) override {
    const std::vector<int64_t>& times = survey_.sampled_ns;
    const uint64_t step = std::max<uint64_t>(bytes / survey_.sample_bytes, 1);
    std::vector<int64_t> edges{start_ns};
    const size_t first = std::ranges::lower_bound(times, start_ns) - times.begin();
    for (size_t i = first + step; i < times.size() && times[i] < end_ns; i += step) {
      if (times[i] > edges.back()) edges.push_back(times[i]);
    }
    edges.push_back(end_ns);
    return edges;
  }

  std::vector<bool> plan(std::span<const int64_t> edges) override {
    if (is_whole_) return {survey_.has_events};
    edges_.ns.assign(edges.begin(), edges.end());
    plans_ = plan_parts(trace_, survey_, choice(), edges_);
    std::vector<bool> has_events;
    for (const PartPlan& part : plans_) has_events.push_back(part.has_events);
    return has_events;
  }

  uint64_t write(std::span<Output* const> outputs) override {
    if (is_whole_) return write_whole(*outputs.front());
    Walker walker(trace_, &survey_.incremental);
    std::deque<Cutter> cutters;
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i] == nullptr) continue;
      cutters.emplace_back(Part(*outputs[i], compresses(), walker, choice(), &survey_.incremental), plans_[i],
                           edges_.ns[i], edges_.ns[i + 1], survey_, choice());
    }
    const auto detail = [&](size_t run) {
      const uint64_t end = run + 1 < trace_.runs.size() ? trace_.runs[run + 1].first_packet : trace_.packets;
      const auto needs_it = [&](const Cutter& cutter) { return cutter.needs(trace_.runs[run], end); };
      return std::ranges::any_of(cutters, needs_it) ? Detail::kAll : Detail::kNothing;
    };
    walker.walk(detail, [&](const Packet& packet, SequenceState& sequence) {
      for (Cutter& cutter : cutters) cutter.visit(packet, sequence);
    });
    uint64_t counted = 0;
    for (Cutter& cutter : cutters) counted += cutter.finish();
    return counted;
  }

  uint64_t count_left_out(int64_t start_ns, int64_t end_ns, uint64_t written) override {
    if (is_whole_) return 0;
    const Workspace& shared = trace_.workspace;
    Catalog catalog(shared.budget);
    Losses counted_before;
    RowCounter rows({shared.options, catalog, counted_before, shared.pool, shared.budget}, binaries_,
                    [&](const Event& event) {
                      const ProcessId process = catalog[event.track].process;
                      const bool is_chosen = !choice_ || process == ProcessId::kNone ||
                                             choice_->keeps_process(static_cast<int32_t>(catalog[process].pid));
                      return is_chosen && event.time_ns >= start_ns && event.time_ns < end_ns;
                    });
    rows.wants_args = false;
    reader_format().read(*survey_.open_rest(), rows);
    rows.flush();
    return survey_.counted - std::min(written, survey_.counted) + rows.left_out;
  }

 private:
  const Choice* choice() const { return choice_ ? &*choice_ : nullptr; }
  bool compresses() const {
    return survey_.has_compressed_packets || trace_.workspace.options.flag(kCompressPacketsFlag) != nullptr;
  }

  uint64_t write_whole(Output& output) {
    const auto is_damage = [](const Loss& loss) { return loss.severity == Severity::kDamage; };
    if (compresses() == survey_.has_compressed_packets &&
        std::ranges::none_of(trace_.workspace.losses.list(), is_damage)) {
      Buffer bytes;
      for (const RunPlace& run : trace_.runs) {
        trace_.input.set_progress(run.offset);
        trace_.on_progress();
        bytes.clear();
        trace_.input.read_at(run.offset, bytes, run.size);
        output.write(bytes.view());
      }
      return survey_.counted;
    }
    Walker walker(trace_);
    walker.keeps_stateless = true;
    Part part(output, compresses(), walker, nullptr, nullptr);
    walker.walk([](size_t) { return Detail::kTimes; },
                [&](const Packet& packet, SequenceState&) { part.add_bytes(packet.bytes); });
    part.flush();
    return survey_.counted;
  }

  CopyRequest request_;
  symbols::Binaries& binaries_;
  Walked trace_;
  bool is_whole_;
  Survey survey_;
  std::optional<Choice> choice_;
  Edges edges_;
  std::vector<PartPlan> plans_;
};

}  // namespace
}  // namespace cut

std::unique_ptr<TraceCopy> open_copy(Input& input, TraceBuilder& trace, const CopyRequest& request) {
  const auto is_honoured = [](const auto& flag) { return flag.first == cut::kCompressPacketsFlag; };
  if (!std::ranges::all_of(trace.options.flags, is_honoured)) return nullptr;
  input.make_seekable();
  auto copy = std::make_unique<cut::Copy>(input, trace, request);
  return copy->prepare(trace) ? std::move(copy) : nullptr;
}

}  // namespace traceconv::perfetto
