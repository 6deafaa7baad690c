// Turns a page of lines into JSON text.
#include <fmt/format.h>

#include "converter/analysis/names.h"
#include "converter/analysis/slices/folded_slice.h"
#include "converter/base/text/text.h"
#include "writers/chrome_json/counter_attributes.h"
#include "writers/chrome_json/pages.h"
#include "writers/chrome_json/row_attributes.h"

namespace traceconv::chrome_json_writer {
namespace {

// The text of a member that many lines share, kept for the key that it was last made for.
template <typename Key, size_t kSlots>
class TextCache {
 public:
  // `make` appends the text to the buffer that it is given.
  template <typename Make>
  void append(Buffer& to, Key key, size_t hash, Make make) {
    Slot& slot = slots_[hash % kSlots];
    if (slot.size == 0 || slot.key != key) [[unlikely]] {
      const size_t start = to.size();
      make(to);
      const std::string_view text = to.view().substr(start);
      if (text.size() > slot.text.size()) return;
      slot.key = key;
      slot.size = static_cast<uint32_t>(store_bytes(slot.text.data(), text) - slot.text.data());
      return;
    }
    char* at = to.room(slot.text.size());
    store(at, slot.text);
    to.advance_to(at + slot.size);
  }

 private:
  struct Slot {
    Key key{};
    uint32_t size = 0;
    std::array<char, 80> text;
  };
  std::array<Slot, kSlots> slots_;
};

// Twelve decimals hold the largest nudge exactly.
char* store_nudged(char* to, int64_t time_ns, int nudge) {
  constexpr int64_t kPerNs = 1'000'000'000;
  int64_t whole = time_ns / 1000;
  int64_t fraction = time_ns % 1000 * kPerNs + nudge * (1000 * kPerNs) / (int64_t{1} << Line::kNudgeBits);
  if (fraction < 0) {
    --whole;
    fraction += 1000 * kPerNs;
  }
  to = store(store_unsigned(to, whole), '.');
  for (const int64_t scale : {100'000'000, 10'000, 1}) to = store(to, kFourDigits[fraction / scale % 10'000]);
  return to;
}

[[gnu::always_inline]] inline char* store_time(char* to, int64_t time_ns, int nudge) {
  return nudge == 0 ? store_microseconds(to, time_ns) : store_nudged(to, time_ns, nudge);
}

class PageEncoder {
 public:
  PageEncoder(const Workspace& workspace, Page& page)
      : catalog_(workspace.catalog), inlines_(workspace.options.inlines), page_(page), out_(page.text) {}

  void encode() {
    out_.clear();
    for (size_t i = 0; i < page_.lines.size(); ++i) {
      prefetch_rows(i);
      if (page_.lines[i].phase != Line::kMoreSeries) add_line(i);
    }
  }

 private:
  [[gnu::always_inline]] void prefetch_rows(size_t index) const {
    constexpr size_t kAhead = 4;
    if (index + 2 * kAhead >= page_.lines.size()) return;
    __builtin_prefetch(page_.lines[index + 2 * kAhead].row);
    if (const Event* row = page_.lines[index + kAhead].row) {
      __builtin_prefetch(row->data);
      __builtin_prefetch(row->data + row->data_size);
    }
  }

  // Valid until the next call.
  const Event* with_padding(const Event& row) {
    char* const data = padded_data_.room(row.data_size + kSourcePadding);
    store(store_bytes(data, {row.data, row.data_size}), std::array<char, kSourcePadding>{});
    padded_row_ = row;
    padded_row_.data = data;
    return &padded_row_;
  }

