// The rows between two sequence points: planned on the ordered thread, encoded on a worker, then committed.
#pragma once

#include <string>
#include <vector>

#include "converter/base/index_table.h"
#include "converter/base/string_index.h"
#include "converter/ir/chunk.h"
#include "converter/ir/code.h"
#include "writers/nettrace/layouts.h"
#include "writers/nettrace/recent_addresses.h"

namespace traceconv::nettrace_writer {

struct ThreadRef {
  uint32_t index = 0;  // In the file's thread table.
  SpaceId space = SpaceId::kNone;
};

// Numbers from 1 that become activity ids; 0 is none.
struct Activity {
  uint64_t number = 0;
  uint64_t parent = 0;
};

struct Row {
  static constexpr uint32_t kMade = 1U << 31;

  const Layout* layout = nullptr;
  ThreadRef thread;
  uint32_t event = 0;     // An index into the source's events, or with kMade into the made ones.
  uint32_t activity = 0;  // One more than an index into the batch's activities; 0 is none.
};

// What the ordered thread has worked out for a `cpu` or `cswitch` row.
struct ThreadTime {
  uint64_t milliseconds;
  uint32_t cpu;
};

// A frame in one process, with a copy of its entry, which saves the ordered thread a random access.
struct UsedFrame {
  FrameId id;
  SpaceId space;
  Frame frame;
};

// A row of bookkeeping, such as a mapping. It goes between two event blocks.
struct Notice {
  uint32_t before_row = 0;
  uint32_t metadata_id = 0;
  uint32_t thread = 0;
  int64_t time_ns = 0;
  std::string payload{};
};

struct Batch {
  // Rows that no notice interrupts.
  struct Segment {
    uint32_t first_row;
    size_t events_end;   // In `events`.
    size_t guesses_end;  // In `guesses`.
  };
  // A frame whose address only the ordered thread knows. Until then it has its real one, which most frames keep.
  struct Guess {
    UsedFrame used;
    uint32_t last_place;  // In `places`.
  };
  // Where a guess is in `addresses`.
  struct Place {
    static constexpr uint32_t kNone = UINT32_MAX;

    uint32_t position;
    uint32_t guess;
    uint32_t previous;  // Of the same guess.
  };
  struct Stack {
    std::span<const FrameId> frames;
    SpaceId space;
    uint32_t own;      // How many frames come before the root that it shares with `earlier`.
    uint32_t earlier;  // The index of its thread's previous stack.
    // Where it ends in `addresses` and in `places`, once it is there.
    uint32_t addresses_end = 0;
    uint32_t places_end = 0;
  };

  const Event& event_of(const Row& row) const {
    return (row.event & Row::kMade) != 0 ? made.events[row.event & ~Row::kMade] : source->events[row.event];
  }

  // The plan.
  ChunkPtr source;
  Chunk made;  // Events that the source lacks, such as the ends of complete slices.
  std::vector<Row> rows;
  std::vector<Activity> activities;
  std::vector<ThreadTime> thread_times;  // In the order of their rows.
  std::vector<Notice> notices;
  std::vector<SpaceId> exits;
  Buffer definitions;  // Metadata and thread blocks.
  std::shared_ptr<const RecentAddresses> recent;
  uint32_t sequence_before = 0;
  int64_t shift_ns = 0;

  // The result.
  std::vector<Stack> stacks;
  Buffer addresses;  // The block of `stacks`.
  std::vector<Guess> guesses;
  std::vector<Place> places;
  Buffer labels;
  Buffer events;
  std::vector<Segment> segments;

  // Scratch space.
  IndexTable stack_index;
  Buffer payload;
};

// Fills in the result. Safe on any thread.
void encode_batch(const Workspace& workspace, Batch& batch);

}  // namespace traceconv::nettrace_writer
