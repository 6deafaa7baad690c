#include "writers/chrome_json/pages.h"

#include "converter/base/output_file.h"

namespace traceconv::chrome_json_writer {

Pages::Pages(const Workspace& workspace, Output& output)
    : output_(output),
      is_plain_file_(dynamic_cast<OutputFile*>(&output) != nullptr),
      jobs_(
          workspace.pool, workspace.budget,
          [this, workspace](Page& page) {
            encode_page(workspace, page);
            if (is_plain_file_) write_in_turn(page);
          },
          [this](Page& page) {
            if (!is_plain_file_) write_events(page.text.view());
            page.lines.clear();
            page.batches.clear();
            page.copies.clear();
            page.copied_data.release();
            page.row_bytes = 0;
          }),
      page_(&jobs_.next()) {
  output_.write("{\"traceEvents\":[");
}

void Pages::start_batch(const ChunkPtr& batch) {
  // A batch may give few lines, and must not stay in memory for long for their sake.
  if (!std::exchange(uses_batch_, false) && !page_->batches.empty()) page_->batches.pop_back();
  if (page_->batches.size() > 1) page_->row_bytes = kRowBytes;
  batch_ = batch;
  rows_ = batch->events;
  page_->batches.push_back(batch);
}

const Event* Pages::copy(const Event& row) {
  Event& copied = page_->copies.emplace_back(row);
  char* data = static_cast<char*>(page_->copied_data.allocate(row.data_size + 1, alignof(FrameId)));
  store_bytes(data, {row.data, row.data_size});
  copied.data = data;
  return &copied;
}

void Pages::submit() {
  page_->number = submitted_++;
  jobs_.submit();
}

void Pages::turn() {
  submit();
  page_ = &jobs_.next();
  page_->batches.push_back(batch_);
  uses_batch_ = false;
}

void Pages::flush() {
  submit();
  jobs_.drain();
}

// The kernel's copy takes as long as all else that the ordered thread does for a page. So the task whose page is due
// writes it, and those behind it that are ready. A page is thus written once it and all earlier tasks are done.
void Pages::write_in_turn(const Page& page) {
  std::unique_lock lock(turn_mutex_);
  unwritten_.emplace(page.number, &page);
  if (page.number != next_to_write_) return;
  while (const auto due = unwritten_.extract(next_to_write_)) {
    lock.unlock();
    write_events(due.mapped()->text.view());
    lock.lock();
    ++next_to_write_;
  }
}

void Pages::write_events(std::string_view text) {
  if (text.empty()) return;
  if (bytes_written_ == 0) text.remove_prefix(1);  // The first event has no comma before it.
  output_.write(text);
  bytes_written_ += text.size();
}

}  // namespace traceconv::chrome_json_writer
