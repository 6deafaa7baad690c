#include "converter/analysis/profile/stack_totals.h"

#include <algorithm>
#include <array>
#include <bit>

#include "converter/base/common_tail.h"
#include "converter/ir/writer.h"

namespace traceconv {
namespace {

constexpr size_t kTotalsTableBytes = size_t{1} << 20;
constexpr size_t kRowBlockBytes = size_t{256} << 10;
constexpr uint32_t kNoCell = UINT32_MAX;

}  // namespace

// Where rows share one copy of a stack, its address saves hashing it. A hint is checked, so it may be stale. Most
// traces share none, and there the hints would only fill the CPU's cache, so they rest after many misses.
class StackTotals::Hints {
 public:
  uint32_t* place_of(const char* frames) {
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

StackTotals::StackTotals(const Workspace& workspace)
    : hints_(std::make_unique<Hints>()),
      blocks_(workspace.options.temp_dir),
      charge_(workspace.budget, "distinct frames"),
      adder_(workspace.pool) {}

StackTotals::~StackTotals() = default;

void StackTotals::add(uint32_t context, std::span<const Code> leaves, std::span<const FrameId> frames,
                      const Totals& totals) {
  gathered_.copies.append(bytes_of(leaves));
  gathered_.copies.append(bytes_of(frames));
  append_inline(gathered_.items,
                {totals, nullptr, static_cast<uint32_t>(leaves.size_bytes() + frames.size_bytes()), context});
  hand_over_if_large();
}

void StackTotals::use(const ChunkPtr& batch) {
  batch_ = batch;
  hand_over_if_large();
}

// A batch ends with the event that fills it, which may be of any size.
void StackTotals::keep_batch() {
  gathered_.batch_bytes += Writer::kBatchBytes + batch_->events.back().data_size;
  gathered_.batches.push_back(std::move(batch_));
}

// One load is added at a time, so codes get the same numbers in every run.
void StackTotals::hand_over_if_large() {
  constexpr size_t kLoadBytes = size_t{2} << 20;
  if (2 * (gathered_.items.size() * sizeof(Item) + gathered_.copies.size()) + gathered_.batch_bytes < kLoadBytes)
    return;
  if (batch_ == nullptr && !gathered_.batches.empty()) batch_ = gathered_.batches.back();
  adder_.wait();
  std::swap(gathered_, adding_);
  adder_.start([this] { add_up(adding_); });
}

void StackTotals::finish(int64_t field_scale) {
  field_scale_ = field_scale;
  adder_.wait();
  add_up(gathered_);
  pack();
  if (!block_.empty()) blocks_.add(block_.view());
  batch_ = nullptr;
  gathered_ = {};
  adding_ = {};
  table_ = {};
  frame_varints_ = {};
}

void StackTotals::add_up(Load& load) {
  const char* copy = load.copies.data();
  for (size_t i = 0; i < load.items.size(); ++i) {
    constexpr size_t kAhead = 8;
    if (i + kAhead < load.items.size()) __builtin_prefetch(load.items[i + kAhead].stack);
    const Item& item = load.items[i];
    const char* const stack = item.stack != nullptr ? item.stack : std::exchange(copy, copy + item.stack_bytes);
    add_to(key_of(item.context, {stack, item.stack_bytes}, item.stack != nullptr), item.totals);
  }
  load.items.clear();
  load.copies.clear();
  load.batches.clear();
  load.batch_bytes = 0;
}

inline uint32_t StackTotals::key_of(uint32_t context, std::string_view stack, bool may_recur) {
  uint32_t* const hint = may_recur ? hints_->place_of(stack.data()) : nullptr;
  if (hint != nullptr) {
    const std::string_view hinted = *hint < table_.keys.size() ? table_.keys[*hint] : std::string_view();
    const bool is_right = hinted.size() == sizeof(context) + stack.size() && load<uint32_t>(hinted.data()) == context &&
                          hinted.ends_with(stack);
    hints_->note(is_right);
    if (is_right) return *hint;
  }
  key_.clear();
  key_.put(context);
  key_.append(stack);
  const StringIndex::Entry key = table_.keys.add(key_.view());
  if (key.is_new) table_.first_cell.push_back(kNoCell);
  if (hint != nullptr) *hint = key.index;
  return key.index;
}

inline void StackTotals::add_to(uint32_t key, const Totals& totals) {
  std::vector<Cell>& cells = table_.cells;
  uint32_t& first = table_.first_cell[key];
  for (uint32_t cell = first; cell != kNoCell; cell = cells[cell].next) {
    if (cells[cell].totals.series == totals.series) return cells[cell].totals.add(totals);
  }
  cells.push_back({totals, first});
  first = static_cast<uint32_t>(cells.size() - 1);
  if (table_.keys.key_bytes() + cells.size() * sizeof(Cell) >= kTotalsTableBytes) pack();
}

void StackTotals::pack() {
  for (uint32_t index = 0; index < table_.keys.size(); ++index) {
    pack_row(index);
    if (block_.size() < kRowBlockBytes) continue;
    blocks_.add(block_.view());
    block_.clear();
    last_rows_ = {};
  }
  last_rows_ = {};
  table_.keys.clear();
  table_.first_cell.clear();
  table_.cells.clear();
  charge_.set((size_t{frame_varints_.size()} + name_varints_.size() + codes_.size()) * sizeof(uint32_t));
}

// A row is its context, its totals with a 0 after the last, the size of its stack, and the stack.
void StackTotals::pack_row(uint32_t index) {
  const std::string_view key = table_.keys[index];
  const auto context = load<uint32_t>(key.data());
  block_.put_varint(context);
  for (uint32_t cell = table_.first_cell[index]; cell != kNoCell; cell = table_.cells[cell].next) {
    const Totals& totals = table_.cells[cell].totals;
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
