#include "readers/jfr/stacks.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "converter/ir/limits.h"
#include "readers/jfr/pools.h"
#include "readers/jfr/wire.h"

namespace traceconv::jfr {
namespace {

constexpr size_t kFirstSlots = 1024;

uint32_t line_in(uint64_t number) { return std::max(static_cast<int32_t>(number), 0); }

}  // namespace

Stacks::Stacks(const Metadata& metadata) : type_(metadata.stack_class), slots_(kFirstSlots) {
  if (type_ == nullptr) return;
  const Member* truncated = type_->member("truncated");
  if (truncated != nullptr && truncated->type->base == Base::kBool && !truncated->is_array && !truncated->is_key)
    truncated_ = truncated;
  const Member* frames = type_->member("frames");
  if (frames == nullptr || !frames->is_array) return;
  const Class& frame = *frames->type;
  const Member* method = frame.member("method");
  if (method == nullptr || !method->is_key || method->is_array) return;
  frames_member_ = frames;
  method_ = method;
  line_ = frame.member("lineNumber");
  if (!frames->is_key && method_ == frame.members.data() && line_ == method_ + 1 && frame.numbers <= sizeof(uint64_t))
    plain_numbers_ = frame.numbers;
}

Stacks::Stack Stacks::read(ByteCursor& in, const Pools* pools) {
  const size_t begin = frames_.size();
  bool is_truncated = false;
  for (const Member& member : type_->members) {
    if (&member == frames_member_) {
      read_frames(in, pools);
    } else if (&member == truncated_) {
      is_truncated = in.read<uint8_t>("a stack") != 0;
    } else {
      skip_member(member, in);
    }
  }
  // Otherwise whatever function the cut met would pass for a root.
  if (is_truncated) frames_.push_back(FrameId{kTruncated});
  has_truncated_ |= is_truncated;
  return {static_cast<uint32_t>(begin), static_cast<uint32_t>(frames_.size() - begin), is_truncated ? 1U : 0U};
}

void Stacks::read_frames(ByteCursor& in, const Pools* pools) {
  const Class& frame = *frames_member_->type;
  const uint64_t count = read_count(in, "a stack");
  const size_t kept = std::min<uint64_t>(count, kMaxStackDepth + 1);  // The chunk counts a cut.
  Buffer scratch;
  for (size_t done = 0; (done += read_plain_frames(in, kept - std::min(done, kept))) < count; ++done) {
    Site site;
    if (!frames_member_->is_key) {
      site = read_site(in);
    } else if (const uint32_t entry = pools->find(frame, read_number(in, "a frame")); entry != Pools::kNull) {
      ByteCursor pooled = pools->value(entry, scratch);
      site = read_site(pooled);
    }
    if (done < kept) frames_.push_back(number_of(site.method, site.line));
  }
}

inline Site& Stacks::slot_of(uint64_t method, uint32_t line) {
  const size_t mask = slots_.size() - 1;
  for (size_t at = (method ^ uint64_t{line} << 29) * 0x9e3779b97f4a7c15 >> 36;; ++at) {
    Site& slot = slots_[at & mask];
    if (((slot.method ^ method) | (slot.line ^ line)) == 0 || slot.number == 0) return slot;
  }
}

inline FrameId Stacks::number_of(uint64_t method, uint32_t line) {
  const uint32_t number = slot_of(method, line).number;
  return FrameId{number != 0 ? number : add_site(method, line)};
}

// Most of a recording's bytes pass through here. Stops at a frame whose numbers after the method exceed eight bytes.
size_t Stacks::read_plain_frames(ByteCursor& in, size_t count) {
  const std::string_view bytes = in.rest();
  const uint32_t numbers = plain_numbers_;
  size_t used = 0;
  size_t done = 0;
  for (; numbers != 0 && done < count && used + 2 * sizeof(uint64_t) <= bytes.size(); ++done) {
    const char* at = bytes.data() + used;
    uint64_t method = 0;
    if (!load_short_varint(at, method)) break;
    uint64_t last_bytes = ~load<uint64_t>(at) & 0x8080808080808080;
    for (uint32_t i = 2; i < numbers; ++i) last_bytes &= last_bytes - 1;
    if (last_bytes == 0) break;
    used = at - bytes.data() + std::countr_zero(last_bytes) / 8U + 1;
    uint64_t line = 0;
    load_short_varint(at, line);
    frames_.push_back(number_of(method, line_in(line)));
  }
  in.skip(used, "a frame");
  return done;
}

Site Stacks::read_site(ByteCursor& in) const {
  Site site;
  for (const Member& member : frames_member_->type->members) {
    if (member.is_array || !is_number(member)) {
      skip_member(member, in);
      continue;
    }
    const uint64_t number = read_number(in, "a frame");
    if (&member == method_) site.method = number;
    if (&member == line_) site.line = line_in(number);
  }
  return site;
}

[[gnu::noinline]] uint32_t Stacks::add_site(uint64_t method, uint32_t line) {
  const Site site{method, line, static_cast<uint32_t>(site_frames_.size() + new_sites_.size())};
  if (size_t{site.number} * 2 > slots_.size()) {
    for (const Site& old : std::exchange(slots_, std::vector<Site>(slots_.size() * 4))) {
      if (old.number != 0) slot_of(old.method, old.line) = old;
    }
  }
  slot_of(method, line) = new_sites_.emplace_back(site);
  return site.number;
}

void Stacks::name_frames(std::span<const FrameId> of_sites, FrameId truncated) {
  site_frames_[kTruncated] = truncated;
  site_frames_.insert(site_frames_.end(), of_sites.begin(), of_sites.end());
  new_sites_.clear();
  for (FrameId& frame : std::span(frames_).subspan(named_)) frame = site_frames_[index_of(frame)];
  named_ = frames_.size();
}

void Stacks::forget_stacks() {
  frames_.clear();
  named_ = 0;
}

}  // namespace traceconv::jfr
