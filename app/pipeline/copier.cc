#include "app/pipeline/copier.h"

#include <fmt/format.h>

#include <algorithm>

#include "app/pipeline/intake.h"

namespace traceconv {
namespace {

constexpr LossKind kFlattened{
    "copy.flattened",
    "decoded the events and wrote them anew, which turns frames, logs and the viewer's other tables into plain events",
    Severity::kNote};

constexpr size_t kPartsInOnePass = 16;
constexpr size_t kMaxCopiedParts = 10'000;

// Whether the request asks for nothing else than a copy can do. An option that is not named here forbids it.
bool is_copy_enough(const Request& request) {
  Request plain;
  plain.inputs = {request.inputs.front()};
  plain.outputs = {request.outputs.front()};
  plain.from = request.from;
  plain.to = request.to;
  plain.to_each = request.to_each;
  plain.options.symbols.enabled = request.options.symbols.enabled;
  plain.options.temp_dir = request.options.temp_dir;
  plain.options.flags = request.options.flags;  // The format judges these.
  plain.flag_files = request.flag_files;
  plain.selection.pids = request.selection.pids;
  plain.selection.processes = request.selection.processes;
  plain.selection.start = request.selection.start;
  plain.selection.end = request.selection.end;
  plain.selection_text = request.selection_text;
  plain.split.every_ns = request.split.every_ns;
  plain.split.size = request.split.size;
  plain.threads = request.threads;
  plain.memory = request.memory;
  plain.memory_shares = request.memory_shares;
  plain.strict = request.strict;
  plain.allow_empty = request.allow_empty;
  plain.count_frames = request.count_frames;
  return plain == request;
}

uint64_t largest_of(const std::vector<FinishedOutput>& parts) {
  uint64_t bytes = 0;
  for (const FinishedOutput& part : parts) bytes = std::max(bytes, part.entry.bytes);
  return bytes;
}

}  // namespace

Copier::Copier(const Workspace& workspace, const Request& request, const FormatList& formats,
               symbols::Binaries& binaries, Outlet& outlet)
    : losses_(workspace.losses),
      catalog_(workspace.budget),
      workspace_{workspace.options, catalog_, own_losses_, workspace.pool, workspace.budget},
      request_(request),
      formats_(formats),
      binaries_(binaries),
      outlet_(outlet) {}

bool Copier::copy(const ReaderFormat& format, Input& input, Report& report) {
  const auto is_same = [&](const OutputName& name) {
    return name.format->name == format.name && name.format->plugin.empty();
  };
  if (std::ranges::none_of(outlet_.names(), is_same)) return false;
  // The other files of a bundle may give names, which a copy would not have.
  if (is_copy_enough(request_) && !input.bundle() && try_copy(format, input, report)) return true;
  losses_.add(kFlattened);
  return false;
}

bool Copier::try_copy(const ReaderFormat& format, Input& input, Report& report) {
  const Selection& selection = request_.selection;
  Tally tally(workspace_.budget, request_.count_frames);
  auto phase = Progress::Phase::kReading;
  CopyRequest wanted{.cuts = selection.start || selection.end || request_.split.any(), .on_progress = [&] {
                       if (request_.on_progress && !request_.on_progress({phase, input.fraction_done(), tally.rows()}))
                         throw Cancelled();
                     }};
  if (!selection.pids.empty() || !selection.processes.empty()) {
    wanted.keeps_process = [&](int64_t pid, std::string_view name) {
      return std::ranges::count(selection.pids, pid) != 0 || is_process_named(name, selection.processes);
    };
  }
  Intake intake(workspace_, binaries_, formats_, {tally, nullptr, 0, WriterNeeds::First::kNothing, wanted.on_progress});
  copy_ = format.copy(input, intake, wanted);
  if (copy_ == nullptr) return false;
  span_ = intake.span();
  span_.include({copy_->first_ns, copy_->last_ns});
  if (span_.empty() && wanted.cuts) return false;

  phase = Progress::Phase::kWriting;
  const auto [start_ns, end_ns] = outlet_.edges_from(span_.first_ns);
  Parts parts = request_.split.every_ns != 0 ? write_by_time(start_ns, end_ns)
                : request_.split.size != 0   ? write_by_size(start_ns, end_ns)
                                             : write_one(start_ns, end_ns);
  if (!parts) return false;
  tally.fill(catalog_, report);
  report.filtered = copy_->count_left_out(start_ns, end_ns, written_);
  if (!span_.empty()) {
    report.start_ns = span_.first_ns;
    report.end_ns = span_.last_ns;
  }
  losses_.take(own_losses_);
  outlet_.finish_copy(std::move(*parts));
  return true;
}

// Without events it is left to the usual way to say why.
Copier::Parts Copier::write_one(int64_t start_ns, int64_t end_ns) {
  if (!copy_->plan(std::array{start_ns, end_ns}).front() && !request_.allow_empty) return std::nullopt;
  Destination& destination = outlet_.first_destination();
  written_ = copy_->write(std::array{&destination.bytes()});
  Parts parts(std::in_place);
  parts->push_back(destination.finish());
  return parts;
}

Copier::Parts Copier::write_by_time(int64_t start_ns, int64_t end_ns) {
  std::vector<int64_t> edges{start_ns};
  for (int64_t edge_ns = std::max(start_ns, span_.first_ns);;) {
    edge_ns = saturating_add(edge_ns, request_.split.every_ns);
    if (edge_ns >= end_ns || edge_ns > span_.last_ns) break;
    if (edges.size() == kMaxCopiedParts) return std::nullopt;
    edges.push_back(edge_ns);
  }
  edges.push_back(end_ns);
  return write_series(edges, UINT64_MAX);
}

// Each part also has definitions and the state at its start, and may be compressed, so sizes are found by trying.
Copier::Parts Copier::write_by_size(int64_t start_ns, int64_t end_ns) {
  constexpr int kMaxTries = 8;
  constexpr double kAim = 0.85;
  constexpr double kFullEnough = 0.6;
  const auto limit = static_cast<double>(request_.split.size);
  double event_bytes = kAim * limit;
  Parts best;
  uint64_t written_in_best = 0;
  for (int tries = 0, failures = 0; tries < kMaxTries; ++tries) {
    const std::vector<int64_t> edges =
        copy_->edges_by_size(start_ns, end_ns, static_cast<uint64_t>(std::min(event_bytes, 1e18)));
    Parts parts = edges.size() <= kMaxCopiedParts ? write_series(edges, request_.split.size) : std::nullopt;
    if (!parts) break;
    const double filled = static_cast<double>(largest_of(*parts)) / limit;
    if (filled <= 1) {
      best = std::move(parts);
      written_in_best = written_;
      if (filled >= kFullEnough || edges.size() == 2 || failures != 0) break;
    } else if (best) {
      break;
    } else if (++failures > 1) {
      event_bytes /= 2;
    }
    event_bytes *= kAim / filled;
  }
  written_ = written_in_best;
  return best;
}

// It stops early if a part is over the limit.
Copier::Parts Copier::write_series(std::span<const int64_t> edges, uint64_t size_limit) {
  const OutputName& name = outlet_.names().front();
  std::vector<FinishedOutput> parts;
  written_ = 0;
  while (edges.size() > 1 && largest_of(parts) <= size_limit) {
    const size_t count = std::min(edges.size() - 1, kPartsInOnePass);
    std::vector<std::unique_ptr<Destination>> destinations;
    std::vector<Output*> outputs;
    for (const bool has_events : copy_->plan(edges.first(count + 1))) {
      outputs.push_back(nullptr);
      if (!has_events) continue;
      const std::string path = name.part_path(parts.size() + destinations.size());
      refuse_input_as_output(path, request_);
      outputs.back() =
          &destinations.emplace_back(std::make_unique<Destination>(workspace_, request_, name, path))->bytes();
    }
    if (!destinations.empty()) written_ += copy_->write(outputs);
    for (const std::unique_ptr<Destination>& destination : destinations) parts.push_back(destination->finish());
    edges = edges.subspan(count);
  }
  return parts.empty() ? std::nullopt : Parts(std::move(parts));
}

}  // namespace traceconv
