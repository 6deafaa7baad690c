#include <algorithm>
#include <memory>
#include <string>

#include "converter/base/proto/wire_reader.h"
#include "readers/otlp/encodings/sniff.h"
#include "readers/otlp/encodings/walk.h"
#include "readers/otlp/fields.h"
#include "readers/otlp/losses.h"

namespace traceconv::otlp {
namespace {

constexpr uint64_t kEndOfInput = UINT64_MAX;
constexpr uint64_t kMaxPackedFrameSize = uint64_t{32} << 20;

struct WireFault {
  bool is_cut;
  uint64_t offset;
  const char* cause;
};

// The input, read forward through a buffer.
class ByteWindow {
 public:
  explicit ByteWindow(Input& input) : input_(input) {}

  uint64_t offset() const { return start_ + at_; }
  // Fewer bytes only at the end.
  std::string_view look(size_t size) {
    if (bytes_.size() - at_ < size) [[unlikely]] {
      bytes_.drop_front(at_);
      start_ += std::exchange(at_, 0);
      input_.read(bytes_, std::max(size - bytes_.size(), kReadSize));
    }
    return bytes_.view().substr(at_, size);
  }
  // False if the input ends first.
  bool skip_to(uint64_t end) {
    while (end - start_ > bytes_.size()) {
      at_ = bytes_.size();
      if (look(1).empty()) return false;
    }
    at_ = end - start_;
    return true;
  }

 private:
  static constexpr size_t kReadSize = size_t{128} << 10;

  Input& input_;
  Buffer bytes_;
  uint64_t start_ = 0;
  size_t at_ = 0;
};

class WireWalk {
 public:
  WireWalk(ByteWindow& in, Requests& requests) : in_(in), requests_(requests) {}

  // Reads requests up to `end`. False if the input ends too early.
  bool run(uint64_t end) {
    bool is_whole = true;
    try {
      requests(end);
    } catch (const WireFault& fault) {
      requests_.fail(fault.is_cut ? kCutShort : kDamaged, fault.offset, fault.cause);
      is_whole = !fault.is_cut;
    }
    requests_.end_request();
    return is_whole;
  }

 private:
  struct Head {
    uint64_t tag;
    uint64_t start, body, end;
  };

  [[noreturn]] void fail_cut(uint64_t offset) const {
    throw WireFault{true, offset, "the file ends inside this field"};
  }

  Head next_head(uint64_t limit) {
    const uint64_t start = in_.offset();
    const size_t wanted = std::min<uint64_t>(2 * kMaxVarintSize, limit - start);
    const std::string_view bytes = in_.look(wanted);
    try {
      WireReader in(bytes);
      const uint64_t tag = in.varint();
      const bool is_sized = tag >= sized_tag(1) && static_cast<WireType>(tag & 7) == WireType::kSized;
      const uint64_t size = is_sized ? in.varint() : in.field_of(tag).bytes.size();
      const uint64_t body = start + (in.position() - bytes.data());
      if (size > limit - body) throw WireFault{false, start, "a field is longer than its message"};
      return {tag, start, body, body + size};
    } catch (const MalformedMessage& error) {
      if (bytes.size() < wanted) fail_cut(start);
      throw WireFault{false, start, error.cause};
    }
  }

  template <typename Use>
  void each_field_in(const Head& message, Use use) {
    in_.skip_to(message.body);
    while (in_.offset() != message.end) {
      if (message.end == kEndOfInput && in_.look(1).empty()) return;
      const Head field = next_head(message.end);
      use(field);
      if (!in_.skip_to(field.end)) fail_cut(field.start);
    }
  }

  // Calls `use` with the field from the offset `from` on, unless it is too large.
  template <typename Use>
  void with_piece(const Head& field, uint64_t from, Use use) {
    if (field.end - field.body > kMaxPieceSize) return requests_.lose(kTooLarge, field.start);
    const std::string_view bytes = in_.look(field.end - field.start);
    if (bytes.size() != field.end - field.start) fail_cut(field.start);
    use(requests_.piece(bytes.substr(from - field.start), field.start, /*is_json=*/false));
  }

  void skip(const Head& field, const char* message) {
    if (field.tag != sized_tag(GroupField::kSchemaUrl)) {
      requests_.losses().add_named(kUnknownField, message + std::to_string(field.tag >> 3));
    } else if (field.end != field.body) {
      requests_.losses().add_named(kDetail, "schemaUrl");
    }
  }

  // Only a dictionary shows where one of several joined requests ends.
  void requests(uint64_t end) {
    bool has_resources = false;
    bool has_dictionary = false;
    each_field_in({0, 0, in_.offset(), end}, [&](const Head& field) {
      const bool is_resource = field.tag == sized_tag(RequestField::kResources);
      if (!is_resource && field.tag != sized_tag(RequestField::kDictionary)) return skip(field, "request.");
      if (!is_resource && std::exchange(has_dictionary, true)) {  // Each comes before its resources.
        requests_.end_request();
        has_resources = false;
      }
      has_resources |= is_resource;
      try {
        is_resource ? resource(field) : dictionary(field);
      } catch (const WireFault& fault) {
        if (fault.is_cut) throw;
        requests_.fail(kDamaged, fault.offset, fault.cause);
      }
      if (is_resource || !has_resources) return;
      requests_.end_request();
      has_resources = has_dictionary = false;
    });
  }

