// The top level of the reader of Firefox's profiles: Gecko's own layout, and the processed one that samply writes too.
#include "readers/firefox/format.h"

#include <charconv>
#include <map>

#include "converter/ir/conventions.h"
#include "converter/symbols/binaries.h"
#include "converter/symbols/finder.h"
#include "readers/common/json/document_head.h"
#include "readers/firefox/event_maker.h"
#include "readers/firefox/losses.h"
#include "schemas/firefox.h"

namespace traceconv::firefox {
namespace {

constexpr std::string_view kBinaryMagic = "\xdc\xdfJSLB";

// Of "7", and of "7.1", which is how samply tells the next one of that number from it.
int64_t number_in_id(std::string_view id) {
  int64_t number = 0;
  std::from_chars(id.data(), id.data() + id.size(), number);
  return number;
}

std::string text_in(const Value& object, std::string_view key) { return json::id_text_of(json::member(object, key)); }

class ProfileReader {
 public:
  ProfileReader(Input& input, TraceBuilder& trace)
      : file_(input.name()),
        trace_(trace),
        catalog_(trace.catalog),
        document_(input, trace),
        charge_(trace.budget, "processes"),
        events_(trace, document_) {}

  void read() {
    const Value meta = json::member(document_.root(), "meta");
    if (const std::optional<json::TextFault>& fault = document_.fault()) {
      if (meta.kind == ValueKind::kNull) throw InputError(file_, fault->position.describe(fault->cause));
      add_fault(trace_.losses, file_, *fault);
    }
    Meta::check_version(meta, file_);
    root_meta_ = Meta::of_profile(meta, catalog_);
    // Only a build id or --symfs can tie a file of this machine to the profile.
    trace_.binaries.finder().set_origin(file_, {.is_this_host = false});
    survey_samples(document_.root());
    read_process(document_.root(), std::make_shared<const Meta>(root_meta_));
    events_.finish();
  }

 private:
  void survey_samples(const Value& process) {
    document_.for_each_outline(json::member(process, "threads"), [&](const Value& thread) {
      is_cpu_time_ = is_cpu_time_ && weighs_cpu_time(document_, thread, root_meta_);
    });
    document_.for_each_outline(json::member(process, "processes"), [&](const Value& child) { survey_samples(child); });
  }

  // The processed layout is one such object for all processes.
  void read_process(const Value& process, const std::shared_ptr<const Meta>& meta) {
    Libraries libraries(trace_, document_, json::member(process, "libs"), origin_);
    const Value shared = json::member(process, "shared");
    const auto shared_strings = std::make_shared<const Strings>(trace_, document_, json::member(shared, "stringArray"));
    const auto shared_lookup =
        std::make_shared<const Lookup>(trace_, document_, shared, shared, shared_strings, libraries);
    ProcessId first = ProcessId::kNone;
    document_.for_each_outline(json::member(process, "threads"), [&](const Value& thread) {
      if (thread.bytes.empty()) return;
      EventMaker::Thread made{add_thread(thread), meta, shared_lookup};
      if (first == ProcessId::kNone) first = catalog_[made.track].process;
      if (json::member(shared, "stackTable").kind == ValueKind::kNull) {
        std::optional<Libraries> own;  // Before version 41.
        if (const Value list = json::member(thread, "libs"); list.kind != ValueKind::kNull)
          own.emplace(trace_, document_, list, origin_);
        made.lookup =
            std::make_shared<const Lookup>(trace_, document_, thread, shared, shared_strings, own ? *own : libraries);
      }
      read_thread(thread, made);
    });
    document_.for_each_outline(json::member(process, "counters"),
                               [&](const Value& counter) { read_counter(counter, first, *meta); });
    document_.for_each_outline(json::member(process, "processes"), [&](const Value& child) {
      read_process(child,
                   std::make_shared<const Meta>(Meta::of_process(json::member(child, "meta"), root_meta_, catalog_)));
    });
  }

  void read_thread(const Value& thread, const EventMaker::Thread& made) {
    events_.add_samples(made, json::member(thread, "samples"),
                        kind_of_samples(catalog_, thread, *made.meta, is_cpu_time_));
    for (const bool is_native : {false, true}) {
      const Value table = json::member(thread, is_native ? "nativeAllocations" : "jsAllocations");
      if (table.kind == ValueKind::kObject) events_.add_samples(made, table, kind_of_allocations(catalog_, is_native));
    }
    events_.add_markers(made, json::member(thread, "markers"));
  }

