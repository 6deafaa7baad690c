#include "app/pipeline/late_keys.h"

#include <algorithm>
#include <memory>
#include <string>

#include "converter/base/second_reading.h"
#include "converter/base/text/text.h"
#include "converter/base/text/text_source.h"

namespace traceconv {
namespace {

// Follows the text of a JSON object, as far as it takes to tell where its members start.
class MemberStarts {
 public:
  bool is_over() const { return is_over_; }

  // Whether a member starts behind this byte.
  bool take(char byte) {
    if (in_string_) {
      in_string_ = is_escaped_ || byte != '"';
      is_escaped_ = !is_escaped_ && byte == '\\';
      return false;
    }
    in_string_ = byte == '"';
    if (byte == '{' || byte == '[') ++depth_;
    if (byte == '}' || byte == ']') is_over_ = --depth_ == 0;
    return byte == ',' && depth_ == 1;
  }

 private:
  int64_t depth_ = 0;
  bool in_string_ = false;
  bool is_escaped_ = false;
  bool is_over_ = false;
};

// Only a built-in reader is known to take any JSON object for its own.
bool may_hide_keys(Detected guess, const Input& input) {
  if (guess.match == Match::kSure || !guess.reader.plugin.empty() || input.head().size() < Input::kHeadSize)
    return false;
  Buffer storage;
  const std::string_view head = trim(text_head(input, storage));
  return head.starts_with('{') && trim(head.substr(1)).starts_with('"');
}

// The reader that would be sure of an object that starts with these members. Null if there is none.
const ReaderFormat* reader_of_members(std::string_view members, const FormatList& formats,
                                      const FormatOptions& options) {
  const auto head = Input::from_bytes("", "{" + std::string(members.substr(0, Input::kHeadSize)));
  for (const ReaderFormat& reader : formats.readers) {
    if (reader.sniff(*head, options) == Match::kSure) return &reader;
  }
  return nullptr;
}

}  // namespace

const ReaderFormat& reader_by_late_keys(Detected guess, Input& input, const FormatList& formats,
                                        const FormatOptions& options) {
  if (!may_hide_keys(guess, input)) return guess.reader;
  input.make_seekable();
  const auto again = Input::from_source(input.name(), std::make_unique<SecondReading>(input), options.temp_dir);
  const std::unique_ptr<ByteSource> source = open_text(*again, BareReturns::kStay);
  // The windows overlap by half, so each member shows at least that much in one of them.
  constexpr size_t kStep = Input::kHeadSize / 2;
  const ReaderFormat* found = nullptr;
  MemberStarts starts;
  Buffer ahead;
  for (uint64_t since_window = 0; !starts.is_over();) {
    while (ahead.size() < 2 * Input::kHeadSize && append_from(*source, ahead, Input::kHeadSize) != 0) continue;
    const std::string_view text = ahead.view();
    if (text.empty()) break;
    const size_t size = std::min(text.size(), Input::kHeadSize);
    for (size_t at = 0; at < size && !starts.is_over(); ++at, ++since_window) {
      if (!starts.take(text[at]) || since_window < kStep) continue;
      since_window = 0;
      const ReaderFormat* reader = reader_of_members(text.substr(at + 1), formats, options);
      if (reader == &guess.reader) return guess.reader;  // A Chrome trace may have any other key as well.
      if (found == nullptr) found = reader;
    }
    ahead.drop_front(size);
  }
  return found != nullptr ? *found : guess.reader;
}

}  // namespace traceconv
