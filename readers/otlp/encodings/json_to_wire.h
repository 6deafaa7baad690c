// JSON becomes protobuf, a piece at a time, so that the rest of the reader knows one encoding.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "converter/base/buffer.h"
#include "converter/base/proto/proto_writer.h"
#include "converter/ir/losses.h"
#include "readers/common/json/tokens.h"
#include "readers/otlp/encodings/json_schema.h"

namespace traceconv::otlp {

// A whole message, as the file has it.
struct Piece {
  std::string_view bytes;
  Place place;
  bool is_json = false;
};

// Each thread needs its own.
class JsonToWire {
 public:
  explicit JsonToWire(Losses& losses) : losses_(losses) {}

  // Protobuf is returned as it is. Valid until the next call. Throws MalformedMessage.
  std::string_view wire_of(const Piece& piece, Shape shape) {
    return piece.is_json ? convert(piece, shape) : piece.bytes;
  }

 private:
  std::string_view convert(const Piece& piece, Shape shape);
  void add_members(json::Tokens& in, Shape shape, size_t depth);
  void add_field(json::Tokens& in, const JsonField& field, size_t depth);
  void add_scalar(std::string_view text, const JsonField& field);

  Losses& losses_;
  json::FastIndex fast_index_;
  std::vector<uint32_t> careful_index_;
  Buffer text_;
  Buffer scratch_;
  Buffer bytes_;
  Buffer wire_;
  ProtoWriter out_{wire_};
};

}  // namespace traceconv::otlp
