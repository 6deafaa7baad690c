#include "app/pipeline/stages/name_by.h"

namespace traceconv {
namespace {

constexpr LossKind kNoSuchArg{"name_by.no_such_arg",
                              "--name-by changed no name, as no slice has a new value of that arg", Severity::kNote};

}  // namespace

void NameBy::filter(std::span<const Event> events, Chunk& out) {
  for (const Event& event : events) {
    std::string_view name = names_.of(event);
    if (begins_slice(event.kind)) open_.begin(event, {std::string(name)});
    // An end that has a name finds its begin by it.
    const auto closed = ends_slice(event.kind) ? open_.end(event) : std::nullopt;
    if (closed && event.name_size != 0) name = closed->slice.text;
    if (name.empty()) {
      out.events.push_back(event);
      continue;
    }
    out.add(event, {event.stack(), name, event.fields(), event.attributes()});
    has_named_ = true;
  }
}

void NameBy::flush(Chunk& /*out*/) {
  if (!has_named_) losses_.add_named(kNoSuchArg, arg_);
}

}  // namespace traceconv
