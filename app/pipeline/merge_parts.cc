#include "app/pipeline/merge_parts.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "converter/base/os/file.h"

namespace traceconv {
namespace {

struct PartName {
  std::string split;  // The path without the number.
  uint32_t number = 0;
};

std::optional<PartName> part_name_of(std::string_view path) {
  constexpr ptrdiff_t kDigits = 4;
  const size_t name = path.size() - base_name(path).size();
  for (size_t dot = path.size(); dot-- > name;) {
    PartName part;
    const char* digits = path.data() + dot + 1;
    const auto [end, error] = std::from_chars(digits, path.data() + path.size(), part.number);
    const std::string_view rest = path.substr(static_cast<size_t>(end - path.data()));
    if (path[dot] != '.' || error != std::errc() || end - digits < kDigits || !(rest.empty() || rest.front() == '.'))
      continue;
    part.split = std::string(path.substr(0, dot)).append(rest);
    return part;
  }
  return std::nullopt;
}

TimeSpan span_of_part(const Source& source) {
  return (source.links.own_span.empty() ? source.span : source.links.own_span).shifted(source.offset_ns);
}

// A little overlap is no sign of another trace: a slice that was drawn from a sample may reach past its part's edge.
bool follows_in_time(const Source& later, const Source& earlier) {
  const TimeSpan a = span_of_part(earlier);
  const TimeSpan b = span_of_part(later);
  return a.empty() || b.empty() ||
         (b.first_ns >= saturating_add(a.first_ns, saturating_sub(a.last_ns, a.first_ns) / 2) &&
          b.last_ns >= a.last_ns);
}

// `parts` has the index of the source for each number. Pieces of slices are joined only if they come in order.
void join_parts(std::span<Source> sources, const std::map<uint32_t, uint32_t>& parts) {
  const uint32_t first = std::ranges::min_element(parts, {}, [](const auto& part) { return part.second; })->second;
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    Source& source = sources[part->second];
    const TimeSpan span = span_of_part(source);
    source.first_part = first;
    source.seams.last_ns = span.last_ns;
    const auto next = parts.find(part->first + 1);
    if (next == parts.end() || next->second < part->second || span.empty()) continue;
    Source& after = sources[next->second];
    source.seams.next_starts_ns = span_of_part(after).first_ns;
    source.seams.last_ns = after.seams.last_ns;
    after.seams.previous_ends_ns = span.last_ns;
  }
}

}  // namespace

bool is_named_like_a_part(std::string_view path) { return part_name_of(path).has_value(); }

void find_parts(std::span<Source> sources) {
  std::map<std::string, std::map<uint32_t, uint32_t>> splits;
  for (uint32_t i = 0; i < sources.size(); ++i) {
    sources[i].first_part = i;
    if (const std::optional<PartName> name = part_name_of(sources[i].name))
      splits[name->split].try_emplace(name->number, i);
  }
  for (const auto& [name, parts] : splits) {
    const auto is_out_of_line = [&](const auto& a, const auto& b) {
      return sources[a.second].format != sources[b.second].format ||
             !follows_in_time(sources[b.second], sources[a.second]);
    };
    if (std::adjacent_find(parts.begin(), parts.end(), is_out_of_line) == parts.end()) join_parts(sources, parts);
  }
}

}  // namespace traceconv
