// The arguments of a track event: debug annotations, source locations, log messages and typed messages.
#pragma once

#include "readers/perfetto/json_value.h"
#include "readers/perfetto/typed_args.h"

namespace traceconv::perfetto {

class EventArgs {
 public:
  // All that it writes goes to `attributes`.
  EventArgs(Context& context, Buffer& attributes)
      : context_(context),
        attributes_(attributes),
        out_(attributes),
        typed_(context, attributes,
               [this](std::string_view bytes, size_t depth) { add_annotation(bytes, Position::kInObject, depth); }) {}

  // Takes any field of a TrackEvent that says nothing of what or where the event is.
  void add(const WireField& field, Sequence& sequence);
  // Short for add() of a debug annotation.
  void add_annotation(std::string_view bytes, Sequence& sequence) {
    sequence_ = &sequence;
    add_annotation(bytes, Position::kArg, 0);
  }
  // Writes one value: what the text spells, or else the text.
  void write_json(std::string_view text, size_t depth);

 private:
  struct Annotation;
  enum class Position : uint8_t { kArg, kInObject, kInArray };

  void add_annotation(std::string_view bytes, Position position, size_t depth);
  void read_rare_field(const WireField& field, Annotation& annotation);
  void write_value(const Annotation& annotation, std::string_view bytes, size_t depth);
  void write_nested(std::string_view bytes, size_t depth);
  void add_posting_place(std::string_view task);
  void write_location(std::string_view location);
  void add_log_message(std::string_view bytes);
  std::string_view interned(Table table, uint64_t iid) { return context_.look_up(*sequence_, table, iid); }

  Context& context_;
  Buffer& attributes_;
  ValueWriter out_;
  TypedArgs typed_;
  JsonValues json_;
  std::string repaired_name_;
  Sequence* sequence_ = nullptr;
};

}  // namespace traceconv::perfetto
