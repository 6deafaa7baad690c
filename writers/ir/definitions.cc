#include "writers/ir/definitions.h"

#include "converter/analysis/kernel/kernel_records.h"
#include "converter/ir/conventions.h"
#include "schemas/ir_stream.h"

namespace traceconv::ir_writer {
namespace {

void add_fields(ProtoWriter& out, int number, const std::vector<Field>& fields) {
  for (const Field& field : fields) {
    out.message(number, [&] {
      out.text(ir::Field::kNameFieldNumber, field.name);
      out.nonzero(ir::Field::kKindFieldNumber, field.kind);
      out.nonzero(ir::Field::kCountFieldNumber, field.count);
      add_fields(out, ir::Field::kChildrenFieldNumber, field.children);
    });
  }
}

}  // namespace

void Definitions::define_places(const std::function<void()>& after_each) {
  for (uint32_t i = 1, count = 0; i < catalog_.process_limit(); ++i)
    processes_[ProcessId{i}] = find_property(catalog_[ProcessId{i}].attributes, kNotSelected) ? 0 : ++count;
  for (uint32_t i = 1; i < catalog_.process_limit(); ++i) {
    if (processes_[ProcessId{i}] != 0) define_process(ProcessId{i});
    after_each();
  }
  for (uint32_t i = 1; i < catalog_.track_limit(); ++i) {
    if (!find_property(catalog_[TrackId{i}].attributes, kMadeWhileWriting)) define_track(TrackId{i});
    after_each();
  }
}

void Definitions::define_process(ProcessId id) {
  using P = ir::Process;
  const Process& process = catalog_[id];
  for (const MappingChange& change : process.mappings) number(mappings_, change.mapping);
  out_.message(ir::Record::kProcessFieldNumber, [&] {
    out_.nonzero(P::kIdFieldNumber, processes_[id]);
    out_.signed_number(P::kPidFieldNumber, process.pid);
    out_.text(P::kNameFieldNumber, process.name);
    out_.text(P::kCommandLineFieldNumber, process.command_line);
    out_.nonzero(P::kParentFieldNumber, processes_[process.parent]);
    out_.signed_number(P::kNamespacePidFieldNumber, process.namespace_pid);
    out_.signed_number(P::kStartNsFieldNumber, process.start_ns);
    out_.signed_number(P::kEndNsFieldNumber, process.end_ns);
    for (const MappingChange& change : process.mappings) {
      out_.message(P::kMappingsFieldNumber, [&] {
        out_.signed_number(P::MappingChange::kTimeNsFieldNumber, change.time_ns);
        out_.nonzero(P::MappingChange::kMappingFieldNumber, mappings_.given[change.mapping]);
      });
    }
    add_attributes(out_, P::kAttributesFieldNumber, process.attributes);
  });
}

void Definitions::define_track(TrackId id) {
  using T = ir::Track;
  const Track& track = catalog_[id];
  if (find_property(track.attributes, kNotSelected)) return;
  tracks_[id] = ++track_count_;
  out_.message(ir::Record::kTrackFieldNumber, [&] {
    out_.nonzero(T::kIdFieldNumber, tracks_[id]);
    out_.nonzero(T::kKindFieldNumber, track.kind);
    out_.nonzero(T::kProcessFieldNumber, processes_[track.process]);
    out_.signed_number(T::kTidFieldNumber, track.tid);
    out_.text(T::kNameFieldNumber, track.name);
    out_.nonzero(T::kIsIdleFieldNumber, track.is_idle);
    out_.text(T::kSeriesFieldNumber, track.series);
    out_.text(T::kUnitFieldNumber, track.unit);
    out_.optional(T::kCpuFieldNumber, track.cpu);
    add_attributes(out_, T::kAttributesFieldNumber, track.attributes);
  });
}

void Definitions::define_info() {
  using I = ir::Info;
  const TraceInfo& info = catalog_.info;
  Buffer sample_types;
  for (const TypeId type : info.sample_types) sample_types.put_varint(id_of(type));
  out_.message(ir::Record::kInfoFieldNumber, [&] {
    for (const TraceInfo::ClockOffset& clock : info.clocks) {
      out_.message(I::kClocksFieldNumber, [&] {
        out_.nonzero(I::ClockOffset::kClockFieldNumber, clock.clock);
        out_.signed_number(I::ClockOffset::kOffsetNsFieldNumber, clock.offset_ns);
      });
    }
    out_.text(I::kHostnameFieldNumber, info.hostname);
    out_.nonzero(I::kCpuCountFieldNumber, info.cpu_count);
    out_.nonzero(I::kPointerSizeFieldNumber, info.pointer_size);
    out_.nonzero(I::kIsProfileFieldNumber, info.is_profile);
    out_.signed_number(I::kProfileDurationNsFieldNumber, info.profile_duration_ns);
    out_.text(I::kSampleTypesFieldNumber, sample_types.view());
    out_.nonzero(I::kLostEventsFieldNumber, info.lost_events);
    add_attributes(out_, I::kAttributesFieldNumber, info.attributes);
    out_.nonzero(I::kIsOnSchedClockFieldNumber, info.is_on_sched_clock);
    out_.number(I::kHasMainSamplesFieldNumber, info.has_main_samples ? 1 : 0);
    out_.nonzero(I::kHasSwitchesFieldNumber, info.has_switches);
    out_.nonzero(I::kIsDotnetRuntimeFieldNumber, info.is_dotnet_runtime);
  });
}

void Definitions::define(const RecordType& type, uint32_t id) {
  using T = ir::Type;
  out_.message(ir::Record::kTypeFieldNumber, [&] {
    out_.nonzero(T::kIdFieldNumber, id);
    out_.text(T::kNameFieldNumber, type.name);
    out_.text(T::kProviderFieldNumber, type.provider);
    out_.text(T::kCategoryFieldNumber, type.category);
    out_.bytes(T::kSourceNameFieldNumber, type.source_name);
    add_fields(out_, T::kFieldsFieldNumber, type.fields);
    out_.nonzero(T::kMetricKindFieldNumber, type.metric.kind);
    out_.text(T::kMetricNameFieldNumber, type.metric.name);
    out_.text(T::kMetricUnitFieldNumber, type.metric.unit);
    out_.nonzero(T::kIsMainFieldNumber, type.is_main);
    out_.nonzero(T::kIsAggregateFieldNumber, type.is_aggregate);
    out_.nonzero(T::kIsOffCpuFieldNumber, type.is_off_cpu);
    if (type.provider_guid) out_.text(T::kProviderGuidFieldNumber, {type.provider_guid->data(), sizeof(Guid)});
    out_.optional(T::kEventIdFieldNumber, type.event_id);
    out_.nonzero(T::kKeywordsFieldNumber, type.keywords);
    out_.nonzero(T::kVersionFieldNumber, type.version);
    out_.nonzero(T::kOpcodeFieldNumber, type.opcode);
    out_.nonzero(T::kLevelFieldNumber, type.level);
    out_.nonzero(T::kIntervalNsFieldNumber, type.metric.interval_ns);
    out_.nonzero(T::kMeanWeightFieldNumber, type.metric.mean_weight);
  });
}

// What the symbolizer went by is left out: its work is done.
void Definitions::define(const Module& module, uint32_t id) {
  using M = ir::Module;
  out_.message(ir::Record::kModuleFieldNumber, [&] {
    out_.nonzero(M::kIdFieldNumber, id);
    out_.nonzero(M::kKindFieldNumber, module.kind);
    out_.text(M::kPathFieldNumber, module.path);
    out_.text(M::kBuildIdFieldNumber, module.build_id);
    out_.nonzero(M::kTextAddressFieldNumber, module.text_address);
    out_.nonzero(M::kTextOffsetFieldNumber, module.text_offset);
    out_.text(M::kDebugLinkFieldNumber, module.debug_link);
    out_.text(M::kSymbolMetadataFieldNumber, module.symbol_metadata);
    if (module.pid != 0) out_.signed_number(M::kPidFieldNumber, module.pid);
    if (module.namespace_pid != 0) out_.signed_number(M::kNamespacePidFieldNumber, module.namespace_pid);
    out_.text(M::kReferenceSymbolFieldNumber, module.reference_symbol);
    out_.nonzero(M::kReferenceAddressFieldNumber, module.reference_address);
    out_.text(M::kKernelBuildIdFieldNumber, module.kernel_build_id);
  });
}

void Definitions::define(const Mapping& mapping, uint32_t id) {
  using M = ir::Mapping;
  const uint32_t module = number(modules_, mapping.module);
  out_.message(ir::Record::kMappingFieldNumber, [&] {
    out_.nonzero(M::kIdFieldNumber, id);
    out_.nonzero(M::kModuleFieldNumber, module);
    out_.nonzero(M::kStartFieldNumber, mapping.start);
    out_.nonzero(M::kEndFieldNumber, mapping.end);
    out_.nonzero(M::kFileOffsetFieldNumber, mapping.file_offset);
  });
}

void Definitions::define(const Symbol& symbol, uint32_t id) {
  using S = ir::Symbol;
  out_.message(ir::Record::kSymbolFieldNumber, [&] {
    out_.nonzero(S::kIdFieldNumber, id);
    for (const Line& line : symbol.lines) {
      out_.message(S::kLinesFieldNumber, [&] {
        out_.text(S::Line::kFunctionFieldNumber, catalog_[line.function]);
        out_.text(S::Line::kSystemNameFieldNumber, catalog_[line.system_name]);
        out_.text(S::Line::kFileFieldNumber, catalog_[line.file]);
        out_.nonzero(S::Line::kLineFieldNumber, line.line);
        out_.nonzero(S::Line::kStartLineFieldNumber, line.start_line);
      });
    }
    out_.nonzero(S::kFromDebugInfoFieldNumber, symbol.from_debug_info);
  });
}

void Definitions::define(const Frame& frame, uint32_t id) {
  using F = ir::Frame;
  const uint32_t mapping = number(mappings_, frame.mapping);
  const uint32_t symbol = number(symbols_, frame.symbol());
  out_.message(ir::Record::kFrameFieldNumber, [&] {
    out_.nonzero(F::kIdFieldNumber, id);
    out_.nonzero(F::kSymbolFieldNumber, symbol);
    out_.nonzero(F::kMappingFieldNumber, mapping);
    out_.nonzero(F::kAddressFieldNumber, frame.address);
    out_.nonzero(F::kIsReturnFieldNumber, frame.is_return != 0);
  });
}

}  // namespace traceconv::ir_writer
