// Folded stacks: each line is "root;...;leaf COUNT", or in a diff "root;...;leaf BEFORE AFTER".
#include "readers/folded/format.h"

#include <fmt/format.h>

#include <cmath>

#include "converter/base/second_reading.h"
#include "converter/base/string_index.h"
#include "converter/base/text/line_blocks.h"
#include "converter/base/text/text.h"
#include "readers/common/holes.h"
#include "readers/folded/sniff.h"
#include "readers/folded/survey.h"

namespace traceconv::folded {
namespace {

constexpr LossKind kBadLine{"folded.bad_line", "skipped lines that are not a stack and a count", Severity::kDamage};
constexpr LossKind kNoLineEnd{"folded.no_line_end", "the last line has no line end, so its count may be cut",
                              Severity::kNote};
constexpr LossKind kRoundedCount{"folded.rounded_count", "rounded counts to whole numbers"};
constexpr LossKind kScaledCounts{"folded.scaled_counts", "multiplied all counts to keep their fractions",
                                 Severity::kNote};
constexpr LossKind kTwoCounts{"folded.two_counts", "every line has two counts, which are the columns before and after",
                              Severity::kNote};
constexpr LossKind kBadText{"folded.bad_utf8", "replaced bytes that are not UTF-8 in names"};

// A carriage return on its own ends a line too.
template <typename Visit>
void for_each_part(std::string_view text, const Visit& visit) {
  for (size_t end = 0; (end = text.find('\r')) != std::string_view::npos; text.remove_prefix(end + 1))
    visit(text.substr(0, end));
  visit(text);
}

class FoldedReader {
 public:
  FoldedReader(Input& input, TraceBuilder& trace)
      : input_(input), trace_(trace), charge_(trace.budget, "distinct names") {}

  void read() {
    input_.make_seekable();
    start(survey());
    const std::unique_ptr<ByteSource> text = open_text(input_);
    LineBlocks blocks(*text, {.longest_line = kMaxRecordSize});
    for (LineBlock block; blocks.next(block);) {
      while (block.next(line_)) add_line();
    }
    if (!has_stacks_ && !first_fault_.empty()) throw InputError(input_.name(), first_fault_);
  }

 private:
  // The first fraction may be in the last line, so the file is read twice.
  Layout survey() const {
    const std::unique_ptr<Input> again =
        Input::from_source(input_.name(), std::make_unique<SecondReading>(input_), trace_.options.temp_dir);
    const std::unique_ptr<ByteSource> source = open_text(*again);
    LineBlocks blocks(*source, {.longest_line = kMaxRecordSize});
    Survey survey;
    for (LineBlock block; blocks.next(block);) {
      for (NumberedLine line; block.next(line);) {
        for_each_part(line.text, [&](std::string_view text) {
          if (const auto parsed = is_blank_or_comment(text) ? std::nullopt : parse_line(text)) survey.add(*parsed);
        });
      }
    }
    return survey.layout();
  }

  void start(const Layout& layout) {
    layout_ = layout;
    trace_.catalog.info.is_profile = true;
    if (layout.has_two_counts) {
      before_ = column("before", false);
      trace_.losses.add(kTwoCounts);
    }
    row_ = column(layout.has_two_counts ? "after" : "samples", true);
    if (layout.scale != 1) trace_.losses.add(kScaledCounts, input_.place(0), 1, fmt::format("by {}", layout.scale));
  }

  // The main column's row stands for the line.
  Event column(const std::string& name, bool is_main) {
    const TypeId type =
        trace_.catalog.intern(RecordType{.name = name,
                                         .source_name = name,
                                         .metric = {MetricKind::kCount, name, std::string(layout_.unit)},
                                         .is_main = is_main,
                                         .is_aggregate = true});
    trace_.catalog.info.list_sample_type(type);
    return {.type = type,
            .track = trace_.threads.global_track(),
            .kind = Kind::kSample,
            .flags = static_cast<uint8_t>(Event::kHasValue | (is_main ? 0 : Event::kDerived))};
  }

  void add_line() {
    const std::string_view text = line_.text;
    if (text.size() > kMaxRecordSize) return refuse_line("is longer than 64 MiB");
    if (!line_.has_end && !is_blank_or_comment(text) && parse_line(text) && text.back() >= '0')
      trace_.losses.add(kNoLineEnd, place());
    for_each_part(text, [this](std::string_view part) { add_stack(part); });
  }

  void add_stack(std::string_view text) {
    if (text.find(kHole) != std::string_view::npos) return refuse_line("has a hole of zero bytes");
    if (is_blank_or_comment(text)) return;
    const std::optional<StackLine> line = parse_line(text);
    if (!line) return refuse_line("does not end with a count that fits 64 bits, such as 1500 or 0.25");
    const std::optional<StackLine> before = layout_.has_two_counts ? parse_line(line->stack) : std::nullopt;
    stack_.clear();
    // One frame beyond the limit is enough for the cut to be counted.
    for (std::string_view rest = before ? before->stack : line->stack; stack_.size() <= kMaxStackDepth;) {
      const size_t separator = rest.rfind(';');
      stack_.push_back(frame_named(rest.substr(separator + 1)));
      if (separator == std::string_view::npos) break;
      rest = rest.substr(0, separator);
    }
    if (before && before->count() != 0) add_row(before_, *before);
    add_row(row_, *line);
    has_stacks_ = true;
  }

  void add_row(Event& row, const StackLine& line) {
    row.value = static_cast<uint64_t>(line.whole);
    if (line.decimal || layout_.scale != 1) {
      const Count count = line.count() * layout_.scale;
      if (!is_whole(count)) trace_.losses.add(kRoundedCount, place());
      row.value = static_cast<uint64_t>(std::llround(count));
    }
    trace_.add(row, {.stack = stack_});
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
  Layout layout_;
  Event row_;
  Event before_;
  StringIndex names_;
  std::vector<FrameId> frames_;
  std::vector<FrameId> stack_;

  NumberedLine line_;
  bool has_stacks_ = false;
  std::string first_fault_;
};

void read_folded(Input& input, TraceBuilder& trace) { FoldedReader(input, trace).read(); }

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
