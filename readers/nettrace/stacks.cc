#include "readers/nettrace/stacks.h"

#include "converter/base/os/file.h"

namespace traceconv::nettrace {

Stacks::Stacks(const Workspace& workspace, const FileHeader& header, const Survey& survey)
    : catalog_(workspace.catalog),
      header_(header),
      survey_(survey),
      charge_(workspace.budget, "stacks between two sequence points") {}

void Stacks::add_block(ByteCursor in) {
  auto id = in.read<uint32_t>("first stack id");
  for (auto count = in.read<uint32_t>("stack count"); count != 0; --count, ++id) {
    const std::string_view bytes = in.bytes(in.read<uint32_t>("stack size"), "stack");
    const Stack stack{addresses_.size(), static_cast<uint32_t>(bytes.size() / header_.pointer_size)};
    addresses_.resize(stack.start + stack.depth);
    for (size_t i = 0; i < stack.depth; ++i) {
      const char* const at = bytes.data() + i * header_.pointer_size;
      addresses_[stack.start + i] = header_.pointer_size == 4 ? load<uint32_t>(at) : load<uint64_t>(at);
    }
    frames_.resize(addresses_.size());
    stacks_.insert_or_assign(id, stack);
    charge_.set(stacks_.size() * 2 * sizeof(Stack) + addresses_.size() * (sizeof(uint64_t) + sizeof(FrameId)));
  }
  // Zeros read as empty stacks, which use up the count too early.
  if (in.remaining() >= sizeof(uint64_t)) in.fail("bytes follow the block's last stack");
}

void Stacks::forget() {
  if (stacks_.bucket_count() > 16 * stacks_.size()) stacks_ = {};  // Clearing costs a step for each bucket.
  stacks_.clear();
  addresses_.clear();
  frames_.clear();
}

void Stacks::resolve(Stack& stack, uint32_t program, int64_t time_ns) {
  constexpr size_t kCacheSize = 120'000;
  if (cache_.size() > kCacheSize || validities_.size() > kCacheSize) {
    cache_.clear();
    validities_.resize(1);
  }
  stack.program = program;
  stack.validity = {};
  for (size_t i = 0; i < stack.depth; ++i) {
    const Key key{addresses_[stack.start + i], program, i != 0 && header_.is_v6 && !header_.is_ours};
    Resolved& resolved = cache_[key];
    if (resolved.frame == FrameId::kNone || !validities_[resolved.validity].covers(time_ns)) [[unlikely]] {
      Validity validity;
      resolved = {look_up(key, time_ns, validity)};
      if (!validity.covers(kInt64Min) || !validity.covers(kInt64Max)) {
        resolved.validity = static_cast<uint32_t>(validities_.size());
        validities_.push_back(validity);
      }
    }
    frames_[stack.start + i] = resolved.frame;
    if (resolved.validity != 0) stack.validity.narrow(validities_[resolved.validity]);
  }
}

// Precompiled code lies in its assembly already, and JIT code in anonymous memory.
MappingId Stacks::in_assembly(const Program& program, std::string_view file_name, MappingId mapping) {
  if (base_name(catalog_[catalog_[mapping].module].path) == file_name) return mapping;
  const auto mapped = program.assembly_paths.find(file_name);
  const Module assembly{mapped != program.assembly_paths.end() ? mapped->second : std::string(file_name)};
  return catalog_.intern(Mapping{catalog_.intern(assembly)});
}

FrameId Stacks::look_up(const Key& key, int64_t time_ns, Validity& validity) {
  const Program& program = survey_.programs[key.program];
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
    unknown_addresses_ += region == nullptr ? 1 : 0;
    return catalog_.intern_frame(mapping, address, key.is_return);
  }
  const Line line{name};
  return catalog_.intern_frame(mapping, address, key.is_return, catalog_.intern_symbol({&line, 1}));
}

}  // namespace traceconv::nettrace
