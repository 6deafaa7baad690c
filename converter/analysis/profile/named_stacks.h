#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "converter/analysis/profile/profile.h"

namespace traceconv {

// One series of a finished Profile as sorted stacks of names, each with one value: what folded stacks and flame graphs
// show. The series that it leaves out are counted as losses.
class NamedStacks {
 public:
  enum class Order : uint8_t {
    kText,  // That of the names joined by ';'. Names lose what would break such a line.
    kTree,  // Name by name, so that the stacks below any frame are together.
  };
  // The names are the process's, if there is one, and then the frames' from the root.
  using Visit = std::function<void(std::span<const uint32_t> names, int64_t value)>;
  using VisitWithBase = std::function<void(std::span<const uint32_t> names, int64_t base, int64_t value)>;

  // Some events with one stack.
  struct Row {
    std::span<const uint32_t> names;  // The frames', from the leaf.
    int64_t value = 0;
    int64_t count = 0;
    bool is_base = false;
  };
  // What each sample weighs, where they are counted because they all weigh the same.
  struct Period {
    int64_t weight;
    std::string unit;
    bool operator==(const Period&) const = default;
  };

  NamedStacks(const Workspace& workspace, const Profile& profile, std::string_view format, Order order);

  void for_each(const Visit& visit);
  // In Order::kTree. Of a difference, it gives both sides' values instead of what lies between them.
  void for_each_with_base(const VisitWithBase& visit);
  // In no order, and a stack may come more than once. Several threads may each take one of `parts`.
  void for_each_row(const std::function<void(const Row&)>& visit, size_t part = 0, size_t parts = 1) const;
  void for_each_timed(const std::function<void(uint32_t name, const Profile::Timed&)>& visit) const;

  uint32_t name_count() const { return static_cast<uint32_t>(names_.size()); }
  std::string_view name(uint32_t index) const { return names_[index]; }
  std::string module(uint32_t index) const;  // Of the functions of that name, joined by ", ".
  const ShownWeight& shown() const { return shown_; }
  const std::optional<Period>& period() const { return period_; }
  WorkerPool& pool() const { return workspace_.pool; }
  bool has_counts() const { return has_counts_; }
  bool is_difference() const { return is_difference_; }

 private:
  void choose_series();
  void choose_counts();
  void name_codes();
  void name_code(Code code);
  void name_frame(const Frame& frame, bool with_debug_info);
  uint32_t add_name(std::string_view name);
  void rank_names();
  void sort(bool marks_base, const Visit& visit);
  bool is_base(const StackTotals::Row& row) const { return !profile_.context(row.context).labels.empty(); }
  void rank_stack(const StackTotals::Row& row, std::vector<uint32_t>& ranks) const;

  Workspace workspace_;
  const Profile& profile_;
  std::string format_;
  Order order_;
  MemoryCharge charge_;

  std::vector<std::optional<Measure>> measures_;  // For each series that is shown.
  std::vector<std::optional<Measure>> counts_;    // For each series that says how many events those were.
  bool keeps_zeros_ = false;
  bool has_counts_ = true;
  bool is_difference_ = false;
  ShownWeight shown_;
  std::optional<Period> period_;

  StringIndex names_;
  IdMap<StringId, std::optional<uint32_t>> function_names_;
  IdMap<MappingId, std::optional<uint32_t>> mapping_names_;
  std::vector<uint32_t> code_names_;  // For each code, the innermost first.
  std::vector<uint32_t> code_ends_{0};
  std::vector<uint32_t> only_names_;  // For each code, its one name or kSeveralNames.
  PagedArray<std::optional<uint32_t>> context_names_;
  std::vector<std::pair<uint32_t, const Profile::Timed*>> timed_;
  std::vector<std::pair<uint32_t, ModuleId>> modules_;  // Of names; sorted.

  // A token is twice a name, plus 1 if more names follow it.
  std::vector<uint32_t> token_ranks_;
  std::vector<uint32_t> ranked_tokens_;
};

}  // namespace traceconv
