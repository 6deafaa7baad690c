#include "app/pipeline/outlet.h"

#include <fmt/format.h>

#include <algorithm>

#include "app/pipeline/merge_parts.h"
#include "app/pipeline/sort/sieve.h"
#include "app/pipeline/stages/batcher.h"
#include "app/pipeline/stages/dropper.h"
#include "app/pipeline/stages/during.h"
#include "app/pipeline/stages/exclude_functions.h"
#include "app/pipeline/stages/kernel_calls.h"
#include "app/pipeline/stages/name_by.h"
#include "app/pipeline/stages/omit.h"
#include "app/pipeline/stages/rebase.h"
#include "app/pipeline/stages/redact.h"
#include "app/pipeline/stages/splitter.h"

namespace traceconv {

Outlet::Outlet(const Workspace& workspace, const Request& request, const FormatList& formats)
    : workspace_(workspace), request_(request), names_(name_outputs(request, formats)) {
  for (const OutputName& name : names_) include(needs_of(*name.format, request));
  for (const Consumer& consumer : request.consumers) {
    include(consumer.needs);
    if (consumer.wanted) wanting_ = consumer.wanted;
  }
  if (!request.offsets_ns.empty()) include(kNeedsCatalog);
  if (request.survey) {
    survey_.emplace(workspace.catalog);
    include(kNeedsArgs);
  }

  if (request.split.any()) {
    splitter_ = make_splitter(workspace, request, names_, finished_);
    include(splitter_->needs());
  } else {
    for (size_t i = 0; i < names_.size(); ++i)
      destinations_.push_back(std::make_unique<Destination>(workspace, request, names_[i], request.outputs[i]));
  }
  add_stages();
}

Outlet::~Outlet() = default;

void Outlet::include(const WriterNeeds& more) {
  needs_ = {std::max(needs_.first, more.first), needs_.debug_info || more.debug_info, needs_.args || more.args};
}

template <typename T, typename... Arguments>
T& Outlet::prepend_stage(Arguments&&... arguments) {
  if (stages_.empty()) stages_.push_back(std::make_unique<Batcher>([this](const ChunkPtr& batch) { deliver(batch); }));
  auto stage = std::make_unique<T>(std::forward<Arguments>(arguments)..., *stages_.back());
  T& added = *stage;
  include(added.needs());
  stages_.push_back(std::move(stage));
  return added;
}

// Prepended, so events pass them from the bottom up. Slices are judged before a window clips them. A selection does not
// hide the slice of --during, and it sees the trace as --redact has left it.
void Outlet::add_stages() {
  const Selection& selection = request_.selection;
  if (request_.rebase) prepend_stage<Rebase>(workspace_.catalog);
  if (selection.no_stacks || selection.no_args) prepend_stage<Omit>(workspace_.catalog, selection, filtered_);
  if (!request_.name_by.empty()) prepend_stage<NameBy>(workspace_, request_.name_by);
  if (selection.start || selection.end)
    window_ = &prepend_stage<Window>([this] { return edges_from(origin_ns_.value_or(0)); }, workspace_, filtered_);
  if (!selection.during.empty()) prepend_stage<Window>([this] { return during_; }, workspace_, filtered_);
  if (!selection.excluded.empty()) prepend_stage<ExcludeFunctions>(workspace_.catalog, selection.excluded, filtered_);
  if (!selection.excluded.empty() || selection.min_duration_ns != 0)
    prepend_stage<Dropper>(workspace_, request_, filtered_);
  if (Selector::is_needed(request_)) selector_ = &prepend_stage<Selector>(workspace_, selection, filtered_);
  if (!selection.during.empty()) prepend_stage<During>(workspace_, request_, during_, filtered_);
  if (KernelCalls::is_needed(request_)) prepend_stage<KernelCalls>(workspace_);
  if (request_.redact) redact_ = &prepend_stage<Redact>(workspace_.catalog);
  if (request_.inputs.size() > 1)
    merge_ = &prepend_stage<ProcessMerge>(std::ranges::any_of(request_.inputs, is_named_like_a_part));
}

Window::Edges Outlet::edges_from(int64_t origin_ns) const {
  const auto time_of = [origin_ns](const Moment& moment) {
    return moment.is_on_clock ? moment.ns : saturating_add(origin_ns, moment.ns);
  };
  const Selection& selection = request_.selection;
  const Window::Edges edges{selection.start ? time_of(*selection.start) : kInt64Min,
                            selection.end ? time_of(*selection.end) : kInt64Max};
  if (edges.end_ns <= edges.start_ns && edges.end_ns != kInt64Max) {
    throw UsageError(fmt::format("--end must be after --start, but they are {} and {}", show_moment(edges.end_ns),
                                 show_moment(edges.start_ns)));
  }
  return edges;
}

void Outlet::merge(std::span<Source> sources) {
  if (merge_ != nullptr) merge_->plan(workspace_, sources, request_.same_machine);
}

void Outlet::hide_unselected() {
  if (selector_ == nullptr) return;
  if (redact_ != nullptr) {
    selector_->remember_names();
    redact_->start();
  }
  selector_->hide_others();
}

void Outlet::write(const ChunkPtr& batch) {
  if (stages_.empty()) return deliver(batch);
  if (!origin_ns_) origin_ns_ = batch->events.front().time_ns;
  if (window_ != nullptr) window_->trace_reaches(batch->events.back().time_ns);
  stages_.back()->add(batch);
}

void Outlet::note_sifted(uint64_t events, int64_t last_ns) {
  filtered_ += events;
  if (window_ != nullptr) window_->trace_reaches(last_ns);
}

void Outlet::deliver(const ChunkPtr& batch) {
  if (survey_) survey_->add(*batch);
  if (splitter_ != nullptr) splitter_->add(batch);
  for (const std::unique_ptr<Destination>& destination : destinations_) destination->write(batch);
  for (const std::unique_ptr<Writer>& consumer : consumers()) consumer->write(batch);
  if (wanting_ && std::ranges::any_of(batch->events, [this](const Event& event) { return wanting_->has(event.kind); }))
    wanting_.reset();
}

const std::vector<std::unique_ptr<Writer>>& Outlet::consumers() {
  while (consumers_.size() < request_.consumers.size())
    consumers_.push_back(request_.consumers[consumers_.size()].open(workspace_));
  return consumers_;
}

void Outlet::finish(const Report& counts) {
  if (!stages_.empty()) stages_.back()->finish();
  if (splitter_ != nullptr) splitter_->finish();
  if (request_.split.any() && finished_.empty() && !request_.allow_empty) fail_empty(counts, "the output");
  for (const std::unique_ptr<Destination>& destination : destinations_) {
    if (!destination->has_events() && !request_.allow_empty) fail_empty(counts, destination->format().name);
  }
  if (wanting_ && !request_.allow_empty) fail_empty(counts, "a table");
  for (const std::unique_ptr<Destination>& destination : destinations_) finished_.push_back(destination->finish());
  for (const std::unique_ptr<Writer>& consumer : consumers()) consumer->finish();
  add_writer_losses(finished_, workspace_.losses);
  if (splitter_ != nullptr && !request_.split.samples_by_process)
    old_parts_.emplace(names_, finished_, request_, workspace_.losses);
}

void Outlet::finish_copy(std::vector<FinishedOutput> outputs) {
  finished_ = std::move(outputs);
  if (splitter_ != nullptr) old_parts_.emplace(names_, finished_, request_, workspace_.losses);
}

std::string Outlet::why_empty(const Report& counts) const {
  const auto first = std::find_if(stages_.rbegin(), stages_.rend(), [](const auto& s) { return !s->has_passed_any(); });
  const std::string cause = origin_ns_ && first != stages_.rend() ? (*first)->why_empty(counts) : "";
  if (cause.empty()) return {};
  // The stages before the window have not seen all that lies outside it.
  const bool is_within = Sieve::suits(request_) && first->get() == selector_;
  return fmt::format("the selection leaves none{}: {}", is_within ? " between --start and --end" : "", cause);
}

void Outlet::fail_empty(const Report& counts, std::string_view format) const {
  constexpr size_t kTypesShown = 12;
  std::string types;
  size_t shown = 0;
  for (auto type = counts.by_type.begin(); type != counts.by_type.end() && shown < kTypesShown; ++type, ++shown) {
    types += (types.empty() ? "" : ", ") + type->first;
  }
  if (shown < counts.by_type.size()) types += ", ...";
  std::string reason = "the trace has none";
  if (const std::string cause = why_empty(counts); !cause.empty()) {
    reason = cause;
  } else if (filtered_ != 0) {
    reason =
        fmt::format("the selection leaves none that {} can carry, of {} ({}); `traceconv info` lists what there is",
                    format, counts.events, types);
  } else if (const std::vector<Loss> losses = workspace_.losses.list(); !counts.start_ns && !losses.empty()) {
    reason = std::ranges::max(losses, {}, &Loss::count).message;
  } else if (counts.events != 0) {
    reason = fmt::format("{} can carry none of the {} ({})", format, counts.events, types);
  }
  throw InputError(counts.inputs.front().path,
                   fmt::format("no event to write: {}; --allow-empty writes the file anyway", reason),
                   error_id::kNoEvents);
}

void Outlet::commit(Report& report) {
  if (survey_) report.contents.emplace(survey_->contents()).why_empty = why_empty(report);
  for (FinishedOutput& output : finished_) {
    output.file->commit();
    report.outputs.push_back(output.entry);
  }
  if (old_parts_) old_parts_->remove();
}

}  // namespace traceconv
