#include "converter/analysis/profile/named_stacks.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "converter/analysis/names.h"
#include "converter/analysis/profile/stack_sorter.h"

namespace traceconv {
namespace {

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
  name_codes();
  rank_names();
}

void NamedStacks::for_each(const Visit& visit) {
  StackSorter sorter(workspace_);
  Buffer scratch;
  std::vector<uint32_t> stack;
  for (size_t block = 0; block < profile_.totals().block_count(); ++block) {
    profile_.totals().for_each_row(block, scratch, [&](const StackTotals::Row& row) {
      const std::optional<int64_t> value = value_of(row);
      if (!value) return;
      rank_stack(row, stack);
      sorter.add(stack, *value);
    });
  }
  sorter.drain([&](std::span<const uint32_t> ranks, int64_t value) {
    if (value == 0 && !keeps_zeros_) return;
    stack.resize(ranks.size());
    std::transform(ranks.begin(), ranks.end(), stack.begin(), [&](uint32_t rank) { return ranked_tokens_[rank] / 2; });
    visit(stack, value);
  });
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
      workspace_.losses.add_named({id, "left out events other than the one shown (choose with --event)"}, series.name,
                                  series.only_names_code ? 0 : series.events);
    }
  }
}

void NamedStacks::name_codes() {
  const Catalog& catalog = workspace_.catalog;
  const bool with_debug_info = workspace_.options.inlines;
  for (const Code code : profile_.totals().codes()) {
    if (code.is_name()) {
      code_names_.push_back(add_name(profile_.name(code)));
    } else {
      name_frame(catalog[code.frame()], with_debug_info);
    }
    code_ends_.push_back(static_cast<uint32_t>(code_names_.size()));
    charge_.set(names_.memory() + (code_names_.size() + code_ends_.size() + 4 * names_.size()) * sizeof(uint32_t));
  }
  for (uint32_t context = 0; context < profile_.context_count(); ++context) {
    const std::string name = process_name(catalog, catalog[profile_.context(context).track].process);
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
  workspace_.losses.add({id, "names had ';' replaced by ':', or a control character by a space"}, entry.is_new ? 1 : 0);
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

std::optional<int64_t> NamedStacks::value_of(const StackTotals::Row& row) const {
  std::optional<int64_t> value;
  for (const Totals& totals : row.totals) {
    if (const std::optional<Measure> measure = measures_[totals.series]) {
      value = saturating_add(value.value_or(0), totals.of(*measure));
    }
  }
  return value;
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
