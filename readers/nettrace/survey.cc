#include "readers/nettrace/survey.h"

#include <tsl/robin_map.h>

#include "converter/base/hash.h"
#include "converter/base/text/text.h"
#include "converter/symbols/names/dotnet_names.h"
#include "readers/nettrace/event_class.h"
#include "readers/nettrace/runtime_events.h"
#include "readers/nettrace/system_events.h"
#include "readers/nettrace/walker.h"

namespace traceconv::nettrace {
namespace {

constexpr LossKind kBadBookkeeping{"nettrace.bad_bookkeeping",
                                   "ignored malformed events about methods, modules or processes", Severity::kDamage};

std::string_view last_path_part(std::string_view path) { return path.substr(path.find_last_of("/\\") + 1); }

std::string program_name(std::string_view command_line) {
  const bool is_quoted = command_line.starts_with('"');
  if (is_quoted) command_line.remove_prefix(1);
  std::string_view name = last_path_part(command_line.substr(0, command_line.find(is_quoted ? '"' : ' ')));
  if (name.ends_with(".exe") || name.ends_with(".dll")) name.remove_suffix(4);
  return std::string(name);
}

// The runtime sleeps for the nominal interval between two rounds of samples, so a busy machine takes far fewer.
// The thread with the most samples was in every round, and gives the real interval.
class SampleClock {
 public:
  void add(uint64_t thread, int64_t time_ns, uint64_t offset) { add(thread, time_ns, offset, Gaps{time_ns}); }
  // Takes a thread's first sample of a block, and the gaps that follow it there.
  void add(uint64_t thread, int64_t time_ns, uint64_t offset, const Gaps& later) {
    Gaps& gaps = threads_.try_emplace(thread, Gaps{time_ns}).first.value();
    gaps.add(time_ns, offset);
    gaps = {later.last_ns, saturating_add(gaps.total_ns, later.total_ns), gaps.count + later.count,
            std::max(gaps.offset, later.offset)};
    if (gaps.count > busiest_.count || (gaps.count == busiest_.count && gaps.offset < busiest_.offset)) busiest_ = gaps;
  }
  int64_t interval_ns(int64_t nominal_ns) const {
    return busiest_.count == 0 ? nominal_ns : busiest_.total_ns / busiest_.count;
  }
  size_t size() const { return threads_.size(); }

 private:
  tsl::robin_map<uint64_t, Gaps, NumberHash> threads_;
  Gaps busiest_;
};

class Surveyor final : public Walker {
 public:
  Surveyor(const Input& input, const FileHeader& header, const Workspace& workspace, Survey& survey)
      : Walker(input, header),
        workspace_(workspace),
        survey_(survey),
        system_(survey, workspace.catalog, header.is_ours),
        charge_(workspace.budget, "threads and kinds of event") {}

  void run() {
    survey_.earliest_ns.assign(input_.size() / Survey::kStretchSize + 1, kInt64Max);
    workspace_.catalog.info.is_dotnet_runtime = !header_.has_made_leaves;
    Losses counted_by_second_pass;
    walk(workspace_, counted_by_second_pass);
    survey_.sample_interval_ns = clock_.interval_ns(header_.sample_interval_ns);
    std::vector<int64_t>& earliest = survey_.earliest_ns;
    for (size_t i = earliest.size() - 1; i > 0; --i) earliest[i - 1] = std::min(earliest[i - 1], earliest[i]);
    for (Program& program : survey_.programs) {
      program.methods.sort();
      program.regions.sort();
      program.symbols.sort();
      std::stable_sort(program.process.mappings.begin(), program.process.mappings.end(),
                       [](const MappingChange& a, const MappingChange& b) { return a.time_ns < b.time_ns; });
    }
  }

 private:
  struct Interest {
    Meaning meaning;
    uint32_t event_id;
    bool is_switch = false;
    TypeId cpu_sample = TypeId::kNone;
  };

  // The type of the event's rows, if they are a native profiler's main samples.
  TypeId cpu_sample_type(const EventMetadata& metadata) {
    if (metadata.provider != wire::kSampleProvider) return TypeId::kNone;
    EventClass samples(metadata, header_, false, workspace_.catalog);
    const bool is_cpu = samples.type().is_main && samples.role != wire::Role::kCpuCopy;
    return is_cpu ? samples.exact_type(EventClass::Flavour::kUsual) : TypeId::kNone;
  }

  bool reads_lists() const override { return false; }
  void prepare(LoadedBlock& block) const override {
    if (block.extent.kind == wire::BlockKind::kEvents) block.outline.read_groups_and_numbers(body_of(block), header_);
  }