  void add_line(size_t index) {
    const Line& line = page_.lines[index];
    const Event* row = line.row == nullptr ? nullptr : with_padding(*line.row);
    attributes_.reset(line.has_new_id);
    if (row != nullptr) read_attributes(line, *row);

    line.category == Line::Category::kOfRow ? add_name_of_row(line, *row) : add_name_of_line(line);
    add_phase_and_place(line);
    if (line.phase != 'X') add_keys_of_phase(line, row);
    if (row != nullptr) add_keys_of_row(line, *row);
    if (line.phase == 'C') add_series(index);
    if (!attributes_.keys.empty()) out_.append(attributes_.keys.view());
    // To Perfetto, a counter without `args` is an error, and to speedscope a profile's chunk.
    if (!attributes_.args.empty() || attributes_.phase == "C" || attributes_.phase == "P") {
      out_.append(",\"args\":{");
      out_.append(attributes_.args.view());
      close_list(out_, '}');
    }
    out_.push('}');
  }

  void read_attributes(const Line& line, const Event& row) {
    if (row.kind == Kind::kCounter) return read_counter_attributes(row);
    if (line.end_row == nullptr && row.fields_size == 0) {
      attributes_.add(row.attributes());
    } else {
      merged_.clear();
      append_merged_attributes(catalog_, row, line.end_row, merged_);
      store(merged_.room(kSourcePadding), std::array<char, kSourcePadding>{});
      attributes_.add(merged_.view());
    }
    if (line.has_thread_end && attributes_.thread_time_ns) {
      attributes_.thread_duration_ns = saturating_sub(line.thread_end_ns, *attributes_.thread_time_ns);
    }
  }

  void read_counter_attributes(const Event& counter) {
    if (counter.data_size == counter.name_size) return;
    merged_.clear();
    append_counter_attributes(catalog_, counter, merged_);
    store(merged_.room(kSourcePadding), std::array<char, kSourcePadding>{});
    attributes_.add(merged_.view());
  }

  void add_name_of_line(const Line& line) {
    out_.append(",\n{\"name\":");
    append_json_string(out_, line.name);
    if (line.category == Line::Category::kSample) out_.append(",\"cat\":\"sample\"");
    if (line.category == Line::Category::kSchedule) out_.append(",\"cat\":\"schedule\"");
    if (line.category == Line::Category::kFlow) out_.append(",\"cat\":\"flow\"");
  }

  void add_name_of_row(const Line& line, const Event& row) {
    out_.append(",\n{\"name\":");
    if (line.phase == 'C' && !attributes_.has_id) {
      add_counter_name(row);
    } else if (row.name_size != 0) {
      out_.advance_to(store_string(out_.room(room_for(row.name_size)), row.name()));
    } else {
      append_json_string(out_, catalog_[row.type].name);
    }
    categories_.append(out_, row.type, index_of(row.type), [&](Buffer& to) {
      const RecordType& type = catalog_[row.type];
      to.append(",\"cat\":");
      append_json_string(to, type.category.empty() ? type.provider : type.category);
    });
  }

  // A viewer tells a process's counters apart by name alone.
  void add_counter_name(const Event& row) {
    const Track& track = catalog_[row.track];
    const std::string_view name = track.name.empty() ? event_name(catalog_, row) : std::string_view(track.name);
    if (track.cpu) return append_json_string(out_, fmt::format("{} (cpu {})", name, *track.cpu));
    if (track.tid) return append_json_string(out_, fmt::format("{} (tid {})", name, *track.tid));
    append_json_string(out_, name);
  }

  void add_phase_and_place(const Line& line) {
    const std::string_view phase = line.phase == 'i' ? attributes_.phase.value_or("") : "";
    char* at = store_bytes(out_.room(room_for(phase.size()) + 6 * (kMaxNumberSize + 8)), ",\"ph\":");
    at = phase.empty() ? store(at, std::array{'"', line.phase, '"'}) : store_string(at, phase);
    at = store_unsigned(store_bytes(at, ",\"pid\":"), attributes_.pid.value_or(line.seat.pid));
    at = store_unsigned(store_bytes(at, ",\"tid\":"), attributes_.tid.value_or(line.seat.tid));
    at = store_time(store_bytes(at, ",\"ts\":"), saturating_sub(line.time_ns, page_.base_ns), line.start_nudge);
    if (line.phase == 'X') {
      at =
          store_time(store_bytes(at, ",\"dur\":"), static_cast<int64_t>(line.value), line.end_nudge - line.start_nudge);
    }
    if (const auto& time_ns = attributes_.thread_time_ns)
      at = store_microseconds(store_bytes(at, ",\"tts\":"), *time_ns);
    if (const auto& length_ns = attributes_.thread_duration_ns) {
      at = store_microseconds(store_bytes(at, ",\"tdur\":"), *length_ns);
    }
    out_.advance_to(at);
  }

