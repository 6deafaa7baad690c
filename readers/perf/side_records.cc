#include "readers/perf/side_records.h"

#include "converter/ir/limits.h"
#include "readers/perf/features.h"
#include "readers/perf/loss_kinds.h"

namespace traceconv::perf {
namespace {

// Adds a count from the file to `total`, and returns as much of it as fits.
uint64_t add_count(int64_t& total, uint64_t count) {
  count = std::min<uint64_t>(count, kInt64Max - total);
  total += static_cast<int64_t>(count);
  return count;
}

}  // namespace

void SideRecords::add(RecordHeader header, ByteCursor body, Place place, Moment position) {
  try {
    if (header.type < Record::kAttr) {
      add_kernel_record(header, body, place, position);
    } else {
      add_tool_record(header, body, place);
    }
  } catch (const InputError& error) {
    losses_.add(kBadRecord, place, 1, error.cause());
  }
}

void SideRecords::add_kernel_record(RecordHeader header, ByteCursor in, Place place, Moment position) {
  switch (header.type) {
    case Record::kMmap:
    case Record::kMmap2:
      if ((header.misc & kMiscMapTimeout) != 0) losses_.add(kMapsTimedOut, place);
      [[fallthrough]];
    case Record::kComm:
    case Record::kFork:
    case Record::kExit:
    case Record::kKsymbol:
    case Record::kNamespaces: {
      const Origin origin = parse_trailer(recording_.events, in);
      // Android's interpreter runs code from files that are mapped as data.
      return log_.add(header, in, origin, position, /*keep_data_maps=*/recording_.is_simpleperf);
    }
    case Record::kLost:
      in.skip(8, "event id");
      return losses_.add(kRecorderLost, place, add_count(lost_records_, in.read<uint64_t>("number of lost records")));
    case Record::kLostSamples: {
      const bool is_from_perf = parse_trailer(recording_.events, in).time == 0;
      const uint64_t count = add_count(is_from_perf ? lost_at_exit_ : lost_samples_, in.read<uint64_t>("lost samples"));
      if (!is_from_perf) losses_.add(kHardwareLost, place, count);
      return;
    }
    case Record::kThrottle:
      return losses_.add(kThrottled, place);
    case Record::kRead:
      return losses_.add(kCounterRecord, place);
    // These only serve hardware traces, or repeat what other records say.
    case Record::kUnthrottle:
    case Record::kAux:
    case Record::kItraceStart:
    case Record::kBpfEvent:
    case Record::kCgroup:
    case Record::kTextPoke:
    case Record::kAuxHardwareId:
      return;
    default:
      return skip_unknown(header, place);
  }
}

void SideRecords::add_tool_record(RecordHeader header, ByteCursor in, Place place) {
  switch (header.type) {
    case Record::kAttr:
      return read_attr_record(in, recording_);
    case Record::kEventType:
      return read_event_type(in, recording_);
    case Record::kSimpleperfTracingData:
      in = in.take(in.read<uint32_t>("size of tracing data"), "tracing data");
      [[fallthrough]];
    case Record::kTracingData:
      return read_feature(Feature::kTracingData, in, recording_);
    case Record::kBuildId:
      return read_build_id(header.misc, in, recording_);
    case Record::kEventUpdate:
      return read_event_update(in, recording_);
    case Record::kTimeConversion:
      return read_time_conversion(in, recording_);
    case Record::kFeature:
      return add_feature(in);
    case Record::kAuxtrace:
      return losses_.add(kAuxTrace, place);
    case Record::kStat:
      return losses_.add(kCounterRecord, place);
    case Record::kSimpleperfKallsyms:
      return recording_.embedded.read_kallsyms(in.bytes(in.read<uint32_t>("size of kallsyms"), "kallsyms"));
    case Record::kSimpleperfEventIds:
      return read_event_ids(in, recording_);
    case Record::kSimpleperfSplit:
      if (pieces_.size() > kMaxRecordSize) in.fail("a record in pieces is larger than 64 MiB");
      return pieces_.append(in.rest());
    case Record::kSimpleperfSplitEnd:
      return join_pieces(place);
    // The recorder's bookkeeping and debugging aids.
    case Record::kIdIndex:
    case Record::kAuxtraceInfo:
    case Record::kAuxtraceError:
    case Record::kThreadMap:
    case Record::kCpuMap:
    case Record::kStatConfig:
    case Record::kStatRound:
    case Record::kFinishedInit:
    case Record::kBpfMetadata:
    case Record::kSimpleperfCallchain:
    case Record::kSimpleperfUnwindResult:
    case Record::kSimpleperfDebug:
      return;
    default:
      return skip_unknown(header, place);
  }
}

void SideRecords::add_feature(ByteCursor in) {
  const auto feature = in.read<uint64_t>("feature number");
  // Workers are reading the tracepoint formats, and a pipe brings them in a record of their own.
  if (feature < 256 && Feature(feature) != Feature::kTracingData) read_feature(Feature(feature), in, recording_);
}

void SideRecords::join_pieces(Place place) {
  const Buffer whole = std::exchange(pieces_, {});
  ByteCursor in(whole.view(), place, recording_.order);
  const auto header = RecordHeader::at(in.bytes(RecordHeader::kSize, "record in pieces").data(), in.order());
  if (header.type == Record::kTracingData || header.type == Record::kSimpleperfTracingData) {
    add_tool_record({Record::kSimpleperfTracingData, 0, 0}, in, place);
  } else if (header.type == Record::kSimpleperfSplit || header.type == Record::kSimpleperfSplitEnd) {
    in.fail("a record in pieces is itself a piece");
  } else {
    add_tool_record(header, in, place);
  }
}

void SideRecords::skip_unknown(RecordHeader header, Place place) {
  losses_.add_named(kUnknownRecord, "type " + std::to_string(static_cast<uint32_t>(header.type)), 1, place);
}

uint64_t SideRecords::finish() {
  // At exit, perf repeats the losses that LOST records gave, and adds those that none had room to give.
  if (lost_at_exit_ > lost_records_) losses_.add(kRecorderLost, lost_at_exit_ - lost_records_);
  return saturating_add(std::max(lost_records_, lost_at_exit_), lost_samples_);
}

}  // namespace traceconv::perf