  // Gecko's counters belong to the process whose profile they are in.
  void read_counter(const Value& counter, ProcessId around, const Meta& meta) {
    const std::string pid = text_in(counter, "pid");
    Track track{.kind = TrackKind::kCounter,
                .process = pid.empty() ? around : process_of(pid),
                .name = text_in(counter, "name"),
                .unit = text_in(json::member(counter, "display"), "unit")};
    const std::string category = text_in(counter, "category");
    if (category == "Memory" || category == "Bandwidth") track.unit = "bytes";
    if (category == "power") track.unit = "pWh";
    if (track.unit == "percent") track.unit.clear();  // That is what the viewer makes of CPU time.
    events_.add_counter(track, meta, json::member(counter, "samples"));
    for (const char* key : {"sampleGroups", "sample_groups"}) {
      document_.for_each_outline(json::member(counter, key), [&](const Value& group) {
        events_.add_counter(track, meta, json::member(group, "samples"));
      });
    }
  }

  ProcessId process_of(const std::string& pid) {
    if (pid == firefox_schema::kNoProcess) return ProcessId::kNone;
    ProcessId& known = processes_[pid];
    if (known == ProcessId::kNone) {
      known = catalog_.add(Process{.pid = number_in_id(pid)});
      charge_.add(static_cast<int64_t>(pid.size() + 80));
    }
    return known;
  }

  TrackId add_thread(const Value& thread) {
    const ProcessId id = process_of(text_in(thread, "pid"));
    if (id == ProcessId::kNone && catalog_.info.is_profile) return trace_.threads.global_track();
    if (id == ProcessId::kNone) return catalog_.add(Track{.kind = TrackKind::kLane, .name = text_in(thread, "name")});
    Process& process = catalog_.edit(id);
    if (process.name.empty()) process.name = text_in(thread, "processName");
    if (const std::string site = text_in(thread, "eTLD+1"); !site.empty() && process.attributes.empty()) {
      Buffer labels;
      add_attribute(labels, AttributeKind::kProperty, kProcessLabels).string(site);
      process.attributes = labels.view();
    }
    return catalog_.add(
        Track{.process = id, .tid = number_in_id(text_in(thread, "tid")), .name = text_in(thread, "name")});
  }

  const std::string file_;
  TraceBuilder& trace_;
  Catalog& catalog_;
  const Document document_;
  MemoryCharge charge_;
  Libraries::Origin origin_{file_};
  Meta root_meta_;
  bool is_cpu_time_ = true;
  std::map<std::string, ProcessId> processes_;
  EventMaker events_;
};

void read_profile(Input& input, TraceBuilder& trace) {
  if (input.head().starts_with(kBinaryMagic)) {
    throw InputError(input.name(),
                     "this is a Firefox profile in the binary JSLB container, which traceconv does not read; save it "
                     "as JSON",
                     error_id::kForeignFormat);
  }
  ProfileReader(input, trace).read();
}

// Any member may be the one that fills the head.
Match sniff_profile(const Input& input, const FormatOptions& /*options*/) {
  if (input.head().starts_with(kBinaryMagic)) return Match::kSure;
  const json::DocumentHead head(input);
  const std::string_view open = head.open_key();
  const bool is_profile =
      head.has("meta", {"preprocessedProfileVersion", "processType", "markerSchema", "stackwalk", "categories"}) ||
      head.has("libs", {"breakpadId", "debugName", "codeId"}) ||
      head.has("threads",
               {"samples", "markers", "stackTable", "frameTable", "funcTable", "resourceTable", "nativeSymbols",
                "stringTable", "stringArray", "processType", "jsAllocations", "nativeAllocations"}) ||
      head.has("shared", {"stringArray", "stackTable", "frameTable", "funcTable", "resourceTable", "nativeSymbols",
                          "sources", "sourceLocationTable"}) ||
      head.has("processes", {"meta", "libs", "threads", "counters", "pages", "sources"}) ||
      head.has("counters", {"samples", "sampleGroups", "sample_groups"}) || head.has("pages", {"innerWindowID"}) ||
      head.has("sources", {"schema", "data"}) || open == "profilerOverhead" || open == "profilingLog" ||
      open == "profileGatheringLog" || open == "pausedRanges";
  return is_profile ? Match::kSure : Match::kNo;
}

}  // namespace

ReaderFormat reader_format() {
  return {
      .name = "firefox",
      .aliases = {"gecko", "samply"},
      .summary = "profiles of Firefox and samply, with markers and counters",
      .sniff = sniff_profile,
      .read = read_profile,
  };
}

}  // namespace traceconv::firefox
