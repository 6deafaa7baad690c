// Folded stacks: each line is "root;...;leaf COUNT".
#include "readers/folded/format.h"

#include <algorithm>

#include "converter/base/string_index.h"
#include "converter/base/text/line_blocks.h"
#include "converter/base/text/text.h"
#include "readers/common/holes.h"
#include "readers/folded/line.h"

namespace traceconv::folded {
namespace {

constexpr LossKind kBadLine{"folded.bad_line", "skipped lines that are not a stack and a count", Severity::kDamage};
constexpr LossKind kNoLineEnd{"folded.no_line_end", "the last line has no line end, so its count may be cut",
                              Severity::kNote};
constexpr LossKind kRoundedCount{"folded.rounded_count", "rounded counts to whole numbers"};
constexpr LossKind kBadText{"folded.bad_utf8", "replaced bytes that are not UTF-8 in names"};

class FoldedReader {
 public:
  FoldedReader(Input& input, TraceBuilder& trace)
      : input_(input), trace_(trace), charge_(trace.budget, "distinct names") {
    row_.kind = Kind::kSample;
    row_.flags = Event::kHasValue;
    row_.track = trace.threads.global_track();
    row_.type = trace.catalog.intern(RecordType{.name = "samples",
                                                .source_name = "samples",
                                                .metric = {MetricKind::kCount, "samples", "count"},
                                                .is_main = true,
                                                .is_aggregate = true});
    trace.catalog.info.is_profile = true;
    trace.catalog.info.list_sample_type(row_.type);
  }

  void read() {
    const std::unique_ptr<ByteSource> text = open_text(input_);
    LineBlocks blocks(*text, {.longest_line = kMaxRecordSize});
    for (LineBlock block; blocks.next(block);) {
      while (block.next(line_)) add_line(line_.text);
    }
    if (!has_stacks_ && !first_fault_.empty()) throw InputError(input_.name(), first_fault_);
  }

 private:
  void add_line(std::string_view text) {
    if (text.size() > kMaxRecordSize) return refuse_line("is longer than 64 MiB");
    if (!line_.has_end && parse_line(text) && text.back() >= '0') trace_.losses.add(kNoLineEnd, place());
    // A carriage return on its own ends a line too.
    for (size_t end = 0; (end = text.find('\r')) != std::string_view::npos; text.remove_prefix(end + 1))
      add_stack(text.substr(0, end));
    add_stack(text);
  }

  void add_stack(std::string_view text) {
    if (text.find(kHole) != std::string_view::npos) return refuse_line("has a hole of zero bytes");
    const std::optional<StackLine> line = parse_line(text);
    if (!line) {
      if (!is_blank_or_comment(text)) refuse_line("does not end with a count that fits 64 bits");
      return;
    }
    if (line->is_rounded) trace_.losses.add(kRoundedCount, place());
    stack_.clear();
    // One frame beyond the limit is enough for the cut to be counted.
    for (std::string_view rest = line->stack; stack_.size() <= kMaxStackDepth;) {
      const size_t separator = rest.rfind(';');
      stack_.push_back(frame_named(rest.substr(separator + 1)));
      if (separator == std::string_view::npos) break;
      rest = rest.substr(0, separator);
    }
    row_.value = static_cast<uint64_t>(line->count);
    trace_.add(row_, {.stack = stack_});
    has_stacks_ = true;
  }

  FrameId frame_named(std::string_view name) {
    const StringIndex::Entry entry = names_.add(name);
    if (entry.is_new) {
      if (!is_utf8(name)) trace_.losses.add(kBadText, place());
      frames_.push_back(trace_.catalog.intern_frame(name));
      charge_.set(names_.memory() + frames_.size() * sizeof(FrameId));
    }
    return frames_[entry.index];
  }

  Place place() const { return input_.place(line_.offset); }

  void refuse_line(const char* why) {
    const std::string cause = "line " + std::to_string(line_.number) + " " + why;
    trace_.losses.add(kBadLine, place(), 1, cause);
    if (first_fault_.empty()) first_fault_ = cause;
  }

  Input& input_;
  TraceBuilder& trace_;
  MemoryCharge charge_;
  Event row_;
  StringIndex names_;
  std::vector<FrameId> frames_;
  std::vector<FrameId> stack_;

  NumberedLine line_;
  bool has_stacks_ = false;
  std::string first_fault_;
};

void read_folded(Input& input, TraceBuilder& trace) { FoldedReader(input, trace).read(); }

// Many kinds of text have lines that end in numbers, so only semicolons in them make a likely match.
Match sniff_folded(const Input& input, const FormatOptions& /*options*/) {
  Buffer storage;
  std::string_view rest = text_head(input, storage);
  const size_t hole = rest.find(kHole);
  rest = rest.substr(0, hole);
  if (rest.find('\0') != std::string_view::npos) return Match::kNo;
  if (input.head().size() == Input::kHeadSize || hole != std::string_view::npos) {
    const size_t last_end = rest.rfind('\n');
    constexpr int kManyFrames = 100;
    if (last_end == std::string_view::npos)
      return std::count(rest.begin(), rest.end(), ';') >= kManyFrames ? Match::kMaybe : Match::kNo;
    rest = rest.substr(0, last_end);
  }
  size_t stacks = 0;
  size_t deep_stacks = 0;
  size_t others = 0;
  while (!rest.empty()) {
    const std::string_view text = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), text.size() + 1));
    if (is_blank_or_comment(text)) continue;
    const std::optional<StackLine> line = parse_line(text);
    ++(line ? stacks : others);
    if (line && line->stack.find(';') != std::string_view::npos) ++deep_stacks;
  }
  if (others == 0 && deep_stacks * 2 > stacks) return Match::kLikely;
  return stacks != 0 && others <= deep_stacks ? Match::kMaybe : Match::kNo;
}

}  // namespace

ReaderFormat reader_format() {
  return {
      .name = "folded",
      .aliases = {"collapsed"},
      .summary = "folded stacks, one a line",
      .sniff = sniff_folded,
      .read = read_folded,
  };
}

}  // namespace traceconv::folded
