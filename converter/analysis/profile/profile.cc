#include "converter/analysis/profile/profile.h"

#include <algorithm>

#include "converter/analysis/names.h"
#include "converter/analysis/profile/type_series.h"
#include "converter/base/text/text.h"
#include "converter/ir/attribute_edits.h"
#include "converter/ir/conventions.h"
#include "converter/ir/dotnet_events.h"

namespace traceconv {
namespace {

// Every sample of a pprof file has a value for every series, so further kinds of event share one.
constexpr size_t kMaxSeries = 200;
constexpr std::string_view kOtherRecords = "other_events";

void append_labels(std::string_view attributes, bool only_base, Buffer& to) {
  copy_attributes_if(attributes, to, [only_base](const Attribute& attribute) {
    if (only_base && attribute.key != kBaseLabel) return false;
    return attribute.kind == AttributeKind::kLabel ||
           (attribute.kind == AttributeKind::kProperty && attribute.key == kLabelUnit);
  });
}

}  // namespace

WriterNeeds Profile::needs(const FormatOptions& options) {
  return {.first = WriterNeeds::First::kNothing, .args = weight_choice(options) == WeightChoice::kField};
}

Profile::Profile(const Workspace& workspace, std::string_view format, bool keeps_details)
    : workspace_(workspace),
      format_(format),
      keeps_details_(keeps_details),
      charge_(workspace.budget, "distinct names and labels"),
      off_cpu_(workspace.catalog),
      slices_(std::in_place, workspace, format),
      totals_(workspace) {
  const FormatOptions& options = workspace.options;
  if (weight_choice(options) == WeightChoice::kField) field_.emplace(workspace.catalog, options.weight);
  if (!options.events.empty()) return;
  for (const TypeId type : workspace.catalog.info.sample_types) series_of(type, true);
}

void Profile::add(const ChunkPtr& batch) {
  named_slices_.add(batch, [this](const ChunkPtr& named) { add_named(named); });
}

void Profile::add_named(const ChunkPtr& batch) {
  if (!start_ns_) start_ns_ = batch->events.front().time_ns;
  end_ns_ = std::max(end_ns_, batch->events.back().time_ns);
  slices_->add(batch);
  totals_.use(batch);
  for (const Event& event : batch->events) {
    switch (event.kind) {
      case Kind::kSwitch:
        if (const std::optional<OffCpuTracker::Wait> wait = off_cpu_.on_switch(event)) add_wait(*wait, event.time_ns);
        [[fallthrough]];
      case Kind::kWakeup:
        if (!event.has(Event::kDerived)) add_event(event);
        break;
      case Kind::kSample:
      case Kind::kInstant:
      case Kind::kAsyncInstant:
        add_event(event);
        break;
      case Kind::kBegin:
      case Kind::kComplete:
      case Kind::kAsyncBegin:
        if (!event.has(Event::kSummary)) slice_series(event.kind == Kind::kAsyncBegin);  // For its place in the order.
        break;
      default:
        break;
    }
  }
  charge_.set(names_.memory() + labelled_.memory());
}

void Profile::finish() {
  named_slices_.finish([this](const ChunkPtr& named) { add_named(named); });
  add_slices();
  const int64_t scale = field_ ? field_->scale() : 1;
  totals_.finish(scale);
  for (Series& series : series_) series.field_scale = scale;
  workspace_.losses.add({format_ + ".rounded_weight", "values of --weight had fractions too fine for their sum"},
                        field_ ? field_->rounded() : 0);
  check_weight();
}

Profile::Context Profile::context(uint32_t index) const {
  const auto [track, labelled] = contexts_[index];
  return {track, labelled ? labelled_[*labelled].substr(sizeof(TrackId)) : std::string_view()};
}

void Profile::add_event(const Event& event) {
  const bool is_sample = event.kind == Kind::kSample;
  Totals totals{.series = series_of(event.type, is_sample), .count = 1};
  Series& series = series_[totals.series];
  ++series.events;
  series.is_switches |= event.kind == Kind::kSwitch;
  if (event.kind <= Kind::kInstant && event.has(Event::kHasValue) && series.name != kOtherRecords) {
    series.has_weight |= is_sample || event.value != 1;  // Most tracepoints weigh 1, which their count says already.
    totals.weight = event.signed_value();
    series.total_weight = saturating_add(series.total_weight, totals.weight);
    series.least_weight = std::min(series.least_weight, totals.weight);
    series.greatest_weight = std::max(series.greatest_weight, totals.weight);
  } else {
    series.lacks_weights = true;
  }
  const std::optional<FieldValue> value = field_ && !series.is_aggregate ? field_->value_in(event) : std::nullopt;
  if (value) {
    series.has_field = true;
    totals.field = value->whole;
  }
  add_by_stack(event, series, totals);
  if (value && value->billionths != 0)
    add_by_stack(event, series, {.series = totals.series + Totals::kFraction, .field = value->billionths});
}

inline void Profile::add_by_stack(const Event& event, const Series& series, const Totals& totals) {
  const bool is_sample = event.kind == Kind::kSample;
  const uint32_t context =
      context_of(event.track, keeps_details_ || series.is_aggregate ? event.attributes() : std::string_view());
  if (series.is_thread_samples) return add_thread_sample(event, context, totals);
  if (event.depth != 0 && (is_sample || event.name_size == 0)) return totals_.add_own_stack(context, event, totals);
  std::string_view name = is_sample ? "[unknown]" : event_name(workspace_.catalog, event);
  if (name.empty()) name = workspace_.catalog[event.type].source_name;
  const Code leaf = is_sample || event.name_size == 0 ? name_code(name) : event_name_code(name);
  totals_.add(context, {&leaf, 1}, event.stack(), totals);
}

Code Profile::event_name_code(std::string_view name) {
  const StringIndex::Entry entry = event_names_.add(name, {.count = 1});
  if (entry.is_new) event_name_codes_.push_back(name_code(event_names_[entry.index]));
  return event_name_codes_[entry.index];
}

// In an output with columns, the samples in managed code and the others are also series of their own.
void Profile::add_thread_sample(const Event& event, uint32_t context, Totals totals) {
  const bool is_outside = workspace_.catalog[event.type].is_off_cpu;
  std::optional<Code> leaf;
  if (is_outside || event.depth == 0) leaf = name_code(is_outside ? kOutsideManagedCode : "[unknown]");
  const std::span<const Code> leaves = leaf ? std::span<const Code>(&*leaf, 1) : std::span<const Code>();
  totals_.add(context, leaves, event.stack(), totals);
  if (!keeps_details_ || event.kind != Kind::kSample || totals.count == 0) return;
  totals.series = part_series_[event.type];
  Series& part = series_[totals.series];
  ++part.events;
  part.total_weight = saturating_add(part.total_weight, totals.weight);
  totals_.add(context, leaves, event.stack(), totals);
}

void Profile::add_wait(const OffCpuTracker::Wait& wait, int64_t end_ns) {
  const Totals totals{.series = time_series(Series::Role::kOffCpu), .count = 1, .weight = wait.duration_ns};
  ++series_[totals.series].events;
  const Code leaf = wait.stack.empty() ? name_code("[off-cpu]") : Code(wait.stack.front());
  if (!keeps_details_) add_instance(totals.series, leaf, {wait.duration_ns, saturating_sub(end_ns, wait.duration_ns)});
  totals_.add(context_of(wait.thread), {&leaf, wait.stack.empty() ? 1U : 0U}, wait.stack, totals);
}

Profile::Timed& Profile::add_instance(uint32_t series, Code leaf, Instance instance) {
  Timed& timed = timed_.try_emplace(uint64_t{series} << 32 | leaf.bits(), Timed{series, leaf}).first->second;
  if (instance.outlasts(timed.longest)) timed.longest = instance;
  return timed;
}

void Profile::add_slices() {
  slices_->finish();
  end_ns_ = std::max(end_ns_, slices_->last_end_ns());
  IdMap<StringId, std::optional<Code>> name_codes;
  const auto code_of = [&](const SliceStacks::Node& stack) {
    std::optional<Code>& code = name_codes[stack.name];
    const std::string_view name = workspace_.catalog[stack.name];
    if (!code) code = name_code(name.empty() ? "[unnamed]" : name);
    return *code;
  };
  std::vector<Code> codes;
  const bool shows_counts = keeps_details_ || weight_choice(workspace_.options) == WeightChoice::kCount;
  slices_->for_each([&](const SliceTotals::Entry& entry, std::span<const SliceStacks::Node> stacks) {
    const uint32_t series = slice_series(entry.is_async);
    series_[series].events += entry.count;
    const bool has_row = entry.self_ns != 0 || shows_counts;
    if (!keeps_details_)
      add_instance(series, code_of(stacks[index_of(entry.stack)]), entry.longest).weightless +=
          has_row ? 0 : entry.count;
    if (!has_row) return;
    codes.clear();
    for (SliceStackId stack = entry.stack; stack != SliceStackId::kEmpty; stack = stacks[index_of(stack)].parent)
      codes.push_back(code_of(stacks[index_of(stack)]));
    totals_.add(context_of(entry.track), codes, {}, {.series = series, .count = entry.count, .weight = entry.self_ns});
  });
  slices_.reset();
}

void Profile::check_weight() const {
  const FormatOptions& options = workspace_.options;
  const bool is_empty = std::all_of(series_.begin(), series_.end(), [](const Series& s) { return s.events == 0; });
  if (is_empty || best_series(series_, options) != series_.size()) return;
  if (!field_) throw UsageError("--weight off-cpu: the trace has no context switches and no samples of waiting");
  std::string choices = "count, period";
  for (const Series& series : series_) {
    if (series.is_aggregate) choices += ", " + series.name;
  }
  for (const std::string& name : field_->alternatives()) choices += ", " + name;
  throw UsageError(printable("--weight " + options.weight +
                             ": no sample or record has a number of that name; this trace has " + choices));
}

uint32_t Profile::series_of(TypeId type, bool is_sample) {
  std::optional<uint32_t>& index = type_series_[is_sample ? 1 : 0][type];
  if (!index) [[unlikely]] {
    const RecordType& entry = workspace_.catalog[type];
    if (is_sample && is_thread_sample(entry)) return *(index = add_thread_series(type));
    index = add_series(series_of_type(entry, is_sample));
  }
  return *index;
}

// All thread samples are one series, unless the only one that can be shown is to be of waiting.
uint32_t Profile::add_thread_series(TypeId type) {
  const RecordType& entry = workspace_.catalog[type];
  const Series part{.role = entry.is_off_cpu ? Series::Role::kWaitSamples : Series::Role::kSamples,
                    .name = entry.is_off_cpu ? entry.name : std::string(kManagedSamples),
                    .metric = entry.metric,
                    .is_thread_samples = true,
                    .has_weight = true};
  if (!keeps_details_ && weight_choice(workspace_.options) == WeightChoice::kOffCpu) return add_series(part);
  const uint32_t all = add_series(series_of_type(entry, /*is_sample=*/true));
  if (keeps_details_) part_series_[type] = add_series(part);
  return all;
}

uint32_t Profile::add_series(Series series) {
  auto found = std::find(series_.begin(), series_.end(), series);
  const bool may_share = !series.is_aggregate && !series.is_main && series.role != Series::Role::kSlices &&
                         series.role <= Series::Role::kRecords;
  if (found == series_.end() && may_share && series_.size() >= kMaxSeries) {
    const std::string id = format_ + ".shared_column";
    workspace_.losses.add_named({id, "kinds of event are counted together as other_events"}, series.name);
    series = {.name = std::string(kOtherRecords)};
    found = std::find(series_.begin(), series_.end(), series);
  }
  if (found == series_.end()) found = series_.insert(found, std::move(series));
  return static_cast<uint32_t>(found - series_.begin());
}

// The series of a role whose weights we work out ourselves.
uint32_t Profile::add_time_series(Series::Role role) {
  Series series{.role = role, .name = kSlicesEvent, .metric = {MetricKind::kDuration, "self_time"}, .has_weight = true};
  if (role == Series::Role::kAsyncSlices) {
    series.name = kAsyncSlicesEvent;
    series.metric.name = "async_self_time";
  } else if (role == Series::Role::kOffCpu) {
    series.name = "waits";
    series.metric.name = kOffCpuMetric;
  }
  return add_series(std::move(series));
}

uint32_t Profile::context_of(TrackId track, std::string_view attributes) {
  std::optional<uint32_t>& plain = plain_contexts_[track];
  if (plain && attributes.empty()) return *plain;
  context_key_.clear();
  context_key_.put(track);
  append_labels(attributes, !keeps_details_, context_key_);
  const auto add_context = [&](std::optional<uint32_t> labelled) {
    contexts_.push_back({track, labelled});
    return contexts_.size() - 1;
  };
  if (context_key_.size() == sizeof(TrackId)) return plain ? *plain : *(plain = add_context(std::nullopt));
  const StringIndex::Entry labelled = labelled_.add(context_key_.view());
  if (labelled.is_new) labelled_contexts_.push_back(add_context(labelled.index));
  return labelled_contexts_[labelled.index];
}

}  // namespace traceconv
