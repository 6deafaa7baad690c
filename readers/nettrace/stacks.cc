#include "readers/nettrace/stacks.h"

#include "converter/base/os/file.h"

namespace traceconv::nettrace {

void index_stacks(Place place, ListBlock& block) {
  ByteCursor in(block.bytes.view(), place);
  block.first_id = in.read<uint32_t>("first stack id");
  for (auto count = in.read<uint32_t>("stack count"); count != 0; --count) {
    const auto size = in.read<uint32_t>("stack size");
    const auto start = static_cast<uint32_t>(in.bytes(size, "stack").data() - block.bytes.data());
    block.lists.push_back({start, size});
  }
  // Zeros read as empty stacks, which use up the count too early.
  if (in.remaining() >= sizeof(uint64_t)) in.fail("bytes follow the block's last stack");
}

void UnknownAddresses::add(FrameId frame) {
  const std::scoped_lock lock(mutex_);
  const size_t index = index_of(frame);
  if (index >= is_counted_.size()) is_counted_.resize(2 * index + 1);
  count_ += is_counted_[index] ? 0 : 1;
  is_counted_[index] = true;
}

Stacks::Stacks(const Workspace& workspace, const FileHeader& header, UnknownAddresses& unknown)
    : catalog_(workspace.catalog),
      header_(header),
      unknown_(unknown),
      cache_limit_(workspace.pool.threads() <= 2   ? 60'000
                   : workspace.pool.threads() <= 8 ? 30'000
                                                   : 15'000) {}

void Stacks::start(const ListsById& lists) {
  lists_ = &lists;
  recent_ = {};
  forget_stacks();
}

void Stacks::forget_stacks() {
  if (stacks_.bucket_count() > 16 * stacks_.size()) stacks_ = {};  // Clearing costs a step for each bucket.
  stacks_.clear();
  frames_.clear();
}

std::optional<std::span<const FrameId>> Stacks::resolve(const Row& row, const Threads::Binding& thread,
                                                        int64_t time_ns) {
  constexpr size_t kMaxFrames = 64 << 10;
  constexpr size_t kMaxStacks = 4000;
  const std::optional<std::string_view> bytes = lists_->find(row.stack_id, row.offset, recent_);
  if (!bytes) return std::nullopt;
  if (frames_.size() > kMaxFrames || stacks_.size() > kMaxStacks) forget_stacks();
  if (cache_.size() > cache_limit_ || validities_.size() > cache_limit_) {
    cache_.clear();
    validities_.resize(1);
  }
  Stack stack{frames_.size(), static_cast<uint32_t>(bytes->size() / header_.pointer_size), thread.program};
  frames_.resize(stack.start + stack.depth);
  for (size_t i = 0; i < stack.depth; ++i) {
    const char* const at = bytes->data() + i * header_.pointer_size;
    const uint64_t address = header_.pointer_size == 4 ? load<uint32_t>(at) : load<uint64_t>(at);
    const Key key{address, thread.program, i != 0 && header_.is_v6 && !header_.is_ours};
    Resolved& resolved = cache_[key];
    if (resolved.frame == FrameId::kNone || !validities_[resolved.validity].covers(time_ns)) [[unlikely]] {
      Validity validity;
      resolved = {look_up(*thread.code, key, time_ns, validity)};
      if (!validity.covers(kInt64Min) || !validity.covers(kInt64Max)) {
        resolved.validity = static_cast<uint32_t>(validities_.size());
        validities_.push_back(validity);
      }
    }
    frames_[stack.start + i] = resolved.frame;
    if (resolved.validity != 0) stack.validity.narrow(validities_[resolved.validity]);
  }
  stacks_.insert_or_assign(row.stack_id, stack);
  return std::span<const FrameId>(frames_).subspan(stack.start);
}

// Precompiled code lies in its assembly already, and JIT code in anonymous memory.
MappingId Stacks::in_assembly(const Program& program, std::string_view file_name, MappingId mapping) {
  if (base_name(catalog_[catalog_[mapping].module].path) == file_name) return mapping;
  const auto mapped = program.assembly_paths.find(file_name);
  const Module assembly{mapped != program.assembly_paths.end() ? mapped->second : std::string(file_name)};
  return catalog_.intern(Mapping{catalog_.intern(assembly)});
}

FrameId Stacks::look_up(const Program& program, const Key& key, int64_t time_ns, Validity& validity) {
  const Program::Region* region = program.regions.find(key.address, time_ns, validity);
  MappingId mapping = region != nullptr ? region->mapping : MappingId::kNone;
  const uint64_t address = region == nullptr ? key.address : region->is_invented ? 0 : key.address - region->moved_by;

  StringId name = StringId::kNone;
  if (const Program::Label* symbol = program.symbols.find(key.address, time_ns, validity)) {
    name = symbol->name;
    if (symbol->assembly != StringId::kNone) mapping = in_assembly(program, catalog_[symbol->assembly], mapping);
  } else if (const Program::Method* method = program.methods.find(key.address, time_ns, validity)) {
    name = method->name;
    if (const auto module = program.modules.find(method->module_id); module != program.modules.end()) {
      mapping = module->second;
    }
  }
  if (name == StringId::kNone) {
    const FrameId frame = catalog_.intern_frame(mapping, address, key.is_return);
    if (region == nullptr) unknown_.add(frame);
    return frame;
  }
  const Line line{name};
  return catalog_.intern_frame(mapping, address, key.is_return, catalog_.intern_symbol({&line, 1}));
}

}  // namespace traceconv::nettrace
