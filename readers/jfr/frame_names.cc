#include "readers/jfr/frame_names.h"

#include <optional>
#include <vector>

#include "readers/jfr/wire.h"

namespace traceconv::jfr {
namespace {

// Hashes a method or a class by the symbols that make its name, without decoding them.
class NameHasher {
 public:
  NameHasher(const Class& type, const Pools& pools) : pools_(pools), type_(type) {
    if (type.name == "java.lang.Class") {
      class_name_ = symbol_member(type, "name");
      return;
    }
    name_ = symbol_member(type, "name");
    descriptor_ = symbol_member(type, "descriptor");
    owner_ = type.member("type");
    if (owner_ == type.members.data() && owner_ != nullptr && owner_->is_key && !owner_->is_array &&
        owner_->type->name == "java.lang.Class" && name_ == owner_ + 1 && descriptor_ == owner_ + 2)
      class_name_ = symbol_member(*owner_->type, "name");
  }

  // Nothing if the names are not laid out as the JDK has them.
  std::optional<uint64_t> of(uint32_t entry) {
    if (class_name_ == nullptr || entry == Pools::kNull) return std::nullopt;
    is_plain_ = true;
    uint64_t hash = 0;
    if (owner_ == nullptr) {
      hash = of_class(type_, entry);
    } else {
      ByteCursor in = pools_.value(entry, scratch_);
      const uint64_t owner = read_number(in, "a method");
      const uint64_t name = read_number(in, "a method");
      const uint64_t descriptor = read_number(in, "a method");
      hash = hash_pair(of_class(*owner_->type, pools_.find(*owner_->type, owner)),
                       hash_pair(of_symbol(*name_, name), of_symbol(*descriptor_, descriptor)));
    }
    return is_plain_ ? std::optional(hash) : std::nullopt;
  }

 private:
  static const Member* symbol_member(const Class& type, std::string_view name) {
    const Member* member = type.member(name);
    if (member == nullptr || !member->is_key || member->is_array || member->type->members.size() != 1) return nullptr;
    const Member& text = member->type->members[0];
    return text.type->base == Base::kString && !text.is_key && !text.is_array ? member : nullptr;
  }

  uint64_t of_class(const Class& type, uint32_t entry) {
    if (entry == Pools::kNull) return 0;
    ByteCursor in = pools_.value(entry, scratch_);
    for (const Member* before = type.members.data(); before != class_name_; ++before) skip_member(*before, in);
    return of_symbol(*class_name_, read_number(in, "a class"));
  }

  uint64_t of_symbol(const Member& member, uint64_t key) {
    const uint32_t entry = pools_.find(*member.type, key);
    if (entry == Pools::kNull) return 0;
    const std::string_view bytes = pools_.value(entry, scratch_).rest();
    is_plain_ &= !is_string_key(bytes);
    return hash_bytes(bytes);
  }

  const Pools& pools_;
  const Class& type_;
  const Member* owner_ = nullptr;
  const Member* name_ = nullptr;
  const Member* descriptor_ = nullptr;
  const Member* class_name_ = nullptr;
  bool is_plain_ = true;
  Buffer scratch_;
};

}  // namespace

void FrameNames::name(Stacks& stacks, const Pools& pools, const Names& names) {
  const FrameId truncated = stacks.has_truncated() ? catalog_.intern_frame("[truncated]") : FrameId::kNone;
  const std::span<const Site> sites = stacks.unnamed_sites();
  if (sites.empty()) return stacks.name_frames({}, truncated);
  const Class& type = *stacks.method_class();
  Buffer scratch;
  const auto spell = [&](uint64_t key) {
    const uint32_t entry = pools.find(type, key);
    return entry == Pools::kNull ? MethodName() : names.method(type, pools.value(entry, scratch));
  };

  NameHasher hasher(type, pools);
  tsl::robin_map<uint64_t, uint64_t, NumberHash> by_key(sites.size());
  std::vector<uint64_t> hashes;
  hashes.reserve(sites.size());
  for (const Site& site : sites) {
    const auto [found, is_new] = by_key.try_emplace(site.method, 0);
    if (is_new) {
      if (const std::optional<uint64_t> hash = hasher.of(pools.find(type, site.method))) {
        found.value() = *hash;
      } else {
        const MethodName name = spell(site.method);
        found.value() = hash_bytes(name.function + '\0' + name.descriptor + '\0' + name.library);
      }
    }
    hashes.push_back(found->second);
  }

  std::vector<FrameId> frames(sites.size());
  std::unique_lock lock(mutex_);
  for (size_t i = 0; i < sites.size(); ++i) {
    FrameId& frame = frames_[hash_pair(hashes[i], sites[i].line)];
    if (frame == FrameId::kNone) {
      auto found = methods_.find(hashes[i]);
      if (found == methods_.end()) found = methods_.emplace(hashes[i], intern(spell(sites[i].method))).first;
      Line line = found->second.line;
      line.line = sites[i].line;
      frame = catalog_.intern_frame(found->second.mapping, 0, false, catalog_.intern_symbol({&line, 1}));
    }
    frames[i] = frame;
  }
  charge_.set(methods_.bucket_count() * (sizeof(Method) + 16) + frames_.bucket_count() * 24);
  lock.unlock();
  stacks.name_frames(frames, truncated);
}

FrameNames::Method FrameNames::intern(const MethodName& name) {
  Method method;
  method.line.function = catalog_.intern(name.function.empty() ? std::string_view("[unknown]") : name.function);
  if (!name.descriptor.empty()) method.line.system_name = catalog_.intern(name.function + name.descriptor);
  if (!name.library.empty()) method.mapping = catalog_.intern(Mapping{catalog_.intern(Module{.path = name.library})});
  return method;
}

FrameId FrameNames::of_class(const Class& type, uint32_t entry, const Pools& pools, const Names& names) {
  const std::optional<uint64_t> hash = NameHasher(type, pools).of(entry);
  const std::lock_guard lock(mutex_);
  if (const auto found = hash ? frames_.find(*hash) : frames_.end(); found != frames_.end()) return found->second;
  std::string name;
  names.append_entry(type, entry, name);
  const FrameId frame = name.empty() ? FrameId::kNone : catalog_.intern_frame(name);
  if (hash) frames_.emplace(*hash, frame);
  return frame;
}

}  // namespace traceconv::jfr
