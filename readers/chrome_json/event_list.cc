#include "readers/chrome_json/event_list.h"

#include <cstring>
#include <memory>
#include <vector>

#include "readers/chrome_json/window_decoder.h"

namespace traceconv::chrome_json {
namespace {

// Text and index stay in a core's own cache. The first windows are smaller and awaited, so that a short list
// costs no reading ahead.
constexpr size_t kWindowSize = size_t{256} << 10;
constexpr size_t kFirstWindowSize = size_t{4} << 10;

// Where the gap before the brace at `brace` starts, if it is nothing but commas and white space after a closing brace.
std::optional<size_t> gap_before(std::string_view text, size_t brace) {
  size_t at = brace;
  while (at > 0 && (text[at - 1] == ',' || json::is_json_space(text[at - 1]))) --at;
  return at > 0 && at < brace && text[at - 1] == '}' ? std::optional(at) : std::nullopt;
}

// Whether `text` starts with an object that has a time. Objects in an event's args are parted like events, but
// hardly ever have that key.
bool starts_with_event(std::string_view text) {
  constexpr size_t kLongestLook = 2048;
  text = text.substr(0, kLongestLook);
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '{') ++depth;
    if (text[i] == '}' && --depth == 0) return false;
    if (depth == 1 && text[i] == '"' && text.substr(i).starts_with("\"ts\"")) return true;
  }
  return false;
}

// It goes by the text alone, so that windows are the same for any number of threads.
size_t guess_cut(std::string_view text) {
  size_t tries = 4096;
  for (size_t brace = text.size(); tries > 0;) {
    const void* found = ::memrchr(text.data(), '{', brace);
    if (found == nullptr) break;
    brace = static_cast<const char*>(found) - text.data();
    const std::optional<size_t> gap = gap_before(text, brace);
    if (!gap) continue;
    if (starts_with_event(text.substr(brace))) return *gap;
    --tries;
  }
  return text.size();
}

class EventList {
 public:
  EventList(ListKind list, json::TextStream& text, TraceBuilder& trace, Assembler& assembler)
      : list_(list),
        text_(text),
        trace_(trace),
        assembler_(assembler),
        file_(text.place().file),
        position_(text.position()),
        decoders_(trace.pool.threads()),
        jobs_(
            trace.pool, trace.budget, [this](Window& window) { decode(window); },
            [this](Window& window) { commit(window); }) {}

  bool read() {
    bool more = true;
    for (size_t size = kFirstWindowSize; more; size = std::min(4 * size, kWindowSize)) {
      Window& window = jobs_.next();
      if (is_closed_) break;
      window.text.clear();
      window.offset = offset_;
      more = text_.file() != nullptr ? plan(window, size, *text_.file()) : fill(window, size);
      window.is_last = !more;
      window.starts_in_damage = false;
      jobs_.submit();
      if (size < kWindowSize) jobs_.drain();
    }
    jobs_.drain();

    if (!is_closed_ && !rest_.empty() && !in_damage_) {
      assembler_.add_fault({json::TextFault::kCutShort, position_, "the file ends inside this event"});
    }
    rest_.append(next_.view());
    text_.resume(is_closed_ ? rest_.view() : std::string_view(), position_);
    return is_closed_;
  }

 private:
  // These two give the window the text that is left over and `size` bytes more, up to a cut. False at the end.
  bool fill(Window& window, size_t size) {
    window.text.append(next_.view());
    const bool more = text_.read_raw(window.text, size);
    const size_t cut = more ? guess_cut(window.text.view()) : window.text.size();
    next_.clear();
    next_.append(window.text.view().substr(cut));
    window.text.truncate(cut);
    offset_ += cut;
    return more;
  }

  // Only the end is read here. The worker reads the text into the cache of its own core.
  bool plan(Window& window, size_t size, const Input& file) {
    const bool more = text_.skip_raw(size);
    const uint64_t end = more ? offset_ + next_.size() + size : file.size();
    uint64_t cut = end;
    next_.clear();
    for (uint64_t look = 1 << 10, start = end; more && cut == end && start != offset_; look *= 8) {
      start = end - std::min(look, end - offset_);
      next_.clear();
      file.read_at(start, next_, end - start);
      cut = start + guess_cut(next_.view());
    }
    next_.drop_front(next_.size() - (end - cut));
    window.unread = cut - std::exchange(offset_, cut);
    return more;
  }

  void decode(Window& window) {
    if (window.unread != 0) text_.file()->read_at(window.offset, window.text, std::exchange(window.unread, 0));
    std::unique_ptr<WindowDecoder>& decoder = decoders_[WorkerPool::thread_index()];
    if (decoder == nullptr) decoder = std::make_unique<WindowDecoder>(trace_, file_, list_);
    decoder->decode(window);
  }

  void commit(Window& window) {
    if (is_closed_) return rest_.append(window.text.view());
    if (rest_.empty() && !in_damage_) return accept(window);
    rest_.append(window.text.view());
    // Waiting for twice the text keeps the cost of a large event linear. A few more tries, where it seems to end, keep
    // two of them from being in memory at once.
    const bool may_be_whole = window.text.view().ends_with('}') && tried_bytes_ <= 3 * rest_.size();
    if (rest_.size() < retry_size_ && !may_be_whole && !window.is_last) return;
    window.text.swap(rest_);
    window.offset = position_.offset;
    window.starts_in_damage = in_damage_;
    decode(window);
    accept(window);
    if (window.text.capacity() > 4 * kWindowSize) window.text = Buffer();
  }

  void accept(Window& window) {
    const std::string_view text = window.text.view();
    if (window.holes != 0) {
      const json::TextPosition hole = position_.after(json::TextSpan::of(text.substr(0, window.first_hole)));
      assembler_.add_fault({json::TextFault::kDamaged, hole, window.first_hole_cause}, window.holes);
    }
    assembler_.add(window);
    position_ = position_.after(window.used);
    if (text.size() - window.used.bytes > kWindowSize) {
      rest_.swap(window.text);
      rest_.drop_front(window.used.bytes);
    } else {
      rest_.clear();
      rest_.append(text.substr(window.used.bytes));
    }
    tried_bytes_ = (window.used.bytes == 0 ? tried_bytes_ : 0) + rest_.size();
    retry_size_ = rest_.size() < kWindowSize ? 0 : std::min(2 * rest_.size(), kMaxRecordSize);
    is_closed_ = window.is_closed;
    in_damage_ = window.ends_in_damage;
  }

  const ListKind list_;
  json::TextStream& text_;
  TraceBuilder& trace_;
  Assembler& assembler_;
  const std::string_view file_;

  uint64_t offset_ = text_.position().offset;  // Of `next_`.
  Buffer next_;                                // What lies behind the last cut.

  json::TextPosition position_;  // Of `rest_`.
  Buffer rest_;                  // Committed text that is not used yet.
  size_t retry_size_ = 0;
  size_t tried_bytes_ = 0;  // Of all tries at the event that `rest_` starts with.
  bool is_closed_ = false;
  bool in_damage_ = false;

  std::vector<std::unique_ptr<WindowDecoder>> decoders_;  // By thread.
  OrderedJobs<Window> jobs_;
};

}  // namespace

bool read_event_list(ListKind list, json::TextStream& text, TraceBuilder& trace, Assembler& assembler) {
  return EventList(list, text, trace, assembler).read();
}

}  // namespace traceconv::chrome_json
