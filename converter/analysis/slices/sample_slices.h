// Samples as slices: a function's slice lasts while one sample after another has it on the stack.
#pragma once

#include <span>

#include "converter/analysis/names.h"
#include "converter/ir/conventions.h"
#include "converter/ir/workspace.h"

namespace traceconv {

// How long a sample of a profile without times is drawn. A weight that is no time takes that many microseconds.
inline int64_t drawn_length_ns(const Catalog& catalog, const Event& sample) {
  const int64_t weight = sample.has(Event::kHasValue) ? sample.signed_value() : 1;
  return saturating_mul(weight, unit_ns(catalog[sample.type].metric).value_or(1000));
}

class SampleSlices {
 public:
  struct Slice {
    StringId name;
    FrameId frame;  // Of the latest sample; kNone for an inlined function, or an added leaf.
    int64_t start_ns;
  };
  using Stack = PagedVector<Slice>;  // The open slices of one row, outermost first.

  explicit SampleSlices(const Workspace& workspace)
      : catalog_(workspace.catalog), inlines_(workspace.options.inlines) {}

  // Makes `open` show `frames`, and within them those of `leaves` that are not kNone. First it calls
  // `sink(kept, entering)`, which must end all but `kept` of the open slices and remove them.
  template <typename Sink>
  void set_stack(Stack& open, std::span<const FrameId> frames, std::initializer_list<StringId> leaves, int64_t time_ns,
                 Sink sink) {
    // The frames that the last sample had too need no look at their names.
    size_t left = frames.size();
    size_t kept = 0;
    while (left > 0 && kept < open.size() && open[kept].frame == frames[left - 1]) ++kept, --left;

    entering_.clear();
    while (left > 0) list_functions(frames[--left], time_ns);
    for (const StringId leaf : leaves) {
      if (leaf != StringId::kNone) entering_.push_back({leaf, FrameId::kNone, time_ns});
    }
    auto next = entering_.cbegin();
    for (; next != entering_.cend() && kept < open.size() && open[kept].name == next->name; ++next) {
      open[kept++].frame = next->frame;
    }
    sink(kept, std::span<const Slice>(next, entering_.cend()));
    open.insert(open.end(), next, entering_.cend());
  }

 private:
  void list_functions(FrameId frame, int64_t time_ns) {
    if (names_[frame] != StringId::kNone) return entering_.push_back({names_[frame], frame, time_ns});
    const Frame& entry = catalog_[frame];
    const std::span<const Line> lines = catalog_[entry.symbol()].shown(inlines_);
    if (lines.size() > 1) {
      for (size_t i = lines.size(); i-- > 0;) entering_.push_back({lines[i].function, FrameId::kNone, time_ns});
      return;
    }
    names_[frame] = lines.empty() ? catalog_.intern(unnamed_frame_name(catalog_, entry)) : lines[0].function;
    entering_.push_back({names_[frame], frame, time_ns});
  }

  Catalog& catalog_;
  const bool inlines_;
  IdMap<FrameId, StringId> names_;  // Of the frames that have one function.
  Stack entering_;
};

}  // namespace traceconv
