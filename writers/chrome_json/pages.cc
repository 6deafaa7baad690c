#include "writers/chrome_json/pages.h"

#include "converter/base/output_file.h"

namespace traceconv::chrome_json_writer {

Pages::Pages(const Workspace& workspace, Output& output)
    : pool_(workspace.pool),
      output_(output),
      is_plain_file_(dynamic_cast<OutputFile*>(&output) != nullptr),
      jobs_(
          workspace.pool, workspace.budget, [workspace](Page& page) { encode_page(workspace, page); },
          [this](Page& page) {
            write_page(page);
            page.lines.clear();
            page.rows.clear();
          }),
      page_(&jobs_.next()) {
  output_.write("{\"traceEvents\":[");
}

void Pages::turn() {
  jobs_.submit();
  page_ = &jobs_.next();
}

void Pages::flush() {
  jobs_.submit();
  jobs_.drain();
  writing_.wait();
}

// The kernel's copy takes as long as all else that the ordered thread does for a page.
void Pages::write_page(Page& page) {
  writing_.wait();
  if (!is_plain_file_ || pool_.threads() == 1) return write_events(page.text.view());
  being_written_.swap(page.text);
  writing_ = pool_.start([this] { write_events(being_written_.view()); });
}

void Pages::write_events(std::string_view text) {
  if (text.empty()) return;
  if (bytes_written_ == 0) text.remove_prefix(1);  // The first event has no comma before it.
  output_.write(text);
  bytes_written_ += text.size();
}

}  // namespace traceconv::chrome_json_writer
