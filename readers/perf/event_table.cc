#include "readers/perf/event_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

namespace traceconv::perf {
namespace {

constexpr size_t kKnownAttrSize = 104;
constexpr uint64_t kNearIds = 1 << 16;

// A big-endian compiler fills each byte of a bit field from the top.
uint64_t mirror_each_byte(uint64_t bits) {
  uint64_t mirrored = 0;
  for (int bit = 0; bit < 64; ++bit) mirrored |= (bits >> bit & 1) << (bit ^ 7);
  return mirrored;
}

}  // namespace

Attr parse_attr(ByteCursor& in) {
  ByteCursor start = in;
  start.skip(4, "event type");
  const auto stated_size = start.read<uint32_t>("size of event attributes");
  if (stated_size != 0 && stated_size < Attr::kSmallestSize) {
    in.fail(fmt::format("event attributes have {} bytes, and the smallest have 64", stated_size));
  }
  const size_t size = std::max(Attr::kSmallestSize, std::min<size_t>(stated_size, in.remaining()));
  std::array<char, kKnownAttrSize> known{};
  store_bytes(known.data(), in.bytes(size, "event attributes").substr(0, known.size()));

  const auto word = [&](size_t offset) { return load<uint64_t>(known.data() + offset, in.order()); };
  const auto flags = load<uint64_t>(known.data() + 40);
  return {.pmu = load<Pmu>(known.data(), in.order()),
          .config = word(8),
          .period = word(16),
          .sample_type = word(24),
          .read_format = word(32),
          .flags = in.order() == ByteOrder::kBig ? mirror_each_byte(flags) : flags,
          .branch_sample_type = word(72),
          .user_registers = word(80),
          .clock_id = load<int32_t>(known.data() + 92, in.order()),
          .interrupt_registers = word(96)};
}

FixedFields::FixedFields(uint64_t sample_type) : size(0) {
  const auto place = [&](uint64_t field) {
    const uint8_t offset = size;
    if ((sample_type & field) != 0) size += sizeof(uint64_t);
    return offset;
  };
  place(kSampleIdentifier);
  ip = place(kSampleIp);
  tid = place(kSampleTid);
  time = place(kSampleTime);
  address = place(kSampleAddress);
  place(kSampleId);
  place(kSampleStreamId);
  cpu = place(kSampleCpu);
  period = place(kSamplePeriod);
}

void EventTable::add(const Attr& attr, ArrayView<uint64_t> ids) {
  const auto index = static_cast<uint32_t>(events_.size());
  charge_.add(4 * sizeof(EventInfo));
  events_.push_back({.attr = attr, .index = index});
  all_timed_ = all_timed_ && attr.samples(kSampleTime) && attr.has(kAttrSampleIdAll);
  for (size_t i = 0; i < ids.size(); ++i) add_id(ids[i], index);
  if (events_.size() == 2) locate_ids();
}

void EventTable::add_id(uint64_t id, uint32_t event) {
  if (near_ids_.empty()) first_id_ = id;
  if (const uint64_t distance = id - first_id_; distance < kNearIds) {
    if (distance >= near_ids_.size()) near_ids_.resize(distance + 1, kNoEvent);
    near_ids_[distance] = event;
  } else if (far_ids_.insert_or_assign(id, event).second) {
    charge_.add(64);
  }
}

// All events of a recording keep their id in the same place, so the first speaks for the rest.
void EventTable::locate_ids() {
  const Attr& attr = events_.front().attr;
  const auto bytes_of_fields = [&](uint64_t bits) { return sizeof(uint64_t) * std::popcount(attr.sample_type & bits); };
  if (attr.samples(kSampleIdentifier)) {
    sample_id_offset_ = 0;
    trailer_id_offset_ = sizeof(uint64_t);
  } else if (attr.samples(kSampleId)) {
    sample_id_offset_ = bytes_of_fields(kSampleIp | kSampleTid | kSampleTime | kSampleAddress);
    trailer_id_offset_ = bytes_of_fields(kSampleId | kSampleStreamId | kSampleCpu);
  }
  if (!attr.has(kAttrSampleIdAll)) trailer_id_offset_ = kNoOffset;
}

const EventInfo* EventTable::by_far_id(uint64_t id) const {
  if (const auto found = far_ids_.find(id); found != far_ids_.end()) return &events_[found->second];
  // Records that perf makes up have id 0, and the first event's layout.
  return (id == 0 && !events_.empty()) || events_.size() == 1 ? events_.data() : nullptr;
}

const EventInfo* EventTable::of_trailer(std::string_view body, ByteOrder order) const {
  if (events_.empty()) return nullptr;
  if (trailer_id_offset_ > body.size()) return events_.data();
  const EventInfo* event = by_id(load<uint64_t>(body.data() + body.size() - trailer_id_offset_, order));
  // perf's own side-band events are not listed among the recorded ones.
  return event != nullptr ? event : events_.data();
}

}  // namespace traceconv::perf
