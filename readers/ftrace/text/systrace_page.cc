#include "readers/ftrace/text/systrace_page.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "converter/base/text/text.h"
#include "readers/common/linux/scan.h"
#include "readers/ftrace/loss_kinds.h"
#include "readers/ftrace/text/text_reader.h"

namespace traceconv::ftrace {
namespace {

constexpr std::string_view kDataTag = "<script class=\"trace-data\"";
constexpr std::string_view kOldDataStart = "var linuxPerfData = \"\\";
constexpr std::string_view kEndTag = "</script>";

// Moves through a page, and keeps count of bytes and lines.
class PageScanner {
 public:
  PageScanner(ByteSource& page, Place start) : page_(page), place_(start) {}

  // The bytes ahead: at least kLookAhead of them, unless the page ends.
  std::string_view ahead() {
    if (buffer_.size() - at_ < kLookAhead) refill();
    return buffer_.view().substr(at_);
  }

  void skip(size_t size) {
    line_ += count_byte(buffer_.view().substr(at_, size), '\n');
    place_.offset += size;
    at_ += size;
  }

  void skip_past(char wanted) {
    for (std::string_view text = ahead(); !text.empty(); text = ahead()) {
      const size_t found = text.find(wanted);
      skip(found == scan::kNotFound ? text.size() : found + 1);
      if (found != scan::kNotFound) return;
    }
  }

  // Moves to the contents of the next block. The viewer's code has the same words, but not at the start of a line.
  std::optional<TextReader::Origin> find_block() {
    for (std::string_view text = ahead(); !text.empty(); skip_past('\n'), text = ahead()) {
      text = text.substr(0, kLookAhead);
      scan::skip_blanks(text);
      if (scan::take_prefix(text, kEndTag)) scan::skip_blanks(text);
      const bool is_old = text.starts_with(kOldDataStart);
      if (!is_old && !text.starts_with(kDataTag)) continue;
      skip(text.data() - ahead().data());
      skip_past(is_old ? '\n' : '>');
      return TextReader::Origin{place_, line_, is_old};
    }
    return std::nullopt;
  }

  // Returns 0 at the end of the block.
  size_t read_in_block(char* to, size_t size) {
    const std::string_view all = ahead();
    const std::string_view text = all.substr(0, size + kEndTag.size());
    size_t end = text.find(kEndTag);
    // The tag may have begun in the last bytes.
    if (end == scan::kNotFound) end = all.size() < kLookAhead ? all.size() : all.size() - kEndTag.size();
    const size_t copied = all.copy(to, std::min(size, end));
    skip(copied);
    return copied;
  }

 private:
  static constexpr size_t kLookAhead = 256;
  static constexpr size_t kStep = 64 << 10;

  void refill() {
    if (has_ended_) return;
    buffer_.drop_front(std::exchange(at_, 0));
    has_ended_ = append_from(page_, buffer_, kStep) < kStep;
  }

  ByteSource& page_;
  Buffer buffer_;
  size_t at_ = 0;
  bool has_ended_ = false;
  Place place_;
  uint64_t line_ = 1;
};

class BlockSource final : public ByteSource {
 public:
  explicit BlockSource(PageScanner& scanner) : scanner_(scanner) {}
  size_t read(char* to, size_t size) override { return scanner_.read_in_block(to, size); }

 private:
  PageScanner& scanner_;
};

std::string_view take_column(std::string_view& line) {
  scan::skip_blanks(line);
  return scan::take_until(line, ' ');
}

// The output of two ps commands: "USER PID PPID VSZ RSS WCHAN PC S NAME [COMM]", then "USER PID TID CMD".
void read_process_dump(ByteSource& source, Tasks& tasks) {
  constexpr size_t kLargestDump = 16 << 20;
  constexpr int kColumnsBeforeName = 5;
  Buffer dump;
  append_from(source, dump, kLargestDump);
  bool lists_threads = false;
  for (std::string_view text = dump.view(); !text.empty();) {
    std::string_view line = trim(scan::take_until(text, '\n'));
    if (take_column(line) == "USER") lists_threads = scan::contains(line, " TID ");
    const std::optional<int32_t> pid = scan::number<int32_t>(take_column(line));
    const std::optional<int32_t> second = scan::number<int32_t>(take_column(line));
    if (!pid || !second) continue;
    if (lists_threads) {
      tasks.note_tgid(*second, *pid);
      tasks.note_name(*second, trim(line), Tasks::kFromTable);
    } else {
      for (int i = 0; i < kColumnsBeforeName; ++i) take_column(line);
      tasks.note_process_name(*pid, take_column(line));
    }
  }
}

void read_json_block(const Input& input, PageScanner& scanner, const TextReader::Origin& origin, TraceBuilder& trace) {
  try {
    const auto block = Input::from_source(input.name(), std::make_unique<BlockSource>(scanner), trace.options.temp_dir);
    trace.read_embedded("chrome-json", *block);
  } catch (const InputError& error) {
    trace.losses.add(kUnknownBlock, origin.place, 1,
                     fmt::format("the JSON at line {}: {}", origin.line, error.cause()));
  }
}

}  // namespace

bool is_html(std::string_view head) {
  const std::string start = to_lower(trim(head).substr(0, 16));
  return start.starts_with("<!doctype html") || start.starts_with("<html") || scan::contains(head, kDataTag) ||
         scan::contains(head, kOldDataStart);
}

bool is_systrace_page(std::string_view head) {
  return is_html(head) && (scan::contains(head, kDataTag) || scan::contains(head, "linuxPerfData") ||
                           scan::contains(head, "Android System Trace") || scan::contains(head, "trace-viewer"));
}

void read_systrace_page(const Input& input, ByteSource& page, TraceBuilder& trace) {
  PageScanner scanner(page, input.place(0));
  TextReader text(trace);
  std::optional<TextReader::Origin> block = scanner.find_block();
  if (!block) throw InputError(input.name(), "the HTML page holds no systrace data");
  for (; block; block = scanner.find_block()) {
    const std::string_view start = trim(scanner.ahead());
    BlockSource source(scanner);
    if (start.starts_with('{') || start.starts_with('[')) {
      read_json_block(input, scanner, *block, trace);
    } else if (start.starts_with("PROCESS DUMP")) {
      read_process_dump(source, text.tasks());
    } else {
      text.read(source, *block);
    }
    if (scanner.ahead().empty()) trace.losses.add(kCutShort, block->place, 1, "a block of the page does not end");
  }
  text.finish();
}

}  // namespace traceconv::ftrace
