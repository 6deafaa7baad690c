#include "writers/chrome_json/pages.h"

namespace traceconv::chrome_json_writer {

Pages::Pages(const Workspace& workspace, Output& output)
    : output_(output),
      jobs_(
          workspace.pool, workspace.budget, [workspace](Page& page) { encode_page(workspace, page); },
          [this](Page& page) {
            write_events(page.text.view());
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
}

void Pages::write_events(std::string_view text) {
  if (text.empty()) return;
  if (bytes_written_ == 0) text.remove_prefix(1);  // The first event has no comma before it.
  output_.write(text);
  bytes_written_ += text.size();
}

}  // namespace traceconv::chrome_json_writer
