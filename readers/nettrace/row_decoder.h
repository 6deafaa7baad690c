// Decodes rows as far as that needs none of the rows before them.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "converter/ir/chunk.h"
#include "readers/nettrace/event_builder.h"
#include "readers/nettrace/stacks.h"

namespace traceconv::nettrace {

constexpr LossKind kUndeclared{"nettrace.undeclared", "skipped events whose metadata or thread is not declared",
                               Severity::kDamage};

// What rows refer to by id, since the last sequence point.
struct RowParts {
  ListsById stacks;
  ListsById labels;
};

// An event block, with all that a worker needs to decode it.
struct DecodeJob {
  // What the rows of one group of the block's outline are.
  struct Target {
    EventClass* type = nullptr;  // Null if they give no events.
    Threads::Binding thread{};
    bool is_undeclared = false;
  };
  struct Unpaired {
    size_t event;  // In its chunk.
    ActivityPairs::Mark mark;
  };
  struct Piece {
    std::shared_ptr<Chunk> chunk;
    std::vector<Unpaired> unpaired{};  // If there are none, the chunk is sorted.
  };

  int64_t earliest_ns = 0;  // Of this block and all later ones.
  size_t cost = 0;          // A guess at the bytes that it holds when it is decoded.
  Buffer bytes;
  std::optional<RowReader> rows;
  std::vector<uint32_t> group_of_row;
  std::vector<Target> targets;
  std::shared_ptr<const RowParts> parts;
  size_t rows_done = 0;
  std::vector<Piece> pieces;

  bool is_done() const { return rows_done == group_of_row.size(); }
};

// Each worker has its own.
class RowDecoder {
 public:
  RowDecoder(const Workspace& workspace, const Input& input, const FileHeader& header, int64_t sample_interval_ns,
             UnknownAddresses& unknown);

  // Adds pieces to the job. Short rows can stand for deep stacks, so it stops after a few megabytes.
  void decode(DecodeJob& job);

  // The steps of decode(), for rows that have to be taken one at a time.
  void start_block(const RowParts& parts);
  Event place(const Row& row, const Threads::Binding& thread) const;
  // False if the event is to be skipped. The views in `data` are valid until the next call.
  bool complete(const Row& row, std::string_view payload, EventClass& type, const Threads::Binding& thread,
                Event& event, EventData& data);
  const std::optional<ActivityPairs::Mark>& unpaired() const { return builder_.unpaired(); }

 private:
  void fill(DecodeJob& job, DecodeJob::Piece& piece);
  void add_labels(const Row& row, Buffer& to);
  template <typename T>
  T or_missing(const std::optional<T>& part, const Row& row);

  const Catalog& catalog_;
  Losses& losses_;
  const Input& input_;
  const FileHeader& header_;
  Stacks stacks_;
  const ListsById* labels_ = nullptr;
  ListsById::Range recent_labels_;
  EventBuilder builder_;
};

}  // namespace traceconv::nettrace
