// What a writer is, and what it is given.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "converter/base/output.h"
#include "converter/ir/chunk.h"
#include "converter/ir/workspace.h"

namespace traceconv {

// What a viewer shows first of an output that weighs stacks.
struct ShownWeight {
  std::string event;  // "cycles", "slices"
  std::string unit;   // "samples", "milliseconds"
};

// The bytes written must depend only on the events and on what their ids stand for: not on the ids' values, the
// thread count, the budget, or catalog entries that no event uses.
class Writer {
 public:
  // A batch ends after this many events, or with the event that brings its data to this size.
  static constexpr size_t kBatchEvents = 8192;
  static constexpr size_t kBatchBytes = size_t{512} << 10;

  virtual ~Writer() = default;

  // Events come in time order, in batches that are never empty. Where a batch ends depends on the events alone, so a
  // writer may make a block of each and encode it on a worker. It may keep a few batches; for longer, use OwnedEvent.
  // Kinds that the format does not carry are present too, and already counted as lost.
  virtual void write(const ChunkPtr& batch) = 0;
  // Called once, also when there was no event. The catalog is complete, and frames have their names.
  virtual void finish() = 0;
  // After finish().
  virtual std::optional<ShownWeight> shown_weight() const { return std::nullopt; }
};

struct WriterNeeds {
  // What must be there before the first write(). The rest is only promised for finish(), and so the less it is, the
  // less has to be held while the input is read.
  enum class First : uint8_t { kNothing, kFrameNames, kWholeCatalog };

  First first = First::kWholeCatalog;
  bool debug_info = false;  // Inlined functions, files and lines are to be looked up.
  bool args = true;         // It shows kArg attributes.
};

// The only thing that a writer's folder exports.
struct WriterFormat {
  std::string name;
  std::vector<std::string> aliases{};
  std::string summary;
  std::string viewer{};                 // What opens it; reads well after "wrote FILE for".
  std::vector<std::string> extensions;  // With the dot; the usual one first.
  std::vector<FormatFlag> flags{};
  KindSet carries;
  bool gzipped = false;  // The format is gzip itself. The output does the compressing.
  bool inlines_by_default = false;
  bool takes_calls_at_edges = false;  // It can show a system call that goes on at the start of a cut.
  bool keeps_frame_patterns = false;  // It stores a profile's `drop_frames`, which is otherwise applied to the stacks.
  std::function<WriterNeeds(const FormatOptions&)> needs{};  // FormatOptions::inlines brings `debug_info` by itself.
  // Called just before the first write() or finish(). The workspace and the output outlive the writer.
  std::function<std::unique_ptr<Writer>(const Workspace&, Output&)> open;
  std::string plugin{};  // The path that it was loaded from; empty when built in.
};

}  // namespace traceconv
