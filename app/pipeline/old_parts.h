#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "app/pipeline/destination.h"

namespace traceconv {

// What earlier splits to the same names left, and this one does not replace. A viewer that is given all parts would
// count those events twice.
class OldParts {
 public:
  // Throws if one is read-only, or is read by `request`.
  OldParts(std::span<const OutputName> names, std::span<const FinishedOutput> written, const Request& request,
           Losses& losses);

  void remove() const;  // Once the new parts have their names.

 private:
  void find(const OutputName& name, const std::set<std::string_view>& new_parts);

  std::vector<std::string> series_;
  std::vector<std::string> paths_;
};

}  // namespace traceconv
