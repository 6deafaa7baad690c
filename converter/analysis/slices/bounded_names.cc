#include "converter/analysis/slices/bounded_names.h"

#include <algorithm>

namespace traceconv {
namespace {

constexpr LossKind kManyNames{"slices.many_names",
                              "there are too many distinct names, so late and rare ones are counted by their pattern"};

// Each word that has a digit becomes '#'.
void write_pattern(std::string_view name, std::string& to) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_in_word = [&](char c) { return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  to.clear();
  while (!name.empty()) {
    const size_t size = std::ranges::find_if_not(name, is_in_word) - name.begin();
    const std::string_view word = name.substr(0, std::max<size_t>(size, 1));
    to.append(std::ranges::any_of(word, is_digit) ? "#" : word);
    name.remove_prefix(word.size());
  }
}

}  // namespace

StringIndex::Entry BoundedNames::add(std::string_view name, const Use& use) {
  total_.add(use);
  const uint64_t hash = hash_bytes(name);
  if (const uint32_t known = names_.find(name, hash); known != IndexTable::kAbsent) return {known, false};
  if (free_.is_left()) return admit(name, free_);
  if (notable_.is_left() && is_notable(hash, use)) return admit(name, notable_);

  write_pattern(name, pattern_);
  if (pattern_ != name || !patterns_.is_left()) losses_.add(kManyNames, use.count);
  if (const uint32_t known = names_.find(pattern_, hash_bytes(pattern_)); known != IndexTable::kAbsent)
    return {known, false};
  return patterns_.is_left() ? admit(pattern_, patterns_) : names_.add(kOther);
}

StringIndex::Entry BoundedNames::admit(std::string_view name, Quota& quota) {
  --quota.names;
  quota.bytes -= std::min(quota.bytes, name.size());
  const StringIndex::Entry entry = names_.add(name);
  charge_.set(names_.memory());
  return entry;
}

// Names that share a slot wear each other down, so it stays with the one that comes up again and again.
bool BoundedNames::is_notable(uint64_t hash, const Use& use) {
  constexpr size_t kCandidates = 1 << 16;
  constexpr int kShareBits = 14;
  candidates_.resize(kCandidates);
  Candidate& slot = candidates_[hash % kCandidates];
  Use sum = use;
  if (slot.hash == hash) {
    slot.use.add(use);
    sum = slot.use;
  } else if (slot.use.count <= use.count) {
    slot = {hash, use};
  } else {
    slot.use.count -= use.count;
  }
  return sum.count > std::max<uint64_t>(total_.count, kFreeNames) >> kShareBits ||
         sum.duration_ns > total_.duration_ns >> kShareBits;
}

}  // namespace traceconv
