#include "readers/perfetto/event_args.h"

#include "schemas/perfetto_numbers.h"
#include "schemas/perfetto_properties.h"

namespace traceconv::perfetto {
namespace {

using pftrace::SourceLocation;
using pftrace::TrackEvent;

}  // namespace

void EventArgs::add(const WireField& field, Sequence& sequence) {
  sequence_ = &sequence;
  switch (field.number) {
    case TrackEvent::kAnnotations:
      return annotations_.add(field.bytes);
    case TrackEvent::kTask:
      add_posting_place(field.bytes);
      break;
    case TrackEvent::kSourceLocation:
    case TrackEvent::kSourceLocationIid:
      mark_as_typed(attributes_, "source");
      add_arg(attributes_, "source");
      write_location(field.type == WireType::kSized ? field.bytes : interned(Table::kSourceLocations, field.value));
      break;
    case TrackEvent::kLogMessage:
      add_log_message(field.bytes);
      break;
    default:
      typed_.add_event_field(field);
  }
  check_size(attributes_);
}

void EventArgs::add_posting_place(std::string_view task) {
  const Message location(interned(Table::kSourceLocations, Message(task)[pftrace::TaskExecution::kPostedFromIid]));
  const auto add_text = [&](std::string_view key, uint32_t field) {
    if (location.has(field)) write_text(add_arg(attributes_, key), location.bytes(field));
  };
  mark_as_typed(attributes_, perfetto_property::kTaskFile);
  add_text(perfetto_property::kTaskFile, SourceLocation::kFile);
  add_text(perfetto_property::kTaskFunction, SourceLocation::kFunction);
  if (location.has(SourceLocation::kLine)) {
    add_arg(attributes_, perfetto_property::kTaskLine).unsigned_integer(location[SourceLocation::kLine]);
  }
}

void EventArgs::write_location(std::string_view bytes) {
  const Message location(bytes);
  const size_t object = out_.begin_object();
  const auto add_text = [&](std::string_view key, uint32_t field) {
    if (!location.has(field)) return;
    out_.key(key);
    write_text(out_, location.bytes(field));
  };
  add_text("file_name", SourceLocation::kFile);
  add_text("function_name", SourceLocation::kFunction);
  if (location.has(SourceLocation::kLine)) {
    out_.key("line_number");
    out_.unsigned_integer(location[SourceLocation::kLine]);
  }
  out_.end(object);
}

void EventArgs::add_log_message(std::string_view bytes) {
  using pftrace::LogMessage;
  const Message log(bytes);
  const size_t object = add_arg(attributes_, "log_message").begin_object();
  out_.key("message");
  out_.string(interned(Table::kLogBodies, log[LogMessage::kBodyIid]));
  if (log.has(LogMessage::kPriority)) {
    out_.key("priority");
    out_.integer(log.as_int32(LogMessage::kPriority));
  }
  if (log.has(LogMessage::kSourceLocationIid)) {
    out_.key("source");
    write_location(interned(Table::kSourceLocations, log[LogMessage::kSourceLocationIid]));
  }
  out_.end(object);
}

}  // namespace traceconv::perfetto
