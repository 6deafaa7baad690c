#include "writers/firefox/counters.h"

#include <bit>
#include <charconv>
#include <cmath>
#include <string>

namespace traceconv::firefox_writer {
namespace {

constexpr LossKind kNonFiniteCounter{"firefox.non_finite_counter", "dropped values of counters that are no numbers"};

std::string counter_title(const Track& track) {
  std::string title = track.name;
  if (!track.series.empty() && track.series != track.name) title += (title.empty() ? "" : " ") + track.series;
  if (track.cpu) title += fmt::format(" (CPU {})", *track.cpu);
  if (track.tid) title += fmt::format(" (thread {})", *track.tid);
  return track.unit.empty() || track.unit == "bytes" ? title : fmt::format("{} [{}]", title, track.unit);
}

}  // namespace

// The viewer adds up changes, and takes the first for 0 whatever it is.
void Counters::add(const Event& counter) {
  const double value = counter.has(Event::kValueIsDouble) ? std::bit_cast<double>(counter.value)
                                                          : static_cast<double>(counter.signed_value());
  double& level = levels_[counter.track];
  const double change = value - level;
  if (!std::isfinite(change)) return losses_.add(kNonFiniteCounter);
  Spool::List& points = points_[counter.track];
  if (points.size == 0) spool_.add(points, Point{counter.time_ns, 0});
  spool_.add(points, Point{counter.time_ns, change});
  level += change;  // As the viewer will have it, so that its rounding does not add up.
}

void Counters::write(JsonOut& out, TrackId track, int64_t start_ns) {
  const std::string title = counter_title(catalog_[track]);
  const bool is_bytes = catalog_[track].unit == "bytes";
  out.text("name", title);
  out.raw(R"("category":"Other","description":"",)");
  // Without this, the viewer would draw how fast the value changes.
  out.raw(R"("display":{"graphType":"line-accumulated","color":"blue","markerSchemaLocation":null,"sortWeight":50,)");
  out.text("label", title);
  out.text("unit", is_bytes ? "bytes" : "");
  out.raw(fmt::format(R"("tooltipRows":[{{"type":"value","source":"accumulated","format":{{"unit":"{}"}},)",
                      is_bytes ? "bytes" : "number"));
  out.text("label", title);
  for (const char bracket : {'}', ']', '}'}) out.close(bracket);

  const Spool::List& points = points_[track];
  out.raw(R"("samples":{)");
  out.column<Point>("time", points, [start_ns](char* to, Point point) {
    return store_milliseconds(to, saturating_sub(point.time_ns, start_ns));
  });
  out.column<Point>("count", points,
                    [](char* to, Point point) { return std::to_chars(to, to + kMaxNumberSize, point.change).ptr; });
  out.close_table(points.size);
}

}  // namespace traceconv::firefox_writer
