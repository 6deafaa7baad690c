// speedscope's own format: shared frames, and a profile of samples or of events for each thread.
#include "readers/speedscope/format.h"

#include <algorithm>
#include <string>

#include "readers/common/json/document_head.h"
#include "readers/speedscope/losses.h"
#include "readers/speedscope/rows.h"

namespace traceconv::speedscope {
namespace {

// Only the part that the fault lies in can lack its unit, without which its numbers mean nothing.
void keep_what_is_whole(Document& document, const json::TextFault& fault, const Input& input, Losses& losses) {
  if (!document.parts.empty() && !document.parts.back().unit) document.parts.pop_back();
  const std::string cause = fault.position.describe(fault.cause);
  const auto has_rows = [](const Part& part) { return part.has_events() || part.weights.rows != 0; };
  if (document.frames.empty()) throw InputError(input.name(), cause + ", before the names of the frames");
  if (std::ranges::none_of(document.parts, has_rows))
    throw InputError(input.name(), cause + ", before any event or sample is whole");
  losses.add(fault.kind == json::TextFault::kCutShort ? kCutShort : kDamaged, input.place(fault.position.offset), 1,
             cause);
}

void add_parts(const Document& document, const std::vector<Measure>& measures, TraceBuilder& trace) {
  Catalog& catalog = trace.catalog;
  std::vector<size_t> filled;
  catalog.info.is_profile = true;
  for (size_t i = 0; i < measures.size(); ++i) {
    if (measures[i].type == TypeId::kNone) continue;
    filled.push_back(i);
    catalog.info.is_profile &= !has_slices(document.parts[i], measures[i]);
    catalog.info.has_main_samples |= catalog[measures[i].type].is_main;
  }
  trace.frames_have_names = true;
  // The file has no ids for its process and threads.
  catalog.edit(trace.threads.process(1)).name = document.name.empty() ? "speedscope" : document.name;
  for (const size_t i : filled) {
    const TrackId track = trace.threads.thread(1, static_cast<int64_t>(i) + 1);
    catalog.edit(track).name = catalog[document.parts[i].name];
    PartRows rows(document, document.parts[i], measures[i], track, trace);
    ChunkFiller::run(trace, /*is_in_order=*/i == filled.back(), [&rows](ChunkFiller& to) { return rows.fill(to); });
    rows.count_losses();
  }
}

void read_speedscope(Input& input, TraceBuilder& trace) {
  Document document(trace);
  if (const std::optional<json::TextFault> fault = parse_document(input, trace, document))
    keep_what_is_whole(document, *fault, input, trace.losses);
  if (document.parts.empty()) throw InputError(input.name(), "this JSON is no speedscope file: it has no profiles");
  add_parts(document, choose_measures(document, trace, input.name()), trace);
}

Match sniff_speedscope(const Input& input, const FormatOptions& /*options*/) {
  const json::DocumentHead head(input);
  const std::string_view schema = head.value("$schema");
  const bool fits = schema.substr(0, schema.find('"', 1)).find("speedscope") != std::string_view::npos ||
                    head.has("shared", {"frames"}) || head.has("profiles", {"startValue", "endValue", "weights"}) ||
                    (head.open_key() == "profiles" && head.has("profiles", {"samples", "events"}));
  return fits ? Match::kSure : Match::kNo;
}

}  // namespace

ReaderFormat reader_format() {
  return {
      .name = "speedscope",
      .summary = "speedscope's JSON, from py-spy, rbspy, dotnet-trace and others",
      .sniff = sniff_speedscope,
      .read = read_speedscope,
  };
}

}  // namespace traceconv::speedscope
