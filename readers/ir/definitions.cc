#include "readers/ir/definitions.h"

#include <fmt/format.h>

#include "converter/ir/event.h"
#include "converter/ir/limits.h"
#include "readers/ir/values.h"
#include "schemas/ir_stream.h"

namespace traceconv::ir_reader {
namespace {

std::string packed_attributes(const Wire& body, int field) {
  Buffer packed;
  decode_attributes(body, field, true, packed);
  return std::string(packed.view());
}

std::vector<Field> decode_fields(const Wire& parent, int number, size_t depth) {
  using F = ir::Field;
  constexpr size_t kMaxFields = 65535;
  std::vector<Field> fields;
  parent.for_each_message(number, [&](const Wire& in) {
    if (depth == kMaxNesting) in.fail(fmt::format("fields are nested more than {} deep", kMaxNesting));
    if (fields.size() == kMaxFields) in.fail(fmt::format("a type has more than {} fields", kMaxFields));
    Field field{std::string(in.text(F::kNameFieldNumber, "a field's name")),
                in.up_to(F::kKindFieldNumber, FieldKind::kStruct, "a field's kind"),
                in.up_to(F::kCountFieldNumber, uint32_t{kMaxRecordSize}, "a field's count"),
                decode_fields(in, F::kChildrenFieldNumber, depth + 1)};
    const size_t children = field.children.size();
    if (field.kind == FieldKind::kStruct ? children == 0 : children != (field.kind == FieldKind::kArray ? 1 : 0)) {
      in.fail(fmt::format("the field '{}' cannot have {} children", field.name, children));
    }
    fields.push_back(std::move(field));
  });
  return fields;
}

}  // namespace

bool Definitions::define(uint64_t record_field, const Wire& body) {
  const auto add = [&](auto& defined, auto make) {
    defined.expect_next(body);
    defined.add((this->*make)(body));
    charge_.add(sizeof(uint32_t));
    return true;
  };
  switch (record_field) {
    case ir::Record::kProcessFieldNumber:
      return add(processes_, &Definitions::add_process);
    case ir::Record::kTrackFieldNumber:
      return add(tracks, &Definitions::add_track);
    case ir::Record::kTypeFieldNumber:
      return add(types, &Definitions::add_type);
    case ir::Record::kModuleFieldNumber:
      return add(modules_, &Definitions::add_module);
    case ir::Record::kMappingFieldNumber:
      return add(mappings_, &Definitions::add_mapping);
    case ir::Record::kSymbolFieldNumber:
      return add(symbols_, &Definitions::add_symbol);
    case ir::Record::kFrameFieldNumber:
      return add(frames, &Definitions::add_frame);
    default:
      return false;
  }
}

ProcessId Definitions::add_process(const Wire& body) {
  using P = ir::Process;
  const uint64_t parent = body.number(P::kParentFieldNumber);
  Process process{
      .pid = body.signed_number(P::kPidFieldNumber),
      .name = std::string(body.text(P::kNameFieldNumber, "a process's name")),
      .command_line = std::string(body.text(P::kCommandLineFieldNumber, "a command line")),
      .parent = parent < processes_.limit() ? processes_.named_by(body, P::kParentFieldNumber) : ProcessId::kNone,
      .namespace_pid = body.optional_signed(P::kNamespacePidFieldNumber),
      .start_ns = body.optional_signed(P::kStartNsFieldNumber),
      .end_ns = body.optional_signed(P::kEndNsFieldNumber),
      .attributes = packed_attributes(body, P::kAttributesFieldNumber),
  };
  body.for_each_message(P::kMappingsFieldNumber, [&](const Wire& change) {
    const MappingId mapping = mappings_.named_by(change, P::MappingChange::kMappingFieldNumber);
    if (mapping == MappingId::kNone) change.fail("a process's mapping has no id");
    process.mappings.push_back({change.signed_number(P::MappingChange::kTimeNsFieldNumber), mapping});
  });
  const ProcessId id = catalog_.add(std::move(process));
  if (parent >= processes_.limit()) orphans_.emplace(parent, id);
  while (const auto child = orphans_.extract(processes_.limit())) catalog_.edit(child.mapped()).parent = id;
  return id;
}

TrackId Definitions::add_track(const Wire& body) {
  using T = ir::Track;
  Track track{
      .kind = body.up_to(T::kKindFieldNumber, TrackKind::kCounter, "a track's kind"),
      .process = processes_.named_by(body, T::kProcessFieldNumber),
      .tid = body.optional_signed(T::kTidFieldNumber),
      .name = std::string(body.text(T::kNameFieldNumber, "a track's name")),
      .is_idle = body.flag(T::kIsIdleFieldNumber),
      .series = std::string(body.text(T::kSeriesFieldNumber, "a series")),
      .unit = std::string(body.text(T::kUnitFieldNumber, "a unit")),
      .attributes = packed_attributes(body, T::kAttributesFieldNumber),
  };
  if (body.has(T::kCpuFieldNumber)) track.cpu = body.up_to(T::kCpuFieldNumber, UINT32_MAX, "a track's CPU");
  if (track.kind == TrackKind::kThread && !track.tid) body.fail("a thread has no tid");
  if (track.process == ProcessId::kNone && (track.tid || track.kind == TrackKind::kProcess))
    body.fail("a track lacks its process");
  return catalog_.add(std::move(track));
}

TypeId Definitions::add_type(const Wire& body) {
  using T = ir::Type;
  const auto string = [&](int field) { return std::string(body.text(field, "the text of a type")); };
  const auto byte = [&](int field, const char* what) { return body.up_to(field, uint8_t{UINT8_MAX}, what); };
  RecordType type{
      .provider = string(T::kProviderFieldNumber),
      .name = string(T::kNameFieldNumber),
      .category = string(T::kCategoryFieldNumber),
      .source_name = string(body.has(T::kSourceNameFieldNumber) ? T::kSourceNameFieldNumber : T::kNameFieldNumber),
      .fields = decode_fields(body, T::kFieldsFieldNumber, 0),
      .metric = {body.up_to(T::kMetricKindFieldNumber, MetricKind::kBytes, "a metric's kind"),
                 string(T::kMetricNameFieldNumber), string(T::kMetricUnitFieldNumber),
                 body.up_to(T::kIntervalNsFieldNumber, kInt64Max, "an interval"),
                 body.up_to(T::kMeanWeightFieldNumber, kInt64Max, "a mean weight")},
      .is_main = body.flag(T::kIsMainFieldNumber),
      .is_aggregate = body.flag(T::kIsAggregateFieldNumber),
      .is_off_cpu = body.flag(T::kIsOffCpuFieldNumber),
      .keywords = body.number(T::kKeywordsFieldNumber),
      .version = byte(T::kVersionFieldNumber, "a type's version"),
      .opcode = byte(T::kOpcodeFieldNumber, "a type's opcode"),
      .level = byte(T::kLevelFieldNumber, "a type's level"),
  };
  if (type.is_main && !states_main_samples_ && !catalog_.info.has_main_samples) {
    if (has_watermark_) body.fail("the first main type is defined after a watermark");
    catalog_.info.has_main_samples = true;
  }
  if (body.has(T::kEventIdFieldNumber))
    type.event_id = body.up_to(T::kEventIdFieldNumber, UINT32_MAX, "a type's event id");
  if (body.has(T::kProviderGuidFieldNumber)) {
    if (body.bytes(T::kProviderGuidFieldNumber).size() != sizeof(Guid))
      body.fail("a provider's GUID does not have 16 bytes");
    type.provider_guid = load<Guid>(body.bytes(T::kProviderGuidFieldNumber).data());
  }
  const TypeId id = catalog_.intern(type);
  if (body.has(T::kIsMainFieldNumber)) stated_types_.insert(id);
  return id;
}

void Definitions::offer_main(TypeId type) {
  if (states_main_samples_ || catalog_.info.has_main_samples || stated_types_.contains(type) ||
      catalog_[type].is_off_cpu)
    return;
  catalog_.make_main(type);
  catalog_.info.has_main_samples = true;
}

ModuleId Definitions::add_module(const Wire& body) {
  using M = ir::Module;
  const ModuleKind kind = body.up_to(M::kKindFieldNumber, ModuleKind::kOther, "a module's kind");
  Module module{
      .path = std::string(body.bytes(M::kPathFieldNumber)),
      .build_id = std::string(body.bytes(M::kBuildIdFieldNumber)),
      .kind = kind,
      .text_address = body.number(M::kTextAddressFieldNumber),
      .text_offset = body.number(M::kTextOffsetFieldNumber),
      .debug_link = std::string(body.bytes(M::kDebugLinkFieldNumber)),
      .symbol_metadata = std::string(body.bytes(M::kSymbolMetadataFieldNumber)),
      .look_up = kind == ModuleKind::kUser && body.flag(M::kLookUpFieldNumber),
      .pid = body.signed_number(M::kPidFieldNumber),
      .namespace_pid = body.signed_number(M::kNamespacePidFieldNumber),
      .inode_generation =
          modules_.limit(),  // Keeps apart the modules that look alike. Without an inode it is not used.
      .reference_symbol = std::string(body.bytes(M::kReferenceSymbolFieldNumber)),
      .reference_address = body.number(M::kReferenceAddressFieldNumber),
      .kernel_build_id = std::string(body.bytes(M::kKernelBuildIdFieldNumber)),
  };
  if (late_names) late_names->prepare(module);
  return catalog_.intern(module);
}

MappingId Definitions::add_mapping(const Wire& body) {
  using M = ir::Mapping;
  return catalog_.intern(Mapping{modules_.named_by(body, M::kModuleFieldNumber), body.number(M::kStartFieldNumber),
                                 body.number(M::kEndFieldNumber), body.number(M::kFileOffsetFieldNumber)});
}

SymbolId Definitions::add_symbol(const Wire& body) {
  using L = ir::Symbol::Line;
  std::vector<Line> lines;
  body.for_each_message(ir::Symbol::kLinesFieldNumber, [&](const Wire& line) {
    if (lines.size() == kMaxStackDepth) line.fail(fmt::format("a symbol has more than {} lines", kMaxStackDepth));
    const auto string = [&](int field) { return catalog_.intern(line.text(field, "the text of a symbol")); };
    lines.push_back({string(L::kFunctionFieldNumber), string(L::kSystemNameFieldNumber), string(L::kFileFieldNumber),
                     line.up_to(L::kLineFieldNumber, UINT32_MAX, "a line number"),
                     line.up_to(L::kStartLineFieldNumber, UINT32_MAX, "a line number")});
  });
  return catalog_.intern_symbol(lines, body.flag(ir::Symbol::kFromDebugInfoFieldNumber));
}

FrameId Definitions::add_frame(const Wire& body) {
  using F = ir::Frame;
  const uint64_t address = body.number(F::kAddressFieldNumber);
  const MappingId mapping = mappings_.named_by(body, F::kMappingFieldNumber);
  const SymbolId symbol = symbols_.named_by(body, F::kSymbolFieldNumber);
  const bool is_return = body.flag(F::kIsReturnFieldNumber);
  if (late_names && symbol == SymbolId::kNone) late_names->note_unnamed(mapping);
  // Writers intern the names of slices as frames, and must find those that are only a name.
  if (address == 0) return catalog_.intern_frame(mapping, address, is_return, symbol);
  return catalog_.add_frame({address, mapping, index_of(symbol), is_return ? 1U : 0U});
}

void Definitions::define_info(const Wire& body) {
  using I = ir::Info;
  TraceInfo info;
  body.for_each_message(I::kClocksFieldNumber, [&](const Wire& in) {
    const Clock clock = in.up_to(I::ClockOffset::kClockFieldNumber, Clock::kRealtime, "a clock");
    if (!info.offset_to(clock)) info.clocks.push_back({clock, in.signed_number(I::ClockOffset::kOffsetNsFieldNumber)});
  });
  info.hostname = body.text(I::kHostnameFieldNumber, "the host name");
  info.cpu_count = body.up_to(I::kCpuCountFieldNumber, UINT32_MAX, "the CPU count");
  info.pointer_size = body.number(I::kPointerSizeFieldNumber) == 4 ? 4 : 8;
  info.is_profile = body.flag(I::kIsProfileFieldNumber);
  info.profile_duration_ns = body.optional_signed(I::kProfileDurationNsFieldNumber);
  body.for_each_number(I::kSampleTypesFieldNumber, [&](uint64_t number) {
    constexpr size_t kMaxSampleTypes = 65535;
    if (number == 0) body.fail("type 0 is not defined");
    if (info.sample_types.size() == kMaxSampleTypes) body.fail("more than 65,535 sample types are listed");
    info.list_sample_type(types.at(number, types.limit(), body));
  });
  info.is_on_sched_clock = body.flag(I::kIsOnSchedClockFieldNumber);
  states_main_samples_ = body.has(I::kHasMainSamplesFieldNumber);
  info.has_main_samples =
      states_main_samples_ ? body.flag(I::kHasMainSamplesFieldNumber) : catalog_.info.has_main_samples;
  info.has_switches = body.flag(I::kHasSwitchesFieldNumber);
  info.is_dotnet_runtime = body.flag(I::kIsDotnetRuntimeFieldNumber);
  info.lost_events = body.number(I::kLostEventsFieldNumber);
  info.attributes = packed_attributes(body, I::kAttributesFieldNumber);
  catalog_.info = std::move(info);
}

void Definitions::finish(const Wire& end) const {
  if (!orphans_.empty()) end.fail(fmt::format("process {} is not defined", orphans_.begin()->first));
}

}  // namespace traceconv::ir_reader
