#include "converter/analysis/profile/named_stacks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "converter/analysis/names.h"
#include "converter/analysis/profile/stack_sorter.h"
#include "converter/base/os/file.h"
#include "converter/base/text/text.h"

namespace traceconv {
namespace {

constexpr uint32_t kBaseMark = 0;
constexpr uint32_t kSeveralNames = UINT32_MAX;

std::optional<int64_t> sum_of(const StackTotals::Row& row, const std::vector<std::optional<Measure>>& measures) {
  std::optional<int64_t> value;
  for (const Totals& totals : row.totals) {
    if (const std::optional<Measure> measure = measures[totals.series]) {
      value = saturating_add(value.value_or(0), totals.of(*measure));
    }
  }
  return value;
}

bool breaks_folded_line(char c) { return c == ';' || (static_cast<uint8_t>(c) < ' ' && c != '\t') || c == '\x7f'; }

// Compares names as if each that is `followed` ended in ';'.
bool is_before_in_text(std::string_view a, bool a_followed, std::string_view b, bool b_followed) {
  const size_t shared = std::min(a.size(), b.size());
  if (const int order = a.substr(0, shared).compare(b.substr(0, shared)); order != 0) return order < 0;
  const auto next_byte = [shared](std::string_view name, bool followed) -> int {
    if (shared < name.size()) return static_cast<uint8_t>(name[shared]);
    return followed ? ';' : -1;
  };
  return next_byte(a, a_followed) < next_byte(b, b_followed);
}

}  // namespace

NamedStacks::NamedStacks(const Workspace& workspace, const Profile& profile, std::string_view format, Order order)
    : workspace_(workspace),
      profile_(profile),
      format_(format),
      order_(order),
      charge_(workspace.budget, "distinct names") {
  choose_series();
  choose_counts();
  name_codes();
}

void NamedStacks::for_each(const Visit& visit) {
  sort(/*marks_base=*/false, [&](std::span<const uint32_t> names, int64_t value) {
    if (value != 0 || keeps_zeros_) visit(names, value);
  });
}

void NamedStacks::for_each_with_base(const VisitWithBase& visit) {
  std::vector<uint32_t> waiting;  // A stack of the base, which the same of the other side may follow.
  int64_t base = 0;
  sort(/*marks_base=*/is_difference_, [&](std::span<const uint32_t> names, int64_t value) {
    if (!is_difference_) return visit(names, 0, value);
    const std::span<const uint32_t> stack = names.first(names.size() - 1);
    if (!waiting.empty() && !std::ranges::equal(stack, waiting)) visit(waiting, std::exchange(base, 0), 0);
    waiting.clear();
    if (names.back() != kBaseMark) return visit(stack, std::exchange(base, 0), value);
    waiting.assign(stack.begin(), stack.end());
    base = saturating_sub(0, value);
  });
  if (!waiting.empty()) visit(waiting, base, 0);
}

// With `marks_base`, a further number after each stack says whether it is the base's.
void NamedStacks::sort(bool marks_base, const Visit& visit) {
  rank_names();
  StackSorter sorter(workspace_);
  Buffer scratch;
  std::vector<uint32_t> stack;
  for (size_t block = 0; block < profile_.totals().block_count(); ++block) {
    profile_.totals().for_each_row(block, scratch, [&](const StackTotals::Row& row) {
      const std::optional<int64_t> value = sum_of(row, measures_);
      if (!value) return;
      rank_stack(row, stack);
      if (marks_base) stack.push_back(is_base(row) ? kBaseMark : kBaseMark + 1);
      sorter.add(stack, *value);
    });
  }
  sorter.drain([&](std::span<const uint32_t> ranks, int64_t value) {
    stack.assign(ranks.begin(), ranks.end());
    for (uint32_t& rank : std::span(stack).first(stack.size() - (marks_base ? 1 : 0))) rank = ranked_tokens_[rank] / 2;
    visit(stack, value);
  });
}

void NamedStacks::for_each_row(const std::function<void(const Row&)>& visit, size_t part, size_t parts) const {
  Buffer scratch;
  std::vector<uint32_t> names;
  for (size_t block = part; block < profile_.totals().block_count(); block += parts) {
    profile_.totals().for_each_row(block, scratch, [&](const StackTotals::Row& row) {
      const std::optional<int64_t> value = sum_of(row, measures_);
      const std::optional<int64_t> count = sum_of(row, counts_);
      if (!value && !count) return;
      names.clear();
      const char* const end = row.stack.data() + row.stack.size();
      for (const char* at = row.stack.data(); at != end;) {
        uint64_t number = 0;
        if (end - at < 8 || !load_short_varint(at, number)) number = load_trusted_varint(at);
        if (const uint32_t name = only_names_[number - 1]; name != kSeveralNames) {
          names.push_back(name);
        } else {
          names.insert(names.end(), code_names_.begin() + code_ends_[number - 1],
                       code_names_.begin() + code_ends_[number]);
        }
      }
      visit({names, value.value_or(0), count.value_or(0), is_base(row)});
    });
  }
}

void NamedStacks::for_each_timed(const std::function<void(uint32_t name, const Profile::Timed&)>& visit) const {
  for (const auto& [name, timed] : timed_) visit(name, *timed);
}

std::string NamedStacks::module(uint32_t index) const {
  std::set<std::string> names;
  auto entry = std::lower_bound(modules_.begin(), modules_.end(), std::pair(index, ModuleId::kNone));
  for (; entry != modules_.end() && entry->first == index; ++entry)
    names.insert(repair_utf8(base_name(workspace_.catalog[entry->second].path)));
  names.erase("");
  return fmt::to_string(fmt::join(names, ", "));
}

// Shows the best series. Other main ones, and those that --event let through, are added to it if their units agree.
void NamedStacks::choose_series() {
  const FormatOptions& options = workspace_.options;
  const std::vector<Series>& all = profile_.series();
  measures_.resize(all.size());
  const size_t best_index = best_series(all, options);
  if (best_index == all.size()) return;
  const Series& best = all[best_index];
  const auto is_wanted = [&](const Series& series) {
    const bool is_chosen = series.role < Series::Role::kOffCpu ? !options.events.empty()
                                                               : std::ranges::count(options.events, series.name) != 0;
    return series.events != 0 && series.is_waiting() == best.is_waiting() &&
           ((best.is_main && series.is_main) || is_chosen);
  };
  // Counts of two series can be added only if their samples weigh the same, too.
  Series together = best;
  for (const Series& series : all) {
    if (is_wanted(series) && unit_of(series, Measure::kWeight, options) == unit_of(best, Measure::kWeight, options))
      together.include_weights(series);
  }
  const Measure measure = measure_of(together, options);
  if (measure == Measure::kCount && together.has_weight && !together.lacks_weights &&
      together.least_weight == together.greatest_weight) {
    period_ = {together.least_weight, unit_of(best, Measure::kWeight, options)};
  }
  keeps_zeros_ = best.is_aggregate && all.size() == 1;
  shown_.unit = shown_weight_of(best, measure, options).unit;

  const std::string id = format_ + ".other_event";
  std::set<std::string> titles;
  for (size_t i = 0; i < all.size(); ++i) {
    Series series = all[i];
    series.include_weights(together);
    const bool can_add =
        measure_of(series, options) == measure && unit_of(series, measure, options) == unit_of(best, measure, options);
    if (i == best_index || (is_wanted(series) && can_add)) {
      measures_[i] = measure;
      const std::string title = shown_weight_of(series, measure, options).event;
      if (titles.insert(title).second) shown_.event += (shown_.event.empty() ? "" : " + ") + title;
    } else if (series.role != Series::Role::kOffCpu && !(series.is_switches && best.role == Series::Role::kOffCpu)) {
      workspace_.losses.add_named({id, "left out events other than the one shown; choose with --event"}, series.name,
                                  series.only_names_code ? 0 : series.events);
    }
  }
}

// A profile has no events to count, but by custom a column of counts comes before each column of amounts.
void NamedStacks::choose_counts() {
  const std::vector<Series>& all = profile_.series();
  counts_.resize(all.size());
  const auto is_count = [&](size_t i) { return all[i].is_aggregate && all[i].metric.unit == "count"; };
  for (size_t i = 0; i < all.size(); ++i) {
    if (!measures_[i]) continue;
    if (!all[i].is_aggregate) {
      counts_[i] = Measure::kCount;
    } else if (is_count(i) || (i != 0 && is_count(i - 1))) {
      counts_[is_count(i) ? i : i - 1] = Measure::kWeight;
    } else {
      has_counts_ = false;
    }
  }
}

void NamedStacks::name_code(Code code) {
  if (code.is_name()) return code_names_.push_back(add_name(profile_.name(code)));
  name_frame(workspace_.catalog[code.frame()], workspace_.options.inlines);
}

void NamedStacks::name_codes() {
  const Catalog& catalog = workspace_.catalog;
  std::vector<ModuleId> last_modules;  // Of each name.
  for (const Code code : profile_.totals().codes()) {
    name_code(code);
    const ModuleId module = code.is_name() ? ModuleId::kNone : catalog[catalog[code.frame()].mapping].module;
    last_modules.resize(names_.size());
    for (const uint32_t name : std::span(code_names_).subspan(code_ends_.back())) {
      if (std::exchange(last_modules[name], module) != module) modules_.emplace_back(name, module);
    }
    only_names_.push_back(code_names_.size() == code_ends_.back() + 1 ? code_names_.back() : kSeveralNames);
    code_ends_.push_back(static_cast<uint32_t>(code_names_.size()));
    charge_.set(names_.memory() + (code_names_.size() + 2 * code_ends_.size() + 4 * names_.size()) * sizeof(uint32_t));
  }
  std::ranges::sort(modules_);
  for (const auto& [key, timed] : profile_.timed()) {
    if (order_ == Order::kText || !measures_[timed.series]) continue;
    name_code(timed.leaf);
    timed_.emplace_back(code_names_[code_ends_.back()], &timed);
    code_names_.resize(code_ends_.back());
  }
  for (uint32_t context = 0; context < profile_.context_count(); ++context) {
    const std::string name = process_name(catalog, catalog[profile_.context(context).track].process);
    is_difference_ |= !profile_.context(context).labels.empty();
    context_names_.push_back(name.empty() ? std::nullopt : std::optional(add_name(name)));
  }
}

void NamedStacks::name_frame(const Frame& frame, bool with_debug_info) {
  const Catalog& catalog = workspace_.catalog;
  if (frame.symbol() == SymbolId::kNone) {
    std::optional<uint32_t>& name = mapping_names_[frame.mapping];
    if (!name) name = add_name(unnamed_frame_name(catalog, frame));
    code_names_.push_back(*name);
    return;
  }
  for (const Line& line : catalog[frame.symbol()].shown(with_debug_info)) {
    std::optional<uint32_t>& name = function_names_[line.function];
    if (!name) name = add_name(catalog[line.function]);
    code_names_.push_back(*name);
  }
}

uint32_t NamedStacks::add_name(std::string_view name) {
  if (order_ == Order::kTree || std::none_of(name.begin(), name.end(), breaks_folded_line))
    return names_.add(name).index;
  std::string safe(name);
  std::replace(safe.begin(), safe.end(), ';', ':');
  std::replace_if(safe.begin(), safe.end(), breaks_folded_line, ' ');
  const StringIndex::Entry entry = names_.add(safe);
  const std::string id = format_ + ".altered_name";
  workspace_.losses.add({id, "names had semicolons replaced by ':', or a control character by a space"},
                        entry.is_new ? 1 : 0);
  return entry.index;
}

void NamedStacks::rank_names() {
  ranked_tokens_.resize(names_.size() * 2);
  std::iota(ranked_tokens_.begin(), ranked_tokens_.end(), 0);
  std::sort(ranked_tokens_.begin(), ranked_tokens_.end(), [this](uint32_t a, uint32_t b) {
    if (a / 2 == b / 2) return a < b;
    if (order_ == Order::kTree) return names_[a / 2] < names_[b / 2];
    return is_before_in_text(names_[a / 2], a % 2 != 0, names_[b / 2], b % 2 != 0);
  });
  token_ranks_.resize(ranked_tokens_.size());
  for (uint32_t rank = 0; rank < ranked_tokens_.size(); ++rank) token_ranks_[ranked_tokens_[rank]] = rank;
}

// The ranks of the row's tokens, from the root.
void NamedStacks::rank_stack(const StackTotals::Row& row, std::vector<uint32_t>& ranks) const {
  ranks.clear();
  for (const char* at = row.stack.data(); at != row.stack.data() + row.stack.size();) {
    const uint64_t number = load_trusted_varint(at);
    for (uint32_t i = code_ends_[number - 1]; i < code_ends_[number]; ++i) {
      ranks.push_back(token_ranks_[code_names_[i] * 2 + (ranks.empty() ? 0 : 1)]);
    }
  }
  if (const std::optional<uint32_t> process = context_names_[row.context])
    ranks.push_back(token_ranks_[*process * 2 + 1]);
  std::reverse(ranks.begin(), ranks.end());
}

}  // namespace traceconv
