#include "readers/jfr/stacks.h"

#include <algorithm>

#include "converter/ir/limits.h"
#include "readers/jfr/wire.h"

namespace traceconv::jfr {
namespace {

constexpr size_t kMostKeptFrames = 512 << 10;
constexpr size_t kMostKeptStacks = 32 << 10;
constexpr size_t kSiteSlots = 32 << 10;

}  // namespace

Stacks::Stacks(const Metadata& metadata, const Pools& pools, const Names& names, Catalog& catalog)
    : metadata_(metadata), pools_(pools), names_(names), catalog_(catalog), sites_(kSiteSlots) {}

Stacks::Stack Stacks::find(uint64_t key) {
  auto found = known_.find(key);
  if (found == known_.end()) {
    if (frames_.size() > kMostKeptFrames || known_.size() >= kMostKeptStacks) {
      frames_.clear();
      known_.clear();
    }
    const uint32_t entry = pools_.find(*metadata_.stack_class, key);
    found = known_.emplace(key, entry == Pools::kNull ? Known() : decode(entry)).first;
  }
  const Known& known = found->second;
  return {std::span(frames_).subspan(known.begin, known.size), known.is_truncated};
}

Stacks::Known Stacks::decode(uint32_t entry) {
  Known stack{.begin = static_cast<uint32_t>(frames_.size())};
  ByteCursor in = pools_.value(entry, scratch_);
  bool has_frames = false;
  for (const Member& member : metadata_.stack_class->members) {
    if (member.is_array && member.name == "frames" && !std::exchange(has_frames, true)) {
      read_frames(member, in);
    } else if (member.type->base == Base::kBool && !member.is_array && !member.is_key && member.name == "truncated") {
      stack.is_truncated = in.read<uint8_t>("a stack") != 0;
    } else {
      skip_member(member, in);
    }
  }
  // Otherwise whatever function the cut met would pass for a root.
  if (stack.is_truncated) frames_.push_back(catalog_.intern_frame("[truncated]"));
  stack.size = static_cast<uint32_t>(frames_.size() - stack.begin);
  return stack;
}

void Stacks::read_frames(const Member& frames, ByteCursor& in) {
  const Class& type = *frames.type;
  const Member* method = type.member("method");
  const Member* line = type.member("lineNumber");
  if (method == nullptr || !method->is_key || method->is_array) return skip_member(frames, in);
  Buffer scratch;
  size_t depth = 0;
  for (uint64_t left = read_count(in, "a stack"); left != 0; --left) {
    Site site;
    const auto read_site = [&](ByteCursor& frame) {
      for (const Member& member : type.members) {
        if (type.numbers == 0 && (member.is_array || !is_number(member))) {
          skip_member(member, frame);
          continue;
        }
        const uint64_t number = read_number(frame, "a frame");
        if (&member == method) site.method = number;
        if (&member == line) site.line = std::max(static_cast<int32_t>(number), 0);
      }
    };
    if (!frames.is_key) {
      read_site(in);
    } else if (const uint32_t entry = pools_.find(type, read_number(in, "a frame")); entry != Pools::kNull) {
      ByteCursor pooled = pools_.value(entry, scratch);
      read_site(pooled);
    }
    if (++depth > kMaxStackDepth + 1) continue;  // The chunk counts a cut.
    Site& slot = sites_[hash_pair(site.method, site.line) % kSiteSlots];
    if (slot.method != site.method || slot.line != site.line || slot.frame == FrameId::kNone)
      slot = {site.method, site.line, intern_site(*method->type, site.method, site.line)};
    frames_.push_back(slot.frame);
  }
}

FrameId Stacks::intern_site(const Class& method_class, uint64_t method, uint32_t line) {
  auto found = methods_.find(method);
  if (found == methods_.end()) found = methods_.emplace(method, intern_method(method_class, method)).first;
  Line place = found->second.line;
  place.line = line;
  return catalog_.intern_frame(found->second.mapping, 0, false, catalog_.intern_symbol({&place, 1}));
}

Stacks::Method Stacks::intern_method(const Class& type, uint64_t key) {
  Buffer scratch;
  const uint32_t entry = pools_.find(type, key);
  const MethodName name = entry == Pools::kNull ? MethodName() : names_.method(type, pools_.value(entry, scratch));
  Method method;
  method.line.function = catalog_.intern(name.function.empty() ? std::string_view("[unknown]") : name.function);
  if (!name.descriptor.empty()) method.line.system_name = catalog_.intern(name.function + name.descriptor);
  if (!name.library.empty()) method.mapping = catalog_.intern(Mapping{catalog_.intern(Module{.path = name.library})});
  return method;
}

FrameId Stacks::frame_for(const Class& type, uint64_t key) {
  const uint32_t entry = pools_.find(type, key);
  if (const auto found = value_frames_.find(entry); found != value_frames_.end()) return found->second;
  std::string name;
  names_.append_entry(type, entry, name);
  return value_frames_[entry] = name.empty() ? FrameId::kNone : catalog_.intern_frame(name);
}

}  // namespace traceconv::jfr
