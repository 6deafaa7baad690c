#include "readers/firefox/document.h"

#include <algorithm>
#include <initializer_list>

#include "converter/base/text/text.h"
#include "readers/firefox/losses.h"
#include "schemas/firefox.h"

namespace traceconv::firefox {
namespace {

bool is_any(std::string_view key, std::initializer_list<std::string_view> keys) {
  return std::ranges::find(keys, key) != keys.end();
}

// Calls `close` also when `read` meets a fault, so that what came before it stays a sound value.
template <typename Read, typename Close>
void read_and_close(Read read, Close close) {
  try {
    read();
  } catch (const json::TextFault&) {
    close(false);
    throw;
  }
  close(true);
}

template <typename Handle, typename Read>
void read_handle(Buffer& to, Read read) {
  Handle handle;
  read_and_close([&] { read(handle); },
                 [&](bool) {
                   ValueWriter(to).bytes({reinterpret_cast<const char*>(&handle), sizeof handle});
                 });
}

}  // namespace

Document::Document(Input& input, TraceBuilder& trace)
    : trace_(trace),
      text_(input, trace.losses, kRepairLosses),
      numbers_(trace),
      values_(trace, input.name()),
      outlines_(trace.options.temp_dir) {
  try {
    text_.skip_byte_order_mark();
    read_object(Part::kProcess, root_);
    if (text_.peek()) text_.fail("text follows the profile; give several profiles as several files");
  } catch (const json::TextFault& fault) {
    fault_ = fault;
  }
  values_.finish();
}

Document::Part Document::part_of(Part object, std::string_view key) {
  if (object == Part::kProcess) {
    if (key == "meta") return Part::kSmall;
    if (key == "libs") return Part::kValues;
    if (key == "shared") return Part::kThread;
    if (key == "processes") return Part::kProcesses;
    if (key == "threads" || key == "counters") return Part::kThreads;
    return is_any(key, {"pages", "pausedRanges", "profilerOverhead"}) ? Part::kViewerDetail : Part::kIgnored;
  }
  if (object == Part::kThread) {
    if (key == "markers") return Part::kMarkers;
    if (is_any(key, {"samples", "stackTable", "frameTable", "funcTable", "resourceTable", "sources", "jsAllocations",
                     "nativeAllocations"}))
      return Part::kTable;
    if (is_any(key, {"stringTable", "stringArray", "libs"})) return Part::kValues;
    if (key == "sampleGroups" || key == "sample_groups") return Part::kThreads;
    if (is_any(key, {"name", "processName", "pid", "tid", "eTLD+1", "category", "display", firefox_schema::kOwnKey}))
      return Part::kSmall;
    return is_any(key, {"pausedRanges", "tracedObjectShapes", "jsTracer"}) ? Part::kViewerDetail : Part::kIgnored;
  }
  if (is_any(key, {"schema", "length", "weightType"})) return Part::kSmall;
  if (key == "data") return object == Part::kMarkers ? Part::kMarkerData : Part::kNumbers;
  const bool is_column =
      is_any(key, {"stack",        "time",      "timeDeltas", "weight",   "threadCPUDelta", "eventDelay", "name",
                   "phase",        "startTime", "endTime",    "category", "count",          "number",     "prefix",
                   "prefixOffset", "frame",     "func",       "line",     "address",        "lib",        "flags",
                   "source",       "fileName",  "resource",   "filename", "lineNumber",     "type"});
  return is_column ? Part::kNumbers : Part::kIgnored;
}

void Document::read_object(Part part, Buffer& to) {
  constexpr size_t kMaxDepth = 32;
  ValueWriter out(to);
  const size_t object = out.begin_object();
  const auto read = [&] {
    if (text_.peek() == 'n' && text_.value()) return;
    if (++depth_ > kMaxDepth) text_.fail("processes nest too deeply");
    if (!text_.take('{')) text_.fail("expected an object");
    while (text_.more('}')) {
      if (to.size() > 2 * json::TextStream::kMaxValueSize) text_.fail("this object has too many members");
      const std::string key = text_.key();
      if (depth_ == 1 && key == "traceEvents")
        throw InputError(text_.place(), "this looks like a Chrome trace after all; try --from chrome-json");
      read_member(part_of(part, key), key, to);
    }
    --depth_;
  };
  read_and_close(read, [&](bool is_whole) {
    if (!is_whole) {
      out.key(kIsCut);
      out.boolean(true);
    }
    out.end(object);
  });
}

void Document::read_member(Part part, const std::string& key, Buffer& to) {
  ValueWriter out(to);
  if (part == Part::kIgnored) return text_.skip_value();
  if (part == Part::kViewerDetail) {
    constexpr size_t kLook = 64;
    if (text_.peek() != 'n' && !trim(text_.look(kLook).substr(0, kLook).substr(text_.peek() ? 1 : 0)).starts_with(']'))
      trace_.losses.add_named(kViewerDetails, key);
    return text_.skip_value();
  }
  if (part == Part::kSmall) {
    const std::optional<Value> value = text_.value();
    if (!value) text_.fail("the value of " + key + " has more than 8 MiB");
    out.key(key);
    return out.copy(*value);
  }
  out.key(key);
  if (part <= Part::kMarkers) return read_object(part, to);
  if (part <= Part::kThreads) return read_outlines(part == Part::kProcesses ? Part::kProcess : Part::kThread, to);
  if (part == Part::kNumbers)
    return read_handle<json::NumberColumn>(to, [&](json::NumberColumn& column) { numbers_.read(text_, column); });
  const bool only_stacks = part == Part::kMarkerData && !trace_.wants_args;
  read_handle<ValueList>(to, [&](ValueList& list) { values_.read(text_, list, only_stacks); });
}

void Document::read_outlines(Part item, Buffer& to) {
  ValueWriter out(to);
  const size_t list = out.begin_array();
  Buffer outline;
  const auto read_one = [&] {
    outline.clear();
    read_and_close([&] { read_object(item, outline); },
                   [&](bool) {
                     out.unsigned_integer(outlines_.size());
                     outlines_.add(outline.view());
                   });
  };
  const auto read = [&] {
    if (!text_.take('[')) return read_one();  // Old counters have their one group of samples without a list.
    while (text_.more(']')) {
      if (to.size() > 2 * json::TextStream::kMaxValueSize) text_.fail("this list has too many items");
      read_one();
    }
  };
  read_and_close(read, [&](bool) { out.end(list); });
}

}  // namespace traceconv::firefox
