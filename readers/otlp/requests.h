#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "converter/ir/reader.h"
#include "readers/otlp/origins.h"
#include "readers/otlp/profiles/profiles.h"
#include "readers/otlp/spans/spans.h"

namespace traceconv::otlp {

// Takes the pieces of requests from either encoding. Within a resource or a scope, they may come in any order.
class Requests {
 public:
  Requests(const Input& input, TraceBuilder& trace);

  Piece piece(std::string_view bytes, uint64_t offset, bool is_json) const { return {bytes, place(offset), is_json}; }

  void set_resource(const Piece& piece) { resource_.set(piece); }
  void set_scope(const Piece& piece) { scope_.set(piece); }
  void add_span(const Piece& piece);
  void add_other(Place place);
  Profiles& profiles() { return profiles_; }

  // Each also ends what is open inside it.
  void end_scope();
  void end_resource();
  void end_dictionary() { profiles_.end_dictionary(); }
  void end_request();

  // Ends the resource. `cause` becomes the error if the file proves to have nothing else.
  void fail(const LossKind& kind, uint64_t offset, std::string_view cause);
  void lose(const LossKind& kind, uint64_t offset) { trace_.losses.add(kind, place(offset)); }
  void finish();

  Losses& losses() { return trace_.losses; }

  // While it is set, offsets count from a frame's contents, and this one is reported in their place.
  std::optional<uint64_t> frame_offset;

 private:
  // The open resource or scope.
  struct Owner {
    Shape shape;
    std::string bytes{};
    std::optional<Piece> piece{};
    std::optional<uint32_t> id{};  // What its spans are given.
    bool is_late = false;          // Its spans came first, so `id` stands in.
    StringIndex recent{};          // Requests repeat the same few.
    std::vector<uint32_t> recent_ids{};

    void set(const Piece& from);
  };

  Place place(uint64_t offset) const { return input_.place(frame_offset.value_or(offset)); }
  uint32_t id_for_spans(Owner& owner);
  uint32_t look_up(Owner& owner);
  uint32_t decode(const Owner& owner, const Piece& piece);
  void end(Owner& owner);

  const Input& input_;
  TraceBuilder& trace_;
  Origins origins_;
  JsonToWire json_;
  Values values_;
  Profiles profiles_;
  Spans spans_;
  Owner resource_{Shape::kResource};
  Owner scope_{Shape::kScope};
  bool has_failed_ = false;
  bool has_others_ = false;
};

}  // namespace traceconv::otlp
