#include "app/pipeline/difference.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "app/pipeline/destination.h"
#include "app/pipeline/profile_consumer.h"
#include "converter/base/os/machine.h"
#include "converter/ir/conventions.h"

namespace traceconv {
namespace {

// Compilers number the copies that they make of a function, and differently in each build.
std::string_view without_clone_suffix(std::string_view name) {
  for (const std::string_view mark : {".llvm.", ".isra.", ".constprop.", ".part.", ".lto_priv.", ".__uniq."}) {
    const size_t at = name.find(mark);
    const std::string_view number = name.substr(at == std::string_view::npos ? name.size() : at + mark.size(), 1);
    if (at != 0 && number >= "0" && number <= "9") name = name.substr(0, at);
  }
  return name.ends_with(" [clone ") ? name.substr(0, name.find(" [clone ")) : name;
}

// One input's stacks, which wait until the other has shown what unit they can share.
struct Side {
  explicit Side(const std::string& temp_dir) : stacks(temp_dir) {}

  // The unit, with one word for all that are counted.
  std::string_view unit() const {
    return shown.unit == "samples" || shown.unit == "events" ? "count" : std::string_view(shown.unit);
  }

  ShownWeight shown;
  std::optional<NamedStacks::Period> period;
  bool has_unit = true;
  int64_t scale = 1;
  BlockStore stacks;  // For each a value, a depth and frames, as varints.
};

// What the values of folded stacks were multiplied by, to keep their fractions.
int64_t fraction_scale(const Side& side) {
  const auto* unit = std::ranges::find(kScaledUnits, side.shown.unit, &ScaledUnit::name);
  return side.has_unit || unit == std::end(kScaledUnits) ? 1 : unit->scale;
}

// Makes the values of both sides mean the same.
void reconcile(Side& base, Side& next, const Request& request) {
  if (fraction_scale(base) != fraction_scale(next)) {
    Side& finer = fraction_scale(base) > fraction_scale(next) ? base : next;
    Side& coarser = &finer == &base ? next : base;
    coarser.scale = fraction_scale(finer) / fraction_scale(coarser);
    coarser.shown = finer.shown;
    return;
  }
  if (base.stacks.size() == 0 || next.stacks.size() == 0 || !base.has_unit || !next.has_unit) {
    if (base.stacks.size() != 0 && (next.stacks.size() == 0 || !next.has_unit)) next.shown = base.shown;
    base.shown = next.shown;
    return;
  }
  // Counts of samples say nothing if the samples were taken at different rates.
  if (request.options.weight.empty() && base.period != next.period) {
    for (Side* side : {&base, &next}) {
      if (!side->period) continue;
      side->scale = side->period->weight;
      side->shown.unit = side->period->unit;
    }
  }
  if (base.unit() == next.unit()) return;
  throw UsageError(fmt::format(
      "{} shows {} in {}, and {} shows {} in {}; choose what both have with --event or --weight", request.inputs[0],
      base.shown.event, base.shown.unit, request.inputs[1], next.shown.event, next.shown.unit));
}

class Difference {
 public:
  Difference(const Request& request, const FormatList& formats, Losses& losses, Report& report, FunctionTable& table)
      : request_(request),
        formats_(formats),
        report_(report),
        workspace_{request.options, catalog_, losses, pool_, budget_} {
    // Each input has had its selection and its weight.
    plain_.options.events.clear();
    plain_.options.weight.clear();
    const std::vector<OutputName> names = name_outputs(request, formats);
    for (size_t i = 0; i < names.size(); ++i) {
      if (names[i].format->carries.has(Kind::kCounter))
        throw UsageError(request.outputs[i] + ": a difference has no timeline; write .html, .pprof, .csv or .folded");
      destinations_.push_back(std::make_unique<Destination>(workspace_, plain_, names[i], request.outputs[i]));
    }
    tabulate_ = profile_consumer(plain_, false, [&table](const NamedStacks& stacks) { table = FunctionTable(stacks); });
  }

  void run() {
    Side base(request_.options.temp_dir);
    Side next(request_.options.temp_dir);
    if (!read(request_.inputs[0], base) || !read(request_.inputs[1], next)) return;
    reconcile(base, next, request_);
    const TypeId type = describe(base, next);
    table_writer_ = tabulate_.open(workspace_);
    replay(base, type, true);
    replay(next, type, false);
    table_writer_->finish();

    std::vector<FinishedOutput> finished;
    for (const std::unique_ptr<Destination>& destination : destinations_) finished.push_back(destination->finish());
    add_writer_losses(finished, workspace_.losses);
    for (const FinishedOutput& output : finished) {
      if (request_.strict) refuse_losses(output.losses, request_.inputs[1]);
    }
    for (FinishedOutput& output : finished) {
      output.file->commit();
      report_.outputs.push_back(output.entry);
    }
  }

