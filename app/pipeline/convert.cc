#include "app/pipeline/convert.h"

#include <fmt/format.h>

#include <algorithm>

#include "app/pipeline/bundle.h"
#include "app/pipeline/copier.h"
#include "app/pipeline/intake.h"
#include "app/pipeline/late_keys.h"
#include "app/pipeline/merge_clocks.h"
#include "app/pipeline/outlet.h"
#include "app/pipeline/stages/rebase.h"
#include "converter/base/os/address_space.h"
#include "converter/base/os/machine.h"
#include "converter/ir/spare_chunks.h"
#include "converter/symbols/symbolizer.h"

namespace traceconv {
namespace {

constexpr LossKind kWrapperDamaged{"input.wrapper_damaged", "read only a part of the compressed input",
                                   Severity::kDamage};
constexpr LossKind kCtfPassedOver{"input.ctf_passed_over", "passed over the archive's CTF trace"};

// Naming many frames, and the end of a writer with many names, take large blocks of memory. The pieces that the work
// before has left in the heaps of several threads cannot serve them.
void make_room_if_many(uint64_t count) {
  constexpr uint64_t kMany = 1 << 17;
  if (count < kMany) return;
  free_spare_chunks();
  trim_heap();
}

class Conversion {
 public:
  Conversion(const Request& request, const FormatList& formats, symbols::Binaries* shared_binaries, Losses& losses,
             Report& report, const Sieve::Hindsight& hindsight)
      : request_(request),
        formats_(formats),
        binaries_(shared_binaries != nullptr
                      ? shared_binaries
                      : &own_binaries_.emplace(request.options.symbols, request.options.temp_dir)),
        report_(report),
        budget_(request.memory, request.memory_shares),
        pool_(request.threads != 0 ? threads_that_fit(request.threads) : available_cores()),
        workspace_{request.options, catalog_, losses, pool_, budget_},
        outlet_(workspace_, request, formats) {
    if (Sieve::suits(request)) sieve_.emplace(workspace_, request, hindsight);
  }

  void run() {
    for (const std::string& path : request_.inputs) read(path);
    if (!is_copied_) write_events();
    judge_losses();
    phase_ = Progress::Phase::kWriting;
    show_progress(1);
    outlet_.commit(report_);
    report_.cpu = pool_.cpu_time();
  }

 private:
  void write_events() {
    phase_ = Progress::Phase::kNaming;
    show_progress(-1);
    // Nothing may be looking at the catalog while frames get their names and inputs are merged.
    pool_.wait_until_idle();
    const std::vector<int64_t> offsets_ns = merge_sources();
    name_frames();
    tally_.fill(catalog_, report_);
    outlet_.hide_unselected();

    phase_ = Progress::Phase::kWriting;
    sorter_.finish(offsets_ns);
    make_room_if_many(tally_.rows());
    outlet_.finish(report_);
    report_.filtered = outlet_.filtered();
  }

  void read(const std::string& path) {
    Report::File& entry = report_.inputs.emplace_back(Report::File{path});
    const std::unique_ptr<Input> input = Input::open(path, request_.options.temp_dir);
    entry.bytes = input->stored_size();
    if (input->bundle()) open_bundle(*input);
    const ReaderFormat& format = reader_for(*input);
    entry.format = format.name;
    if (input->is_folder() && format.sniff(*input, request_.options) == Match::kNo)
      throw InputError(path, "it is a folder", error_id::kNotAFile);

    is_copied_ =
        format.copy && Copier(workspace_, request_, formats_, *binaries_, outlet_).copy(format, *input, report_);
    const bool is_merge = request_.inputs.size() > 1;
    Intake intake(
        workspace_, *binaries_, formats_,
        {tally_, outlet_.wants_events() ? &sorter_ : nullptr, sources_.size(), outlet_.needs().first,
         [&] { show_progress(input->fraction_done()); }, is_merge ? &rundown_ : nullptr, is_merge ? &links_ : nullptr});
    intake.survey = outlet_.survey_in_any_order();
    if (sieve_) intake.sift_with(*sieve_);
    intake.wants_args = outlet_.needs().args;
    if (!sources_.empty()) catalog_.info = TraceInfo();
    try {
      if (!is_copied_) format.read(*input, intake);
    } catch (const InputError&) {
      note_wrapper_damage(*input);
      throw;
    }
    intake.finish();
    outlet_.note_sifted(intake.sifted(), intake.last_sifted_ns());
    read_to_end_of_wrapper(*input);
    note_wrapper_damage(*input);
    entry.bytes = std::max(entry.bytes, input->stored_size());
    sources_.push_back({input->name(), format.name, catalog_.info, intake.span(), catalog_.process_limit(),
                        catalog_.track_limit(), 0, rundown_.take(), links_.take()});
  }

  const ReaderFormat& reader_for(Input& input) const {
    if (!request_.from.empty()) return formats_.reader_named(request_.from);
    return reader_by_late_keys(formats_.detect(input, request_.options), input, formats_, request_.options);
  }

  void open_bundle(Input& input) {
    if (choose_trace(input, formats_, request_.from, request_.options)) workspace_.losses.add(kCtfPassedOver);
    // The other files of a batch must not get names from it.
    if (!own_binaries_) binaries_ = &own_binaries_.emplace(*binaries_);
    binaries_->add_bundle(input.bundle());
  }

