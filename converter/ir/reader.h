// What a reader is, and what it is given.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "converter/base/input.h"
#include "converter/ir/chunk.h"
#include "converter/ir/thread_table.h"
#include "converter/ir/workspace.h"

namespace traceconv {

namespace symbols {
class Binaries;
}
class TraceCopy;
struct CopyRequest;

// Takes a reader's events, in any order. The pipeline sorts them by time; equal times keep the order of emission,
// which must depend on the input alone. The methods are for the ordered thread only, and may throw Cancelled.
class TraceBuilder : public Workspace {
 public:
  TraceBuilder(const Workspace& workspace, symbols::Binaries& shared_binaries)
      : Workspace(workspace), binaries(shared_binaries), threads(workspace.catalog) {}
  virtual ~TraceBuilder() = default;

  // One event at a time, for readers that decode on the ordered thread.
  void add(const Event& row, const EventData& data = {}) {
    if (open_ == nullptr) open_ = Chunk::create();
    open_->add(row, data);
    if (open_->full()) flush();
  }
  // A chunk at a time, for readers that decode on workers.
  void emit(std::shared_ptr<Chunk> chunk) {
    flush();
    accept(std::move(chunk));
  }

  // Promises that no later event is earlier than `time_ns`, so those before it may be written now. Optional: without
  // it all events are held, on disk if need be, until the reader returns.
  //
  // Once events may have been written, `catalog.info` (but for lost_events and attributes) and the processes and tracks
  // that those events use must not change. Frames may be named until the reader returns.
  void watermark(int64_t time_ns) {
    flush();
    release(time_ns);
  }

  // Counts source events that have no row, such as metadata. Rows without Event::kDerived count themselves.
  virtual void count(std::string_view source_name, uint64_t events) = 0;

  // For samples and instants that are outside `wanted`, in place of their rows. The last of them is at `last_ns`.
  void skip(std::string_view counted_name, uint64_t events, int64_t last_ns) {
    count(counted_name, events);
    skipped += events;
    last_skipped_ns = std::max(last_skipped_ns, last_ns);
  }

  // Reads a trace of another format that lies inside this one. It shares `threads`; its watermarks are ignored.
  virtual void read_embedded(std::string_view format, Input& input) = 0;

  // Passes on what add() has gathered. The pipeline calls it when the reader returns.
  void flush() {
    if (open_ != nullptr) accept(std::exchange(open_, nullptr));
  }

  symbols::Binaries& binaries;
  ThreadTable threads;
  // False when no output shows kArg attributes, nor a kProperty but a label's unit, so the reader need not build them.
  bool wants_args = true;
  // A reader sets it if no frame will get a name later, from itself or by `look_up`. More writers can then start early.
  bool frames_have_names = false;
  // A cut drops the samples and instants outside these times, but for the entries and exits of kernel_records.h.
  // Most cuts count from the first event, and are settled by the first watermark after it.
  struct Wanted {
    int64_t first_ns = kInt64Min;
    int64_t last_ns = kInt64Max;
    bool is_settled = true;

    bool has_any(int64_t from_ns, int64_t to_ns) const { return from_ns <= last_ns && to_ns >= first_ns; }
  } wanted;

 protected:
  uint64_t skipped = 0;
  int64_t last_skipped_ns = kInt64Min;

 private:
  virtual void accept(std::shared_ptr<Chunk> chunk) = 0;
  virtual void release(int64_t time_ns) = 0;

  std::shared_ptr<Chunk> open_;
};

// How well the start of an input fits a format. The best match wins; of equals, the first in the list.
enum class Match : uint8_t { kNo, kMaybe, kLikely, kSure };

// The only thing that a reader's folder exports.
struct ReaderFormat {
  std::string name;
  std::vector<std::string> aliases{};
  std::string summary;
  std::vector<FormatFlag> flags{};
  // Looks at head() or is_folder(), and reads nothing. To refuse a near relative by name, claim it and throw in `read`.
  std::function<Match(const Input&, const FormatOptions&)> sniff;
  std::function<void(Input&, TraceBuilder&)> read;
  // Optional, and tried in place of `read` when the output has the same format. It gives the builder every event as a
  // row or a count. Null if it cannot do what is asked, the flags included; then `read` must still work.
  std::function<std::unique_ptr<TraceCopy>(Input&, TraceBuilder&, const CopyRequest&)> copy{};
  std::string plugin{};  // The path that it was loaded from; empty when built in.
};

}  // namespace traceconv
