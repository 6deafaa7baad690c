#include "writers/chrome_json/pages.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/base/os/output_file.h"
#include "schemas/chrome_json.h"

namespace traceconv::chrome_json_writer {

Pages::Pages(const Workspace& workspace, Output& output)
    : output_(output),
      workers_write_(dynamic_cast<const OutputFile*>(&output) != nullptr),
      stacks_(workspace),
      jobs_(
          workspace.pool, workspace.budget, [workspace](Page& page) { encode_page(workspace, page); },
          [this](Page& page) {
            if (!workers_write_) write_events(page.text.view());
            page.lines.clear();
            page.stack_ids.clear();
            page.batches.clear();
            page.copies.clear();
            if (std::exchange(page.row_bytes, 0) > kHugeBytes) page.text = Buffer();
          }),
      page_(&jobs_.next()) {
  // The kernel's copy takes as long as all else that the ordered thread does for a page.
  if (workers_write_) jobs_.set_step_in_order([this](Page& page) { write_events(page.text.view()); });
}

// The base comes first, so that a reader has it for the first event, and in a file that was cut.
void Pages::start(int64_t base_ns) {
  base_ns_ = base_ns;
  output_.write(base_ns == 0 ? "{" : fmt::format("{{\"{}\":{},\n", chrome_json_schema::kTimeBaseKey, base_ns));
  output_.write("\"traceEvents\":[");
}

void Pages::start_batch(const ChunkPtr& batch) {
  // A batch may give few lines, and must not stay in memory for long for their sake.
  if (!std::exchange(uses_batch_, false) && !page_->batches.empty()) page_->batches.pop_back();
  if (page_->batches.size() > 1) page_->row_bytes = std::max(page_->row_bytes, kRowBytes);
  batch_ = batch;
  rows_ = batch->events;
  page_->batches.push_back(batch);
}

const Event* Pages::copy(const Event& row) { return page_->copies.add(row); }

void Pages::submit() {
  page_->base_ns = base_ns_;
  jobs_.submit();
}

void Pages::next_page() {
  const bool is_huge = page_->row_bytes > kHugeBytes;
  submit();
  if (is_huge) jobs_.drain();
  page_ = &jobs_.next();
  page_->batches.push_back(batch_);
  uses_batch_ = false;
}

void Pages::flush() {
  submit();
  jobs_.drain();
}

void Pages::write_events(std::string_view text) {
  if (text.empty()) return;
  if (bytes_written_ == 0) text.remove_prefix(1);  // The first event has no comma before it.
  output_.write(text);
  bytes_written_ += text.size();
}

}  // namespace traceconv::chrome_json_writer
