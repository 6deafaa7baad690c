// Whatever is skipped or altered is counted here, and ends up in the report.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/base/errors.h"

namespace traceconv {

enum class Severity : uint8_t {
  kNote,    // Worth knowing, but nothing is lost.
  kLoss,    // Something of the input is not in the output. Fails --strict.
  kDamage,  // The input is damaged or cut short. Exit code 3.
};

struct LossKind {
  std::string_view id;       // Stable, and starts with the format: "perf.recorder_lost".
  std::string_view message;  // Reads well before a count: "the recorder lost records".
  Severity severity = Severity::kLoss;
};

struct Loss {
  std::string id;
  std::string message;
  Severity severity = Severity::kLoss;
  uint64_t count = 0;
  std::optional<uint64_t> first_offset;
  std::string first_cause;                               // Of the occurrence at first_offset.
  std::map<std::string, uint64_t, std::less<>> by_name;  // At most Losses::kMaxNames entries.
};

// Safe on any thread, and the result does not depend on the order of the calls. Each call takes a lock.
class Losses {
 public:
  static constexpr size_t kMaxNames = 200;

  Losses();
  ~Losses();

  // A count of 0 does nothing.
  void add(const LossKind& kind, uint64_t count = 1);
  // `cause` is kept for the lowest offset: an InputError's cause, or a line number.
  void add(const LossKind& kind, Place place, uint64_t count = 1, std::string_view cause = {});
  // Also counts by `name`: a field number, a module, a function.
  void add_named(const LossKind& kind, std::string_view name, uint64_t count = 1, std::optional<Place> place = {});
  void add(const Loss& loss);
  // Moves the other's losses here: for work that is counted only when it is committed.
  void take(Losses& other);
  void clear();

  std::vector<Loss> list() const;  // By id.

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace traceconv
