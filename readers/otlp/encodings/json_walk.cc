#include <array>
#include <optional>
#include <string>

#include "converter/base/text/text.h"
#include "readers/common/json/text_stream.h"
#include "readers/otlp/encodings/walk.h"
#include "readers/otlp/fields.h"
#include "readers/otlp/losses.h"

namespace traceconv::otlp {
namespace {

// Finds the end of a value by its brackets and quotes alone. Whoever decodes the value checks the rest.
class ValueEnd {
 public:
  // Goes on where it stopped, so `text` may only grow. The value's size; or, if the next request has begun in its
  // place, the size up to there.
  std::optional<size_t> find(std::string_view text) {
    for (size_t at = at_;; ++at) {
      while (at < text.size() && !kMatters[static_cast<uint8_t>(text[at])]) ++at;
      if (at >= text.size()) {
        at_ = at;
        return std::nullopt;
      }
      const char c = text[at];
      if (c == '"') {
        in_string_ = !in_string_;
        if (!in_string_ && depth_ == 0) return at + 1;
      } else if (c == '\n') {
        is_broken = text.substr(at).starts_with("\n{\"resourceS") || text.substr(at).starts_with("\n{\"resourceP");
        if (is_broken) return at;
      } else if (in_string_) {
        at += c == '\\' ? 1 : 0;
      } else if (c == '{' || c == '[') {
        ++depth_;
      } else if (c != '\\' && --depth_ == 0) {
        return at + 1;
      }
    }
  }

  bool is_broken = false;

 private:
  static constexpr auto kMatters = [] {
    std::array<bool, 256> matters{};
    for (const char c : std::string_view("\"\\{}[]\n")) matters[c] = true;
    return matters;
  }();

  size_t at_ = 0;
  size_t depth_ = 0;
  bool in_string_ = false;
};

class JsonWalk {
 public:
  JsonWalk(Input& input, Requests& requests) : text_(input, requests.losses(), kRepairLosses), requests_(requests) {}

  void run() {
    while (true) {
      try {
        if (!next_request()) return;
        request(/*may_wrap=*/true);
        requests_.end_request();
      } catch (const json::TextFault& fault) {
        const bool is_cut = fault.kind == json::TextFault::kCutShort;
        requests_.fail(is_cut ? kCutShort : kDamaged, fault.position.offset, fault.position.describe(fault.cause));
        requests_.end_request();
        const bool is_at_request = text_.position().column == 1 && text_.look(1).starts_with('{');
        if (is_cut || (!is_at_request && !text_.skip_to("\n{"))) return;
      }
    }
  }

 private:
  // Requests may also be the items of one list.
  bool next_request() {
    do {
      text_.peek();
      text_.skip_byte_order_mark();
    } while (text_.take('[') || text_.take(',') || text_.take(']'));
    return text_.peek().has_value();
  }

  template <typename Use>
  void each_member(Use use) {
    if (text_.peek() == 'n') return void(text_.value());
    if (!text_.take('{')) text_.fail("expected an object");
    while (text_.more('}')) use(next_key());
  }
  // TextStream::key() would mend a key that was cut off by reading on into the next request.
  std::string next_key() {
    constexpr size_t kLongestKey = 64;
    const std::string_view text = text_.look(kLongestKey).substr(0, kLongestKey);
    const size_t end = text.starts_with('"') ? text.find_first_of("\"\\\n", 1) : text.npos;
    if (end == text.npos || text[end] == '\\') return camel_case(text_.key());
    std::string key = camel_case(text.substr(1, end - 1));
    text_.consume(end + 1);
    if (!text_.take(':')) text_.fail("expected ':' after a key");
    return key;
  }
  template <typename Use>
  void each_item(Use use) {
    if (text_.peek() == 'n') return void(text_.value());
    if (!text_.take('[')) text_.fail("expected a list");
    while (text_.more(']')) use();
  }

