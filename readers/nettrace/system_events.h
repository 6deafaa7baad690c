#pragma once

#include <set>

#include "readers/nettrace/survey.h"

namespace traceconv::nettrace {

// Adds the processes, mappings and symbols of Universal.System to a survey. Their layouts are fixed.
class SystemEvents {
 public:
  SystemEvents(Survey& survey, Catalog& catalog, bool is_ours)
      : survey_(survey), catalog_(catalog), is_ours_(is_ours) {}

  void add(wire::SystemEvent event, int64_t pid, int64_t time_ns, ByteCursor payload);

 private:
  void add_process(bool is_created, int64_t pid, int64_t time_ns, ByteCursor in);
  void add_mapping(uint32_t program, int64_t time_ns, ByteCursor in);
  void add_symbol(ByteCursor in);
  void add_mapping_metadata(ByteCursor in);

  Survey& survey_;
  Catalog& catalog_;
  bool is_ours_;
  std::map<uint64_t, Module> metadata_;
  std::set<std::pair<uint64_t, uint32_t>> holders_;  // A mapping's id, and a program that has it.
};

}  // namespace traceconv::nettrace
