#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "converter/analysis/profile/series.h"
#include "converter/base/append_default.h"
#include "converter/base/block_store.h"
#include "converter/base/string_index.h"
#include "converter/ir/chunk.h"
#include "converter/ir/workspace.h"

namespace traceconv {

// An item of a stack: a frame of the catalog, or the number of a name that the profile keeps itself.
class Code {
 public:
  explicit Code(FrameId frame) : bits_(index_of(frame)) {}
  static Code of_name(uint32_t name) { return Code(FrameId{name | kIsName}); }

  bool is_name() const { return (bits_ & kIsName) != 0; }
  uint32_t name() const { return bits_ & ~kIsName; }
  FrameId frame() const { return FrameId{bits_}; }
  uint32_t bits() const { return bits_; }

 private:
  static constexpr uint32_t kIsName = 1U << 31;
  uint32_t bits_;
};

// What some events of one series add up to.
struct Totals {
  // Added to a series, it says that `field` is in billionths. StackTotals' rows have these added to the series itself.
  static constexpr uint32_t kFraction = 1U << 30;

  uint32_t series = 0;
  int64_t count = 0;
  int64_t weight = 0;
  int64_t field = 0;  // The sum of --weight FIELD.

  int64_t of(Measure measure) const {
    if (measure == Measure::kCount) return count;
    return measure == Measure::kWeight ? weight : field;
  }
  void add(const Totals& other) {
    count = saturating_add(count, other.count);
    weight = saturating_add(weight, other.weight);
    field = saturating_add(field, other.field);
  }
};

// Adds up events by context and stack, in bounded memory. Workers do that in turns, and whenever the table is full they
// pack it into blocks of rows, so one stack may have several rows.
class StackTotals {
 public:
  struct Row {
    uint32_t context = 0;
    std::vector<Totals> totals;  // Of distinct series.
    std::string_view stack;      // Leaf first: for each code a varint, its place in codes() counted from 1.
  };

  explicit StackTotals(const Workspace& workspace);
  ~StackTotals();

  // The stack is `leaves` and then `frames`, each leaf first.
  void add(uint32_t context, std::span<const Code> leaves, std::span<const FrameId> frames, const Totals& totals);
  // Quicker, for the stack of an event of the batch that was last given to use().
  void add_own_stack(uint32_t context, const Event& event, const Totals& totals) {
    if (batch_ != nullptr) [[unlikely]]
      keep_batch();
    append_inline(gathered_.items, {totals, event.data, static_cast<uint32_t>(event.stack_bytes()), context});
  }
  void use(const ChunkPtr& batch);
  // Rows will have each `field` times `field_scale`, a power of ten.
  void finish(int64_t field_scale);

  // After finish(), on any thread.
  const std::vector<Code>& codes() const { return codes_; }  // In order of first use.
  size_t block_count() const { return blocks_.size(); }
  template <typename Visit>
  void for_each_row(size_t block, Buffer& scratch, Visit visit) const {
    const std::string_view bytes = blocks_.get(block, scratch);
    Row row;
    for (const char* at = bytes.data(); at != bytes.data() + bytes.size(); visit(row)) at = unpack_row(at, row);
  }

 private:
  class Hints;
  struct Item {
    Totals totals;
    const char* stack;  // In a batch. If it is null, the next bytes of `copies`.
    uint32_t stack_bytes;
    uint32_t context;
  };
  struct Load {
    std::vector<Item> items;
    Buffer copies;
    std::vector<ChunkPtr> batches;
    size_t batch_bytes = 0;
  };
  struct Cell {
    Totals totals;
    uint32_t next;
  };
  struct Table {
    StringIndex keys;                  // A context, then codes.
    std::vector<uint32_t> first_cell;  // Of each key's list.
    std::vector<Cell> cells;
  };

  // A row that is still in `block_`.
  struct PackedRow {
    std::string_view codes;
    size_t start = 0;  // Of its varints.
    size_t end = 0;
  };

  void keep_batch();
  void hand_over_if_large();
  void add_up(Load& load);
  uint32_t key_of(uint32_t context, std::string_view stack, bool may_recur);
  void add_to(uint32_t key, const Totals& totals);
  void pack();
  void pack_row(uint32_t index);
  void pack_stack(std::string_view codes, PackedRow& last);
  uint32_t add_code(Code code);
  const char* unpack_row(const char* at, Row& row) const;
  void add_fractions(std::vector<Totals>& totals) const;

  int64_t field_scale_ = 1;
  ChunkPtr batch_;  // The one in use, unless `gathered_` has it.
  Load gathered_;

  // These belong to `adder_` while it runs.
  alignas(64) Load adding_;
  std::unique_ptr<Hints> hints_;
  Buffer key_;
  Table table_;
  IdMap<FrameId, uint32_t> frame_varints_;
  IdMap<uint32_t, uint32_t> name_varints_;
  std::vector<Code> codes_;
  Buffer block_;
  std::array<PackedRow, 64> last_rows_{};  // By context. One may be another context's.
  BlockStore blocks_;
  MemoryCharge charge_;
  Turns adder_;
};

}  // namespace traceconv
