#include "readers/ftrace/text/text_reader.h"

#include <fmt/format.h>

#include "converter/base/text/text.h"
#include "readers/common/holes.h"
#include "readers/common/linux/scan.h"
#include "readers/common/tick_rate.h"
#include "readers/ftrace/loss_kinds.h"

namespace traceconv::ftrace {
namespace {

constexpr size_t kLongestLine = 1 << 20;

std::string_view without_script_escapes(std::string_view line) {
  line = trim(line);
  for (const std::string_view ending : {"\";", "\\", "\\n"}) {
    if (line.ends_with(ending)) line.remove_suffix(ending.size());
  }
  return line;
}

}  // namespace

TextReader::TextReader(TraceBuilder& trace)
    : trace_(trace), tasks_(trace), rows_(trace, tasks_), tick_hz_(tick_hz_from(trace.options)) {
  for (unsigned i = 0; i < trace.pool.threads(); ++i) parsers_.emplace_back(trace.catalog);
}

void TextReader::read(ByteSource& source, const Origin& origin) {
  origin_ = origin;
  has_started_ = false;
  OrderedJobs<Block> jobs(
      trace_.pool, trace_.budget, [this](Block& block) { parse(block); }, [this](Block& block) { commit(block); });
  LineBlocks blocks(source, {.longest_line = kLongestLine, .offset = origin.place.offset, .number = origin.line});
  while (blocks.next(jobs.next().text)) jobs.submit();
  jobs.drain();
  report_unknown_lines();
  if (const std::string damage = source.damage(); !damage.empty()) {
    trace_.losses.add(kCutShort, {origin.place.file, blocks.offset()}, 1, damage);
  }
}

void TextReader::parse(Block& block) {
  LineParser& parser = parsers_[WorkerPool::thread_index()];
  block.lines.clear();
  block.fields.clear();
  block.repaired.clear();
  const bool needs_repair = !is_utf8(block.text.text());
  const bool has_hole = scan::contains(block.text.text(), kHole);
  for (NumberedLine source; block.text.next(source);) {
    std::string_view text = source.text;
    if (has_hole && scan::contains(text, kHole)) {
      trace_.losses.add(kZeroBytes, {origin_.place.file, source.offset + text.find(kHole)});
      continue;
    }
    const bool is_too_long = text.size() > kLongestLine;
    if (origin_.is_script_string) text = without_script_escapes(text);
    const bool is_repaired = needs_repair && !is_too_long && !is_utf8(text);
    if (is_repaired) text = block.repaired.emplace_back(repair_utf8(text));

    TextLine line = is_too_long ? TextLine() : parser.parse(text, block.fields);
    if (line.form == TextLine::Form::kBlank) continue;
    if (tick_hz_ && std::exchange(line.header.counts_ticks, false))
      line.header.time_ns = ticks_to_ns(line.header.time_ns.value_or(0), *tick_hz_);
    if (is_repaired && line.is_event()) trace_.losses.add(kRepairedText, {origin_.place.file, source.offset});
    if (line.form == TextLine::Form::kUnknown && source.has_end && !block.lines.empty() &&
        block.lines.back().parsed.form == line.form) {
      ++block.lines.back().repeats;
    } else {
      block.lines.push_back({source.offset, source.number, 1, source.has_end, line});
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
    const Place place{origin_.place.file, line.offset};
    const uint64_t number = line.number;
    if (!line.has_end && !keeps_open_line(parsed, place, number)) continue;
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
}

void TextReader::report_unknown_lines() {
  const UnknownLines unknown = std::exchange(unknown_, {});
  trace_.losses.add(kUnknownLine, unknown.place, unknown.count, fmt::format("line {}", unknown.first_line));
}

}  // namespace traceconv::ftrace
