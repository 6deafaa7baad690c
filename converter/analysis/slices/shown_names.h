// Names of slices that say more, or less, than the source's.
#pragma once

#include <string>
#include <string_view>

#include "converter/ir/catalog.h"
#include "converter/ir/chunk.h"

namespace traceconv {

// The slice's name with the value of an arg or a field after it. "data.url" is a member of the arg `data`.
class NameWithArg {
 public:
  NameWithArg(const Catalog& catalog, std::string arg) : catalog_(catalog), arg_(std::move(arg)) {}

  // Empty if the event has no such value. Valid until the next call.
  std::string_view of(const Event& event);

 private:
  const Catalog& catalog_;
  std::string arg_;
  Buffer fields_;
  std::string name_;
};

// What a profile adds slices up by: clang's by their `detail` too, and formatted names by their format.
class ProfileNames {
 public:
  explicit ProfileNames(const Catalog& catalog) : catalog_(catalog) {}

  // Empty if that is the event's own name. Valid until the next call.
  std::string_view of(const Event& event);
  // If not, every slice so far keeps its name.
  bool has_rules() {
    learn_processes();
    return has_rules_;
  }
  bool is_of_clang(const Event& event) { return rule_of(event) == Rule::kDetail; }

 private:
  enum class Rule : uint8_t { kNone, kDetail, kFormat };

  void learn_processes();
  Rule rule_of(const Event& event) { return rules_[catalog_[event.track].process]; }

  const Catalog& catalog_;
  IdMap<ProcessId, Rule> rules_;
  uint32_t processes_known_ = 1;
  bool has_rules_ = false;
  std::string name_;
};

}  // namespace traceconv