  // Calls `use` with the next value, unless that is too large.
  template <typename Use>
  void with_piece(Use use) {
    const std::optional<char> first = text_.peek();
    if (!first) text_.fail("expected a value");
    const uint64_t offset = text_.position().offset;
    const bool is_word = *first != '{' && *first != '[' && *first != '"';
    ValueEnd end;
    for (size_t size = 1; size <= kMaxPieceSize;) {
      const std::string_view text = text_.look(size);
      std::optional<size_t> found;
      if (!is_word) {
        found = end.find(text);
      } else if (const size_t after = text.find_first_of(",]}\n"); after != text.npos) {
        found = after;
      }
      if (end.is_broken || found == size_t{0}) {
        text_.consume(found.value_or(0));
        text_.fail("a request ends too early");
      }
      if (found) {
        if (!text.starts_with("null")) use(requests_.piece(text.substr(0, *found), offset, /*is_json=*/true));
        return text_.consume(*found);
      }
      if (text.size() < size) throw json::TextFault{json::TextFault::kCutShort, text_.position(), "the file ends here"};
      size = text.size() + 1;
    }
    text_.skip_value();
    requests_.lose(kTooLarge, offset);
  }

  void skip(const std::string& key) {
    const bool is_empty = text_.peek() == '"' && text_.look(2).starts_with("\"\"");
    if (!is_empty)
      requests_.losses().add_named(key == "schemaUrl" ? kDetail : kUnknownField, repair_utf8(key.substr(0, 100)));
    with_piece([](const Piece&) {});
  }

  // The query APIs of Tempo and Jaeger wrap a request in one more object.
  void request(bool may_wrap) {
    each_member([&](const std::string& key) {
      if (key == "resourceSpans" || key == "batches" || key == "resourceProfiles") {
        each_item([this] { resource(); });
      } else if (key == "resourceMetrics" || key == "resourceLogs") {
        each_item([this] { with_piece([this](const Piece& piece) { requests_.add_other(piece.place); }); });
      } else if (key == "dictionary") {
        each_member([this](const std::string& table) { dictionary_table(table); });
        requests_.end_dictionary();
      } else if (may_wrap && (key == "trace" || key == "result")) {
        request(/*may_wrap=*/false);
      } else {
        skip(key);
      }
    });
  }

  void resource() {
    each_member([this](const std::string& key) {
      if (key == "resource") {
        with_piece([this](const Piece& piece) { requests_.set_resource(piece); });
      } else if (key == "scopeSpans" || key == "instrumentationLibrarySpans" || key == "scopeProfiles") {
        each_item([this] { scope(); });
      } else {
        skip(key);
      }
    });
    requests_.end_resource();
  }

  void scope() {
    each_member([this](const std::string& key) {
      if (key == "scope" || key == "instrumentationLibrary") {
        with_piece([this](const Piece& piece) { requests_.set_scope(piece); });
      } else if (key == "spans") {
        each_item([this] { with_piece([this](const Piece& piece) { requests_.add_span(piece); }); });
      } else if (key == "profiles") {
        each_item([this] { profile(); });
      } else {
        skip(key);
      }
    });
    requests_.end_scope();
  }

  void profile() {
    each_member([this](const std::string& key) {
      if (key == "samples" || key == "sample") {
        each_item([this] { with_piece([this](const Piece& piece) { requests_.profiles().add_sample(piece); }); });
      } else if (key == "profile" || key == "stringTable") {
        requests_.profiles().refuse_old_layout();
      } else if (key == "originalPayload") {
        requests_.losses().add_named(kDetail, key);
        text_.skip_value();
      } else if (find_json_field(Shape::kProfile, key) != nullptr) {
        with_piece([&](const Piece& piece) { requests_.profiles().add_to_header(as_member(key, piece)); });
      } else {
        skip(key);
      }
    });
    requests_.profiles().end_profile();
  }

  void dictionary_table(const std::string& table) {
    if (find_json_field(Shape::kDictionary, table) == nullptr) return skip(table);
    each_item([&] {
      with_piece([&](const Piece& piece) { requests_.profiles().add_to_dictionary(as_member(table, piece)); });
    });
  }

  // An object with that one member.
  Piece as_member(const std::string& key, const Piece& value) {
    object_.assign("{\"").append(key).append("\":").append(value.bytes).append("}");
    return {object_, value.place, value.is_json};
  }

  json::TextStream text_;
  Requests& requests_;
  std::string object_;
};

}  // namespace

void walk_json(Input& input, Requests& requests) { JsonWalk(input, requests).run(); }

}  // namespace traceconv::otlp
