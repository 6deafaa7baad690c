#include "writers/speedscope/document.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "converter/analysis/names.h"
#include "converter/base/text/text.h"
#include "writers/common/json_text.h"

namespace traceconv::speedscope_writer {
namespace {

// The viewer recurses, and refuses a file with a stack of 10,000 frames.
constexpr size_t kMaxShownDepth = 2000;
constexpr size_t kFlushBytes = size_t{256} << 10;

constexpr LossKind kTooDeep{"speedscope.too_deep", "left out frames and slices beyond the viewer's depth of 2,000"};
constexpr LossKind kNegativeWeight{"speedscope.negative_weight",
                                   "left out stacks that weigh less than 0; pprof and flame graphs show differences"};

bool is_viewer_unit(std::string_view unit) {
  constexpr std::array<std::string_view, 5> kUnits = {"nanoseconds", "microseconds", "milliseconds", "seconds",
                                                      "bytes"};
  return std::ranges::find(kUnits, unit) != kUnits.end();
}

// "server / worker 13: cycles"
std::string title_of(const Catalog& catalog, const Heading& heading) {
  const Track& track = catalog[heading.track];
  std::string title = process_name(catalog, track.process);
  const auto add = [&title](std::string_view gap, std::string_view part) {
    if (!title.empty() && !part.empty()) title += gap;
    title += part;
  };
  if (track.kind == TrackKind::kThread) {
    add(" / ", fmt::format("{} {}", track.name.empty() ? "thread" : track.name, track.tid.value_or(0)));
  } else {
    add(" / ", track.name);
  }
  add(": ", heading.event);
  if (heading.lane != 0) title += fmt::format(" (overlapping, {})", heading.lane);
  if (!is_viewer_unit(heading.unit) && !heading.unit.empty() && heading.unit != "count") title += " in " + heading.unit;
  return repair_utf8(title);
}

}  // namespace

Document::Document(const Workspace& workspace, Output& output)
    : workspace_(workspace), output_(output), frames_(workspace) {
  text_.append(
      R"({"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"traceconv","profiles":[)");
}

void Document::begin(const Heading& heading, Open kind) {
  end_profile();
  open_ = kind;
  is_best_ = heading.is_best;
  is_empty_ = true;
  total_ = 0;
  text_.append(profiles_++ == 0 ? "\n" : ",\n");
  text_.append(kind == Open::kSamples ? R"({"type":"sampled","name":)" : R"({"type":"evented","name":)");
  append_json_string(text_, title_of(workspace_.catalog, heading));
  text_.append(",\"event\":");
  append_json_string(text_, repair_utf8(heading.event));
  text_.append(",\"unit\":");
  append_json_string(text_, is_viewer_unit(heading.unit) ? heading.unit : "none");
}

void Document::begin_samples(const Heading& heading) {
  begin(heading, Open::kSamples);
  text_.append(R"(,"startValue":0,"samples":[)");
  earlier_weights_.emplace(workspace_.options.temp_dir);
}

// Times are the trace's own where JavaScript holds them exactly.
void Document::begin_slices(const Heading& heading, int64_t first_ns, int64_t last_ns) {
  begin(heading, Open::kSlices);
  origin_ns_ = first_ns >= 0 && last_ns <= int64_t{1} << 53 ? 0 : first_ns;
  end_value_ = saturating_sub(last_ns, origin_ns_);
  text_.append(fmt::format(R"(,"startValue":{},"events":[)", first_ns - origin_ns_));
}

// A stack that is too deep loses its middle, so that its root and its leaf keep their totals.
void Document::add_sample(std::span<const uint32_t> leaf_first, int64_t weight) {
  if (weight < 0) return void(++negative_);
  const bool is_first = std::exchange(is_empty_, false);
  char* at = text_.room((std::min(leaf_first.size(), kMaxShownDepth) + 1) * kMaxNumberSize);
  at = store_bytes(at, is_first ? "\n[" : ",\n[");
  const auto add_frames = [&at](std::span<const uint32_t> frames) {
    for (size_t i = frames.size(); i-- > 0;) at = store(store_unsigned(at, frames[i]), ',');
  };
  if (leaf_first.size() > kMaxShownDepth) {
    ++too_deep_;
    add_frames(leaf_first.last(kMaxShownDepth / 2));
    leaf_first = leaf_first.first(kMaxShownDepth / 2);
  }
  add_frames(leaf_first);
  text_.advance_to(close_list(at, ']'));
  flush_if_full();

  total_ = saturating_add(total_, weight);
  if (!is_first) weights_.push(',');
  weights_.advance_to(store_unsigned(weights_.room(kMaxNumberSize), static_cast<uint64_t>(weight)));
  if (weights_.size() < kFlushBytes) return;
  earlier_weights_->add(weights_.view());
  weights_.clear();
}

void Document::add_slice(std::string_view name, int64_t start_ns, int64_t end_ns) {
  const int64_t start = saturating_sub(start_ns, origin_ns_);
  close_slices(start);
  if (slices_.size() == kMaxShownDepth) return void(++too_deep_);
  // Where a track has run out of lanes, which is counted, a slice ends with its parent.
  const int64_t end = std::min(saturating_sub(end_ns, origin_ns_), slices_.empty() ? end_value_ : slices_.back().end);
  if (slices_.empty()) total_ = saturating_add(total_, end - start);
  slices_.push_back({frames_.index_of_name(name), end});
  add_event('O', slices_.back().frame, start);
}

void Document::close_slices(int64_t until) {
  for (; !slices_.empty() && slices_.back().end <= until; slices_.pop_back())
    add_event('C', slices_.back().frame, slices_.back().end);
}

void Document::add_event(char type, uint32_t frame, int64_t at) {
  char* to = text_.room(4 * kMaxNumberSize);
  if (!std::exchange(is_empty_, false)) *to++ = ',';
  to = store_bytes(store(store_bytes(to, "\n{\"type\":\""), type), R"(","frame":)");
  to = store_bytes(store_unsigned(to, frame), R"(,"at":)");
  text_.advance_to(store(store_unsigned(to, static_cast<uint64_t>(at)), '}'));
  flush_if_full();
}

void Document::end_profile() {
  if (open_ == Open::kNothing) return;
  if (open_ == Open::kSlices) {
    close_slices(kInt64Max);
  } else {
    text_.append("],\n\"weights\":[");
    Buffer scratch;
    for (size_t i = 0; i < earlier_weights_->size(); ++i) {
      text_.append(earlier_weights_->get(i, scratch));
      flush_if_full();
    }
    text_.append(weights_.view());
    weights_.clear();
    end_value_ = total_;
  }
  text_.append(fmt::format(R"(],"endValue":{}}})", end_value_));
  flush_if_full();
  if (is_best_ && active_total_ < total_) {
    active_ = profiles_ - 1;
    active_total_ = total_;
  }
  open_ = Open::kNothing;
}

void Document::flush_if_full() {
  if (text_.size() < kFlushBytes) return;
  output_.write(text_.view());
  text_.clear();
}

void Document::finish() {
  if (profiles_ == 0) begin_samples({.event = "empty", .unit = {}});  // The viewer refuses a file without one.
  end_profile();
  text_.append(fmt::format("],\n\"activeProfileIndex\":{},\"shared\":{{\"frames\":[", active_));
  output_.write(text_.view());
  frames_.write(output_);
  output_.write("]}}\n");
  workspace_.losses.add(kTooDeep, too_deep_);
  workspace_.losses.add(kNegativeWeight, negative_);
}

}  // namespace traceconv::speedscope_writer
