#include "readers/ftrace/dat/run_decoder.h"

#include <fmt/format.h>

#include <array>

#include "converter/base/append_default.h"
#include "converter/base/text/text.h"
#include "converter/ir/attributes.h"
#include "readers/common/linux/markers.h"
#include "readers/ftrace/dat/bprint.h"
#include "readers/ftrace/dat/pages.h"
#include "readers/ftrace/loss_kinds.h"
#include "readers/ftrace/rows.h"

namespace traceconv::ftrace {
namespace {

// 0 if the payload lacks the field.
uint64_t unsigned_value(const TracepointField& field, std::string_view payload) {
  const auto value = static_cast<uint64_t>(field.number(payload).value_or(0));
  return field.size == 4 ? value & UINT32_MAX : value;
}

}  // namespace

RunDecoder::RunDecoder(const DatContext& context, TrackId global_track)
    : context_(context),
      abi_(context.file.kernel.abi),
      global_track_(global_track),
      frames_(context.trace, context.symbols, abi_.long_size),
      event_headers_(context.trace.catalog) {}

void RunDecoder::decode(DecodeJob& job) {
  job_ = &job;
  job.chunk = Chunk::create();
  job.markers.clear();
  job.joined_kernel_stacks = job.joined_user_stacks = 0;

  const Stream& stream = *job.run->stream;
  cpu_ = stream.cpu;
  track_ = track_of(tid_ = 0);
  last_role_ = Role::kUserStack;
  instance_arg_.clear();
  if (!stream.instance.empty()) add_arg(instance_arg_, "instance").string(stream.instance);
  copies_plainly_ = stream.instance.empty() && !context_.tasks.has_lives();

  decode_pages(*job.run, job.run->leading_stacks, SIZE_MAX);
  if (job.following != nullptr) decode_pages(*job.following, 0, job.following->leading_stacks);
  job.chunk->summarize();
}

// Decodes the records from number `skip` up to number `limit`.
void RunDecoder::decode_pages(const Run& run, size_t skip, size_t limit) {
  Losses& losses = context_.trace.losses;
  const TimeOptions& time = context_.file.time;
  const uint32_t page_size = run.stream->page_size;
  const std::string_view pages = loader_.load(context_.input, run, abi_.order, &run == job_->run ? &losses : nullptr);
  size_t number = 0;
  for (size_t at = 0; at < pages.size(); at += page_size) {
    place_ = context_.input.place(run.offset + (run.stream->codec ? 0 : at));
    PageCursor page(pages.substr(at, page_size), page_size, abi_);
    if (page.follows_gap()) {
      const Gap gap{time.to_ns(page.timestamp(), cpu_), cpu_, page.lost_events()};
      add_gap(gap, global_track_, place_, context_.trace, *job_->chunk);
      last_role_ = Role::kUserStack;
    }
    while (page.next()) {
      if (++number <= skip) continue;
      time_ns_ = time.to_ns(page.timestamp(), cpu_);
      const EventClass& event = context_.classes.of(page.payload(), abi_.order);
      if (!add_copied(event, page.payload())) add_record(event, page.payload());
      if (number == limit) return;
    }
    if (page.is_damaged()) losses.add(kDamagedPage, place_, 1, "a length goes beyond the end of the page");
    if (page.is_hole()) losses.add(kZeroBytes, place_);
    if (page.is_damaged() || page.is_hole()) last_role_ = Role::kUserStack;  // No stack joins an event across it.
  }
}

// Most records have only numbers, and the thread of the one before. False for any other.
[[gnu::always_inline, gnu::flatten]] inline bool RunDecoder::add_copied(const EventClass& event,
                                                                        std::string_view payload) {
  if (!event.copied_size || !copies_plainly_ || !event.tracepoint->fits(payload.size()) ||
      event.tid(payload, abi_.order) != tid_)
    return false;
  Chunk& rows = *job_->chunk;
  const uint32_t size = *event.copied_size;
  char* const data = rows.allocate(size);
  append_inline(rows.events, {.time_ns = time_ns_,
                              .type = event.type,
                              .track = track_,
                              .cpu = cpu_,
                              .fields_size = size,
                              .data_size = size,
                              .data = data});
  last_role_ = Role::kRecord;
  last_tid_ = tid_;
  event.tracepoint->copy_fields(payload.data(), data);
  return true;
}

[[gnu::noinline]] void RunDecoder::add_record(const EventClass& event, std::string_view payload) {
  if (const int32_t tid = event.tid(payload, abi_.order); tid != tid_ || context_.tasks.has_lives())
    track_ = track_of(tid_ = tid);
  const bool fits = event.role <= Role::kRename ? add_tracepoint(event, payload) : add_special(event, payload);
  if (!fits) add_undecoded(event, payload);
  last_role_ = event.role;
  last_tid_ = tid_;
}

// The row is filled in where it lies, because copying it costs as much as the rest.
bool RunDecoder::add_tracepoint(const EventClass& event, std::string_view payload) {
  if (!pack_fields(event, payload)) return false;
  const size_t size = fields_.size() + instance_arg_.size();
  char* data = job_->chunk->allocate(size);
  store_bytes(store_bytes(data, fields_.view()), instance_arg_.view());
  Event& row = job_->chunk->events.emplace_back();
  row.time_ns = time_ns_;
  row.type = event.type;
  row.track = track_;
  row.cpu = cpu_;
  row.fields_size = static_cast<uint32_t>(fields_.size());
  row.data_size = static_cast<uint32_t>(size);
  row.data = data;
  if (event.role != Role::kRecord) shape_sched(event, payload, row);
  return true;
}

void RunDecoder::shape_sched(const EventClass& event, std::string_view payload, Event& row) const {
  if (event.role == Role::kSwitch && job_->gives_switches) {
    const std::optional<SchedSwitch> change = event.switch_layout->read(payload, false);
    if (!change) return;
    row.kind = Kind::kSwitch;
    row.value = change->value(track_of(change->next.tid));
    if (change->prev.tid != tid_) row.track = track_of(change->prev.tid);
  } else if (event.role == Role::kWakeup && job_->gives_wakeups) {
    const std::optional<SchedWakeup> wakeup = event.wakeup_layout->read(payload, false);
    if (!wakeup) return;
    row.kind = Kind::kWakeup;
    row.value = wakeup->value(track_of(wakeup->woken.tid));
  }
}

bool RunDecoder::pack_fields(const EventClass& event, std::string_view payload) {
  fields_.clear();
  const Tracepoint::Repacked result = event.tracepoint->repack(payload, fields_);
  if (result == Tracepoint::Repacked::kMisfit) return false;
  if (result == Tracepoint::Repacked::kRepairedText) lose(kRepairedText, event);
  for (const TracepointField* field : event.code_fields) {
    const KernelSymbols::Function* function = context_.symbols.find(unsigned_value(*field, payload));
    put_string(fields_, function != nullptr ? function->name : std::string_view());
  }
  return true;
}

bool RunDecoder::add_special(const EventClass& event, std::string_view payload) {
  const Event row{.time_ns = time_ns_, .type = event.type, .track = track_, .cpu = cpu_};
  attributes_.clear();
  switch (event.role) {
    case Role::kEventHeader:
      return add_described(event, payload, row);
    case Role::kMarker:
      return add_marker(event, payload, row);
    case Role::kBprint:
    case Role::kBputs:
      return add_printk(event, payload, row);
    case Role::kFunction:
    case Role::kGraphEntry:
    case Role::kGraphExit:
      return add_call(event, payload, row);
    case Role::kKernelStack:
    case Role::kUserStack:
      return add_stack(event, payload, row);
    default:
      return false;
  }
}

bool RunDecoder::add_described(const EventClass& event, std::string_view payload, Event row) {
  const size_t offset = std::min<size_t>(event.event_header_at, payload.size());
  row.type = event_headers_.decode(payload.substr(offset), event.bare_type, attributes_);
  if (row.type != TypeId::kNone) add_row(row, {});
  return row.type != TypeId::kNone;
}

bool RunDecoder::add_call(const EventClass& event, std::string_view payload, Event row) {
  if (!pack_fields(event, payload)) return false;
  const uint64_t function = unsigned_value(*event.first, payload);
  if (event.role == Role::kFunction) {
    const std::array stack{frames_.kernel_frame(function, false),
                           frames_.kernel_frame(unsigned_value(*event.second, payload), true)};
    add_row(row, {.stack = stack, .fields = fields_.view()});
  } else {
    row.kind = event.role == Role::kGraphEntry ? Kind::kBegin : Kind::kEnd;
    add_row(row, {.name = context_.symbols.name_or_address(function, scratch_), .fields = fields_.view()});
  }
  return true;
}

bool RunDecoder::add_marker(const EventClass& event, std::string_view payload, Event row) {
  if (!event.second->bytes(payload)) return false;
  const std::string_view text = message_text(event.second->text(payload));
  const Marker marker = parse_marker(text);
  fields_.clear();
  if (marker.form == Marker::Form::kText) {
    fields_.put(unsigned_value(*event.first, payload));
    put_string(fields_, text);
  } else {
    row.type = event.bare_type;
    marker.fill(row, attributes_);
  }
  if (marker.needs_track() || (marker.is_slice() && job_->trace_has_calls)) {
    job_->markers.push_back({job_->chunk->events.size(), std::string(text)});
  }
  add_row(row, {.name = marker.name, .fields = fields_.view()});
  return true;
}

bool RunDecoder::add_printk(const EventClass& event, std::string_view payload, const Event& row) {
  const std::optional<std::string_view> contents = event.second->bytes(payload);
  if (!contents) return false;
  const bool is_plain = event.role == Role::kBputs;
  const uint64_t address = unsigned_value(is_plain ? *event.second : *event.third, payload);
  const std::optional<std::string_view> format =
      context_.file.kernel.strings.find(context_.symbols.current_address(address));
  text_.clear();
  if (!format) {
    text_.append(fmt::format("[no format at {:#x}] {}", address, is_plain ? "" : to_hex(*contents)));
    lose(kUnknownPrintk, event);
  } else if (is_plain) {
    text_.append(*format);
  } else if (!format_bprint(*format, *contents, abi_, context_.symbols, text_)) {
    lose(kUnknownPrintk, event);
  }
  const uint64_t ip = unsigned_value(*event.first, payload);
  fields_.clear();
  fields_.put(ip);
  put_string(fields_, message_text(text_.view()));
  put_string(fields_, context_.symbols.name_or_address(ip, scratch_));
  add_row(row, {.fields = fields_.view()});
  return true;
}

// The format declares eight frames, but a record holds as many as there were.
bool RunDecoder::add_stack(const EventClass& event, std::string_view payload, const Event& row) {
  if (event.first->offset > payload.size()) return false;
  const bool is_kernel = event.role == Role::kKernelStack;
  const bool joins = last_role_ < event.role && last_tid_ == tid_;
  std::vector<Event>& rows = job_->chunk->events;
  stack_.clear();
  if (joins && !is_kernel) stack_.assign(rows.back().stack().begin(), rows.back().stack().end());

  const std::string_view callers = payload.substr(event.first->offset);
  size_t count = callers.size() / abi_.long_size;
  if (event.second != nullptr) count = std::min<uint64_t>(count, unsigned_value(*event.second, payload));
  const uint64_t all_ones = abi_.long_size == 8 ? UINT64_MAX : UINT32_MAX;
  for (size_t i = 0; i < count; ++i) {
    const uint64_t address = load_number(callers.data() + i * abi_.long_size, abi_.long_size, abi_.order);
    if (address == 0 || address == all_ones) break;
    stack_.push_back(is_kernel ? frames_.kernel_frame(address, i != 0) : frames_.user_frame(address, i != 0));
  }
  if (joins) {
    replace_stack(*job_->chunk, rows.size() - 1, stack_);
    ++(is_kernel ? job_->joined_kernel_stacks : job_->joined_user_stacks);
  } else {
    add_row(row, {.stack = stack_});
  }
  return true;
}

void RunDecoder::add_undecoded(const EventClass& event, std::string_view payload) {
  lose(event.role == Role::kUnknown ? kUnknownEvent : kMisfitEvent, event);
  attributes_.clear();
  add_arg(attributes_, "payload").bytes(payload);
  add_row({.time_ns = time_ns_, .type = event.bare_type, .track = track_, .cpu = cpu_}, {});
}

void RunDecoder::add_row(const Event& row, EventData data) {
  attributes_.append(instance_arg_.view());
  data.attributes = attributes_.view();
  job_->chunk->add(row, data);
}

// Valid UTF-8, without the line end.
std::string_view RunDecoder::message_text(std::string_view bytes) {
  if (bytes.ends_with('\n')) bytes.remove_suffix(1);
  const std::string_view text = as_utf8(bytes, scratch_);
  if (text.size() != bytes.size()) context_.trace.losses.add(kRepairedText, place_);
  return text;
}

void RunDecoder::lose(const LossKind& kind, const EventClass& event) const {
  context_.trace.losses.add_named(kind, context_.trace.catalog[event.bare_type].source_name, 1, place_);
}

}  // namespace traceconv::ftrace
