#include "readers/firefox/meta.h"

#include <fmt/format.h>

#include "readers/firefox/tables.h"
#include "schemas/firefox.h"

namespace traceconv::firefox {
namespace {

TypeId marker_type(Catalog& catalog, std::string_view category) {
  return catalog.intern(RecordType{.category = std::string(category), .source_name = "marker"});
}

double cpu_unit_ns(std::string_view unit) {
  if (unit == "ns") return 1;
  return unit == "µs" || unit == "us" ? 1e3 : 0;
}

Meta read_meta(const Value& value, Catalog& catalog) {
  Meta meta;
  meta.unix_start_ms = json::real_of(json::member(value, "startTime"));
  meta.monotonic_start_ns = json::integer_of(json::member(value, firefox_schema::kMonotonicStart));
  if (const double interval_ms = json::real_of(json::member(value, "interval")); interval_ms > 0)
    meta.interval_ns = interval_ms * 1e6;
  meta.cpu_unit_ns = cpu_unit_ns(json::string_of(json::member(json::member(value, "sampleUnits"), "threadCPUDelta")));
  for (ValueReader in = json::items_of(json::member(json::member(value, "configuration"), "features")); in.more();)
    meta.is_traced |= json::string_of(in.value()) == "tracing";

  meta.default_category.type = marker_type(catalog, "");
  for (ValueReader in = json::items_of(json::member(value, "categories")); in.more();) {
    const Value category = in.value();
    const std::string_view name = json::string_of(json::member(category, "name"));
    const std::string_view role = json::string_of(json::member(category, firefox_schema::kOwnKey));
    meta.categories.push_back({marker_type(catalog, name == "Other" ? "" : name), role == firefox_schema::kAsync,
                               role == firefox_schema::kSummary});
  }
  for (ValueReader schemas = json::items_of(json::member(value, "markerSchema")); schemas.more();) {
    const Value schema = schemas.value();
    for (const char* list : {"fields", "data"}) {  // The second is its older name.
      for (ValueReader fields = json::items_of(json::member(schema, list)); fields.more();) {
        const Value field = fields.value();
        const std::string_view format = json::string_of(json::member(field, "format"));
        if (format != "unique-string" && !format.ends_with("flow-id")) continue;
        meta.string_fields[std::string(json::string_of(json::member(schema, "name")))].emplace_back(
            json::string_of(json::member(field, "key")));
      }
    }
  }
  return meta;
}

}  // namespace

// Markers got their phases in the oldest versions that we take.
void Meta::check_version(const Value& meta, std::string_view file) {
  const std::optional<int64_t> processed = json::integer_of(json::member(meta, "preprocessedProfileVersion"));
  const std::optional<int64_t> version = processed ? processed : json::integer_of(json::member(meta, "version"));
  if (!version)
    throw InputError(file, "this JSON is no Firefox profile: it has no meta.version", error_id::kUnknownFormat);
  const auto [oldest, newest] = processed ? std::pair(30, 75) : std::pair(20, 36);
  if (*version >= oldest && *version <= newest) return;
  throw InputError(file, fmt::format("this is a {} profile of version {}, and traceconv reads {} to {}{}",
                                     processed ? "processed Firefox" : "Gecko", *version, oldest, newest,
                                     *version < oldest ? "; open it in the Firefox Profiler, and download it" : ""));
}

Meta Meta::of_profile(const Value& value, Catalog& catalog) {
  Meta meta = read_meta(value, catalog);
  TraceInfo& info = catalog.info;
  const Value own = json::member(value, firefox_schema::kOwnKey);
  meta.start_ns =
      json::integer_of(json::member(own, firefox_schema::kStartNs)).value_or(meta.monotonic_start_ns.value_or(0));
  info.is_profile = json::member(own, firefox_schema::kIsProfile).bits != 0;
  if (meta.monotonic_start_ns)
    info.clocks.push_back({Clock::kMonotonic, saturating_sub(*meta.monotonic_start_ns, meta.start_ns)});
  // Converters that do not know the date leave 0 there, or the time since the boot.
  constexpr double kYear2001Ms = 1e12;
  if (const std::optional<int64_t> unix_ns = scaled(meta.unix_start_ms); unix_ns && meta.unix_start_ms > kYear2001Ms)
    info.clocks.push_back({Clock::kRealtime, saturating_sub(*unix_ns, meta.start_ns)});
  return meta;
}

Meta Meta::of_process(const Value& value, const Meta& profile, Catalog& catalog) {
  if (value.kind != ValueKind::kObject) return profile;
  Meta meta = read_meta(value, catalog);
  const int64_t later_ns = meta.monotonic_start_ns && profile.monotonic_start_ns
                               ? saturating_sub(*meta.monotonic_start_ns, *profile.monotonic_start_ns)
                               : scaled(meta.unix_start_ms - profile.unix_start_ms).value_or(0);
  meta.start_ns = saturating_add(profile.start_ns, later_ns);
  return meta;
}

}  // namespace traceconv::firefox
