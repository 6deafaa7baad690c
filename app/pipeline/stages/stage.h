#pragma once

#include "converter/ir/event.h"

namespace traceconv {

// A step between the sorter and the writers. It is given events in time order, and passes some on, in time order.
// An event's data is valid only during the call. A conversion with no option that needs a stage has none.
class Stage {
 public:
  virtual ~Stage() = default;
  virtual void add(const Event& event) = 0;
  virtual void finish() = 0;  // Finishes the next stage too.
};

}  // namespace traceconv
