// The two containers: FastSerialization objects (versions 4 and 5), and plain blocks (version 6).
#pragma once

#include <map>
#include <optional>
#include <string>

#include "converter/base/byte_cursor.h"
#include "converter/base/input.h"
#include "converter/ir/losses.h"
#include "schemas/nettrace.h"

namespace traceconv::nettrace {

namespace wire = nettrace_wire;

constexpr LossKind kCutShort{"nettrace.cut_short", "the file ends early, as it does when the process is killed",
                             Severity::kDamage};
constexpr LossKind kDamagedBlock{"nettrace.damaged_block", "skipped the rest of damaged blocks", Severity::kDamage};

// Key and value pairs.
class Notes {
 public:
  void read_pair(ByteCursor& in);
  bool has(std::string_view key) const { return pairs_.contains(key); }
  std::string text(std::string_view key) const;  // Empty if absent.
  std::optional<int64_t> number(std::string_view key) const;
  // The place of the value among `names`, or 0.
  size_t choice(std::string_view key, std::span<const std::string_view> names) const;
  size_t memory() const { return memory_; }

 private:
  std::map<std::string, std::string, std::less<>> pairs_;
  size_t memory_ = 0;
};

struct FileHeader {
  bool is_v6 = false;
  bool is_ours = false;
  bool has_made_leaves = false;  // Stacks end in what our reader adds to them, such as an allocated type.
  std::optional<int64_t> start_unix_ns;
  int64_t start_ticks = 0;
  int64_t ticks_per_second = 1;
  uint32_t pointer_size = 8;
  int64_t pid = 0;  // Before version 6.
  uint32_t cpu_count = 0;
  int64_t sample_interval_ns = 0;
  int64_t shift_ns = 0;
  Notes notes;
  uint64_t size = 0;

  int64_t duration_ns(int64_t ticks) const { return ticks_per_second == 1'000'000'000 ? ticks : scale(ticks); }
  int64_t time_ns(int64_t ticks) const { return saturating_sub(duration_ns(ticks), shift_ns); }

 private:
  int64_t scale(int64_t ticks) const;
};

FileHeader read_file_header(const Input& input);

struct Block {
  wire::BlockKind kind;
  uint64_t offset;  // Of its body.
  uint64_t size;    // As far as the file has it.
  bool is_cut;
};

// Finds the blocks of a seekable input. It counts damage to the framing, and goes on after it where it can.
class BlockStream {
 public:
  BlockStream(const Input& input, const FileHeader& header, Losses& losses)
      : input_(input), is_v6_(header.is_v6), losses_(losses), offset_(header.size) {}

  std::optional<Block> next();
  uint64_t offset() const { return offset_; }

 private:
  std::optional<Block> next_block();
  std::optional<Block> next_object();
  Block take_body(wire::BlockKind kind, uint64_t start, uint64_t size);
  void end_at(uint64_t offset);
  void find_next(std::string_view mark, uint64_t lead);
  ByteCursor view(uint64_t offset, uint64_t size);

  const Input& input_;
  bool is_v6_;
  Losses& losses_;
  uint64_t offset_;
  bool is_done_ = false;
  Buffer window_;
  uint64_t window_offset_ = 0;
};

// A varint size and UTF-8, repaired if need be.
std::string read_utf8(ByteCursor& in, const char* what);
// UTF-16 units up to a zero one, which is consumed too. Nothing if there is none.
std::optional<std::string_view> take_utf16(std::string_view& bytes);
std::string read_utf16(ByteCursor& in, const char* what);

}  // namespace traceconv::nettrace
