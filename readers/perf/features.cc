#include "readers/perf/features.h"

#include <algorithm>

#include "converter/base/text/text.h"
#include "readers/perf/event_names.h"

namespace traceconv::perf {
namespace {

constexpr size_t kBuildIdSize = 20;

std::string_view feature_string(ByteCursor& in, const char* what) {
  return until_nul(in.bytes(in.read<uint32_t>(what), what));
}

void add_event_name(std::optional<uint64_t> id, size_t index, std::string_view name, Recording& recording) {
  recording.charge.add(static_cast<int64_t>(2 * sizeof(EventName) + name.size()));
  recording.event_names.push_back({id, index, std::string(name)});
}

void read_build_ids(ByteCursor in, Recording& recording) {
  while (!in.empty()) {
    const auto header = RecordHeader::at(in.bytes(RecordHeader::kSize, "build id header").data(), in.order());
    if (header.size < RecordHeader::kSize) in.fail("a build id entry is shorter than its header");
    read_build_id(header.misc, in.take(header.size - RecordHeader::kSize, "build id entry"), recording);
  }
}

void read_command_line(ByteCursor in, Recording& recording) {
  recording.command_line.clear();
  for (auto left = in.read<uint32_t>("number of arguments"); left > 0; --left) {
    recording.command_line.append(feature_string(in, "argument")).append(left > 1 ? " " : "");
  }
}

void read_event_descriptions(ByteCursor in, Recording& recording) {
  const auto count = in.read<uint32_t>("number of events");
  const auto attr_size = in.read<uint32_t>("size of an attr");
  for (uint32_t index = 0; index < count; ++index) {
    in.skip(attr_size, "event attributes");
    const auto id_count = in.read<uint32_t>("number of ids");
    const std::string_view name = feature_string(in, "event name");
    const ArrayView<uint64_t> ids = in.array<uint64_t>(id_count, "event ids");
    add_event_name(ids.empty() ? std::nullopt : std::optional(ids[0]), index, name, recording);
  }
}

void read_clock_data(ByteCursor in, Recording& recording) {
  if (in.read<uint32_t>("clock data version") != 1) return;
  recording.clock = {in.read<int32_t>("clock id"), in.read<uint64_t>("wall time"), in.read<uint64_t>("clock time")};
}

// A line for each event: "name,type,config".
void read_simpleperf_event_names(std::string_view lines, Recording& recording) {
  for (size_t index = 0; !lines.empty(); ++index) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    add_event_name(std::nullopt, index, line.substr(0, line.find(',')), recording);
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
  }
}

void read_simpleperf_info(ByteCursor in, Recording& recording) {
  recording.is_simpleperf = true;
  while (!in.empty() && in.rest().front() != '\0') {
    const std::string_view key = in.c_string("metadata key");
    const std::string_view value = in.c_string("metadata value");
    if (key == "event_type_info") read_simpleperf_event_names(value, recording);
    if (key == "simpleperf_version") recording.recorder_version = "simpleperf " + std::string(value);
  }
}

std::string* text_of(Feature feature, Recording& recording) {
  switch (feature) {
    case Feature::kHostname:
      return &recording.hostname;
    case Feature::kKernelRelease:
      return &recording.kernel_release;
    case Feature::kPerfVersion:
      return &recording.recorder_version;
    case Feature::kArchitecture:
      return &recording.architecture;
    case Feature::kCpuDescription:
      return &recording.cpu_description;
    default:
      return nullptr;
  }
}

}  // namespace

bool is_useful(Feature feature) {
  return feature <= Feature::kEventDescriptions || feature == Feature::kDirectory || feature == Feature::kClockData ||
         feature == Feature::kSimpleperfFiles || feature == Feature::kSimpleperfInfo ||
         feature == Feature::kSimpleperfFiles2;
}

void read_feature(Feature feature, ByteCursor in, Recording& recording) {
  if (in.empty()) return;  // perf leaves a feature empty when it could not collect it.
  switch (feature) {
    case Feature::kTracingData:
      recording.tracing.read(in);
      return find_tracepoints(recording);
    case Feature::kBuildIds:
      return read_build_ids(in, recording);
    case Feature::kCpuCount:
      recording.cpu_count =
          std::max({recording.cpu_count, in.read<uint32_t>("CPU count"), in.read<uint32_t>("CPU count")});
      return;
    case Feature::kCommandLine:
      return read_command_line(in, recording);
    case Feature::kEventDescriptions:
      return read_event_descriptions(in, recording);
    case Feature::kDirectory:
      recording.is_directory = true;
      return;
    case Feature::kClockData:
      return read_clock_data(in, recording);
    case Feature::kSimpleperfFiles:
      recording.is_simpleperf = true;
      return recording.embedded.read_packed_files(in);
    case Feature::kSimpleperfInfo:
      return read_simpleperf_info(in, recording);
    case Feature::kSimpleperfFiles2:
      return recording.embedded.read_protobuf_files(in);
    default:
      if (std::string* text = text_of(feature, recording)) *text = feature_string(in, "text of a feature");
  }
}

void read_attr_record(ByteCursor in, Recording& recording) {
  const Attr attr = parse_attr(in);
  recording.events.add(attr, in.array<uint64_t>(in.remaining() / sizeof(uint64_t), "event ids"));
}

void read_build_id(uint16_t misc, ByteCursor in, Recording& recording) {
  in.skip(4, "pid");
  const std::string_view field = in.bytes(24, "build id");
  std::string_view id = field.substr(0, kBuildIdSize);
  if ((misc & kMiscBuildIdHasSize) != 0) {
    id = id.substr(0, static_cast<uint8_t>(field[kBuildIdSize]));
  } else {
    while (!id.empty() && load<uint32_t>(id.data() + id.size() - 4) == 0) id.remove_suffix(4);
  }
  const std::string_view path = until_nul(in.rest());
  const CpuMode mode = cpu_mode_of(misc);
  if (mode == CpuMode::kGuestKernel || mode == CpuMode::kGuestUser) return;
  const bool is_vmlinux = mode == CpuMode::kKernel && base_name(path).starts_with("vmlinu");
  if (path.starts_with("[kernel.kallsyms]") || is_vmlinux) recording.kernel_build_id = id;
  if (recording.build_ids.insert_or_assign(std::string(path), id).second) {
    recording.charge.add(static_cast<int64_t>(128 + path.size()));
  }
}

void read_event_type(ByteCursor in, Recording& recording) {
  const auto config = in.read<uint64_t>("event config");
  if (recording.names_by_config.emplace(config, until_nul(in.rest())).second) {
    recording.charge.add(static_cast<int64_t>(96 + in.remaining()));
  }
}

void read_event_update(ByteCursor in, Recording& recording) {
  constexpr uint64_t kUpdateName = 2;
  const auto kind = in.read<uint64_t>("kind of update");
  const auto id = in.read<uint64_t>("event id");
  if (kind == kUpdateName) add_event_name(id, SIZE_MAX, until_nul(in.rest()), recording);
}

void read_event_ids(ByteCursor in, Recording& recording) {
  for (auto left = in.read<uint64_t>("number of ids"); left > 0; --left) {
    const auto index = in.read<uint64_t>("event index");
    if (index >= recording.events.all().size()) in.fail("an id is given to an event that does not exist");
    recording.events.add_id(in.read<uint64_t>("event id"), static_cast<uint32_t>(index));
  }
}

void read_time_conversion(ByteCursor in, Recording& recording) {
  recording.time_conversion = {in.read<uint64_t>("time shift"), in.read<uint64_t>("time multiplier"),
                               in.read<uint64_t>("time zero")};
}

}  // namespace traceconv::perf
