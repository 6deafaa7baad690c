#include "converter/analysis/profile/stack_totals.h"

#include <algorithm>
#include <array>
#include <bit>
#include <memory>

#include "converter/base/common_tail.h"

namespace traceconv {
namespace {

constexpr size_t kTotalsTableBytes = size_t{1} << 20;
constexpr size_t kRowBlockBytes = size_t{256} << 10;
constexpr uint32_t kNoCell = UINT32_MAX;

// Where rows share one copy of a stack, its address saves hashing it. A hint is checked, so it may be stale. Most
// traces share none, and there the hints would only fill the CPU's cache, so they rest after many misses.
class StackHints {
 public:
  uint32_t* place_of(const FrameId* frames) {
    if (misses_ >= kMostMisses && ++misses_ < kMostMisses * kRestFactor) return nullptr;
    if (misses_ >= kMostMisses) misses_ = 0;
    return &keys_[NumberHash()(reinterpret_cast<uintptr_t>(frames)) % keys_.size()];
  }
  void note(bool was_right) { misses_ = was_right ? 0 : misses_ + 1; }

 private:
  static constexpr uint32_t kMostMisses = 1024;
  static constexpr uint32_t kRestFactor = 64;

  uint32_t misses_ = 0;
  std::array<uint32_t, 1 << 14> keys_{};
};

}  // namespace

StackTotals::StackTotals(const Workspace& workspace)
    : blocks_(workspace.options.temp_dir), charge_(workspace.budget, "distinct frames"), packer_(workspace.pool) {}

void StackTotals::add(uint32_t context, std::span<const Code> leaves, std::span<const FrameId> frames,
                      const Totals& totals) {
  thread_local const auto hints = std::make_unique<StackHints>();
  uint32_t* const hint = leaves.empty() ? hints->place_of(frames.data()) : nullptr;
  uint32_t index = hint != nullptr ? *hint : UINT32_MAX;
  const std::string_view hinted = index < filling_.keys.size() ? filling_.keys[index] : std::string_view();
  const bool is_right = hinted.size() == sizeof(context) + frames.size_bytes() &&
                        load<uint32_t>(hinted.data()) == context && hinted.ends_with(bytes_of(frames));
  if (hint != nullptr) hints->note(is_right);
  if (!is_right) {
    key_.clear();
    key_.put(context);
    key_.append(bytes_of(leaves));
    key_.append(bytes_of(frames));
    const StringIndex::Entry key = filling_.keys.add(key_.view());
    if (key.is_new) filling_.first_cell.push_back(kNoCell);
    index = key.index;
    if (hint != nullptr) *hint = index;
  }

  std::vector<Cell>& cells = filling_.cells;
  uint32_t& first = filling_.first_cell[index];
  for (uint32_t cell = first; cell != kNoCell; cell = cells[cell].next) {
    if (cells[cell].totals.series == totals.series) return cells[cell].totals.add(totals);
  }
  cells.push_back({totals, first});
  first = static_cast<uint32_t>(cells.size() - 1);
  if (filling_.keys.key_bytes() + cells.size() * sizeof(Cell) >= kTotalsTableBytes) hand_over();
}

void StackTotals::finish(int64_t field_scale) {
  field_scale_ = field_scale;
  packer_.wait();
  pack(filling_);
  if (!block_.empty()) blocks_.add(block_.view());
  filling_ = {};
  packing_ = {};
  frame_varints_ = {};
}

// One table is packed at a time, so codes get the same numbers in every run.
void StackTotals::hand_over() {
  packer_.wait();
  std::swap(filling_, packing_);
  packer_.start([this] { pack(packing_); });
}

void StackTotals::pack(Table& table) {
  for (uint32_t index = 0; index < table.keys.size(); ++index) {
    pack_row(table, index);
    if (block_.size() < kRowBlockBytes) continue;
    blocks_.add(block_.view());
    block_.clear();
    last_rows_ = {};
  }
  last_rows_ = {};
  table.keys.clear();
  table.first_cell.clear();
  table.cells.clear();
  charge_.set((size_t{frame_varints_.size()} + name_varints_.size() + codes_.size()) * sizeof(uint32_t));
}

// A row is its context, its totals with a 0 after the last, the size of its stack, and the stack.
void StackTotals::pack_row(const Table& table, uint32_t index) {
  const std::string_view key = table.keys[index];
  const auto context = load<uint32_t>(key.data());
  block_.put_varint(context);
  for (uint32_t cell = table.first_cell[index]; cell != kNoCell; cell = table.cells[cell].next) {
    const Totals& totals = table.cells[cell].totals;
    block_.put_varint(totals.series + 1);
    for (const int64_t value : {totals.count, totals.weight, totals.field}) block_.put_varint(zigzag(value));
  }
  block_.push(0);
  pack_stack(key.substr(sizeof context), last_rows_[context % last_rows_.size()]);
}

// The root that it shares with the `last` row is copied from there.
void StackTotals::pack_stack(std::string_view codes, PackedRow& last) {
  const size_t shared = common_tail<FrameId>(codes, last.codes) * sizeof(Code);
  char* const size_at = block_.room(sizeof(uint32_t) + codes.size());
  char* const start = size_at + sizeof(uint32_t);
  char* at = start;
  for (size_t offset = 0; offset < codes.size() - shared; offset += sizeof(Code)) {
    const Code code(load<FrameId>(codes.data() + offset));
    uint32_t& varint = code.is_name() ? name_varints_[code.name()] : frame_varints_[code.frame()];
    if (varint == 0) [[unlikely]]
      varint = add_code(code);
    store(at, varint);
    at += (std::bit_width(varint) + 7) / 8;
  }
  if (shared != 0) {
    const char* root = block_.data() + last.start;
    for (size_t own = (last.codes.size() - shared) / sizeof(Code); own != 0; ++root) own -= (*root & 0x80) == 0 ? 1 : 0;
    at = store_bytes(at, {root, block_.data() + last.end});
  }
  store(size_at, static_cast<uint32_t>(at - start));
  block_.advance_to(at);
  last = {codes, static_cast<size_t>(start - block_.data()), block_.size()};
}

// Returns the code's number as the bytes of a varint, so that rows are packed without a branch on its size.
uint32_t StackTotals::add_code(Code code) {
  codes_.push_back(code);
  std::array<char, kMaxVarintSize> bytes{};
  if (store_varint(bytes.data(), codes_.size()) > bytes.data() + sizeof(uint32_t)) {
    throw MachineError("the profile has more than 2^28 distinct frames");
  }
  return load<uint32_t>(bytes.data());
}

const char* StackTotals::unpack_row(const char* at, Row& row) const {
  bool has_fractions = false;
  row.context = static_cast<uint32_t>(load_trusted_varint(at));
  row.totals.clear();
  while (const uint64_t series = load_trusted_varint(at)) {
    Totals& totals = row.totals.emplace_back();
    totals.series = static_cast<uint32_t>(series - 1);
    for (int64_t* value : {&totals.count, &totals.weight, &totals.field}) *value = unzigzag(load_trusted_varint(at));
    has_fractions |= totals.series >= Totals::kFraction;
  }
  if (has_fractions || field_scale_ != 1) add_fractions(row.totals);
  row.stack = {at + sizeof(uint32_t), load<uint32_t>(at)};
  return row.stack.data() + row.stack.size();
}

void StackTotals::add_fractions(std::vector<Totals>& totals) const {
  const int64_t step = FieldValue::kBillion / field_scale_;
  for (Totals& one : totals) {
    const int64_t half = one.field < 0 ? -step / 2 : step / 2;
    one.field = one.series >= Totals::kFraction ? saturating_add(one.field, half) / step
                                                : saturating_mul(one.field, field_scale_);
    one.series &= ~Totals::kFraction;
  }
  for (auto one = totals.end(); one-- != totals.begin() + 1;) {
    const auto same = std::ranges::find(totals.begin(), one, one->series, &Totals::series);
    if (same == one) continue;
    same->add(*one);
    one = totals.erase(one);
  }
}

}  // namespace traceconv