  void add_keys_of_phase(const Line& line, const Event* row) {
    if (line.phase == 'i') {
      if (!attributes_.has_scope && attributes_.phase.value_or("I") == "I") add_scope(catalog_[row->track].kind);
      return;
    }
    if (line.phase == 'f' && (row == nullptr || !row->has(Event::kBindsToNext))) out_.append(",\"bp\":\"e\"");
    if (line.phase != 'B' && line.phase != 'E' && line.phase != 'C' && !attributes_.has_id) {
      out_.advance_to(store_hex_string(store_bytes(out_.room(2 * kMaxNumberSize), ",\"id\":"), line.value));
    }
  }

  void add_scope(TrackKind kind) {
    out_.append(",\"s\":");
    out_.append(kind == TrackKind::kGlobal ? "\"g\"" : kind == TrackKind::kProcess ? "\"p\"" : "\"t\"");
  }

  void add_keys_of_row(const Line& line, const Event& row) {
    if (row.cpu != Event::kNoCpu) {
      out_.advance_to(store_unsigned(store_bytes(out_.room(2 * kMaxNumberSize), ",\"cpu\":"), row.cpu));
    }
    if (line.phase == 'i' && row.has(Event::kHasValue)) add_metric(row);
    if (!line.stack().empty()) add_stack(line.stack(), page_.stack_ids[stacks_done_++]);
  }

  // That an event counts once goes without saying.
  void add_metric(const Event& row) {
    const Metric& metric = catalog_[row.type].metric;
    if (metric.kind == MetricKind::kCount && row.value == 1) return;
    attributes_.add_arg(metric.name.empty() ? std::string_view("value") : metric.name, {ValueKind::kInt, row.value});
  }

  void add_stack(std::span<const FrameId> stack, uint32_t id) {
    if (id != SharedStacks::kInline)
      return out_.advance_to(store_unsigned(store_bytes(out_.room(2 * kMaxNumberSize), ",\"sf\":"), id));
    out_.append(",\"stack\":[");
    for (size_t i = stack.size(); i-- > 0;) {
      frames_.append(out_, stack[i], index_of(stack[i]), [&](Buffer& to) { append_frame(to, catalog_[stack[i]]); });
    }
    close_list(out_, ']');
  }

  void append_frame(Buffer& to, const Frame& frame) const {
    for_each_name(catalog_, frame, inlines_, [&to](std::string_view name) {
      append_json_string(to, name);
      to.push(',');
    });
  }

  // A value that the source did not write as a number is there as an arg, which stands for it.
  void add_series(size_t first) {
    for (size_t i = first; i == first || (i < page_.lines.size() && page_.lines[i].phase == Line::kMoreSeries); ++i) {
      const Event& row = *page_.lines[i].row;
      const std::string& series = catalog_[row.track].series;
      if (i != first) read_counter_attributes(row);
      if (find_attribute(row.attributes(), AttributeKind::kArg, series)) continue;
      const ValueKind kind = row.has(Event::kValueIsDouble) ? ValueKind::kDouble : ValueKind::kInt;
      attributes_.add_arg(series.empty() ? std::string_view("value") : series, {kind, row.value}, WideIntegers::kBare);
    }
  }

  const Catalog& catalog_;
  const bool inlines_;
  const Page& page_;
  Buffer& out_;
  RowAttributes attributes_;
  Event padded_row_;
  Buffer padded_data_;
  Buffer merged_;
  size_t stacks_done_ = 0;
  TextCache<TypeId, 128> categories_;
  TextCache<FrameId, 256> frames_;
};

}  // namespace

void encode_page(const Workspace& workspace, Page& page) { PageEncoder(workspace, page).encode(); }

}  // namespace traceconv::chrome_json_writer
