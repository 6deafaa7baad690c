#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "converter/ir/ids.h"
#include "readers/jfr/metadata.h"

namespace traceconv::jfr {

class Pools;

// A place in a method, by the keys of one chunk.
struct Site {
  uint64_t method = 0;
  uint32_t line = 0;
  uint32_t number = 0;  // From 1, by first use.
};

// Stacks of one chunk. Methods come after the stacks that use them, so a frame is at first the number of its site.
class Stacks {
 public:
  struct Stack {
    uint32_t begin = 0;
    uint32_t size : 31 = 0;
    uint32_t is_truncated : 1 = 0;
  };

  // Takes the number of a site. It stands for the root that the recorder cut off.
  static constexpr uint32_t kTruncated = 0;

  explicit Stacks(const Metadata& metadata);

  // Whether frames are keys themselves.
  bool needs_pools() const { return frames_member_ != nullptr && frames_member_->is_key; }
  const Class* method_class() const { return method_ == nullptr ? nullptr : method_->type; }

  Stack read(ByteCursor& in, const Pools* pools);
  // The sites that are new since the last call of name_frames(), which takes a frame for each.
  std::span<const Site> unnamed_sites() const { return new_sites_; }
  bool has_truncated() const { return has_truncated_; }
  void name_frames(std::span<const FrameId> of_sites, FrameId truncated);

  std::span<const FrameId> frames(Stack stack) const { return {frames_.data() + stack.begin, stack.size}; }
  size_t frame_bytes() const { return frames_.size() * sizeof(FrameId); }
  size_t memory() const { return frame_bytes() + (slots_.size() + new_sites_.size()) * sizeof(Site); }
  void reserve(size_t frames) { frames_.reserve(frames); }
  void forget_stacks();

 private:
  void read_frames(ByteCursor& in, const Pools* pools);
  size_t read_plain_frames(ByteCursor& in, size_t count);
  Site read_site(ByteCursor& in) const;
  FrameId number_of(uint64_t method, uint32_t line);
  Site& slot_of(uint64_t method, uint32_t line);
  uint32_t add_site(uint64_t method, uint32_t line);

  const Class* type_;
  const Member* frames_member_ = nullptr;
  const Member* truncated_ = nullptr;
  const Member* method_ = nullptr;
  const Member* line_ = nullptr;
  uint32_t plain_numbers_ = 0;  // If a frame is its method, its line, and other numbers up to so many in all.

  std::vector<FrameId> frames_;
  size_t named_ = 0;
  bool has_truncated_ = false;
  std::vector<Site> slots_;  // A hash table, at most half full.
  std::vector<Site> new_sites_;
  std::vector<FrameId> site_frames_{FrameId::kNone};
};

}  // namespace traceconv::jfr
