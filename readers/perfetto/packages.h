// Whom Android's processes belong to. It becomes their args; a package that has no process is not kept.
#pragma once

#include <map>
#include <string>

#include "readers/perfetto/tracks.h"

namespace traceconv::perfetto {

class Packages {
 public:
  Packages(Context& context, Tracks& tracks)
      : context_(context), tracks_(tracks), charge_(context.trace.budget, "packages") {}

  void read_list(std::string_view package_list);
  // Once the processes have their names.
  void finish();

 private:
  struct Package {
    std::string attributes;
    bool is_used = false;
  };

  Package* package_of(std::string_view process_name, int64_t uid);

  Context& context_;
  Tracks& tracks_;
  std::map<std::pair<int64_t, std::string>, Package> packages_;  // By uid and name.
  MemoryCharge charge_;
};

}  // namespace traceconv::perfetto
