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

void add_scheduling(ProtoWriter& out, const Event& event, Definitions& definitions) {
  using S = ir::Scheduling;
  if (event.kind == Kind::kWakeup) {
    const Wakeup wakeup = event.as_wakeup();
    out.nonzero(S::kOtherTrackFieldNumber, definitions.id_of(wakeup.woken));
    out.nonzero(S::kOtherPriorityFieldNumber, wakeup.priority);
    out.nonzero(S::kTargetCpuFieldNumber, wakeup.target_cpu);
    return;
  }
  const Switch change = event.as_switch();
  out.nonzero(S::kOtherTrackFieldNumber, definitions.id_of(change.next));
  out.nonzero(S::kOtherPriorityFieldNumber, change.next_priority);
  out.nonzero(S::kStateFieldNumber, change.prev_state);
  out.nonzero(S::kPriorityFieldNumber, change.prev_priority);
  out.nonzero(S::kOnlyEntersFieldNumber, !change.prev_known);
}

void add_event_value(ProtoWriter& out, const Event& event, Definitions& definitions) {
  using E = ir::Event;
  if (event.kind == Kind::kSwitch || event.kind == Kind::kWakeup) {
    out.message(E::kSchedulingFieldNumber, [&] { add_scheduling(out, event, definitions); });
  } else if (event.kind >= Kind::kAsyncBegin && event.kind <= Kind::kFlowEnd) {
    out.nonzero(E::kKeyFieldNumber, event.value);
  } else if (event.has(Event::kValueIsDouble)) {
    out.fixed64(E::kRealValueFieldNumber, event.value);
  } else if (event.has(Event::kHasValue) || event.kind == Kind::kComplete || event.kind == Kind::kCounter) {
    out.signed_number(E::kValueFieldNumber, std::optional(event.signed_value()));
  }
}

class StreamWriter final : public Writer {
 public:
  StreamWriter(const Workspace& workspace, Output& output) : output_(output), definitions_(workspace, out_) {
    out_.message(ir::Record::kHeaderFieldNumber, [&] {
      out_.text(ir::Header::kMagicFieldNumber, ir::kMagic);
      out_.nonzero(ir::Header::kVersionFieldNumber, ir::kVersion);
    });
    definitions_.define_info();
    definitions_.define_places([this] { flush(); });
  }

  void write(const ChunkPtr& batch) override {
    for (const Event& event : batch->events) add_event(event);
    out_.message(ir::Record::kWatermarkFieldNumber,
                 [&] { out_.signed_number(ir::Watermark::kTimeNsFieldNumber, batch->events.back().time_ns); });
    flush();
  }

  void finish() override {
    out_.bytes(ir::Record::kEndFieldNumber, "");
    flush();
  }

 private:
  void add_event(const Event& event) {
    using E = ir::Event;
    const uint32_t type = definitions_.id_of(event.type);
    definitions_.define_if_new(event.track);
    stack_.clear();
    for (const FrameId frame : event.stack()) stack_.put_varint(definitions_.id_of(frame));
    out_.message(ir::Record::kEventFieldNumber, [&] {
      out_.nonzero(E::kKindFieldNumber, event.kind);
      out_.signed_number(E::kTimeNsFieldNumber, event.time_ns);
      out_.nonzero(E::kTypeFieldNumber, type);
      out_.nonzero(E::kTrackFieldNumber, definitions_.id_of(event.track));
      out_.text(E::kNameFieldNumber, event.name());
      add_event_value(out_, event, definitions_);
      out_.text(E::kStackFieldNumber, stack_.view());
      out_.text(E::kFieldsFieldNumber, event.fields());
      add_attributes(out_, E::kAttributesFieldNumber, event.attributes());
      if (event.cpu != Event::kNoCpu) out_.number(E::kCpuFieldNumber, event.cpu);
      out_.nonzero(E::kBindsToNextFieldNumber, event.has(Event::kBindsToNext));
      out_.nonzero(E::kDerivedFieldNumber, event.has(Event::kDerived));
      out_.nonzero(E::kSummaryFieldNumber, event.has(Event::kSummary));
    });
  }

  void flush() {
    output_.write(bytes_.view());
    bytes_.clear();
  }

  Output& output_;
  Buffer bytes_;
  ProtoWriter out_{bytes_};
  Definitions definitions_;
  Buffer stack_;
};

}  // namespace

WriterFormat writer_format() {
  return {
      .name = "ir",
      .aliases = {"tcir"},
      .summary = "traceconv's own IR, which keeps everything, names included",
      .viewer = "traceconv",
      .extensions = {".tcir"},
      .carries = KindSet::all(),
      .inlines_by_default = true,
      .takes_calls_at_edges = true,
      .keeps_frame_patterns = true,
      .open = [](const Workspace& workspace,
                 Output& output) { return std::make_unique<StreamWriter>(workspace, output); },
  };
}

}  // namespace traceconv::ir_writer
