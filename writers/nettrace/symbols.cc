#include "writers/nettrace/symbols.h"

#include <algorithm>
#include <numeric>

namespace traceconv::nettrace_writer {
namespace {

constexpr LossKind kLongSymbol{"nettrace.long_symbol", "shortened function names of more than 32,000 bytes"};
constexpr LossKind kSharedAddress{"nettrace.shared_address",
                                  "return addresses are also the start of another function, and show its name"};

struct NamedAddress {
  uint64_t address;
  StringId function;
  bool is_return;
  bool is_jit;
};

// TraceEvent cuts a name of the form "A [B] C[D]" down to C, as it should for .NET's JIT. A final space prevents it.
bool looks_like_managed_method(std::string_view name) {
  return name.ends_with(']') && name.find(" [") != std::string_view::npos && name.find("] ") != std::string_view::npos;
}

class SymbolWriter {
 public:
  SymbolWriter(const Workspace& workspace, const AddressBook& addresses,
               const std::function<void(std::string_view)>& write)
      : workspace_(workspace), addresses_(addresses), write_(write) {}

  void run() {
    group_by_space();
    // A few processes at a time: enough to keep the workers busy, without a second copy of every address.
    constexpr size_t kRoundSize = 128 << 10;
    for (size_t first = 1, last = 1; first + 1 < starts_.size(); first = last) {
      while (last + 1 < starts_.size() && starts_[last] - starts_[first] < kRoundSize) ++last;
      std::vector<std::vector<NamedAddress>> sorted(last - first);
      workspace_.pool.for_each(sorted.size(), [&](size_t i) { sorted[i] = sorted_addresses(first + i); });
      for (size_t i = 0; i < sorted.size(); ++i) write_space(static_cast<SpaceId>(first + i), sorted[i]);
    }
  }

 private:
  void group_by_space() {
    const StableVector<AddressBook::Use>& uses = addresses_.uses();
    for (uint32_t i = 1; i < uses.size(); ++i) {
      const size_t space = index_of(uses[i].space);
      if (space + 2 > starts_.size()) starts_.resize(space + 2);
      ++starts_[space + 1];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    std::vector<uint32_t> next = starts_;
    grouped_.resize(uses.size() - 1);
    for (uint32_t i = 1; i < uses.size(); ++i) grouped_[next[index_of(uses[i].space)]++] = i;
  }

  std::vector<NamedAddress> sorted_addresses(size_t space) const {
    const Catalog& catalog = workspace_.catalog;
    std::vector<NamedAddress> sorted;
    sorted.reserve(starts_[space + 1] - starts_[space]);
    for (uint32_t i = starts_[space]; i < starts_[space + 1]; ++i) {
      const AddressBook::Use& use = addresses_.uses()[grouped_[i]];
      const Frame& frame = catalog[use.frame];
      const bool is_jit = catalog[catalog[frame.mapping].module].kind == ModuleKind::kJit;
      const std::span<const Line> lines = addresses_.lines_of(use.frame);
      for (size_t k = 0, count = addresses_.address_count(use); k < count && use.address != 0; ++k) {
        const StringId function = lines.empty() ? StringId::kNone : lines[lines.size() - count + k].function;
        sorted.push_back({use.address + k * AddressBook::kStride, function, frame.is_return != 0, is_jit});
      }
    }
    std::sort(sorted.begin(), sorted.end(), [](const NamedAddress& a, const NamedAddress& b) {
      return a.address != b.address ? a.address < b.address : a.is_return < b.is_return;
    });
    // A return address and an interrupted instruction may share an address, but seldom differ in name.
    const auto same_address = [&](const NamedAddress& a, const NamedAddress& b) {
      if (a.address == b.address && a.function != b.function) workspace_.losses.add(kSharedAddress);
      return a.address == b.address;
    };
    sorted.erase(std::unique(sorted.begin(), sorted.end(), same_address), sorted.end());
    return sorted;
  }

  void write_space(SpaceId space, const std::vector<NamedAddress>& sorted) {
    if (sorted.empty()) return;
    auto range = addresses_.ranges(space).begin();
    for (size_t first = 0, next = 0; first < sorted.size(); first = next) {
      while (range->second.end <= sorted[first].address) ++range;
      const uint64_t limit = range->second.end;
      while (next < sorted.size() && sorted[next].function == sorted[first].function && sorted[next].address < limit) {
        ++next;
      }
      if (sorted[first].function == StringId::kNone) continue;
      // The end is inclusive, but was exclusive before TraceEvent 3.2.3: one more byte serves both.
      const uint64_t last = sorted[next - 1].address;
      const bool has_room = next == sorted.size() || sorted[next].address > last + 1;
      const uint64_t mapping_id = range->second.mapping_id;
      write_symbol(mapping_id != 0 ? mapping_id : addresses_.any_mapping_id(space), sorted[first],
                   has_room && last + 1 != UINT64_MAX ? last + 1 : last);
    }
  }

  void write_symbol(uint64_t mapping_id, const NamedAddress& first, uint64_t end) {
    payload_.clear();
    for (const uint64_t number : {++symbol_count_, mapping_id, first.address, end}) payload_.put_varint(number);
    const std::string_view name = workspace_.catalog[first.function];
    const bool needs_guard = !first.is_jit && looks_like_managed_method(name);
    if (!(needs_guard ? put_short_utf8(payload_, std::string(name) + ' ') : put_short_utf8(payload_, name))) {
      workspace_.losses.add(kLongSymbol);
    }
    write_(payload_.view());
  }

  const Workspace& workspace_;
  const AddressBook& addresses_;
  const std::function<void(std::string_view)>& write_;
  std::vector<uint32_t> grouped_;  // Indexes of uses, by space.
  std::vector<uint32_t> starts_;   // Of each space in `grouped_`.
  Buffer payload_;
  uint64_t symbol_count_ = 0;
};

}  // namespace

void write_symbols(const Workspace& workspace, const AddressBook& addresses,
                   const std::function<void(std::string_view)>& write) {
  SymbolWriter(workspace, addresses, write).run();
}

}  // namespace traceconv::nettrace_writer
