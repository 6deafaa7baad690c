#include "writers/nettrace/batch.h"

#include <algorithm>
#include <array>

#include "converter/analysis/names.h"
#include "converter/analysis/profile/weight.h"
#include "converter/base/append_default.h"
#include "converter/base/common_tail.h"
#include "writers/nettrace/address_book.h"
#include "writers/nettrace/labels.h"

namespace traceconv::nettrace_writer {
namespace {

constexpr LossKind kRoundedWeight{"nettrace.rounded_weight",
                                  "rounded values of --weight; a .pprof or .html output keeps their fractions"};
constexpr LossKind kLongPayload{"nettrace.long_payload", "shortened text or arrays of events that exceed 64 KB"};
constexpr LossKind kNulInText{"nettrace.nul_in_text", "replaced NUL characters in the text of events"};
constexpr LossKind kNegativeWeight{"nettrace.negative_weight", "negative weights are 0 in Value, and kept in Period"};
constexpr LossKind kNoWeight{"nettrace.no_weight",
                             "samples lack the field of --weight, so they have their usual weight", Severity::kNote};

// In the order of ThreadState.
constexpr std::string_view kStateNames[] = {"",        "runnable", "preempted", "sleeping", "uninterruptible",
                                            "stopped", "traced",   "parked",    "idle",     "zombie",
                                            "dead",    "created"};

using Frames = std::span<const FrameId>;

bool are_equal(Frames a, Frames b) { return a.size() == b.size() && a[0] == b[0] && bytes_of(a) == bytes_of(b); }

class BatchEncoder {
 public:
  BatchEncoder(const Workspace& workspace, Batch& batch)
      : workspace_(workspace),
        is_runtime_form_(workspace.catalog.info.is_dotnet_runtime),
        recent_(*batch.recent),
        batch_(batch),
        labels_(batch.labels),
        blocks_(batch.events, kEventCapture, batch.sequence_before) {
    const FormatOptions& options = workspace.options;
    if (weight_choice(options) == WeightChoice::kField) weight_field_.emplace(workspace.catalog, options.weight);
  }

  void run() {
    const size_t begun = begin_block(batch_.addresses);
    batch_.addresses.put(uint32_t{1});
    batch_.addresses.put(uint32_t{0});
    uint32_t row = 0;
    for (const Notice& notice : batch_.notices) add_segment(row, notice.before_row);
    add_segment(row, static_cast<uint32_t>(batch_.rows.size()));
    fill_in_guesses();
    store(batch_.addresses.data() + begun + sizeof(uint32_t), static_cast<uint32_t>(batch_.stacks.size()));
    end_block(batch_.addresses, begun, wire::BlockKind::kStacks);

    workspace_.losses.add(kLongPayload, long_payloads_ + labels_.dropped);
    workspace_.losses.add(kNulInText, texts_with_nul_);
    workspace_.losses.add(kNegativeWeight, negative_weights_);
    workspace_.losses.add(kNoWeight, missing_weights_);
    if (weight_field_) workspace_.losses.add(kRoundedWeight, weight_field_->fractions());
    workspace_.losses.add(kDeepStack, deep_stacks_);
  }

 private:
  struct KnownLeaf {
    FrameId frame = FrameId::kNone;
    SpaceId space = SpaceId::kNone;
    uint32_t stack = 0;
  };

  void add_segment(uint32_t& row, uint32_t end) {
    if (row == end) return;
    const uint32_t first = row;
    const size_t first_stack = batch_.stacks.size();
    while (row < end) {
      if (batch_.rows[row].layout->plain_size && (row = add_plain_rows(row, end)) == end) break;
      constexpr uint32_t kAhead = 8;
      if (end - row > kAhead) __builtin_prefetch(batch_.event_of(batch_.rows[row + kAhead]).data);
      add_row(batch_.rows[row++]);
    }
    blocks_.close();
    add_stacks_from(first_stack);
    batch_.segments.push_back({first, batch_.events.size(), batch_.guesses.size()});
  }