 private:
  bool read(const std::string& path, Side& side) {
    Request one = request_;
    one.inputs = {path};
    one.outputs.clear();
    one.to.clear();
    one.consumers = {profile_consumer(one, true, [&](const NamedStacks& stacks) { keep(stacks, side); })};
    const Report done = convert(one, formats_);
    report_.include(done);
    for (const Loss& loss : done.losses) workspace_.losses.add(loss);
    side.has_unit = done.failed() || done.inputs[0].format != "folded";
    return !done.failed();
  }

  // Stacks do not start with their process, whose name and number may change between runs.
  void keep(const NamedStacks& stacks, Side& side) {
    side.shown = stacks.shown();
    side.period = stacks.period();
    std::vector<FrameId> frames(stacks.name_count());
    Buffer block;
    stacks.for_each_row([&](const NamedStacks::Row& row) {
      if (row.value == 0) return;
      const std::span<const uint32_t> names = destinations_.empty() ? row.names.first(1) : row.names;
      block.put_varint(static_cast<uint64_t>(row.value));
      block.put_varint(names.size());
      for (const uint32_t name : names) {
        if (frames[name] == FrameId::kNone) frames[name] = frame_of(stacks.name(name), stacks.module(name));
        block.put_varint(index_of(frames[name]));
      }
      if (block.size() < Writer::kBatchBytes / sizeof(FrameId)) return;
      side.stacks.add(block.view());
      block.clear();
    });
    if (!block.empty()) side.stacks.add(block.view());
  }

  FrameId frame_of(std::string_view name, const std::string& module) {
    const MappingId mapping =
        module.empty() ? MappingId::kNone : catalog_.intern(Mapping{.module = catalog_.intern(Module{.path = module})});
    return catalog_.intern_frame(without_clone_suffix(name), mapping);
  }

  TypeId describe(const Side& base, const Side& next) {
    const std::string event =
        base.shown.event == next.shown.event ? base.shown.event : base.shown.event + " to " + next.shown.event;
    const TypeId type = catalog_.intern(RecordType{.name = event,
                                                   .source_name = event,
                                                   .metric = {MetricKind::kCount, event, base.shown.unit},
                                                   .is_main = true,
                                                   .is_aggregate = true});
    catalog_.info.is_profile = true;
    catalog_.info.list_sample_type(type);
    return type;
  }

  void replay(const Side& side, TypeId type, bool is_base) {
    Event row;
    row.kind = Kind::kSample;
    row.flags = Event::kHasValue;
    row.type = type;
    row.track = threads_.global_track();
    Buffer label;
    if (is_base) add_attribute(label, AttributeKind::kLabel, kBaseLabel).string("true");
    Buffer scratch;
    std::vector<FrameId> stack;
    for (size_t index = 0; index < side.stacks.size(); ++index) {
      const std::string_view block = side.stacks.get(index, scratch);
      const std::shared_ptr<Chunk> batch = Chunk::create();
      for (const char* at = block.data(); at != block.data() + block.size();) {
        const auto value = static_cast<int64_t>(load_trusted_varint(at));
        row.value = static_cast<uint64_t>(saturating_mul(value, is_base ? -side.scale : side.scale));
        stack.resize(load_trusted_varint(at));
        for (FrameId& frame : stack) frame = static_cast<FrameId>(load_trusted_varint(at));
        batch->add(row, {.stack = stack, .attributes = label.view()});
      }
      table_writer_->write(batch);
      for (const std::unique_ptr<Destination>& destination : destinations_) destination->write(batch);
    }
  }

  const Request& request_;
  Request plain_ = request_;
  const FormatList& formats_;
  Report& report_;
  MemoryBudget budget_{request_.memory};
  Catalog catalog_{budget_};
  ThreadTable threads_{catalog_};
  WorkerPool pool_{request_.threads != 0 ? threads_that_fit(request_.threads) : available_cores()};
  Workspace workspace_;
  Consumer tabulate_;
  std::unique_ptr<Writer> table_writer_;
  std::vector<std::unique_ptr<Destination>> destinations_;
};

}  // namespace

Report convert_difference(const Request& request, const FormatList& formats, FunctionTable& table) {
  Report report;
  Losses losses;
  try {
    check_request(request, formats);
    if (request.inputs.size() != 2) throw UsageError("diff takes two inputs: the base, then the new one");
    Difference(request, formats, losses, report, table).run();
    table.is_difference = true;
  } catch (const std::exception&) {
    report.fail_with_current_exception();
  }
  report.losses = losses.list();
  return report;
}

}  // namespace traceconv
