#include "writers/nettrace/symbols.h"

#include <algorithm>

#include "converter/base/byte_cursor.h"
#include "converter/base/sort_by_number.h"
#include "converter/base/text/text.h"

namespace traceconv::nettrace_writer {
namespace {

constexpr LossKind kLongSymbol{"nettrace.long_symbol", "shortened function names that do not fit an event"};
constexpr LossKind kSharedAddress{"nettrace.shared_address",
                                  "return addresses are also the start of another function, and show its name"};

struct NamedAddress {
  uint64_t address;
  StringId function;
  ModuleId module;
  bool is_return;
};

struct Run {
  uint64_t first;
  uint64_t last;
  StringId function;
  ModuleId module;
  uint64_t mapping_id;
};

// TraceEvent cuts a name of the form "A [B] C[D]" down to C, as it should for .NET's JIT. A final space prevents it.
bool looks_like_managed_method(std::string_view name) {
  return name.ends_with(']') && name.find(" [") != std::string_view::npos && name.find("] ") != std::string_view::npos;
}

// The symbols of a few processes.
struct SymbolJob {
  uint32_t first_space = 0;
  uint32_t end_space = 0;
  std::vector<Run> runs;
  std::vector<size_t> run_ends;  // For each process.
  // Scratch space, for the process at hand.
  std::vector<NamedAddress> addresses;
  std::vector<std::pair<uint64_t, AddressBook::Range>> ranges;
  Buffer scratch;
};

class SymbolFinder {
 public:
  SymbolFinder(const Workspace& workspace, const AddressBook& addresses, SymbolJob& job)
      : catalog_(workspace.catalog), losses_(workspace.losses), book_(addresses), job_(job) {}

  void run() {
    job_.runs.clear();
    job_.run_ends.clear();
    for (uint32_t space = job_.first_space; space < job_.end_space; ++space) {
      add_process(static_cast<SpaceId>(space));
      job_.run_ends.push_back(job_.runs.size());
    }
  }

 private:
  void add_process(SpaceId space) {
    job_.addresses.clear();
    const ArrayView<FrameId> real(book_.real_frames(space, job_.scratch), ByteOrder::kLittle);
    for (size_t i = 0; i < real.size(); ++i) {
      constexpr size_t kAhead = 16;
      if (i + kAhead < real.size()) __builtin_prefetch(&catalog_[real[i + kAhead]]);
      add(real[i], catalog_[real[i]].address);
    }
    book_.for_each_altered_frame(space, [this](FrameId frame, uint64_t address) { add(frame, address); });
    sort();
    add_runs(space);
  }

  void add(FrameId id, uint64_t address) {
    if (address == 0) return;
    const Frame& frame = catalog_[id];
    const ModuleId module = catalog_[frame.mapping].module;
    const std::span<const Line> lines = book_.lines_of(id);
    for (size_t k = 0, count = book_.address_count(id, address); k < count; ++k) {
      const StringId function = lines.empty() ? StringId::kNone : lines[lines.size() - count + k].function;
      job_.addresses.push_back({address + k * AddressBook::kStride, function, module, frame.is_return != 0});
    }
  }

  // Of two frames at one address, the interrupted instruction names it.
  void sort() {
    std::vector<NamedAddress>& all = job_.addresses;
    sort_by_number<&NamedAddress::address>(std::span(all), [this](const NamedAddress& a, const NamedAddress& b) {
      return a.is_return != b.is_return ? b.is_return : catalog_[a.function] < catalog_[b.function];
    });
    const auto is_shared = [this](const NamedAddress& a, const NamedAddress& b) {
      if (a.address == b.address && a.function != b.function) losses_.add(kSharedAddress);
      return a.address == b.address;
    };
    all.erase(std::unique(all.begin(), all.end(), is_shared), all.end());
  }

  void add_runs(SpaceId space) {
    const auto runs_before = std::ssize(job_.runs);
    const std::vector<NamedAddress>& sorted = job_.addresses;
    book_.list_ranges(space, job_.ranges);
    auto range = job_.ranges.begin();
    for (size_t first = 0, next = 0; first < sorted.size(); first = next) {
      while (range->second.end <= sorted[first].address) ++range;
      const uint64_t limit = range->second.end;
      while (next < sorted.size() && sorted[next].function == sorted[first].function && sorted[next].address < limit) {
        ++next;
      }
      if (sorted[first].function == StringId::kNone) continue;
      // The end is inclusive, but was exclusive before TraceEvent 3.2.3: one more byte serves both.
      const uint64_t last = sorted[next - 1].address;
      const bool has_room = next == sorted.size() || sorted[next].address > last + 1;
      const uint64_t mapping_id = range->second.mapping_id;
      job_.runs.push_back({sorted[first].address, has_room && last + 1 != UINT64_MAX ? last + 1 : last,
                           sorted[first].function, sorted[first].module,
                           mapping_id != 0 ? mapping_id : book_.any_mapping_id(space)});
    }
    // TraceEvent takes each symbol's addresses out of a sorted array, which is quadratic from the front.
    std::reverse(job_.runs.begin() + runs_before, job_.runs.end());
  }

