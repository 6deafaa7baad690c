// For work that keeps a batch alive, and must copy only the events that lie elsewhere.
#pragma once

#include <functional>
#include <memory_resource>
#include <new>
#include <span>

#include "converter/ir/event.h"

namespace traceconv {

inline bool lies_in(std::span<const Event> rows, const Event* event) {
  return !std::less()(event, rows.data()) && std::less()(event, rows.data() + rows.size());
}

// Copies that stay where they are until clear().
class EventCopies {
 public:
  const Event* add(const Event& event) {
    auto* const copy = new (memory_.allocate(sizeof(Event) + event.data_size, alignof(Event))) Event(event);
    char* const data = reinterpret_cast<char*>(copy + 1);
    store_bytes(data, {event.data, event.data_size});
    copy->data = data;
    return copy;
  }
  void clear() { memory_.release(); }

 private:
  std::pmr::monotonic_buffer_resource memory_{16 << 10};
};

}  // namespace traceconv
