#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "converter/base/string_index.h"

namespace re2 {
class RE2;
}

namespace traceconv {

// The regular expressions of --exclude.
class NamePatterns {
 public:
  // Throws UsageError for a bad one.
  explicit NamePatterns(std::span<const std::string> patterns);
  ~NamePatterns();

  bool empty() const { return patterns_.empty(); }
  // Whether any of them is found in the name. None is in an empty one.
  bool match(std::string_view name);

 private:
  std::vector<std::unique_ptr<re2::RE2>> patterns_;
  StringIndex recent_;
  std::vector<bool> answers_;
};

}  // namespace traceconv
