#include "writers/nettrace/symbols.h"

#include <algorithm>

#include "converter/base/byte_cursor.h"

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

// The symbols of one process, without their ids.
struct SymbolJob {
  SpaceId space;
  std::vector<NamedAddress> addresses;
  Buffer scratch;
  Buffer payloads;  // Each follows its 2-byte size.
};

class SymbolFinder {
 public:
  SymbolFinder(const Workspace& workspace, const AddressBook& addresses, SymbolJob& job)
      : catalog_(workspace.catalog), losses_(workspace.losses), book_(addresses), job_(job) {}

  void run() {
    job_.addresses.clear();
    job_.payloads.clear();
    const ArrayView<FrameId> real(book_.real_frames(job_.space, job_.scratch), ByteOrder::kLittle);
    for (size_t i = 0; i < real.size(); ++i) {
      constexpr size_t kAhead = 16;
      if (i + kAhead < real.size()) __builtin_prefetch(&catalog_[real[i + kAhead]]);
      add(real[i], catalog_[real[i]].address);
    }
    for (const auto& [frame, address] : book_.altered_frames(job_.space)) add(frame, address);
    sort();
    add_symbols();
  }

 private:
  void add(FrameId id, uint64_t address) {
    if (address == 0) return;
    const Frame& frame = catalog_[id];
    const bool is_jit = catalog_[catalog_[frame.mapping].module].kind == ModuleKind::kJit;
    const std::span<const Line> lines = book_.lines_of(id);
    for (size_t k = 0, count = book_.address_count(id, address); k < count; ++k) {
      const StringId function = lines.empty() ? StringId::kNone : lines[lines.size() - count + k].function;
      job_.addresses.push_back({address + k * AddressBook::kStride, function, frame.is_return != 0, is_jit});
    }
  }

  // Of two frames at one address, the interrupted instruction names it.
  void sort() {
    std::vector<NamedAddress>& all = job_.addresses;
    std::sort(all.begin(), all.end(), [this](const NamedAddress& a, const NamedAddress& b) {
      if (a.address != b.address) [[likely]]
        return a.address < b.address;
      return a.is_return != b.is_return ? b.is_return : catalog_[a.function] < catalog_[b.function];
    });
    const auto is_shared = [this](const NamedAddress& a, const NamedAddress& b) {
      if (a.address == b.address && a.function != b.function) losses_.add(kSharedAddress);
      return a.address == b.address;
    };
    all.erase(std::unique(all.begin(), all.end(), is_shared), all.end());
  }

  void add_symbols() {
    const std::vector<NamedAddress>& sorted = job_.addresses;
    auto range = book_.ranges(job_.space).begin();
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
      add_symbol(mapping_id != 0 ? mapping_id : book_.any_mapping_id(job_.space), sorted[first],
                 has_room && last + 1 != UINT64_MAX ? last + 1 : last);
    }
  }

  void add_symbol(uint64_t mapping_id, const NamedAddress& first, uint64_t end) {
    Buffer& to = job_.payloads;
    const size_t begun = begin_sized(to);
    for (const uint64_t number : {mapping_id, first.address, end}) to.put_varint(number);
    const std::string_view name = catalog_[first.function];
    const bool needs_guard = !first.is_jit && looks_like_managed_method(name);
    if (!(needs_guard ? put_short_utf8(to, std::string(name) + ' ') : put_short_utf8(to, name)))
      losses_.add(kLongSymbol);
    end_sized(to, begun);
  }

  const Catalog& catalog_;
  Losses& losses_;
  const AddressBook& book_;
  SymbolJob& job_;
};

}  // namespace

void write_symbols(const Workspace& workspace, const AddressBook& addresses,
                   const std::function<void(std::string_view)>& write) {
  uint64_t symbol_count = 0;
  Buffer payload;
  const auto commit = [&](SymbolJob& job) {
    for (std::string_view rest = job.payloads.view(); !rest.empty();) {
      const std::string_view symbol = rest.substr(sizeof(uint16_t), load<uint16_t>(rest.data()));
      rest.remove_prefix(sizeof(uint16_t) + symbol.size());
      payload.clear();
      payload.put_varint(++symbol_count);
      payload.append(symbol);
      write(payload.view());
    }
  };
  OrderedJobs<SymbolJob> jobs(
      workspace.pool, workspace.budget, [&](SymbolJob& job) { SymbolFinder(workspace, addresses, job).run(); }, commit);
  for (uint32_t space = 1; space < addresses.space_limit(); ++space) {
    jobs.next().space = static_cast<SpaceId>(space);
    jobs.submit();
  }
  jobs.drain();
}

}  // namespace traceconv::nettrace_writer
