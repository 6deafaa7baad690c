#include "writers/ir/format.h"

#include "converter/ir/attributes.h"
#include "schemas/ir_stream.h"
#include "writers/ir/definitions.h"

namespace traceconv::ir_writer {
namespace {

// The schema's enums are numbered as the IR's are, so a change to either must fail here.
template <typename Ours, typename Theirs>
constexpr bool same_number(Ours ours, Theirs theirs) {
  return static_cast<int>(ours) == static_cast<int>(theirs);
}
static_assert(same_number(kKindCount - 1, ir::Event::Kind_MAX) && same_number(Kind::kCounter, ir::Event::COUNTER));
static_assert(same_number(kLastAttributeKind, ir::Attribute::Kind_MAX));
static_assert(same_number(ThreadState::kCreated, ir::Scheduling::CREATED));
static_assert(same_number(TrackKind::kCounter, ir::Track::COUNTER));
static_assert(same_number(MetricKind::kBytes, ir::Type::BYTES));
static_assert(same_number(FieldKind::kStruct, ir::Field::STRUCT));
static_assert(same_number(ModuleKind::kOther, ir::Module::OTHER));
static_assert(same_number(Clock::kRealtime, ir::Info::ClockOffset::REALTIME));

void add_scheduling(Message& out, const Event& event) {
  using S = ir::Scheduling;
  if (event.kind == Kind::kWakeup) {
    const Wakeup wakeup = event.as_wakeup();
    out.number(S::kOtherTrackFieldNumber, wakeup.woken);
    out.number(S::kOtherPriorityFieldNumber, wakeup.priority);
    out.number(S::kTargetCpuFieldNumber, wakeup.target_cpu);
    return;
  }
  const Switch change = event.as_switch();
  out.number(S::kOtherTrackFieldNumber, change.next);
  out.number(S::kOtherPriorityFieldNumber, change.next_priority);
  out.number(S::kStateFieldNumber, change.prev_state);
  out.number(S::kPriorityFieldNumber, change.prev_priority);
  out.number(S::kOnlyEntersFieldNumber, !change.prev_known);
}

void add_event_value(Message& out, const Event& event) {
  using E = ir::Event;
  if (event.kind == Kind::kSwitch || event.kind == Kind::kWakeup) {
    out.message(E::kSchedulingFieldNumber, [&](Message& scheduling) { add_scheduling(scheduling, event); });
  } else if (event.kind >= Kind::kAsyncBegin && event.kind <= Kind::kFlowEnd) {
    out.number(E::kKeyFieldNumber, event.value);
  } else if (event.has(Event::kValueIsDouble)) {
    out.real_bits(E::kRealValueFieldNumber, event.value);
  } else if (event.has(Event::kHasValue) || event.kind == Kind::kComplete || event.kind == Kind::kCounter) {
    out.signed_number(E::kValueFieldNumber, std::optional(event.signed_value()));
  }
}

class StreamWriter final : public Writer {
 public:
  StreamWriter(const Workspace& workspace, Output& output) : output_(output), definitions_(workspace, stream_) {
    stream_.message(ir::Record::kHeaderFieldNumber, [](Message& header) {
      header.bytes(ir::Header::kMagicFieldNumber, ir::kMagic);
      header.number(ir::Header::kVersionFieldNumber, ir::kVersion);
    });
    definitions_.define_info();
    for (uint32_t id = 1; id < workspace.catalog.process_limit(); ++id) {
      definitions_.define_process(ProcessId{id});
      flush();
    }
    for (uint32_t id = 1; id < workspace.catalog.track_limit(); ++id) {
      definitions_.define_track(TrackId{id});
      flush();
    }
  }

  void write(const ChunkPtr& batch) override {
    for (const Event& event : batch->events) add_event(event);
    stream_.message(ir::Record::kWatermarkFieldNumber, [&](Message& watermark) {
      watermark.signed_number(ir::Watermark::kTimeNsFieldNumber, batch->events.back().time_ns);
    });
    flush();
  }

  void finish() override {
    stream_.bytes_always(ir::Record::kEndFieldNumber, "");
    flush();
  }

 private:
  void add_event(const Event& event) {
    using E = ir::Event;
    const uint32_t type = definitions_.id_of(event.type);
    stack_.clear();
    for (const FrameId frame : event.stack()) stack_.put_varint(definitions_.id_of(frame));
    stream_.message(ir::Record::kEventFieldNumber, [&](Message& out) {
      out.number(E::kKindFieldNumber, event.kind);
      out.signed_number(E::kTimeNsFieldNumber, event.time_ns);
      out.number(E::kTypeFieldNumber, type);
      out.number(E::kTrackFieldNumber, event.track);
      out.bytes(E::kNameFieldNumber, event.name());
      add_event_value(out, event);
      out.bytes(E::kStackFieldNumber, stack_.view());
      out.bytes(E::kFieldsFieldNumber, event.fields());
      add_attributes(out, E::kAttributesFieldNumber, event.attributes());
      if (event.cpu != Event::kNoCpu) out.number_always(E::kCpuFieldNumber, event.cpu);
      out.number(E::kBindsToNextFieldNumber, event.has(Event::kBindsToNext));
      out.number(E::kDerivedFieldNumber, event.has(Event::kDerived));
      out.number(E::kSummaryFieldNumber, event.has(Event::kSummary));
    });
  }

  void flush() {
    output_.write(bytes_);
    bytes_.clear();
  }

  Output& output_;
  std::string bytes_;
  Message stream_{bytes_};
  Definitions definitions_;
  Buffer stack_;
};

}  // namespace

WriterFormat writer_format() {
  return {
      .name = "ir",
      .aliases = {"tcir"},
      .summary = "traceconv's own IR, which keeps everything, names included",
      .extensions = {".tcir"},
      .carries = KindSet::all(),
      .inlines_by_default = true,
      .open = [](const Workspace& workspace,
                 Output& output) { return std::make_unique<StreamWriter>(workspace, output); },
  };
}

}  // namespace traceconv::ir_writer