  void resource(const Head& message) {
    each_field_in(message, [this](const Head& field) {
      if (field.tag == sized_tag(GroupField::kOwner)) {
        with_piece(field, field.body, [this](const Piece& piece) { requests_.set_resource(piece); });
      } else if (field.tag == sized_tag(GroupField::kMembers) || field.tag == sized_tag(GroupField::kOldMembers)) {
        scope(field);
      } else {
        skip(field, "resource.");
      }
    });
    requests_.end_resource();
  }

  void scope(const Head& message) {
    each_field_in(message, [this](const Head& field) {
      if (field.tag == sized_tag(GroupField::kOwner)) {
        with_piece(field, field.body, [this](const Piece& piece) { requests_.set_scope(piece); });
      } else if (field.tag == sized_tag(GroupField::kMembers)) {
        member(field);
      } else {
        skip(field, "scope.");
      }
    });
    requests_.end_scope();
  }

  void member(const Head& field) {
    constexpr uint64_t kLongestLook = 64 << 10;
    const size_t wanted = std::min(field.end - field.start, kLongestLook);
    const std::string_view start = in_.look(wanted);
    if (start.size() < wanted) fail_cut(field.start);
    switch (signal_of(start.substr(field.body - field.start))) {
      case Signal::kSpan:
        return with_piece(field, field.body, [this](const Piece& piece) { requests_.add_span(piece); });
      case Signal::kProfile:
        return profile(field);
      case Signal::kOldProfile:
        requests_.profiles().refuse_old_layout();
      case Signal::kOther:
        return with_piece(field, field.body, [this](const Piece& piece) { other(piece); });
    }
  }

  void other(const Piece& piece) {
    try {
      for (WireReader in(piece.bytes); in.more();) in.next();
      requests_.add_other(piece.place);
    } catch (const MalformedMessage& error) {
      requests_.losses().add(kBadRecord, piece.place, 1, error.cause);
    }
  }

  void profile(const Head& message) {
    each_field_in(message, [this](const Head& field) {
      if (field.tag == sized_tag(ProfileField::kSamples)) {
        with_piece(field, field.body, [this](const Piece& piece) { requests_.profiles().add_sample(piece); });
      } else if (field.tag == sized_tag(ProfileField::kPayload)) {
        requests_.losses().add_named(kDetail, "originalPayload");
      } else {
        with_piece(field, field.start, [this](const Piece& piece) { requests_.profiles().add_to_header(piece); });
      }
    });
    requests_.profiles().end_profile();
  }

  void dictionary(const Head& message) {
    each_field_in(message, [this](const Head& field) {
      with_piece(field, field.start, [this](const Piece& piece) { requests_.profiles().add_to_dictionary(piece); });
    });
    requests_.end_dictionary();
  }

  ByteWindow& in_;
  Requests& requests_;
};

// As an input of its own, which takes the compression off, and guards against one that expands without end.
void walk_packed_frame(ByteWindow& in, uint64_t end, const std::string& name, Requests& requests) {
  if (end - in.offset() > kMaxPackedFrameSize) return requests.lose(kTooLarge, in.offset());
  requests.frame_offset = in.offset();
  const std::unique_ptr<Input> frame = Input::from_bytes(name, std::string(in.look(end - in.offset())));
  frame->head().starts_with('{') ? walk_json(*frame, requests) : walk_wire(*frame, requests);
  if (const std::string damage = frame->wrapper_damage(); !damage.empty()) requests.fail(kDamaged, 0, damage);
  requests.frame_offset.reset();
}

}  // namespace

void walk_wire(Input& input, Requests& requests) {
  ByteWindow in(input);
  WireWalk(in, requests).run(kEndOfInput);
}

void walk_frames(Input& input, Requests& requests) {
  ByteWindow in(input);
  for (uint64_t start = 0; !in.look(1).empty(); start = in.offset()) {
    const std::string_view size = in.look(sizeof(uint32_t));
    if (size.size() < sizeof(uint32_t)) return requests.fail(kCutShort, start, "the file ends inside a size");
    const uint64_t end = start + size.size() + load<uint32_t>(size.data(), ByteOrder::kBig);
    in.skip_to(start + size.size());
    const std::string_view head = in.look(std::min<uint64_t>(kZstdMagic.size(), end - in.offset()));
    if (head == kZstdMagic || head.starts_with('{')) {
      walk_packed_frame(in, end, input.name(), requests);
    } else if (!WireWalk(in, requests).run(end)) {
      return;
    }
    if (!in.skip_to(end)) return requests.fail(kCutShort, start, "the file ends inside this request");
  }
}

}  // namespace traceconv::otlp
