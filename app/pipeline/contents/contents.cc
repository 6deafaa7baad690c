#include "app/pipeline/contents/contents.h"

#include <fmt/format.h>

#include <algorithm>

namespace traceconv {
namespace {

void add_counted(JsonBuilder& json, std::string_view key, const Counted& counted) {
  json.key(key).begin_object();
  for (const auto& [name, count] : counted) json.member(name, count);
  json.end_object();
}

}  // namespace

void add_members(const Contents& contents, JsonBuilder& json) {
  json.key("selected").begin_object().member("events", contents.events);
  add_counted(json, "by_type", contents.types);
  json.member("start_ns", contents.start_ns).member("end_ns", contents.end_ns).end_object();
  json.key("processes").begin_array();
  for (const Contents::Process& process : contents.processes) {
    json.begin_object().member("pid", process.pid).member("name", process.name);
    json.member("events", process.events).end_object();
  }
  json.end_array().key("threads").begin_array();
  for (const Contents::Thread& thread : contents.threads) {
    json.begin_object().member("pid", thread.pid).member("tid", thread.tid).member("name", thread.name);
    json.member("events", thread.events).end_object();
  }
  json.end_array();
  add_counted(json, "categories", contents.categories);
  add_counted(json, "slice_names", contents.slice_names);
  json.member("slice_counts_exact", contents.slice_counts_are_exact);
  json.key("private").begin_object();
  for (size_t i = 0; i < kPrivateKinds.size(); ++i) json.member(kPrivateKinds[i].key, contents.findings.counts[i]);
  json.end_object();
}

std::string show_moment(int64_t ns) { return "@" + show_seconds(ns); }

std::string show_seconds(int64_t ns) {
  const uint64_t size = ns < 0 ? 0 - static_cast<uint64_t>(ns) : static_cast<uint64_t>(ns);
  return fmt::format("{}{}.{:09}s", ns < 0 ? "-" : "", size / 1'000'000'000, size % 1'000'000'000);
}

std::string show_choices(const std::vector<std::string>& choices) {
  constexpr size_t kChoicesShown = 12;
  constexpr size_t kLongestChoice = 100;
  std::string text;
  for (size_t i = 0; i < std::min(choices.size(), kChoicesShown); ++i) {
    const std::string_view choice = cut_utf8(choices[i], kLongestChoice);
    text += fmt::format("{}{}{}", i == 0 ? "" : ", ", choice, choice.size() < choices[i].size() ? "..." : "");
  }
  if (choices.size() > kChoicesShown) text += ", and more";
  return choices.empty() ? "none" : text;
}

std::string show_choices(const Counted& choices) {
  std::vector<std::string> names;
  names.reserve(choices.size());
  for (const auto& choice : choices) names.push_back(choice.first);
  return show_choices(names);
}

}  // namespace traceconv