  // A kernel trace has little else. Returns the first row that is not plain.
  [[gnu::noinline, gnu::flatten]] uint32_t add_plain_rows(uint32_t index, uint32_t end) {
    const Row* const rows = batch_.rows.data();
    if (is_runtime_form_ || batch_.source == nullptr) return index;
    const Event* const events = batch_.source->events.data();
    const int64_t shift_ns = batch_.shift_ns;
    for (; index < end; ++index) {
      const Row row = rows[index];
      const Layout& layout = *row.layout;
      if (!layout.plain_size || row.event >= Row::kMade || row.activity != 0) break;
      const Event& event = events[row.event];
      const size_t stack_bytes = event.stack_bytes();
      if (event.depth > 1 || event.data_size != stack_bytes + event.fields_size) break;
      const RowHeader header{saturating_add(event.time_ns, shift_ns), layout.metadata_id, row.thread.index,
                             event.cpu == Event::kNoCpu ? wire::kUnknownCpu : event.cpu,
                             event.depth != 0 ? stack_id_of_leaf(event.stack(), row.thread) : 0};
      blocks_.add(header, {event.data + stack_bytes, std::min(*layout.plain_size, event.fields_size)},
                  layout.has_role_fields ? std::optional(zigzag(event.signed_value())) : std::nullopt);
    }
    return index;
  }

  void add_row(const Row& row) {
    const Event& event = batch_.event_of(row);
    const Layout& layout = *row.layout;
    const ThreadTime time = layout.is_thread_time ? batch_.thread_times[next_thread_time_++] : ThreadTime{0, event.cpu};
    milliseconds_ = time.milliseconds;
    RowHeader header{saturating_add(event.time_ns, batch_.shift_ns), layout.metadata_id, row.thread.index,
                     time.cpu == Event::kNoCpu ? wire::kUnknownCpu : time.cpu};
    const Frames frames =
        is_runtime_form_ && is_native(*layout.type) ? without_made_leaf(event.stack()) : event.stack();
    if (frames.size() == 1) {
      header.stack = stack_id_of_leaf(frames, row.thread);
    } else if (!frames.empty()) {
      header.stack = stack_id(frames, row.thread);
    }
    if (row.activity != 0 || event.data_size != event.stack_bytes() + event.fields_size) {
      header.labels =
          labels_.add(event, *row.layout, row.activity != 0 ? batch_.activities[row.activity - 1] : Activity());
    }
    blocks_.add(header, payload_of(event, *row.layout));
  }

  // The reader makes a leaf of what the payload says, such as an allocated type. The runtime's views do so themselves.
  Frames without_made_leaf(Frames frames) const {
    if (frames.empty()) return frames;
    const Frame& leaf = workspace_.catalog[frames.front()];
    return frames.subspan(leaf.address == 0 && leaf.symbol() != SymbolId::kNone ? 1 : 0);
  }

  // Tracepoints have a single frame each, and few distinct ones.
  uint32_t stack_id_of_leaf(Frames frames, ThreadRef thread) {
    const SpaceId space = thread.space;
    KnownLeaf& known = leaves_[(index_of(frames[0]) + 16 * index_of(space)) % leaves_.size()];
    if (known.frame != frames[0] || known.space != space || known.stack == 0) [[unlikely]]
      known = {frames[0], space, stack_id(frames, thread)};
    return known.stack;
  }

  [[gnu::noinline]] uint32_t stack_id(Frames frames, ThreadRef thread) {
    const SpaceId space = thread.space;
    if (frames.size() > kMaxFrames) [[unlikely]] {
      frames = frames.first(kMaxFrames);
      ++deep_stacks_;
    }
    const uint64_t hash = hash_pair(hash_bytes(bytes_of(frames)), index_of(space));
    const uint32_t found = batch_.stack_index.find(hash, [&](uint32_t index) {
      return batch_.stacks[index].space == space && are_equal(batch_.stacks[index].frames, frames);
    });
    if (found != IndexTable::kAbsent) return found + 1;
    const auto index = static_cast<uint32_t>(batch_.stacks.size());
    batch_.stack_index.insert(hash, index);
    const uint32_t earlier = std::exchange(last_stacks_[thread.index % last_stacks_.size()], index);
    const bool is_related = earlier < index && batch_.stacks[earlier].space == space;
    const size_t shared =
        is_related ? common_tail<FrameId>(bytes_of(frames), bytes_of(batch_.stacks[earlier].frames)) : 0;
    batch_.stacks.push_back({frames, space, static_cast<uint32_t>(frames.size() - shared), earlier});
    return index + 1;
  }

