#pragma once

#include <string_view>

#include "converter/analysis/names.h"
#include "converter/ir/attributes.h"
#include "converter/ir/losses.h"

namespace traceconv {

// Counts the ends that close no slice. That is a loss, or a sign that other ends closed the wrong slices. But Chrome
// starts to record each thread inside a task, whose end holds nothing but the thread's CPU time.
class StrayEnds {
 public:
  void add(const Catalog& catalog, const Event& end) {
    ++count_;
    is_loss_ = is_loss_ || !event_name(catalog, end).empty() || !has_only_thread_time(end);
  }

  void report(Losses& losses, std::string_view id) const {
    losses.add(is_loss_ ? LossKind{id, "dropped ends of slices that never began"}
                        : LossKind{id, "threads were inside a task when the recording began", Severity::kNote},
               count_);
  }

 private:
  static bool has_only_thread_time(const Event& end) {
    bool has_time = false;
    for (AttributeReader in(end.attributes()); in.more();) {
      const AttributeKind kind = in.next().kind;
      if (kind != AttributeKind::kThreadTime && kind != AttributeKind::kProperty) return false;
      has_time = has_time || kind == AttributeKind::kThreadTime;
    }
    return has_time && end.fields_size == 0 && end.depth == 0;
  }

  uint64_t count_ = 0;
  bool is_loss_ = false;
};

}  // namespace traceconv
