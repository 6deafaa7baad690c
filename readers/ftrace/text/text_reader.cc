#include "readers/ftrace/text/text_reader.h"

#include <fmt/format.h>

#include "converter/base/text/text.h"
#include "readers/common/holes.h"
#include "readers/common/linux/scan.h"
#include "readers/common/text_encoding.h"
#include "readers/ftrace/loss_kinds.h"

namespace traceconv::ftrace {
namespace {

constexpr size_t kTextBlockSize = 128 << 10;
constexpr size_t kLongestLine = 1 << 20;

// Appends kTextBlockSize bytes. False if the source had fewer.
bool read_text_block(ByteSource& source, Buffer& to) {
  for (size_t wanted = kTextBlockSize; wanted > 0;) {
    char* at = to.room(wanted);
    const size_t size = source.read(at, wanted);
    if (size == 0) return false;
    to.advance_to(at + size);
    wanted -= size;
  }
  return true;
}

std::string_view without_script_escapes(std::string_view line) {
  line = trim(line);
  for (const std::string_view ending : {"\";", "\\", "\\n"}) {
    if (line.ends_with(ending)) line.remove_suffix(ending.size());
  }
  return line;
}

}  // namespace

TextReader::TextReader(TraceBuilder& trace) : trace_(trace), tasks_(trace), rows_(trace, tasks_) {
  for (unsigned i = 0; i < trace.pool.threads(); ++i) parsers_.emplace_back(trace.catalog);
}

void TextReader::read(ByteSource& source, const Origin& origin) {
  origin_ = origin;
  next_offset_ = origin.place.offset;
  next_line_ = origin.line;
  has_started_ = false;
  OrderedJobs<Block> jobs(
      trace_.pool, trace_.budget, [this](Block& block) { parse(block); }, [this](Block& block) { commit(block); });
  for (bool is_last = false; !is_last;) {
    Block& block = jobs.next();
    fill(block, source);
    is_last = block.is_last;
    jobs.submit();
  }
  jobs.drain();
  report_unknown_lines();
  if (const std::string damage = source.damage(); !damage.empty()) {
    trace_.losses.add(kCutShort, {origin.place.file, next_offset_}, 1, damage);
  }
}

// Of a line that is too long, only so much is kept that it is seen to be too long.
void TextReader::fill(Block& block, ByteSource& source) {
  Buffer& text = block.text;
  text.clear();
  text.append(carried_.view());
  carried_.clear();
  block.offset = next_offset_;
  for (;;) {
    const size_t searched = text.size();
    block.is_last = !read_text_block(source, text);
    if (block.is_last) break;
    if (const size_t line_end = text.view().substr(searched).rfind('\n'); line_end != scan::kNotFound) {
      carried_.append(text.view().substr(searched + line_end + 1));
      text.truncate(searched + line_end + 1);
      break;
    }
    if (searched > kLongestLine) {
      next_offset_ += text.size() - searched;
      text.truncate(searched);
    }
  }
  next_offset_ += text.size();
}

void TextReader::parse(Block& block) {
  LineParser& parser = parsers_[WorkerPool::thread_index()];
  block.lines.clear();
  block.fields.clear();
  block.repaired.clear();
  const bool needs_repair = !is_utf8(block.text.view());
  const bool has_hole = scan::contains(block.text.view(), kHole);
  std::string_view rest = block.text.view();
  for (block.line_count = 0; !rest.empty(); ++block.line_count) {
    const auto offset = static_cast<uint32_t>(block.text.size() - rest.size());
    std::string_view text = scan::take_until(rest, '\n');
    if (has_hole && scan::contains(text, kHole)) {
      trace_.losses.add(kZeroBytes, {origin_.place.file, block.offset + offset + text.find(kHole)});
      continue;
    }
    const bool is_too_long = text.size() > kLongestLine;
    text = without_byte_order_mark(text);
    if (origin_.is_script_string) text = without_script_escapes(text);
    const bool is_repaired = needs_repair && !is_too_long && !is_utf8(text);
    if (is_repaired) text = block.repaired.emplace_back(repair_utf8(text));

    const TextLine line = is_too_long ? TextLine() : parser.parse(text, block.fields);
    if (line.form == TextLine::Form::kBlank) continue;
    if (is_repaired && line.is_event()) trace_.losses.add(kRepairedText, {origin_.place.file, block.offset + offset});
    if (line.form == TextLine::Form::kUnknown && !rest.empty() && !block.lines.empty() &&
        block.lines.back().parsed.form == line.form) {
      ++block.lines.back().repeats;
    } else {
      block.lines.push_back({block.line_count, offset, 1, line});
    }
  }
}

// An editor may have removed the last line end, so a last line without one is kept if it makes sense.
bool TextReader::keeps_open_line(const TextLine& line, Place place, uint64_t number) {
  const bool is_cut =
      has_started_ && (line.form == TextLine::Form::kUnknown || line.form == TextLine::Form::kBrokenSched);
  if (is_cut || line.is_event() || line.form == TextLine::Form::kFrame)
    trace_.losses.add(is_cut ? kCutShort : kNoLineEnd, place, 1, fmt::format("line {}", number));
  return !is_cut;
}

void TextReader::commit(const Block& block) {
  for (const Block::Line& line : block.lines) {
    const TextLine& parsed = line.parsed;
    const Place place{origin_.place.file, block.offset + line.offset};
    const uint64_t number = next_line_ + line.index;
    const bool is_open = line.index + 1 == block.line_count && !block.text.view().ends_with('\n');
    if (is_open && !keeps_open_line(parsed, place, number)) continue;
    if (!rows_.add(parsed, block.fields.view().substr(parsed.fields_start, parsed.fields_size), place)) {
      if (unknown_.count == 0) unknown_ = {place, number};
      unknown_.count += line.repeats;
    }
    if (parsed.form == TextLine::Form::kBrokenSched) {
      trace_.losses.add(kIncompleteSched, place, 1, fmt::format("line {}", number));
    }
    // What stands above the header is no part of the trace.
    if (parsed.form == TextLine::Form::kComment && !has_started_) unknown_ = {};
    has_started_ |= parsed.is_event();
  }
  next_line_ += block.line_count;
}

void TextReader::report_unknown_lines() {
  const UnknownLines unknown = std::exchange(unknown_, {});
  trace_.losses.add(kUnknownLine, unknown.place, unknown.count, fmt::format("line {}", unknown.first_line));
}

}  // namespace traceconv::ftrace
