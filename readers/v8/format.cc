// V8's CPU and heap profiles: one object, whose call tree and columns of samples may come in any order.
#include "readers/v8/format.h"

#include <optional>
#include <string>

#include "converter/base/text/text.h"
#include "readers/common/json/document.h"
#include "readers/common/json/document_head.h"
#include "readers/common/json/values.h"
#include "readers/v8/losses.h"
#include "readers/v8/nodes.h"
#include "readers/v8/samples.h"

namespace traceconv::v8 {
namespace {

// For the text of a list, of which only the start is known.
bool starts_with_number(std::string_view list) {
  return list.starts_with('[') && trim(list.substr(1)).find_first_of("-0123456789") == 0;
}

class ProfileReader {
 public:
  ProfileReader(Input& input, TraceBuilder& trace)
      : input_(input), trace_(trace), text_(input, trace.losses, kRepairLosses), tree_(trace), columns_(trace) {}

  void read() {
    const std::optional<json::TextFault> fault =
        json::read_document(text_, [this](const std::string& key) { read_member(key); });
    const bool has_times = samples_.leaves.rows != 0 && samples_.times.rows != 0;
    if (fault) {
      const std::string cause = fault->position.describe(fault->cause);
      if (tree_.empty() || !(is_heap_ || has_times))
        throw InputError(input_.name(), cause + ", before any sample has its stack and its time");
      trace_.losses.add(fault->kind == json::TextFault::kCutShort ? kCutShort : kDamaged,
                        input_.place(fault->position.offset), 1, cause);
    }
    if (tree_.empty()) throw InputError(input_.name(), "this JSON is no V8 profile: it has no nodes and no head");
    trace_.frames_have_names = true;
    if (is_heap_) {
      add_live_bytes(trace_, tree_);
    } else if (has_times) {
      add_timed_samples(trace_, tree_, columns_, samples_);
    } else {
      add_counted_samples(trace_, tree_, columns_, samples_.leaves);
    }
  }

 private:
  void read_member(const std::string& key) {
    if (key == "nodes") {
      read_listed_nodes(text_, trace_, tree_);
    } else if (key == "head") {
      read_nested_nodes(text_, trace_, tree_, is_heap_);
    } else if (key == "samples" && !is_heap_) {
      columns_.read(text_, samples_.leaves);
    } else if (key == "timeDeltas" || (key == "timestamps" && !samples_.has_deltas)) {
      samples_.has_deltas = key == "timeDeltas";
      columns_.read(text_, samples_.times);
    } else if (key == "startTime") {
      samples_.start_ns = json::time_of(text_.value().value_or(Value{})).value_or(0);
    } else if ((key == "result" || key == "profile") && wrappers_ < 2 && text_.peek() == '{') {
      ++wrappers_;  // The inspector's answer, saved whole.
      json::read_members(text_, [this](const std::string& inner) { read_member(inner); });
    } else {
      text_.skip_value();
      if (key != "endTime") trace_.losses.add_named(kUnusedKey, key);
    }
  }

  Input& input_;
  TraceBuilder& trace_;
  json::TextStream text_;
  CallTree tree_;
  json::NumberColumns columns_;
  SampleColumns samples_;
  bool is_heap_ = false;
  int wrappers_ = 0;
};

void read_v8(Input& input, TraceBuilder& trace) { ProfileReader(input, trace).read(); }

Match sniff_v8(const Input& input, const FormatOptions& /*options*/) {
  const json::DocumentHead head(input);
  const bool has_tree = head.has("nodes", {"callFrame", "functionName"}) ||
                        head.has("head", {"callFrame", "functionName", "selfSize", "hitCount", "callUID"});
  const bool is_wrapped = (head.has("profile", {"nodes", "head"}) || head.has("result", {"profile"})) &&
                          (head.value("profile").find("\"functionName\"") != std::string_view::npos ||
                           head.value("result").find("\"functionName\"") != std::string_view::npos);
  // A column may hide the tree.
  const std::string_view open = head.open_key();
  const bool has_column = open == "samples" || open == "timeDeltas" || open == "timestamps";
  const bool fits =
      has_tree || is_wrapped || (has_column && starts_with_number(head.value(open))) || head.has("samples", {"nodeId"});
  return fits ? Match::kSure : Match::kNo;
}

}  // namespace

ReaderFormat reader_format() {
  return {
      .name = "v8",
      .aliases = {"cpuprofile", "heapprofile"},
      .summary = "CPU and heap profiles of Node, Deno and Chrome (.cpuprofile, .heapprofile)",
      .sniff = sniff_v8,
      .read = read_v8,
  };
}

}  // namespace traceconv::v8
