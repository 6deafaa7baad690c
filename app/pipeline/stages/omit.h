#pragma once

#include <optional>

#include "app/pipeline/request.h"
#include "app/pipeline/stages/stage.h"

namespace traceconv {

// Leaves out stacks, or args, labels and fields.
class Omit final : public Filter {
 public:
  // Adds the source events that it drops to `filtered`.
  Omit(Catalog& catalog, const Selection& selection, uint64_t& filtered, Stage& next)
      : Filter(next), catalog_(catalog), selection_(selection), filtered_(filtered) {}

 private:
  void filter(std::span<const Event> events, Chunk& out) override;
  void drop_args(Event& event, EventData& data);
  TypeId without_fields(TypeId id);

  Catalog& catalog_;
  const Selection& selection_;
  uint64_t& filtered_;
  IdMap<TypeId, TypeId> bare_types_;
  Buffer attributes_;
};

}  // namespace traceconv
