#include "readers/speedscope/document.h"

#include <cmath>
#include <utility>

#include "readers/common/json/array_items.h"
#include "readers/common/json/document.h"
#include "readers/common/json/values.h"
#include "readers/speedscope/losses.h"

namespace traceconv::speedscope {
namespace {

struct FrameBatch {
  std::vector<FrameId> frames;
  Buffer scratch;
};

struct EventBatch {
  Buffer events;
  uint64_t bad = 0;
  Buffer scratch;
};

void parse_frame(json::Tokens& in, Catalog& catalog, FrameBatch& batch) {
  Line line;
  for (bool more = in.open('{', '}'); more; more = in.next('}')) {
    const std::string_view key = in.key(batch.scratch);
    if (key == "name") {
      line.function = catalog.intern(in.text(batch.scratch));
    } else if (key == "file") {
      line.file = catalog.intern(in.text(batch.scratch));
    } else if (key == "line") {
      const double number = json::take_real(in, batch.scratch);
      line.line = number >= 1 && number <= INT32_MAX ? static_cast<uint32_t>(number) : 0;
    } else {
      in.skip_value();
    }
  }
  if (line.function == StringId::kNone) line.function = catalog.intern("[unnamed]");
  batch.frames.push_back(catalog.intern_frame(MappingId::kNone, 0, false, catalog.intern_symbol({&line, 1})));
}

void parse_event(json::Tokens& in, EventBatch& batch) {
  double at = std::nan("");
  double frame = -1;
  char type = '\0';
  for (bool more = in.open('{', '}'); more; more = in.next('}')) {
    const std::string_view key = in.key(batch.scratch);
    if (key == "type") {
      const std::string_view text = in.text(batch.scratch);
      type = text.size() == 1 ? text[0] : '\0';
    } else if (key == "frame") {
      frame = json::take_real(in, batch.scratch);
    } else if (key == "at") {
      at = json::take_real(in, batch.scratch);
    } else {
      in.skip_value();
    }
  }
  if ((type == 'O' || type == 'C') && frame >= 0 && frame <= UINT32_MAX && std::isfinite(at)) {
    batch.events.put(FrameEvent{at, static_cast<uint32_t>(frame), type == 'O' ? 1U : 0U});
  } else {
    ++batch.bad;
  }
}

class DocumentParser {
 public:
  DocumentParser(Input& input, const Workspace& workspace, Document& document)
      : workspace_(workspace),
        document_(document),
        text_(input, workspace.losses, kRepairLosses),
        items_(workspace, kRepairLosses) {}

  std::optional<json::TextFault> parse() {
    return json::read_document(text_, [this](const std::string& key) { read_member(key); });
  }

 private:
  Value value() { return text_.value().value_or(Value{}); }
  StringId text_value() { return workspace_.catalog.intern(json::id_text_of(value())); }
  void skip(const std::string& key) {
    text_.skip_value();
    workspace_.losses.add_named(kUnusedKey, key);
  }

  void read_member(const std::string& key) {
    if (key == "shared") {
      json::read_members(text_, [this](const std::string& inner) { inner == "frames" ? read_frames() : skip(inner); });
    } else if (key == "profiles") {
      read_parts();
    } else if (key == "name") {
      document_.name = json::string_of(value());
    } else if (key == "activeProfileIndex") {
      document_.active_part = json::integer_of(value()).value_or(0);
    } else if (key == "$schema" || key == "exporter" || key == "version") {
      text_.skip_value();
    } else {
      skip(key);
    }
  }

  void read_frames() {
    items_.read<FrameBatch>(
        text_, [this](json::Tokens& in, FrameBatch& batch) { parse_frame(in, workspace_.catalog, batch); },
        [this](FrameBatch& batch) {
          document_.frames.insert(document_.frames.end(), batch.frames.begin(), batch.frames.end());
          document_.charge.add(static_cast<int64_t>(2 * batch.frames.size() * sizeof(FrameId)));
          batch.frames.clear();
        });
  }

  void read_parts() {
    if (!text_.take('[')) text_.fail("profiles is not a list");
    while (text_.more(']')) {
      Part& part = document_.parts.emplace_back();
      document_.charge.add(sizeof(Part));
      json::read_members(text_, [&](const std::string& key) { read_part_member(key, part); });
      if (!part.unit) part.unit = StringId::kNone;
    }
  }

  // Which lists it has says more than its `type` does, and some producers give a false `endValue`.
  void read_part_member(const std::string& key, Part& part) {
    if (key == "samples") {
      document_.columns.read(text_, part.samples);
    } else if (key == "weights") {
      document_.columns.read(text_, part.weights);
    } else if (key == "events") {
      read_events(part);
    } else if (key == "name") {
      part.name = text_value();
    } else if (key == "event") {
      part.event = text_value();
    } else if (key == "unit") {
      part.unit = text_value();
    } else if (key == "startValue") {
      part.start = json::real_of(value());
    } else if (key == "type" || key == "endValue") {
      text_.skip_value();
    } else {
      skip(key);
    }
  }

  void read_events(Part& part) {
    part.first_block = part.block_limit = document_.events.size();
    items_.read<EventBatch>(text_, parse_event, [&](EventBatch& batch) {
      workspace_.losses.add(kBadEvent, std::exchange(batch.bad, 0));
      if (batch.events.empty()) return;
      document_.events.add(batch.events.view());
      batch.events.clear();
      ++part.block_limit;
    });
  }

  const Workspace& workspace_;
  Document& document_;
  json::TextStream text_;
  json::ArrayItems items_;
};

}  // namespace

std::optional<json::TextFault> parse_document(Input& input, const Workspace& workspace, Document& document) {
  return DocumentParser(input, workspace, document).parse();
}

}  // namespace traceconv::speedscope
