#include "app/pipeline/stages/name_patterns.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "converter/base/errors.h"

namespace traceconv {

NamePatterns::NamePatterns(std::span<const std::string> patterns) {
  for (const std::string& text : patterns) {
    const RE2& pattern = *patterns_.emplace_back(std::make_unique<RE2>(text, RE2::Quiet));
    if (!pattern.ok())
      throw UsageError(fmt::format("--exclude needs a regular expression, not '{}': {}", text, pattern.error()));
  }
}

NamePatterns::~NamePatterns() = default;

bool NamePatterns::match(std::string_view name) {
  constexpr size_t kMaxMemory = 1 << 20;
  if (name.empty() || patterns_.empty()) return false;
  if (recent_.memory() > kMaxMemory) {
    recent_.clear();
    answers_.clear();
  }
  const StringIndex::Entry entry = recent_.add(name);
  if (entry.is_new) {
    answers_.push_back(std::ranges::any_of(patterns_, [&](const std::unique_ptr<RE2>& pattern) {
      return RE2::PartialMatch({name.data(), name.size()}, *pattern);
    }));
  }
  return answers_[entry.index];
}

}  // namespace traceconv
