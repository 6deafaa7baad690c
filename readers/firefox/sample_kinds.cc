#include "readers/firefox/sample_kinds.h"

#include <string>

#include "converter/ir/conventions.h"
#include "schemas/firefox.h"

namespace traceconv::firefox {
namespace {

std::string_view weight_type(const Value& thread) {
  return json::string_of(json::member(json::member(thread, "samples"), "weightType"));
}

double weight_ns(const Value& thread, const Meta& meta) {
  return weight_type(thread) == "tracing-ms" ? 1e6 : meta.interval_ns;
}

TypeId time_type(Catalog& catalog, const char* name, bool is_main) {
  return catalog.intern(
      RecordType{.name = name, .metric = {MetricKind::kDuration, name, "nanoseconds"}, .is_main = is_main});
}

// Of a file that we wrote.
SampleKind own_kind(Catalog& catalog, const Value& thread, const Value& own) {
  namespace keys = firefox_schema;
  const auto text = [&own](const char* key) { return std::string(json::string_of(json::member(own, key))); };
  const auto flag = [&own](const char* key) { return json::member(own, key).bits != 0; };
  if (flag(keys::kRepeatsMarkers)) return {};
  RecordType type{.name = text(keys::kEvent),
                  .metric = {MetricKind::kCount, text(keys::kMetric), text(keys::kUnit)},
                  .is_main = flag(keys::kIsMain),
                  .is_aggregate = flag(keys::kIsAggregate),
                  .is_off_cpu = flag(keys::kIsOffCpu)};
  if (type.metric.unit == "nanoseconds") type.metric.kind = MetricKind::kDuration;
  if (type.metric.unit == "bytes") type.metric.kind = MetricKind::kBytes;
  const auto period = static_cast<double>(json::integer_of(json::member(own, keys::kPeriod)).value_or(1));
  return {catalog.intern(type), weight_type(thread) == "tracing-ms" ? 1e6 : period};
}

}  // namespace

bool weighs_cpu_time(const Document& document, const Value& thread, const Meta& meta) {
  const double unit_ns = weight_ns(thread, meta);
  for (TableRows row(document, json::member(thread, "samples"), {"stack", "weight", "threadCPUDelta"}, 1, nullptr);
       row.next();) {
    const double wall_ns = (std::isnan(row[1]) ? 1 : row[1]) * unit_ns;
    // The CPU time is rounded to its unit.
    if (!(std::fabs(row[2] * meta.cpu_unit_ns - wall_ns) <= wall_ns / 100 + meta.cpu_unit_ns)) return false;
  }
  return true;
}

SampleKind kind_of_samples(Catalog& catalog, const Value& thread, const Meta& meta, bool is_cpu_time) {
  if (const Value own = json::member(thread, firefox_schema::kOwnKey); own.kind == ValueKind::kObject)
    return own_kind(catalog, thread, own);
  if (weight_type(thread) == "bytes")
    return {catalog.intern(RecordType{.name = "bytes", .metric = {MetricKind::kBytes, "space", "bytes"}})};
  if (is_cpu_time) return {time_type(catalog, "cpu", true), weight_ns(thread, meta)};
  const bool has_cpu = meta.cpu_unit_ns != 0 && has_column(json::member(thread, "samples"), "threadCPUDelta");
  return {time_type(catalog, "wall", true), weight_ns(thread, meta),
          has_cpu ? time_type(catalog, "cpu", false) : TypeId::kNone};
}

// Native memory that is freed has a negative weight.
SampleKind kind_of_allocations(Catalog& catalog, bool is_native) {
  return {
      catalog.intern(RecordType{.name = is_native ? "native_allocations" : "js_allocations",
                                .metric = {MetricKind::kBytes, is_native ? kBytesInUse : kAllocatedBytes, "bytes"}})};
}

}  // namespace traceconv::firefox
