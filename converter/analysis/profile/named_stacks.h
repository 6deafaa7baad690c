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

  NamedStacks(const Workspace& workspace, const Profile& profile, std::string_view format, Order order);

  void for_each(const Visit& visit);

  uint32_t name_count() const { return static_cast<uint32_t>(names_.size()); }
  std::string_view name(uint32_t index) const { return names_[index]; }
  const ShownWeight& shown() const { return shown_; }

 private:
  void choose_series();
  void name_codes();
  void name_frame(const Frame& frame, bool with_debug_info);
  uint32_t add_name(std::string_view name);
  void rank_names();
  std::optional<int64_t> value_of(const StackTotals::Row& row) const;
  void rank_stack(const StackTotals::Row& row, std::vector<uint32_t>& ranks) const;

  Workspace workspace_;
  const Profile& profile_;
  std::string format_;
  Order order_;
  MemoryCharge charge_;

  std::vector<std::optional<Measure>> measures_;  // For each series that is shown.
  bool keeps_zeros_ = false;
  ShownWeight shown_;

  StringIndex names_;
  IdMap<StringId, std::optional<uint32_t>> function_names_;
  IdMap<MappingId, std::optional<uint32_t>> mapping_names_;
  std::vector<uint32_t> code_names_;  // For each code, the innermost first.
  std::vector<uint32_t> code_ends_{0};
  std::vector<std::optional<uint32_t>> context_names_;

  // A token is twice a name, plus 1 if more names follow it.
  std::vector<uint32_t> token_ranks_;
  std::vector<uint32_t> ranked_tokens_;
};

}  // namespace traceconv