  // A reader may stop at its format's end mark, but a wrapper's checksum comes after that.
  static void read_to_end_of_wrapper(Input& input) {
    constexpr size_t kStep = 64 << 10;
    for (Buffer rest; !input.seekable() && input.read(rest, kStep) != 0;) rest.clear();
  }

  void note_wrapper_damage(const Input& input) const {
    const std::string damage = input.wrapper_damage();
    if (!damage.empty())
      workspace_.losses.add(kWrapperDamaged, input.place(input.seekable() ? input.size() : input.position()), 1,
                            damage);
  }

  void name_frames() {
    if (request_.options.symbols.enabled && catalog_.frame_limit() > 1) {
      make_room_if_many(catalog_.frame_limit());
      symbols::symbolize(workspace_, *binaries_, outlet_.needs().debug_info, tally_.leaves());
    }
    tally_.forget_leaves();
  }

  // Returns each source's offset.
  std::vector<int64_t> merge_sources() {
    catalog_.info = merge_clocks(sources_, request_.offsets_ns, workspace_.losses);
    std::vector<int64_t> offsets_ns;
    TimeSpan span;
    uint32_t first_process = 1;
    for (const Source& source : sources_) {
      shift_processes(catalog_, std::exchange(first_process, source.process_limit), source.process_limit,
                      source.offset_ns);
      span.include(source.span.shifted(source.offset_ns));
      offsets_ns.push_back(source.offset_ns);
    }
    outlet_.merge(sources_);
    if (!span.empty()) {
      report_.start_ns = span.first_ns;
      report_.end_ns = span.last_ns;
    }
    return offsets_ns;
  }

  void write(const ChunkPtr& batch) {
    rows_written_ += batch->events.size();
    if (phase_ == Progress::Phase::kWriting)
      show_progress(static_cast<double>(rows_written_) / static_cast<double>(tally_.rows()));
    outlet_.write(batch);
  }

  void judge_losses() {
    const std::vector<Loss> losses = workspace_.losses.list();
    if (request_.strict) refuse_losses(losses, sources_.front().name);
    if (std::ranges::count(losses, Severity::kDamage, &Loss::severity) != 0) report_.exit_code = ExitCode::kSalvaged;
  }

  void show_progress(double fraction) const {
    if (request_.on_progress && !request_.on_progress({phase_, fraction, tally_.rows()})) throw Cancelled();
  }

  const Request& request_;
  const FormatList& formats_;
  std::optional<symbols::Binaries> own_binaries_;
  symbols::Binaries* binaries_;
  Report& report_;
  MemoryBudget budget_;
  PagedMemory::Scope paging_{request_.options.temp_dir, budget_};
  Catalog catalog_{budget_};
  WorkerPool pool_;
  Workspace workspace_;
  Outlet outlet_;
  std::optional<Sieve> sieve_;
  Tally tally_{budget_, request_.count_frames};
  Sorter sorter_{pool_, budget_, request_.options.temp_dir, [this](const ChunkPtr& batch) { write(batch); }};
  RundownCollector rundown_{workspace_};
  LinkCollector links_{budget_};
  std::vector<Source> sources_;
  Progress::Phase phase_ = Progress::Phase::kReading;
  bool is_copied_ = false;
  uint64_t rows_written_ = 0;
};

}  // namespace

void check_request(const Request& request, const FormatList& formats) {
  if (request.inputs.empty()) throw UsageError("no input is given");
  if (std::count(request.inputs.begin(), request.inputs.end(), "-") > 1)
    throw UsageError("standard input can be read only once");
  if (!request.from.empty()) formats.reader_named(request.from);
  if (request.memory != 0 && request.memory < MemoryBudget::kSmallest) {
    throw UsageError(fmt::format("--memory must be at least {}M", MemoryBudget::kSmallest >> 20));
  }
  if (!request.offsets_ns.empty() && request.offsets_ns.rbegin()->first >= request.inputs.size()) {
    throw UsageError(fmt::format("--offset names input {}, but inputs count from 0 and the last is {}",
                                 request.offsets_ns.rbegin()->first, request.inputs.size() - 1));
  }
  const Selection& selection = request.selection;
  if (selection.start && selection.end && selection.start->is_on_clock == selection.end->is_on_clock &&
      selection.end->ns <= selection.start->ns)
    throw UsageError("--end must be after --start");
  if (request.split.every_ns != 0 && request.split.size != 0)
    throw UsageError("choose one of --split-every and --split-size");
}

Report convert(const Request& request, const FormatList& formats, symbols::Binaries* binaries) {
  Report report;
  Losses losses;
  try {
    check_request(request, formats);
    Sieve::Hindsight hindsight;
    // The next reading opens its outputs before the last closes them, which the reader of a named pipe would notice.
    for (std::unique_ptr<Conversion> conversion;;) {
      conversion = std::make_unique<Conversion>(request, formats, binaries, losses, report, hindsight);
      report = {};
      losses.clear();
      try {
        conversion->run();
        break;
      } catch (const Sieve::Hindsight& shown) {
        hindsight = shown;
      }
    }
  } catch (const std::exception&) {
    report.fail_with_current_exception();
    if (binaries != nullptr && report.exit_code == ExitCode::kMachine) binaries->forget();
  }
  report.losses = losses.list();
  return report;
}

}  // namespace traceconv
