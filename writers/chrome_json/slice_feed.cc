#include "writers/chrome_json/slice_feed.h"

#include "converter/analysis/profile/sample_details.h"
#include "converter/ir/attributes.h"
#include "converter/ir/conventions.h"
#include "schemas/chrome_json.h"

namespace traceconv::chrome_json_writer {
namespace {

constexpr LossKind kAsyncFlow{"chrome_json.async_flow", "left out arrows at async slices; a .pftrace output has them"};
constexpr LossKind kFlowWithoutStart{"chrome_json.flow_without_start",
                                     "flows end without a start, so they have no arrow", Severity::kNote};
constexpr LossKind kSampleDetails{"chrome_json.sample_details", "dropped the fields and labels of a profile's samples"};

// The attributes from the first flow on. None for an event that came with JSON's own `bind_id`, and is written with
// that.
AttributeReader from_first_flow_point(const Event& event) {
  for (AttributeReader in(event.attributes()); in.more();) {
    const AttributeReader from_here = in;
    if (!is_flow(in.next().kind)) continue;
    if (find_property(event.attributes(), chrome_json_schema::kBindId)) break;
    return from_here;
  }
  return AttributeReader({});
}

}  // namespace

SampleForms::SampleForms(const Catalog& catalog)
    : catalog_(catalog),
      is_profile_(catalog.info.is_profile),
      source_has_sample_slices_(
          find_property(catalog.info.attributes, chrome_json_schema::kHasSampleSlices).has_value()) {}

void SliceFeed::add(std::span<const Event> events, size_t index, SliceFolder& folder) {
  if (constexpr size_t kAhead = 8; index + kAhead < events.size()) {
    __builtin_prefetch(events[index + kAhead].data);
    __builtin_prefetch(events[index + kAhead].data + events[index + kAhead].data_size);
  }
  const Event& event = events[index];
  switch (event.kind) {
    case Kind::kSample:
      return add_sample(event, folder);
    case Kind::kBegin:
    case Kind::kComplete:
    case Kind::kInstant:
      folder.add(event);
      return add_flows_of(event, folder);
    case Kind::kEnd:
      add_flows_of(event, folder);
      return folder.add(event);
    case Kind::kFlowStart:
    case Kind::kFlowStep:
    case Kind::kFlowEnd:
      return folder.add(flows_.with_id(event));
    case Kind::kAsyncBegin:
    case Kind::kAsyncInstant:
    case Kind::kAsyncEnd:
      async_flows_ += from_first_flow_point(event).more() ? 1 : 0;
      return;
    default:
      return;
  }
}

void SliceFeed::add_sample(const Event& sample, SliceFolder& folder) {
  if (samples_.is_only_instant(sample)) return folder.add(sample);
  if (!samples_.is_drawn(sample) || !has_details(catalog_[sample.type], sample)) return;
  samples_.has_times() ? folder.add(sample) : void(++without_details_);
}

// A slice has room for one flow only, so each becomes an event of its own, which binds to the slice.
void SliceFeed::add_flows_of(const Event& event, SliceFolder& folder) {
  for (AttributeReader in = from_first_flow_point(event); in.more();) {
    const Attribute attribute = in.next();
    if (!is_flow(attribute.kind)) continue;
    const Event* point = flows_.point_of(event, attribute);
    point != nullptr ? folder.add(*point) : void(++flows_without_start_);
  }
}

void SliceFeed::count_losses(Losses& losses) const {
  losses.add(kAsyncFlow, async_flows_);
  losses.add(kSampleDetails, without_details_);
  losses.add(kFlowWithoutStart, flows_without_start_);
}

}  // namespace traceconv::chrome_json_writer
