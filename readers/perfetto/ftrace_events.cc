// What ftrace events other than the scheduler's stand for. Slices and counters get the trace processor's names.
#include <fmt/format.h>

#include <algorithm>

#include "converter/analysis/kernel/kernel_records.h"
#include "converter/base/text/text.h"
#include "converter/ir/attributes.h"
#include "converter/ir/conventions.h"
#include "readers/common/linux/scan.h"
#include "readers/common/linux/tracepoint.h"
#include "readers/perfetto/driver_markers.h"
#include "readers/perfetto/ftrace.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto {
namespace {

using pftrace::BinderTransaction;
using pftrace::FtraceEvent;

constexpr size_t kMaxOpenTransactions = 1 << 16;
constexpr size_t kMaxMemoryOwners = 1 << 16;
constexpr size_t kMaxGenericFields = 1024;
constexpr uint64_t kCloneThread = 0x10000;
constexpr uint64_t kOneWay = 1;

constexpr std::string_view kRssNames[] = {"mem.rss.file", "mem.rss.anon", "mem.swap", "mem.rss.shmem"};

void put_text(Buffer& fields, std::string_view text) {
  std::string repaired;
  text = as_utf8(text, repaired);
  fields.put(static_cast<uint32_t>(text.size()));
  fields.append(text);
}

void put_numbers(Buffer& fields, const Message& event, uint32_t number) {
  const size_t start = fields.size();
  uint32_t count = 0;
  fields.put(count);
  event.each(number, [&](const WireField& field) {
    field.each_varint([&](uint64_t value) {
      if (++count > kMaxGenericFields) throw MalformedMessage("an ftrace event has more than 1024 numbers in a field");
      fields.put(value);
    });
  });
  store(fields.data() + start, count);
}

}  // namespace

void Ftrace::pack_fields(const FtraceKind& kind, const Message& event) {
  fields_.clear();
  uint32_t number = 1;
  for (std::string_view rest = kind.fields; !rest.empty(); ++number) {
    const char type = scan::take_until(rest, ' ').back();
    if (type == 's') {
      put_text(fields_, event.bytes(number));
    } else if (type == 'a') {
      put_numbers(fields_, event, number);
    } else if (type != '-') {
      fields_.put(event[number]);
    }
  }
}

void Ftrace::decode(uint32_t number, const Message& event) {
  using pftrace::CpuState;
  switch (number) {
    case FtraceEvent::kPrint: {
      const std::string_view text = as_utf8(until_nul(event.bytes(pftrace::Print::kText)), repaired_);
      return add_marker(parse_marker(text), text);
    }
    case FtraceEvent::kCpuFrequency:
    case FtraceEvent::kCpuIdle: {
      const bool is_idle = number == FtraceEvent::kCpuIdle;
      return add_counter({.name = is_idle ? kCpuIdleTrack : kCpuFrequencyTrack,
                          .unit = is_idle ? "" : "kHz",
                          .cpu = static_cast<uint32_t>(event[CpuState::kCpu])},
                         event.as_int(CpuState::kState));
    }
    case FtraceEvent::kGpuFrequency: {
      const uint64_t gpu = event[pftrace::GpuFrequency::kGpu];
      return add_counter({.name = gpu == 0 ? "gpufreq" : fmt::format("gpufreq {}", gpu), .unit = "kHz"},
                         event.as_int(pftrace::GpuFrequency::kKhz));
    }
    case FtraceEvent::kClockSetRate:
      return add_counter({.name = fmt::format("{} Frequency", event.bytes(pftrace::ClockRate::kName))},
                         event.as_int(pftrace::ClockRate::kRate));
    case FtraceEvent::kOomScore:
      return add_counter(
          {.name = "oom_score_adj", .process = trace_.catalog[thread(event.as_int32(pftrace::OomScore::kTid))].process},
          static_cast<int16_t>(event[pftrace::OomScore::kScore]));
    case FtraceEvent::kRssStat:
      return add_rss(event);
    case FtraceEvent::kIrqEntry:
    case FtraceEvent::kIrqExit:
    case FtraceEvent::kSoftirqEntry:
    case FtraceEvent::kSoftirqExit:
      return add_interrupt(number, event);
    case FtraceEvent::kBinderTransaction:
      return send_transaction(event);
    case FtraceEvent::kBinderReceived:
      return receive_transaction(event);
    case FtraceEvent::kWorkStart: {
      const uint64_t function = event[pftrace::Work::kFunctionIid];
      InternedData& interned = sequence_->state.interned;
      const InternedData::Entry* symbol = interned.find(Table::kKernelSymbols, function);
      return add_record(Kind::kBegin, symbol != nullptr ? interned[*symbol] : fmt::format("{:#x}", function));
    }
    case FtraceEvent::kFenceWaitStart:
      return add_record(Kind::kBegin, "dma_fence_wait");
    case FtraceEvent::kWorkEnd:
    case FtraceEvent::kFenceWaitEnd:
      return add_record(Kind::kEnd);
    case FtraceEvent::kNewTask:
      return add_new_task(event);
    case FtraceEvent::kRenameTask:
      thread(event.as_int32(pftrace::RenameTask::kTid), event.bytes(pftrace::RenameTask::kName));
      return add_record(Kind::kInstant);
    default:
      return fields_.empty() ? add_kernel_marker(number, event) : add_record(Kind::kInstant);
  }
}

