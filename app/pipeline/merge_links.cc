#include "app/pipeline/merge_links.h"

#include <algorithm>
#include <utility>

#include "converter/analysis/slices/slice_table.h"

namespace traceconv {

void LinkCollector::add(const Chunk& chunk) {
  for (const Event& event : chunk.events) {
    if (event.kind != Kind::kSample || !event.has(Event::kDerived))
      links_.own_span.include({event.time_ns, event.kind == Kind::kComplete ? event.end_ns() : event.time_ns});
    links_.has_async |= is_async(event.kind);
    links_.has_flows |= event.kind == Kind::kFlowStep;
    if (event.kind == Kind::kFlowStart || event.kind == Kind::kFlowEnd)
      add_point(event.value, event.time_ns, event.kind == Kind::kFlowEnd);
    for (AttributeReader in(event.attributes()); in.more();) {
      const Attribute attribute = in.next();
      if (!is_flow(attribute.kind)) continue;
      links_.has_flow_attributes = true;
      add_point(attribute.value.bits, event.time_ns, attribute.kind == AttributeKind::kFlowEnd).is_of_attributes = true;
    }
  }
  if (flows_.size() >= forget_at_) forget_ended();
  charge_.set(flows_.bucket_count() * (sizeof(Flow) + 2 * sizeof(uint64_t)));
}

LinkCollector::Flow& LinkCollector::add_point(uint64_t key, int64_t time_ns, bool is_end) {
  links_.has_flows = true;
  Flow& flow = flows_[key];
  int64_t& last_ns = is_end ? flow.last_end_ns : flow.last_start_ns;
  last_ns = std::max(last_ns, time_ns);
  flow.has_end |= is_end;
  if (!is_end && flow.starts < 2) ++flow.starts;
  return flow;
}

void LinkCollector::forget_ended() {
  for (auto flow = flows_.begin(); flow != flows_.end();) flow = flow->second.has_ended() ? flows_.erase(flow) : ++flow;
  forget_at_ = std::max(kFewFlows, 2 * flows_.size());
}

Links LinkCollector::take() {
  const auto is_open = [](const auto& entry) { return entry.second.starts != 0 && !entry.second.has_ended(); };
  links_.open_flows.reserve(std::count_if(flows_.begin(), flows_.end(), is_open));
  for (const auto& entry : std::exchange(flows_, {})) {
    if (!is_open(entry)) continue;
    const auto& [key, flow] = entry;
    links_.open_flows.push_back({key, flow.is_of_attributes ? kInt64Min : flow.last_start_ns, flow.starts == 1});
    PagedMemory::note_use(&links_.open_flows.back());
  }
  charge_.set(0);
  forget_at_ = kFewFlows;
  return std::exchange(links_, {});
}

}  // namespace traceconv