  void add_stacks_from(size_t first) {
    std::vector<Batch::Stack>& stacks = batch_.stacks;
    for (size_t i = first; i < stacks.size(); ++i) {
      constexpr size_t kAhead = 4;
      if (i + kAhead < stacks.size()) {
        const Batch::Stack& later = stacks[i + kAhead];
        for (const FrameId frame : later.frames.first(later.own)) recent_.prefetch(frame, later.space);
      }
      add_addresses(stacks[i]);
    }
  }

  void add_addresses(Batch::Stack& stack) {
    Buffer& to = batch_.addresses;
    to.put(static_cast<uint32_t>(stack.frames.size() * sizeof(uint64_t)));
    char* at = to.extend(stack.frames.size() * sizeof(uint64_t));
    for (const FrameId frame : stack.frames.first(stack.own)) {
      if (const std::optional<uint64_t> address = recent_.find(frame, stack.space)) [[likely]] {
        store(at, *address);
      } else {
        add_place(static_cast<uint32_t>(at - to.data()), guess_of(frame, stack.space));
      }
      at += sizeof(uint64_t);
    }
    stack.addresses_end = static_cast<uint32_t>(to.size());
    if (stack.own != stack.frames.size()) copy_root(batch_.stacks[stack.earlier], stack);
    stack.places_end = static_cast<uint32_t>(batch_.places.size());
  }

  // The copy has the guesses of its original.
  void copy_root(const Batch::Stack& from, const Batch::Stack& to) {
    const size_t size = (to.frames.size() - to.own) * sizeof(uint64_t);
    const size_t start = from.addresses_end - size;
    const uint32_t distance = to.addresses_end - from.addresses_end;
    store_bytes(batch_.addresses.data() + start + distance, batch_.addresses.view().substr(start, size));
    const std::vector<Batch::Place>& places = batch_.places;
    size_t first = from.places_end;
    while (first > 0 && places[first - 1].position >= start) --first;
    for (size_t i = first; i < from.places_end; ++i) add_place(places[i].position + distance, places[i].guess);
  }

  // A frame that has lost its slot gets a second guess, which is only more work.
  uint32_t guess_of(FrameId frame, SpaceId space) {
    std::vector<Batch::Guess>& guesses = batch_.guesses;
    uint32_t& index = recent_guesses_[index_of(frame) % recent_guesses_.size()];
    if (index < guesses.size() && guesses[index].used.id == frame && guesses[index].used.space == space) return index;
    __builtin_prefetch(&workspace_.catalog[frame]);
    index = static_cast<uint32_t>(guesses.size());
    append_inline(guesses, {{frame, space, {}}, Batch::Place::kNone});
    return index;
  }

  void add_place(uint32_t position, uint32_t guess) {
    const uint32_t previous = std::exchange(batch_.guesses[guess].last_place, batch_.places.size());
    append_inline(batch_.places, {position, guess, previous});
  }

  void fill_in_guesses() {
    for (Batch::Guess& guess : batch_.guesses) guess.used.frame = workspace_.catalog[guess.used.id];
    for (const Batch::Place& place : batch_.places)
      store(batch_.addresses.data() + place.position, batch_.guesses[place.guess].used.frame.address);
  }

  // Halves the limit on strings and arrays until the payload fits.
  std::string_view payload_of(const Event& event, const Layout& layout) {
    Buffer& payload = batch_.payload;
    payload.clear();
    if (layout.has_role_fields) add_role_fields(event, layout);
    const bool has_only_fields =
        !layout.has_name_field && !layout.has_undeclared_bytes &&
        (layout.args == Layout::Args::kNone || (layout.args == Layout::Args::kFields && event.attributes().empty()));
    if (has_only_fields && layout.steps.empty()) return payload.view();
    if (has_only_fields && layout.steps.size() == 1 && layout.steps[0].converted == nullptr) {
      const std::string_view copied = event.fields().substr(0, layout.steps[0].copied_bytes);
      if (payload.empty()) return copied;
      payload.append(copied);
      return payload.view();
    }
    const size_t start = payload.size();
    for (size_t limit = PayloadWriter::kMaxItems;; limit /= 2) {
      PayloadWriter out(payload, limit);
      add_values(event, layout, out, limit);
      if (payload.size() <= kMaxPayloadSize || limit == 0) [[likely]] {
        long_payloads_ += out.was_cut ? 1 : 0;
        texts_with_nul_ += out.had_nul ? 1 : 0;
        return payload.view();
      }
      payload.truncate(start);
    }
  }