void Ftrace::add_record(Kind kind, std::string_view name) {
  row_.kind = kind;
  trace_.add(row_, {.name = name, .fields = fields_.view()});
}

void Ftrace::add_counter(const NamedTrack& track, int64_t value) {
  row_.track = tracks_.named(track);
  row_.value = value;
  add_record(Kind::kCounter);
}

// `text` is kept if it is no marker.
void Ftrace::add_marker(const Marker& marker, std::string_view text) {
  attributes_.clear();
  marker.fill(row_, attributes_);
  if (marker.form == Marker::Form::kText) add_arg(attributes_, "buf").string(trim(text));
  const Track& writer = trace_.catalog[row_.track];
  if (marker.names_writers_process() && !writer.is_idle && trace_.catalog[writer.process].pid == writer.tid &&
      *marker.tgid != writer.tid && trace_.catalog[writer.process].command_line.empty()) {
    row_.track = place_thread(row_.track, *marker.tgid);  // No process tree has.
  }
  row_.track = marker_tracks_.track_of(marker, row_.track);
  trace_.add(row_, {.name = marker.name, .attributes = attributes_.view()});
}

void Ftrace::add_kernel_marker(uint32_t number, const Message& event) {
  std::optional<Marker> marker = driver_marker(number, event);
  if (!marker) return add_record(Kind::kInstant);
  marker->name = as_utf8(marker->name, repaired_);
  add_marker(*marker);
}

// Interrupts belong to their CPU, not to the thread that they happen to stop.
void Ftrace::add_interrupt(uint32_t number, const Message& event) {
  const bool is_soft = number == FtraceEvent::kSoftirqEntry || number == FtraceEvent::kSoftirqExit;
  row_.track = tracks_.named({TrackKind::kLane, interrupt_lane_name(is_soft, cpu_)});
  if (number == FtraceEvent::kIrqEntry) {
    return add_record(Kind::kBegin, irq_slice_name(as_utf8(event.bytes(pftrace::Interrupt::kName), repaired_)));
  }
  if (number != FtraceEvent::kSoftirqEntry) return add_record(Kind::kEnd);
  add_record(Kind::kBegin, softirq_slice_name(event[pftrace::Interrupt::kNumber]));
}

TrackId Ftrace::place_thread(TrackId thread, int64_t pid) {
  const ProcessId later = tracks_.lives().later_process(pid);
  if (later == ProcessId::kNone && !tracks_.lives().is_later(thread))
    return trace_.threads.thread(pid, trace_.catalog[thread].tid.value_or(0));
  trace_.catalog.edit(thread).process = later != ProcessId::kNone ? later : trace_.threads.process(pid);
  return thread;
}

void Ftrace::add_new_task(const Message& event) {
  using pftrace::NewTask;
  const int32_t tid = event.as_int32(NewTask::kTid);
  const ProcessId creator = trace_.catalog[row_.track].process;
  TrackId created = tid != 0 ? tracks_.lives().born(tid, boottime_ns_) : thread(0);
  const bool is_later = tracks_.lives().is_later(created);
  if ((event[NewTask::kCloneFlags] & kCloneThread) != 0 && tid != 0) {
    created = place_thread(created, trace_.catalog[creator].pid);
  } else if (const ProcessId child = is_later ? trace_.catalog[created].process : trace_.threads.process(tid);
             child != creator) {
    trace_.catalog.edit(child).parent = creator;
  }
  if (trace_.catalog[created].name.empty()) tracks_.name_thread(created, event.bytes(NewTask::kName));
  add_record(Kind::kInstant);
}

// A thread may change the memory of another process, which the event then names by an id alone.
void Ftrace::add_rss(const Message& event) {
  using pftrace::RssStat;
  ProcessId process = trace_.catalog[row_.track].process;
  if (event.has(RssStat::kMemoryId)) {
    if (memory_owners_.size() == kMaxMemoryOwners) memory_owners_.clear();
    ProcessId& owner = memory_owners_[event[RssStat::kMemoryId]];
    if (event[RssStat::kIsCurrent] != 0) owner = process;
    process = owner;
  }
  const uint64_t member = event[RssStat::kMember];
  if (process == ProcessId::kNone || member >= std::size(kRssNames)) {
    return context_.lose(kMissingDefinition, "process of an rss_stat event");
  }
  add_counter({.name = kRssNames[member], .unit = "bytes", .process = process}, event.as_int(RssStat::kBytes));
}

