#include "converter/symbols/names/symbol_table.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "converter/base/sort_by_number.h"
#include "converter/symbols/names/demangle.h"

namespace traceconv::symbols {
namespace {

// Folding of identical code gives one address thousands of names, and every look-up would visit them.
constexpr size_t kMaxAliases = 4096;
constexpr size_t kMaxEnclosing = 64;

bool holds(const SymbolTable::Entry& entry, uint64_t address) { return address - entry.start < entry.size; }

// Higher is better. Of equals, the first wins.
auto alias_rank(const SymbolTable::Entry& entry, const std::string& name) {
  const size_t underscores = std::min(name.find_first_not_of('_'), name.size());
  return std::tuple(!name.empty(), entry.binding, SIZE_MAX - underscores, name.size());
}

}  // namespace

uint8_t SymbolTable::add_source(std::shared_ptr<const ElfFile> file, const Section& strings) {
  const uint64_t size = file->file.size();
  if (strings.offset > size || strings.size > size - strings.offset)
    file->fail("its symbol names lie outside the file");
  sources_.push_back({std::move(file), strings.offset, strings.size});
  return static_cast<uint8_t>(sources_.size());
}

uint32_t SymbolTable::add_name(std::string_view name) {
  const auto offset = static_cast<uint32_t>(names_.size());
  names_.append(name);
  names_.push_back('\0');
  return offset;
}

void SymbolTable::finish() {
  const auto by_start = [](const Entry& a, const Entry& b) { return a.start < b.start; };
  const auto added = entries_.begin() + static_cast<ptrdiff_t>(finished_);
  if (!std::is_sorted(added, entries_.end(), by_start)) {
    // Until it is set below, `enclosing` keeps aliases in their order.
    for (size_t i = finished_; i < entries_.size(); ++i) entries_[i].enclosing = static_cast<uint32_t>(i);
    sort_by_number<&Entry::start>(std::span(added, entries_.end()),
                                  [](const Entry& a, const Entry& b) { return a.enclosing < b.enclosing; });
  }
  if (added != entries_.begin()) std::inplace_merge(entries_.begin(), added, entries_.end(), by_start);

  // Of open-ended aliases only the last gets a size, so it is the one that lends its name.
  for (size_t i = 0; i < entries_.size(); ++i) {
    Entry& entry = entries_[i];
    if (!std::exchange(entry.open_ended, false) || i + 1 == entries_.size()) continue;
    entry.size = static_cast<uint32_t>(std::min<uint64_t>(entry.size, entries_[i + 1].start - entry.start));
  }
  std::erase_if(entries_, [](const Entry& entry) { return entry.size == 0; });
  finished_ = entries_.size();

  for (size_t i = 0; i < entries_.size(); ++i) {
    auto outer = static_cast<uint32_t>(i);
    while (outer != 0 && !holds(entries_[outer - 1], entries_[i].start + entries_[i].size)) {
      outer = entries_[outer - 1].enclosing;
    }
    entries_[i].enclosing = outer;
  }
}

const SymbolTable::Entry* SymbolTable::find(uint64_t address, size_t& passed) const {
  const auto starts_after = [](uint64_t wanted, const Entry& entry) { return wanted < entry.start; };
  if (const auto next = entries_.begin() + static_cast<ptrdiff_t>(passed);
      next != entries_.end() && next->start <= address)
    passed = std::upper_bound(next, entries_.end(), address, starts_after) - entries_.begin();
  size_t place = passed;
  for (size_t depth = 0; place != 0 && depth < kMaxEnclosing; ++depth) {
    const Entry& entry = entries_[place - 1];
    if (holds(entry, address)) {
      const auto starts_before = [](const Entry& other, uint64_t start) { return other.start < start; };
      if (place == 1 || entries_[place - 2].start != entry.start) return &entry;
      return &*std::lower_bound(entries_.begin(), entries_.end(), entry.start, starts_before);
    }
    place = entry.enclosing;
  }
  return nullptr;
}

SymbolTable::Name SymbolTable::best_name(const Entry& found) const {
  const size_t first = &found - entries_.data();
  const Entry* best = nullptr;
  Name name;
  for (size_t i = first; i < std::min(entries_.size(), first + kMaxAliases) && entries_[i].start == found.start; ++i) {
    const Entry& alias = entries_[i];
    if (best != nullptr && alias.binding < best->binding) continue;
    std::string mangled = raw_name(alias);
    std::string readable = demangle(mangled);
    if (best != nullptr && alias_rank(alias, readable) <= alias_rank(*best, name.readable)) continue;
    best = &alias;
    name = {std::move(readable), std::move(mangled)};
  }
  return name;
}

std::string SymbolTable::raw_name(const Entry& entry) const {
  if (entry.source == 0) return names_.c_str() + entry.name;
  const Source& source = sources_[entry.source - 1];
  return read_string(source.file->file, source.offset, source.size, entry.name);
}

}  // namespace traceconv::symbols
