// The ordered thread decides what each line of the file is; workers turn pages of such lines into text.
#pragma once

#include <vector>

#include "converter/base/output.h"
#include "converter/ir/chunk.h"
#include "converter/ir/workspace.h"

namespace traceconv::chrome_json_writer {

// A thread as the file has it.
struct Seat {
  int32_t pid = 0;
  int32_t tid = 0;
};

// One JSON event.
struct Line {
  static constexpr uint32_t kNoRow = UINT32_MAX;
  // The phase of a counter's further series, which joins the line before it.
  static constexpr char kMoreSeries = '+';

  enum class Category : uint8_t { kOfRow, kSample, kSchedule, kFlow };

  char phase = 'X';
  Category category = Category::kOfRow;
  bool has_end_row = false;  // The row after `row` is its end.
  bool has_thread_end = false;
  bool has_new_id = false;  // `value` replaces an id that the row has kept.
  Seat seat{};
  uint32_t row = kNoRow;    // The page's event that gives the args.
  std::string_view name{};  // In the catalog, or a constant. Used unless the category is the row's.
  int64_t time_ns = 0;
  uint64_t value = 0;         // The duration of an X; the id of an async or flow event.
  int64_t thread_end_ns = 0;  // The thread time of an end that carries nothing else, and so needs no row.
};

struct Page {
  std::vector<Line> lines;
  Chunk rows;
  Buffer text;  // Each line starts with a comma and a line break.
};

// Fills `page.text`. Safe on any thread.
void encode_page(const Workspace& workspace, Page& page);

class Pages {
 public:
  // Starts the file.
  Pages(const Workspace& workspace, Output& output);

  // `row` and `end_row` are copied. Inlined, so that the line is built in its place.
  [[gnu::always_inline]] void add(const Line& line, const Event* row = nullptr, const Event* end_row = nullptr) {
    if (line.phase != Line::kMoreSeries && (page_->lines.size() >= kLines || page_->rows.bytes() >= kRowBytes)) turn();
    Line& added = page_->lines.emplace_back(line);
    if (row == nullptr) return;
    added.row = static_cast<uint32_t>(page_->rows.events.size());
    copy(*row);
    added.has_end_row = end_row != nullptr;
    if (added.has_end_row) copy(*end_row);
  }

  // Writes all that was added. After it, only write_events() may be called.
  void flush();
  // Takes events that each start with a comma and a line break.
  void write_events(std::string_view text);
  uint64_t bytes_written() const { return bytes_written_; }

 private:
  static constexpr size_t kLines = 2048;
  static constexpr size_t kRowBytes = size_t{256} << 10;

  void copy(const Event& row) {
    char* data = page_->rows.allocate(row.data_size);
    store_bytes(data, {row.data, row.data_size});
    page_->rows.events.emplace_back(row).data = data;
  }
  void turn();
  void write_page(Page& page);

  WorkerPool& pool_;
  Output& output_;
  const bool is_plain_file_;  // Which, unlike a compressor, a worker may write to.
  uint64_t bytes_written_ = 0;
  Buffer being_written_;
  Task writing_;
  OrderedJobs<Page> jobs_;
  Page* page_;
};

}  // namespace traceconv::chrome_json_writer