// A tracepoint that the recorder does not know, with its own name and those of its fields.
void Ftrace::add_generic(const Message& event) {
  using pftrace::GenericEvent;
  using pftrace::GenericField;
  const auto kind_of = [](const Message& field) {
    if (field.has(GenericField::kStringValue)) return FieldKind::kString;
    return field.has(GenericField::kUintValue) ? FieldKind::kUint64 : FieldKind::kInt64;
  };
  uint64_t shape = hash_bytes(event.bytes(GenericEvent::kName));
  size_t count = 0;
  fields_.clear();
  event.each_message(GenericEvent::kFields, [&](const Message& field) {
    if (++count > kMaxGenericFields) throw MalformedMessage("an ftrace event has more than 1024 fields");
    const FieldKind kind = kind_of(field);
    shape = hash_pair(shape + static_cast<uint64_t>(kind), hash_bytes(field.bytes(GenericField::kName)));
    if (kind == FieldKind::kString) return put_text(fields_, field.bytes(GenericField::kStringValue));
    fields_.put(field[kind == FieldKind::kUint64 ? GenericField::kUintValue : GenericField::kIntValue]);
  });

  TypeId& type = generic_types_[shape];
  if (type == TypeId::kNone) {
    RecordType record = tracepoint_type("ftrace", repair_utf8(event.bytes(GenericEvent::kName)));
    event.each_message(GenericEvent::kFields, [&](const Message& field) {
      record.fields.push_back({repair_utf8(field.bytes(GenericField::kName)), kind_of(field)});
    });
    type = trace_.catalog.intern(record);
  }
  row_.type = type;
  add_record(Kind::kInstant);
}

// A call is a slice on the caller and a slice on the thread that replies. A one-way call is an instant on each.
void Ftrace::send_transaction(const Message& event) {
  const auto id = static_cast<uint32_t>(event[BinderTransaction::kId]);
  const bool is_reply = event[BinderTransaction::kIsReply] != 0;
  const bool is_one_way = (event[BinderTransaction::kFlags] & kOneWay) != 0;
  const Kind kind = is_reply ? Kind::kEnd : is_one_way ? Kind::kInstant : Kind::kBegin;
  add_binder_row(row_, kind, is_one_way ? "binder transaction async" : "binder transaction", AttributeKind::kFlow, id);

  const auto found = transactions_.find(id);
  if (found != transactions_.end() && found->second.receipt) {
    add_receipt(*found->second.receipt, kind, id);
    transactions_.erase(found);
    return;
  }
  if (transactions_.size() >= kMaxOpenTransactions) forget_transactions();
  transactions_[id] = {std::nullopt, kind};
}

void Ftrace::receive_transaction(const Message& event) {
  const auto id = static_cast<uint32_t>(event[BinderTransaction::kId]);
  const auto found = transactions_.find(id);
  if (found == transactions_.end()) {
    if (transactions_.size() >= kMaxOpenTransactions) forget_transactions();
    transactions_[id].receipt = row_;
  } else if (found->second.receipt) {
    context_.lose(kMissingDefinition, "sender of a binder transaction");
  } else {
    add_receipt(row_, found->second.receipt_kind, id);
    transactions_.erase(found);
  }
}

void Ftrace::add_receipt(Event row, Kind kind, uint32_t transaction) {
  fields_.clear();
  fields_.put(int64_t{transaction});
  add_binder_row(row, kind, kind == Kind::kInstant ? "binder async rcv" : "binder reply", AttributeKind::kFlowEnd,
                 transaction);
}

void Ftrace::add_binder_row(Event row, Kind kind, std::string_view name, AttributeKind flow, uint32_t transaction) {
  attributes_.clear();
  row.kind = kind;
  if (kind == Kind::kEnd) {
    name = {};
  } else {
    add_attribute(attributes_, flow)
        .unsigned_integer(context_.flow_key(hash_pair(transaction, FtraceEvent::kBinderTransaction)));
  }
  trace_.add(row, {.name = name, .fields = fields_.view(), .attributes = attributes_.view()});
}

void Ftrace::forget_transactions() {
  const auto unsent =
      std::ranges::count_if(transactions_, [](const auto& open) { return open.second.receipt.has_value(); });
  if (unsent != 0) context_.lose(kMissingDefinition, "sender of a binder transaction", unsent);
  transactions_.clear();
}

}  // namespace traceconv::perfetto
