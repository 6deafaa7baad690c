// The arguments of a track event: debug annotations, source locations, log messages and typed messages.
#pragma once

#include "readers/perfetto/typed_args.h"

namespace traceconv::perfetto {

class EventArgs final : Annotations::Surroundings {
 public:
  // All that it writes goes to `attributes`.
  EventArgs(Context& context, Buffer& attributes)
      : context_(context),
        attributes_(attributes),
        out_(attributes),
        typed_(context, attributes, [this](std::string_view bytes, size_t depth) {
          annotations_.add(bytes, Annotations::Position::kInObject, depth);
        }) {}

  // Takes any field of a TrackEvent that says nothing of what or where the event is.
  void add(const WireField& field, Sequence& sequence);
  // Short for add() of a debug annotation.
  void add_annotation(std::string_view bytes, Sequence& sequence) {
    sequence_ = &sequence;
    annotations_.add(bytes);
  }
  // Writes one value: what the text spells, or else the text.
  void write_json(std::string_view text) { annotations_.write_json(text, 0); }

 private:
  void add_posting_place(std::string_view task);
  void write_location(std::string_view location);
  void add_log_message(std::string_view bytes);
  std::string_view interned(Table table, uint64_t iid) override { return context_.look_up(*sequence_, table, iid); }
  void write_message(std::string_view type_name, std::string_view message, size_t depth) override {
    typed_.write_message(type_name, message, depth);
  }
  void lose_field(uint32_t number) override { context_.lose_numbered(kUnknownField, "DebugAnnotation", number); }

  Context& context_;
  Buffer& attributes_;
  ValueWriter out_;
  TypedArgs typed_;
  Annotations annotations_{*this, attributes_};
  Sequence* sequence_ = nullptr;
};

}  // namespace traceconv::perfetto