  const Catalog& catalog_;
  Losses& losses_;
  const AddressBook& book_;
  SymbolJob& job_;
};

class SymbolWriter {
 public:
  SymbolWriter(const Workspace& workspace, const SystemEvents& events, const AddressBook::Announce& announce)
      : catalog_(workspace.catalog), losses_(workspace.losses), events_(events), announce_(announce) {}

  void add_symbols(std::span<const Run> runs) {
    for (const Run& run : runs) {
      payload_.clear();
      for (const uint64_t number : {++count_, run.mapping_id, run.first, run.last}) payload_.put_varint(number);
      const std::string_view name = catalog_[run.function];
      const bool needs_guard = catalog_[run.module].kind != ModuleKind::kJit && looks_like_managed_method(name);
      if (!(needs_guard ? put_short_utf8(payload_, std::string(name) + ' ') : put_short_utf8(payload_, name)))
        losses_.add(kLongSymbol);
      announce_(events_.symbol, kSystemCapture, payload_.view());
    }
  }

  // A cut drops the runtime's rundown, which is at the end, so this one takes its place.
  void add_rundown(std::span<const Run> runs, const Processes::Space& process) {
    std::map<std::string, uint64_t> module_ids;  // By path.
    for (const Run& run : runs) {
      if (process.has_whole_rundown && !AddressBook::is_invented(run.first)) continue;
      const std::string& path = catalog_[run.module].path;
      uint64_t& module_id = module_ids[path.empty() ? shown_process_name(catalog_, process.process) : path];
      if (module_id == 0) module_id = kFirstId + ++count_;
      add_method(run, module_id, process);
    }
    // A module that came before its methods would be shown in lower case.
    for (const auto& [path, id] : module_ids) {
      payload_.clear();
      for (const uint64_t number : {id, /*assembly*/ id, /*flags*/ uint64_t{0}}) payload_.put(number);
      finish_event(events_.module, {repair_utf8(path), /*native path*/ ""}, process);
    }
  }

 private:
  static constexpr uint64_t kFirstId = uint64_t{0x70} << 56;  // The runtime's ids are addresses.
  static constexpr size_t kMaxTextUnits = 10'000;             // Three of them fit a payload.

  // Viewers show the namespace, a dot, the name, and the signature from its parenthesis.
  void add_method(const Run& run, uint64_t module_id, const Processes::Space& process) {
    constexpr uint32_t kJitted = 8;
    const std::string_view whole = catalog_[run.function];
    const std::string_view qualified = whole.substr(0, whole.find('('));
    size_t dot = qualified.rfind('.');
    if (dot != std::string_view::npos && dot != 0 && qualified[dot - 1] == '.') --dot;  // Of ".ctor".
    const bool has_namespace = dot != std::string_view::npos;
    payload_.clear();
    for (const uint64_t number : {kFirstId + ++count_, module_id, run.first}) payload_.put(number);
    for (const uint32_t number : {static_cast<uint32_t>(run.last - run.first + 1), /*token*/ 0U, kJitted})
      payload_.put(number);
    finish_event(events_.method,
                 {qualified.substr(0, has_namespace ? dot : 0), qualified.substr(has_namespace ? dot + 1 : 0),
                  whole.substr(qualified.size())},
                 process);
  }

  void finish_event(uint32_t metadata_id, std::initializer_list<std::string_view> texts,
                    const Processes::Space& process) {
    PayloadWriter out(payload_, kMaxTextUnits);
    for (const std::string_view text : texts) out.text(text);
    if (out.was_cut) losses_.add(kLongSymbol);
    payload_.put(/*runtime instance*/ uint16_t{0});
    announce_(metadata_id, process.thread, payload_.view());
  }

  const Catalog& catalog_;
  Losses& losses_;
  const SystemEvents& events_;
  const AddressBook::Announce& announce_;
  uint64_t count_ = 0;
  Buffer payload_;
};

}  // namespace

void write_symbols(const Workspace& workspace, const AddressBook& addresses, const SystemEvents& events,
                   const AddressBook::Announce& announce) {
  SymbolWriter writer(workspace, events, announce);
  const auto commit = [&](SymbolJob& job) {
    size_t first = 0;
    for (uint32_t space = job.first_space; const size_t end : job.run_ends) {
      const std::span<const Run> runs = std::span(job.runs).subspan(first, end - first);
      const Processes::Space& process = addresses.process(static_cast<SpaceId>(space++));
      events.is_runtime_form ? writer.add_rundown(runs, process) : writer.add_symbols(runs);
      first = end;
    }
  };
  OrderedJobs<SymbolJob> jobs(
      workspace.pool, workspace.budget, [&](SymbolJob& job) { SymbolFinder(workspace, addresses, job).run(); }, commit);
  constexpr size_t kFramesInJob = 4096;
  for (uint32_t space = 1; space < addresses.space_limit();) {
    SymbolJob& job = jobs.next();
    job.first_space = space;
    for (size_t frames = 0; space < addresses.space_limit() && frames < kFramesInJob; ++space)
      frames += 1 + addresses.frame_count(static_cast<SpaceId>(space));
    job.end_space = space;
    jobs.submit();
  }
  jobs.drain();
}

}  // namespace traceconv::nettrace_writer
