#include "writers/ir/definitions.h"

#include "schemas/ir_stream.h"

namespace traceconv::ir_writer {
namespace {

void add_fields(Message& parent, int number, const std::vector<Field>& fields) {
  for (const Field& field : fields) {
    parent.message(number, [&](Message& out) {
      out.bytes(ir::Field::kNameFieldNumber, field.name);
      out.number(ir::Field::kKindFieldNumber, field.kind);
      out.number(ir::Field::kCountFieldNumber, field.count);
      add_fields(out, ir::Field::kChildrenFieldNumber, field.children);
    });
  }
}

}  // namespace

void Definitions::define_process(ProcessId id) {
  using P = ir::Process;
  const Process& process = catalog_[id];
  for (const MappingChange& change : process.mappings) number(mappings_, change.mapping);
  stream_.message(ir::Record::kProcessFieldNumber, [&](Message& out) {
    out.number(P::kIdFieldNumber, id);
    out.signed_number(P::kPidFieldNumber, process.pid);
    out.bytes(P::kNameFieldNumber, process.name);
    out.bytes(P::kCommandLineFieldNumber, process.command_line);
    out.number(P::kParentFieldNumber, process.parent);
    out.signed_number(P::kNamespacePidFieldNumber, process.namespace_pid);
    out.signed_number(P::kStartNsFieldNumber, process.start_ns);
    out.signed_number(P::kEndNsFieldNumber, process.end_ns);
    for (const MappingChange& change : process.mappings) {
      out.message(P::kMappingsFieldNumber, [&](Message& entry) {
        entry.signed_number(P::MappingChange::kTimeNsFieldNumber, change.time_ns);
        entry.number(P::MappingChange::kMappingFieldNumber, mappings_.given[change.mapping]);
      });
    }
    add_attributes(out, P::kAttributesFieldNumber, process.attributes);
  });
}

void Definitions::define_track(TrackId id) {
  using T = ir::Track;
  const Track& track = catalog_[id];
  stream_.message(ir::Record::kTrackFieldNumber, [&](Message& out) {
    out.number(T::kIdFieldNumber, id);
    out.number(T::kKindFieldNumber, track.kind);
    out.number(T::kProcessFieldNumber, track.process);
    out.signed_number(T::kTidFieldNumber, track.tid);
    out.bytes(T::kNameFieldNumber, track.name);
    out.number(T::kIsIdleFieldNumber, track.is_idle);
    out.bytes(T::kSeriesFieldNumber, track.series);
    out.bytes(T::kUnitFieldNumber, track.unit);
    out.number(T::kCpuFieldNumber, track.cpu);
    add_attributes(out, T::kAttributesFieldNumber, track.attributes);
  });
}

void Definitions::define_info() {
  using I = ir::Info;
  const TraceInfo& info = catalog_.info;
  Buffer sample_types;
  for (const TypeId type : info.sample_types) sample_types.put_varint(id_of(type));
  stream_.message(ir::Record::kInfoFieldNumber, [&](Message& out) {
    for (const TraceInfo::ClockOffset& clock : info.clocks) {
      out.message(I::kClocksFieldNumber, [&](Message& entry) {
        entry.number(I::ClockOffset::kClockFieldNumber, clock.clock);
        entry.signed_number(I::ClockOffset::kOffsetNsFieldNumber, clock.offset_ns);
      });
    }
    out.bytes(I::kHostnameFieldNumber, info.hostname);
    out.number(I::kCpuCountFieldNumber, info.cpu_count);
    out.number(I::kPointerSizeFieldNumber, info.pointer_size);
    out.number(I::kIsProfileFieldNumber, info.is_profile);
    out.signed_number(I::kProfileDurationNsFieldNumber, info.profile_duration_ns);
    out.bytes(I::kSampleTypesFieldNumber, sample_types.view());
    out.number(I::kLostEventsFieldNumber, info.lost_events);
    add_attributes(out, I::kAttributesFieldNumber, info.attributes);
    out.number(I::kIsOnSchedClockFieldNumber, info.is_on_sched_clock);
    out.number_always(I::kHasMainSamplesFieldNumber, info.has_main_samples ? 1 : 0);
    out.number(I::kHasSwitchesFieldNumber, info.has_switches);
    out.number(I::kIsDotnetRuntimeFieldNumber, info.is_dotnet_runtime);
  });
}

void Definitions::define(const RecordType& type, uint32_t id) {
  using T = ir::Type;
  stream_.message(ir::Record::kTypeFieldNumber, [&](Message& out) {
    out.number(T::kIdFieldNumber, id);
    out.bytes(T::kNameFieldNumber, type.name);
    out.bytes(T::kProviderFieldNumber, type.provider);
    out.bytes(T::kCategoryFieldNumber, type.category);
    out.bytes_always(T::kSourceNameFieldNumber, type.source_name);
    add_fields(out, T::kFieldsFieldNumber, type.fields);
    out.number(T::kMetricKindFieldNumber, type.metric.kind);
    out.bytes(T::kMetricNameFieldNumber, type.metric.name);
    out.bytes(T::kMetricUnitFieldNumber, type.metric.unit);
    out.number(T::kIsMainFieldNumber, type.is_main);
    out.number(T::kIsAggregateFieldNumber, type.is_aggregate);
    out.number(T::kIsOffCpuFieldNumber, type.is_off_cpu);
    if (type.provider_guid) out.bytes(T::kProviderGuidFieldNumber, {type.provider_guid->data(), sizeof(Guid)});
    out.number(T::kEventIdFieldNumber, type.event_id);
    out.number(T::kKeywordsFieldNumber, type.keywords);
    out.number(T::kVersionFieldNumber, type.version);
    out.number(T::kOpcodeFieldNumber, type.opcode);
    out.number(T::kLevelFieldNumber, type.level);
    out.number(T::kIntervalNsFieldNumber, type.metric.interval_ns);
    out.number(T::kMeanWeightFieldNumber, type.metric.mean_weight);
  });
}

// What the symbolizer went by is left out: its work is done.
void Definitions::define(const Module& module, uint32_t id) {
  using M = ir::Module;
  stream_.message(ir::Record::kModuleFieldNumber, [&](Message& out) {
    out.number(M::kIdFieldNumber, id);
    out.number(M::kKindFieldNumber, module.kind);
    out.bytes(M::kPathFieldNumber, module.path);
    out.bytes(M::kBuildIdFieldNumber, module.build_id);
    out.number(M::kTextAddressFieldNumber, module.text_address);
    out.number(M::kTextOffsetFieldNumber, module.text_offset);
    out.bytes(M::kDebugLinkFieldNumber, module.debug_link);
    out.bytes(M::kSymbolMetadataFieldNumber, module.symbol_metadata);
  });
}

void Definitions::define(const Mapping& mapping, uint32_t id) {
  using M = ir::Mapping;
  const uint32_t module = number(modules_, mapping.module);
  stream_.message(ir::Record::kMappingFieldNumber, [&](Message& out) {
    out.number(M::kIdFieldNumber, id);
    out.number(M::kModuleFieldNumber, module);
    out.number(M::kStartFieldNumber, mapping.start);
    out.number(M::kEndFieldNumber, mapping.end);
    out.number(M::kFileOffsetFieldNumber, mapping.file_offset);
  });
}

void Definitions::define(const Symbol& symbol, uint32_t id) {
  using S = ir::Symbol;
  stream_.message(ir::Record::kSymbolFieldNumber, [&](Message& out) {
    out.number(S::kIdFieldNumber, id);
    for (const Line& line : symbol.lines) {
      out.message(S::kLinesFieldNumber, [&](Message& entry) {
        entry.bytes(S::Line::kFunctionFieldNumber, catalog_[line.function]);
        entry.bytes(S::Line::kSystemNameFieldNumber, catalog_[line.system_name]);
        entry.bytes(S::Line::kFileFieldNumber, catalog_[line.file]);
        entry.number(S::Line::kLineFieldNumber, line.line);
        entry.number(S::Line::kStartLineFieldNumber, line.start_line);
      });
    }
    out.number(S::kFromDebugInfoFieldNumber, symbol.from_debug_info);
  });
}

void Definitions::define(const Frame& frame, uint32_t id) {
  using F = ir::Frame;
  const uint32_t mapping = number(mappings_, frame.mapping);
  const uint32_t symbol = number(symbols_, frame.symbol());
  stream_.message(ir::Record::kFrameFieldNumber, [&](Message& out) {
    out.number(F::kIdFieldNumber, id);
    out.number(F::kSymbolFieldNumber, symbol);
    out.number(F::kMappingFieldNumber, mapping);
    out.number(F::kAddressFieldNumber, frame.address);
    out.number(F::kIsReturnFieldNumber, frame.is_return != 0);
  });
}

}  // namespace traceconv::ir_writer
