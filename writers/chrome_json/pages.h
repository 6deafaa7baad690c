// The ordered thread decides what each line of the file is; workers turn pages of such lines into text.
#pragma once

#include <vector>

#include "converter/base/append_default.h"
#include "converter/base/output.h"
#include "converter/ir/chunk.h"
#include "converter/ir/event_copies.h"
#include "converter/ir/workspace.h"
#include "writers/chrome_json/shared_stacks.h"

namespace traceconv::chrome_json_writer {

// A thread as the file has it.
struct Seat {
  int32_t pid = 0;
  int32_t tid = 0;
};

// One JSON event.
struct Line {
  // The phase of a counter's further series, which joins the line before it.
  static constexpr char kMoreSeries = '+';

  // A nudge moves an edge by 2^-20 microseconds. Two of the largest stay below half a nanosecond.
  static constexpr int kNudgeBits = 20;
  static constexpr int16_t kMaxNudge = 256;

  enum class Category : uint8_t { kOfRow, kSample, kSchedule, kFlow };

  char phase = 'X';
  Category category = Category::kOfRow;
  bool has_thread_end = false;
  bool has_new_id = false;  // `value` replaces an id that the row has kept.
  int16_t start_nudge = 0;
  int16_t end_nudge = 0;
  Seat seat{};
  const Event* row = nullptr;  // The event that gives the args.
  const Event* end_row = nullptr;
  std::string_view name{};  // In the catalog, or a constant. Used unless the category is the row's.
  int64_t time_ns = 0;
  uint64_t value = 0;         // The duration of an X; the id of an async or flow event.
  int64_t thread_end_ns = 0;  // The thread time of an end that carries nothing else, and so needs no row.

  // Needs a `row`.
  std::span<const FrameId> stack() const { return (row->depth == 0 && end_row != nullptr ? end_row : row)->stack(); }
};

struct Page {
  int64_t base_ns = 0;  // The time that is written as 0.
  std::vector<Line> lines;
  // For each line that has a stack: its leaf in `stackFrames`, or SharedStacks::kInline.
  std::vector<uint32_t> stack_ids;
  // What the lines point to.
  std::vector<ChunkPtr> batches;
  EventCopies copies;
  size_t row_bytes = 0;
  Buffer text;  // Each line starts with a comma and a line break.
};

// Fills `page.text`. Safe on any thread.
void encode_page(const Workspace& workspace, Page& page);

class Pages {
 public:
  Pages(const Workspace& workspace, Output& output);

  // Starts the file. `base_ns` is the time that is written as 0.
  void start(int64_t base_ns);
  int64_t base_ns() const { return base_ns_; }

  // Rows that lie in this batch will need no copy.
  void start_batch(const ChunkPtr& batch);

  // Inlined, so that the line is built in its place.
  [[gnu::always_inline]] void add(const Line& line, const Event* row = nullptr, const Event* end_row = nullptr) {
    if (line.phase != Line::kMoreSeries && (page_->lines.size() >= kLines || page_->row_bytes >= kRowBytes))
      next_page();
    Line& added = append_default(page_->lines);
    added = line;
    if (row != nullptr) added.row = keep(row);
    if (end_row != nullptr) added.end_row = keep(end_row);
    if (row != nullptr && line.phase != Line::kMoreSeries && !added.stack().empty())
      page_->stack_ids.push_back(stacks_.id_of(added.stack()));
  }

  // A copy of the text for lines to point to, which lasts as long as the pages.
  std::string_view keep_name(std::string_view name) { return names_.push_back(PagedString(name)); }

  // Writes all that was added. After it, only write_events() may be called.
  void flush();
  // Takes events that each start with a comma and a line break.
  void write_events(std::string_view text);
  const SharedStacks& stacks() const { return stacks_; }
  uint64_t bytes_written() const { return bytes_written_; }

 private:
  static constexpr size_t kLines = 2048;
  static constexpr size_t kRowBytes = size_t{256} << 10;
  // Only an event of unusual size takes a page beyond this. They are encoded one at a time.
  static constexpr size_t kHugeBytes = size_t{4} << 20;

  const Event* keep(const Event* row) {
    page_->row_bytes += sizeof(Event) + row->data_size;
    const bool is_in_batch = lies_in(rows_, row);
    uses_batch_ |= is_in_batch;
    return is_in_batch ? row : copy(*row);
  }
  const Event* copy(const Event& row);
  void next_page();
  void submit();

  Output& output_;
  const bool workers_write_;
  int64_t base_ns_ = 0;
  uint64_t bytes_written_ = 0;
  ChunkPtr batch_;
  std::span<const Event> rows_;  // Of `batch_`.
  bool uses_batch_ = false;      // The open page has a row in it.
  PagedArray<PagedString> names_;
  SharedStacks stacks_;
  OrderedJobs<Page> jobs_;
  Page* page_;
};

}  // namespace traceconv::chrome_json_writer