  void add_values(const Event& event, const Layout& layout, PayloadWriter& out, size_t limit) {
    if (layout.has_name_field) out.text(event_name(workspace_.catalog, event));
    std::string_view packed = event.fields();
    out.fields(layout.steps, packed);
    if (layout.has_undeclared_bytes) {
      packed.remove_prefix(sizeof(uint32_t));
      const size_t room = limit == PayloadWriter::kMaxItems ? packed.size() : 2 * limit;
      out.was_cut |= packed.size() > room;
      batch_.payload.append(packed.substr(0, room));
    }
    if (layout.args == Layout::Args::kFields) out.args(event.attributes());
    if (layout.args == Layout::Args::kJson) {
      json_.clear();
      append_args_as_json(json_, layout.fields_are_args ? fields_and_args(event, layout) : event.attributes());
      out.text(json_.view());
    }
  }

  std::string_view fields_and_args(const Event& event, const Layout& layout) {
    args_.clear();
    append_fields_as_args(layout.type->fields, event.fields(), args_);
    args_.append(event.attributes());
    return args_.view();
  }

  void add_role_fields(const Event& event, const Layout& layout) {
    Buffer& to = batch_.payload;
    switch (layout.role) {
      case Role::kSample:
      case Role::kCpuCopy:
        to.put_varint(weight_of(event, layout));
        return to.put_varint(event.has(Event::kHasValue) ? zigzag(event.signed_value()) : 0);
      case Role::kOffCpu:
      case Role::kSelfTime:
      case Role::kFirstRun:
        return to.put_varint(event.value);
      case Role::kInstant:
      case Role::kCounter:
      case Role::kComplete:
        return event.has(Event::kValueIsDouble) ? to.put(event.value) : to.put_varint(zigzag(event.signed_value()));
      case Role::kSwitch:
        add_tid(event.as_switch().next);
        return PayloadWriter(to, PayloadWriter::kMaxItems)
            .text(kStateNames[static_cast<size_t>(event.as_switch().prev_state)]);
      case Role::kWakeup:
        add_tid(event.as_wakeup().woken);
        return to.put_varint(zigzag(event.as_wakeup().target_cpu));
      default:
        if (layout.role >= Role::kAsyncBegin && layout.role <= Role::kFlowEnd) to.put(event.value);
    }
  }

  void add_tid(TrackId track) { batch_.payload.put_varint(zigzag(workspace_.catalog[track].tid.value_or(-1))); }

  uint64_t weight_of(const Event& event, const Layout& layout) {
    if (layout.value == Layout::Value::kMilliseconds) return milliseconds_;
    int64_t weight = layout.value == Layout::Value::kWeight && event.has(Event::kHasValue) ? event.signed_value() : 1;
    if (weight_field_) [[unlikely]] {
      const std::optional<FieldValue> value = weight_field_->value_in(event);
      missing_weights_ += value ? 0 : 1;
      if (value && value->billionths < 0) {
        weight = -1;
      } else if (value) {
        weight = value->whole + (value->billionths >= FieldValue::kBillion / 2 ? 1 : 0);
      }
    }
    negative_weights_ += weight < 0 ? 1 : 0;
    return std::max<int64_t>(weight, 0);
  }

  const Workspace& workspace_;
  bool is_runtime_form_;
  const RecentAddresses& recent_;
  Batch& batch_;
  LabelLists labels_;
  EventBlocks blocks_;
  std::array<KnownLeaf, 256> leaves_{};
  std::array<uint32_t, 256> last_stacks_{};      // By thread. One may be another thread's.
  std::array<uint32_t, 4096> recent_guesses_{};  // By frame. One may be another frame's.
  std::optional<WeightField> weight_field_;
  size_t next_thread_time_ = 0;
  uint64_t milliseconds_ = 0;  // Of the row at hand.
  Buffer args_;
  Buffer json_;
  uint64_t long_payloads_ = 0;
  uint64_t texts_with_nul_ = 0;
  uint64_t negative_weights_ = 0;
  uint64_t missing_weights_ = 0;
  uint64_t deep_stacks_ = 0;
};

}  // namespace

void encode_batch(const Workspace& workspace, Batch& batch) {
  batch.stacks.clear();
  batch.stack_index.clear();
  batch.addresses.clear();
  batch.guesses.clear();
  batch.places.clear();
  batch.labels.clear();
  batch.events.clear();
  batch.segments.clear();
  BatchEncoder(workspace, batch).run();
}

}  // namespace traceconv::nettrace_writer