  void on_metadata(EventMetadata metadata) override {
    const Meaning meaning = meaning_of(metadata, header_);
    TraceInfo& info = workspace_.catalog.info;
    const bool is_sample = metadata.provider == wire::kSampleProvider;
    info.has_switches |= is_sample && metadata.name == wire::kOffCpuEvent;
    if (!header_.is_ours && (is_sample || meaning == Meaning::kSystem)) info.is_dotnet_runtime = false;
    info.has_main_samples |= meaning == Meaning::kThreadSample ||
                             (is_sample && EventClass(metadata, header_, false, workspace_.catalog).type().is_main);
    if (meaning == Meaning::kThreadSample) survey_.thread_sample = metadata;
    const TypeId cpu_sample = cpu_sample_type(metadata);
    const bool is_switch = !header_.is_ours && sched_event_of(metadata) == SchedEvent::kSwitch;
    const bool is_wanted = (meaning >= Meaning::kMethodLoad && meaning <= Meaning::kThreadSample) ||
                           meaning == Meaning::kProcessInfo || meaning == Meaning::kSystem || is_switch ||
                           cpu_sample != TypeId::kNone;
    interests_.erase(metadata.id);
    if (is_wanted) interests_[metadata.id] = {meaning, metadata.event_id, is_switch, cpu_sample};
    for (const WireField& field : metadata.fields) {
      survey_.is_one_collect |= meaning == Meaning::kSystem && field.type == wire::TypeCode::kUtf8Unit;
    }
  }

  void on_thread(ThreadEntry thread) override {
    threads_[thread.index] = {thread.pid, thread.tid};
    sequences_.try_emplace(thread.index, 0);
  }
  void on_thread_removed(uint64_t index) override {
    threads_.erase(index);
    sequences_.erase(index);
  }
  void on_sequence_point(bool forgets_threads) override {
    if (!forgets_threads) return;
    threads_ = {};
    sequences_ = {};
  }

  void on_progress(uint64_t offset) override {
    earliest_ns_ = &survey_.earliest_ns[offset / Survey::kStretchSize];
    charge_.set((interests_.size() + threads_.size() + sequences_.size() + clock_.size()) * 64);
  }

  void on_checkpoint(uint64_t capture_thread, uint32_t sequence) override {
    uint32_t& last = sequences_.try_emplace(capture_thread, sequence).first.value();
    survey_.lost_events += lost_between(std::exchange(last, sequence), sequence, header_.is_v6);
  }

  void on_events(LoadedBlock& block) override {
    const BlockOutline& outline = block.outline;
    *earliest_ns_ = std::min(*earliest_ns_, outline.earliest_ns);
    survey_.lost_events += outline.lost_events;
    for (const auto& [capture_thread, numbers] : outline.numbers) {
      on_checkpoint(capture_thread, numbers.first - 1);
      sequences_[capture_thread] = numbers.last;
    }
    if (needs_rows(outline)) return take_notes(RowReader(body_of(block), header_.is_v6));
    for (const BlockOutline::Group& group : outline.groups) {
      const auto found = interests_.find(group.metadata_id);
      if (found == interests_.end()) continue;
      if (found->second.meaning == Meaning::kThreadSample) {
        clock_.add(group.thread, group.first_ns, group.first_offset, group.gaps);
      } else {
        take_note(found->second, Row{.thread = group.thread}, group.first_ns);
      }
    }
  }

  // Of samples the outline says enough, unless the block has several kinds, whose order it does not keep.
  bool needs_rows(const BlockOutline& outline) const {
    std::optional<uint32_t> samples;
    for (const BlockOutline::Group& group : outline.groups) {
      const auto found = interests_.find(group.metadata_id);
      if (found == interests_.end()) continue;
      if (found->second.meaning != Meaning::kThreadSample && found->second.cpu_sample == TypeId::kNone) return true;
      if (samples.value_or(group.metadata_id) != group.metadata_id) return true;
      samples = group.metadata_id;
    }
    return false;
  }

  void take_notes(RowReader rows) {
    while (const Row* row = rows.next()) {
      if (const auto found = interests_.find(row->metadata_id); found != interests_.end())
        take_note(found->second, *row, header_.time_ns(row->ticks));
    }
  }

