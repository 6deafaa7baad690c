#include "readers/perf/sample.h"

namespace traceconv::perf {
namespace {

constexpr uint64_t kTrailerFields =
    kSampleTid | kSampleTime | kSampleId | kSampleStreamId | kSampleCpu | kSampleIdentifier;
constexpr uint64_t kFieldsAfterRaw = ~((kSampleRaw << 1) - 1) & ~kSampleIdentifier;

ArrayView<uint64_t> read_rows(ByteCursor& in, uint64_t rows, size_t words_per_row, const char* what) {
  return in.array<uint64_t>(rows > UINT32_MAX ? rows : rows * words_per_row, what);
}

CounterValues parse_counters(uint64_t format, ByteCursor& in) {
  const size_t times = std::popcount(format & (kReadTimeEnabled | kReadTimeRunning));
  const size_t stride = 1 + std::popcount(format & (kReadId | kReadLost));
  if ((format & kReadGroup) == 0) return {in.array<uint64_t>(stride + times, "counter value"), 1, 0, 1 + times};
  const auto count = in.read<uint64_t>("number of counters");
  in.skip(times * sizeof(uint64_t), "counter times");
  return {read_rows(in, count, stride, "counter values"), count, stride, 1};
}

ArrayView<uint64_t> parse_branches(uint64_t type, ByteCursor& in) {
  const auto count = in.read<uint64_t>("number of branches");
  if ((type & kBranchHardwareIndex) != 0) in.skip(8, "branch index");
  const ArrayView<uint64_t> branches = read_rows(in, count, Sample::kWordsPerBranch, "branch stack");
  if ((type & kBranchCounters) != 0) in.array<uint64_t>(count, "branch counters");
  return branches;
}

ArrayView<uint64_t> parse_registers(uint64_t mask, ByteCursor& in, uint64_t& abi) {
  abi = in.read<uint64_t>("register ABI");
  return in.array<uint64_t>(abi == 0 ? 0 : std::popcount(mask), "registers");
}

std::string_view parse_user_stack(ByteCursor& in) {
  const std::string_view copy = in.bytes(in.read<uint64_t>("size of stack copy"), "stack copy");
  return copy.empty() ? copy : copy.substr(0, in.read<uint64_t>("used size of stack copy"));
}

void read_extra(const Attr& attr, uint64_t bits, const char* what, ByteCursor& in, Sample& sample) {
  if (attr.samples(bits)) sample.extras[sample.extra_count++] = in.read<uint64_t>(what);
}

[[gnu::noinline]] void parse_after_raw(const Attr& attr, ByteCursor& in, Sample& sample) {
  if (attr.samples(kSampleBranches)) sample.branches = parse_branches(attr.branch_sample_type, in);
  if (attr.samples(kSampleUserRegisters)) {
    sample.user_registers = parse_registers(attr.user_registers, in, sample.register_abi);
  }
  if (attr.samples(kSampleUserStack)) sample.user_stack = parse_user_stack(in);
  read_extra(attr, kSampleWeight | kSampleWeightParts, "weight", in, sample);
  read_extra(attr, kSampleDataSource, "data source", in, sample);
  read_extra(attr, kSampleTransaction, "transaction", in, sample);
  if (uint64_t abi = 0; attr.samples(kSampleInterruptRegisters)) parse_registers(attr.interrupt_registers, in, abi);
  read_extra(attr, kSamplePhysicalAddress, "physical address", in, sample);
  read_extra(attr, kSampleCgroup, "cgroup", in, sample);
  read_extra(attr, kSampleDataPageSize, "data page size", in, sample);
  read_extra(attr, kSampleCodePageSize, "code page size", in, sample);
  if (attr.samples(kSampleAux)) sample.has_aux = !in.bytes(in.read<uint64_t>("size of AUX data"), "AUX data").empty();
}

// Since perf 6.16, a BPF program reports each wait, and the sample proper is its output.
void parse_off_cpu_output(ByteCursor output, Sample& sample) {
  sample.origin.pid = output.read<int32_t>("off-CPU pid");
  sample.origin.tid = output.read<int32_t>("off-CPU tid");
  sample.period = output.read<uint64_t>("off-CPU time");
  sample.callchain = output.array<uint64_t>(output.read<uint64_t>("off-CPU stack depth"), "off-CPU stack");
  sample.mode = CpuMode::kUser;
  sample.ip = 0;
}

}  // namespace

void parse_sample(const EventInfo& event, uint16_t misc, ByteCursor& in, Sample& sample) {
  const Attr& attr = event.attr;
  sample.mode = cpu_mode_of(misc);
  sample.extra_count = 0;
  const ByteOrder order = in.order();
  const char* fixed = in.bytes(event.fixed.size, "start of a sample").data();
  read_origin(event, fixed, order, sample.origin);
  if (attr.samples(kSampleIp)) sample.ip = load<uint64_t>(fixed + event.fixed.ip, order);
  if (attr.samples(kSampleAddress))
    sample.extras[sample.extra_count++] = load<uint64_t>(fixed + event.fixed.address, order);
  sample.period = attr.samples(kSamplePeriod) ? load<uint64_t>(fixed + event.fixed.period, order) : attr.period;
  if (attr.samples(kSampleRead)) sample.counters = parse_counters(attr.read_format, in);
  if (attr.samples(kSampleCallchain)) {
    sample.callchain = in.array<uint64_t>(in.read<uint64_t>("callchain depth"), "callchain");
  }
  if (attr.samples(kSampleRaw)) {
    const ByteCursor raw = in.take(in.read<uint32_t>("size of raw data"), "raw data");
    sample.raw = raw.rest();
    if (event.is_off_cpu) parse_off_cpu_output(raw, sample);
  }
  if (attr.samples(kFieldsAfterRaw)) parse_after_raw(attr, in, sample);
}

Origin parse_trailer(const EventTable& events, ByteCursor& in) {
  Origin origin;
  const EventInfo* event = events.of_trailer(in.rest(), in.order());
  if (event == nullptr || !event->attr.has(kAttrSampleIdAll)) return origin;
  const Attr& attr = event->attr;
  const size_t size = sizeof(uint64_t) * std::popcount(attr.sample_type & kTrailerFields);
  if (size > in.remaining()) in.skip(size, "record trailer");

  ByteCursor trailer = in;
  in = trailer.take(trailer.remaining() - size, "record");
  if (attr.samples(kSampleTid)) {
    origin.pid = trailer.read<int32_t>("pid");
    origin.tid = trailer.read<int32_t>("tid");
  }
  if (attr.samples(kSampleTime)) origin.time = trailer.read<uint64_t>("time");
  if (attr.samples(kSampleId)) trailer.skip(8, "event id");
  if (attr.samples(kSampleStreamId)) trailer.skip(8, "stream id");
  if (attr.samples(kSampleCpu)) origin.cpu = trailer.read<uint32_t>("cpu");
  return origin;
}

}  // namespace traceconv::perf
