// What `meta` says about a profile, or about one process of a Gecko profile.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "converter/ir/catalog.h"

namespace traceconv::firefox {

struct Meta {
  // Throws InputError for a version that we do not know.
  static void check_version(const Value& meta, std::string_view file);
  // Also sets the trace's clocks.
  static Meta of_profile(const Value& meta, Catalog& catalog);
  static Meta of_process(const Value& meta, const Meta& profile, Catalog& catalog);

  int64_t start_ns = 0;  // The trace's time when the file's is 0.
  double unix_start_ms = 0;
  std::optional<int64_t> monotonic_start_ns;
  double interval_ns = 1e6;
  double cpu_unit_ns = 0;  // Of threadCPUDelta; 0 if that is no time.
  bool is_traced = false;  // The JS tracer makes a sample at each call and return.

  struct Category {
    TypeId type = TypeId::kNone;
    bool is_async = false;
    bool is_summary = false;
  };
  Category default_category;
  std::vector<Category> categories;
  // By the type of a marker's data: the members that are indexes of strings.
  std::map<std::string, std::vector<std::string>, std::less<>> string_fields;
};

}  // namespace traceconv::firefox