  void take_note(const Interest& interest, const Row& row, int64_t time_ns) {
    if (interest.meaning == Meaning::kThreadSample) return clock_.add(row.thread, time_ns, row.offset);
    const auto thread = threads_.find(row.thread);
    if (interest.is_switch) {
      if (thread != threads_.end()) add_task(thread->second, payload_of(row).rest());
      return;
    }
    const int64_t pid = thread != threads_.end() ? thread->second.pid : header_.pid;
    if (interest.cpu_sample != TypeId::kNone) {
      survey_.cpu_sample = interest.cpu_sample;
      survey_.programs[survey_.current_program(pid)].has_cpu_samples = true;
      return;
    }
    try {
      if (interest.meaning == Meaning::kSystem) {
        if (interest.event_id > UINT8_MAX) return;
        return system_.add(static_cast<wire::SystemEvent>(interest.event_id), pid, time_ns, payload_of(row));
      }
      Program& program = survey_.programs[survey_.current_program(pid)];
      if (interest.meaning == Meaning::kProcessInfo) return add_process_info(program, payload_of(row));
      if (interest.meaning == Meaning::kModule) return add_module(program, payload_of(row));
      add_method(program, interest.meaning, time_ns, payload_of(row));
    } catch (const InputError& error) {
      workspace_.losses.add(kBadBookkeeping, input_.place(error.offset()), 1, error.cause());
    }
  }

  // The row's thread is the one that leaves the CPU.
  void add_task(const Survey::Task& task, std::string_view payload) {
    const std::optional<SchedSwitch> change = read_sched_switch(payload);
    if (!change) return;
    workspace_.catalog.info.has_switches = true;
    if (survey_.tasks.try_emplace(change->prev.tid, task).second) survey_.charge.add(64);
    const auto [name, is_new] = survey_.thread_names.try_emplace({task.pid, task.tid});
    if (is_new) survey_.charge.add(128);
    if (name->second != change->prev.name) name->second = repair_utf8(change->prev.name);
  }

  void add_process_info(Program& program, ByteCursor in) {
    program.process.command_line = read_utf16(in, "command line");
    if (program.process.name.empty()) program.process.name = program_name(program.process.command_line);
    survey_.is_linux = !in.empty() && read_utf16(in, "operating system") == "Linux";
  }

  void add_module(Program& program, ByteCursor in) {
    const auto id = in.read<uint64_t>("module id");
    in.skip(16, "assembly id and flags");
    Module module{read_utf16(in, "module path")};
    std::replace(module.path.begin(), module.path.end(), '\\', '/');
    const MappingId mapping = workspace_.catalog.intern(Mapping{workspace_.catalog.intern(module)});
    if (program.modules.insert_or_assign(id, mapping).second) survey_.charge.add(64);
  }

  void add_method(Program& program, Meaning meaning, int64_t time_ns, ByteCursor in) {
    in.skip(sizeof(uint64_t), "method id");
    const auto module_id = in.read<uint64_t>("module id");
    const auto start = in.read<uint64_t>("start address");
    const auto size = in.read<uint32_t>("method size");
    in.skip(2 * sizeof(uint32_t), "token and flags");
    const std::string type = read_utf16(in, "namespace");
    const std::string method = read_utf16(in, "method name");
    const std::string name = symbols::dotnet_method_name(type, method, read_utf16(in, "signature"));
    survey_.has_rundown |= meaning == Meaning::kMethodAtEnd;
    if (size == 0) return;

    CodeRanges<Program::Method>::Range range{start, start + size - 1, {module_id, workspace_.catalog.intern(name)}};
    if (meaning == Meaning::kMethodLoad) range.loaded_ns = time_ns;
    if (meaning == Meaning::kMethodUnload) range.gone_ns = time_ns;
    if (meaning == Meaning::kMethodAtEnd) range.gone_ns = kInt64Max - 1;
    program.methods.add(range);
    survey_.charge.add(2 * sizeof(range));
  }

  const Workspace& workspace_;
  Survey& survey_;
  SystemEvents system_;
  SampleClock clock_;
  MemoryCharge charge_;
  tsl::robin_map<uint32_t, Interest, NumberHash> interests_;    // By metadata id.
  tsl::robin_map<uint64_t, Survey::Task, NumberHash> threads_;  // By thread index.
  tsl::robin_map<uint64_t, uint32_t, NumberHash> sequences_;    // The last number of each capture thread.
  int64_t* earliest_ns_ = nullptr;
};

}  // namespace

uint32_t Survey::current_program(int64_t pid) {
  const auto found = programs_of_pid.find(pid);
  return found != programs_of_pid.end() ? found->second.back() : add_program(pid, 0);
}

uint32_t Survey::add_program(int64_t pid, uint64_t first_offset) {
  charge.add(sizeof(Program) + 128);
  programs.push_back({first_offset, Process{pid}});
  return programs_of_pid[pid].emplace_back(programs.size() - 1);
}

Survey survey_file(const Input& input, const FileHeader& header, const Workspace& workspace) {
  Survey survey(workspace.budget);
  Surveyor(input, header, workspace, survey).run();
  return survey;
}

}  // namespace traceconv::nettrace
