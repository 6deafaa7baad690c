#pragma once

#include <optional>
#include <vector>

#include "app/pipeline/stages/name_patterns.h"
#include "app/pipeline/stages/stage.h"

namespace traceconv {

// Takes the functions that match out of every stack, and drops the samples that were taken in one. So each function
// that stays keeps its own weight.
class ExcludeFunctions final : public Filter {
 public:
  // Adds the source events that it drops to `filtered`.
  ExcludeFunctions(Catalog& catalog, std::span<const std::string> patterns, uint64_t& filtered, Stage& next)
      : Filter(next), catalog_(catalog), patterns_(patterns), filtered_(filtered) {}

  WriterNeeds needs() const override {
    return {.first = WriterNeeds::First::kFrameNames, .debug_info = false, .args = false};
  }
  std::string why_empty(const Report& counts) const override;

 private:
  struct Verdict {
    bool is_known = false;
    bool innermost_matches = false;
    FrameId rest = FrameId::kNone;  // The frame, or what is left of its inlined functions, or nothing.
  };

  void filter(std::span<const Event> events, Chunk& out) override;
  bool is_taken_in_match(const Event& sample);
  Verdict verdict_on(FrameId id);

  Catalog& catalog_;
  NamePatterns patterns_;
  uint64_t& filtered_;
  IdMap<FrameId, Verdict> verdicts_;
  std::vector<FrameId> stack_;
};

}  // namespace traceconv
