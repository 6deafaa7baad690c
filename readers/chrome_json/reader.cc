// The Chrome JSON reader's top level: an array of events, an object around one, or events one after another.
#include "converter/base/text/text.h"
#include "readers/chrome_json/event_list.h"
#include "readers/chrome_json/format.h"
#include "readers/chrome_json/losses.h"
#include "readers/chrome_json/system_trace.h"
#include "readers/common/json/document_head.h"
#include "readers/common/json/token_index.h"

namespace traceconv::chrome_json {
namespace {

// Whether the object that `text` starts with is an event, as far as `text` shows it.
bool is_bare_event(std::string_view text) {
  for (const std::string_view key : json::keys_of_object(text)) {
    if (key == "ph" || key == "traceEvents") return key == "ph";
  }
  return false;
}

class FileReader {
 public:
  FileReader(Input& input, TraceBuilder& trace)
      : input_(input), trace_(trace), text_(input, trace.losses, kRepairLosses), assembler_(trace, input.name()) {}

  void read() {
    for (bool in_object = false;; in_object = true) {
      try {
        in_object ? read_object() : read_document();
        while (text_.peek()) read_document();  // Files that were joined with `cat`.
        break;
      } catch (const json::TextFault& fault) {
        // A damaged header need not cost the events behind it.
        assembler_.add_fault(fault);
        if (!text_.skip_to("\"traceEvents\"")) break;
      }
    }
    assembler_.finish();
    if (!is_trace_)
      throw InputError(input_.name(), "this JSON is no Chrome trace: it has no traceEvents", error_id::kUnknownFormat);
  }

 private:
  void read_document() {
    assembler_.start_document();
    text_.skip_byte_order_mark();
    if (text_.take('[') ||
        (text_.peek() == '{' && is_bare_event(text_.look(Input::kHeadSize).substr(0, Input::kHeadSize)))) {
      read_list(ListKind::kEvents);
    } else if (text_.take('{')) {
      read_object();
    } else {
      text_.fail("expected '[' or '{'");
    }
  }

  void read_object() {
    while (text_.more('}')) {
      if (is_trace_ && !text_.peek()) {
        if (!assembler_.has_fault()) trace_.losses.add(kUnclosed, text_.place());
        return;
      }
      const Place place = text_.place();
      const std::string key = text_.key();
      if (key == "traceEvents") {
        if (!text_.take('[')) text_.fail("traceEvents is not an array");
        read_inner_list(ListKind::kEvents);
      } else if (key == "samples" && starts_with_objects() && text_.take('[')) {
        read_inner_list(ListKind::kSamples);
      } else if (key == "stackFrames" && text_.take('{')) {
        read_frames();
      } else if (key == "systemTraceEvents") {
        is_trace_ = true;
        if (read_system_trace(text_, trace_)) assembler_.note_events();
      } else {
        assembler_.add_file_key(key, text_.value(), place);
      }
    }
  }

  bool starts_with_objects() {
    constexpr size_t kLook = 256;
    return text_.peek() == '[' && trim(text_.look(kLook).substr(1, kLook - 1)).starts_with('{');
  }

  bool read_list(ListKind list) {
    is_trace_ = true;
    return read_event_list(list, text_, trace_, assembler_);
  }

  // Only an array that is the whole file may lack its end.
  void read_inner_list(ListKind list) {
    if (!read_list(list) && !assembler_.has_fault())
      assembler_.add_fault({json::TextFault::kCutShort, text_.position(), "the file ends inside the list of events"});
  }

  void read_frames() {
    while (text_.more('}')) {
      const std::string id = text_.key();
      assembler_.add_frame(id, text_.value().value_or(Value{}));
    }
  }

  Input& input_;
  TraceBuilder& trace_;
  json::TextStream text_;
  Assembler assembler_;
  bool is_trace_ = false;
};

void read_json(Input& input, TraceBuilder& trace) { FileReader(input, trace).read(); }

Match sniff_json(const Input& input, const FormatOptions& /*options*/) {
  Buffer storage;
  std::string_view head = trim(text_head(input, storage));
  // JSON allows no comment or Markdown fence, but the reader can say what is wrong with the file.
  const bool has_title = head.starts_with("//") || head.starts_with("```");
  if (has_title) head = trim(head.substr(std::min(head.find('\n'), head.size())));
  if (head.empty() || (head.front() != '[' && head.front() != '{')) return Match::kNo;
  const std::string_view inside = trim(head.substr(1));
  const std::string_view may_follow = head.front() == '[' ? "{,]" : "\"}";
  if (!inside.empty() && may_follow.find(inside.front()) == may_follow.npos) return Match::kNo;
  const auto has = [head](std::string_view key) { return head.find(key) != head.npos; };
  const bool has_trace_key =
      has("\"traceEvents\"") || has("\"ph\"") || has("\"systemTraceEvents\"") || has("\"stackFrames\"");
  if (has_title) return has_trace_key ? Match::kMaybe : Match::kNo;
  if (!has_trace_key) return Match::kMaybe;
  // Deeper in an object, those words may be another format's data.
  return head.front() == '[' || json::has_chrome_trace_key(json::keys_of_object(head)) ? Match::kSure : Match::kLikely;
}

}  // namespace

ReaderFormat reader_format() {
  return {
      .name = "chrome-json",
      .aliases = {"json", "chromium"},
      .summary = "Chrome trace events, from browsers, compilers, PyTorch and many tracers",
      .sniff = sniff_json,
      .read = read_json,
  };
}

}  // namespace traceconv::chrome_json
