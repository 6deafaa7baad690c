#include "readers/perfetto/stacks.h"

#include <algorithm>

#include "converter/symbols/names/demangle.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto {
namespace {

constexpr size_t kMaxPathSize = 4096;

uint64_t module_hash(std::string_view path, std::string_view build_id) {
  return hash_pair(hash_bytes(path), hash_bytes(build_id));
}

uint64_t offset_in_elf(const Message& mapping) {
  using Wire = pftrace::Mapping;
  return mapping.has(Wire::kExactOffset) ? mapping[Wire::kExactOffset] - mapping[Wire::kStartOffset] : 0;
}

// The address in the running process. A relative one counts from the start of the ELF file, plus its load bias.
uint64_t address_of(uint64_t rel_pc, const Message& mapping) {
  using Wire = pftrace::Mapping;

  const uint64_t address = mapping[Wire::kStart] + rel_pc - mapping[Wire::kLoadBias] - offset_in_elf(mapping);
  return mapping[Wire::kEnd] == 0 ? rel_pc : address;
}

}  // namespace

Stacks::Stacks(Context& context)
    : context_(context), catalog_(context.trace.catalog), charge_(context.trace.budget, "symbols") {}

std::span<const FrameId> Stacks::of_callstack(Sequence& sequence, uint64_t iid) {
  IncrementalState& state = sequence.state;
  InternedData::Entry* entry = state.interned.find(Table::kCallstacks, iid);
  if (entry == nullptr) {
    context_.lose(kMissingDefinition, "callstack");
    return {};
  }
  if (entry->resolved == 0) {
    // It counts as resolved from here on, so that a malformed one is read only once.
    std::vector<FrameId>& known = state.stacks.emplace_back();
    entry->resolved = static_cast<uint32_t>(state.stacks.size());
    stack_.clear();
    each_field(state.interned[*entry], pftrace::Callstack::kFrameIids, [&](const WireField& field) {
      field.each_varint([&](uint64_t frame_iid) { push(frame(sequence, frame_iid)); });
    });
    known.assign(stack_.rbegin(), stack_.rend());
    state.stack_bytes += known.size() * sizeof(FrameId) + 2 * sizeof(std::vector<FrameId>);
  }
  return state.stacks[entry->resolved - 1];
}

std::span<const FrameId> Stacks::of_inline_callstack(std::string_view callstack) {
  stack_.clear();
  Message(callstack).each_message(pftrace::InlineCallstack::kFrames, [&](const Message& frame) {
    const Line line = line_of(frame);
    push(catalog_.intern_frame(MappingId::kNone, 0, false, catalog_.intern_symbol({&line, 1})));
  });
  std::ranges::reverse(stack_);
  return stack_;
}

// Frames come root first. Of too deep a stack, enough is kept for the chunk to cut and count it.
void Stacks::push(FrameId frame) {
  constexpr size_t kKept = kMaxStackDepth + 1;
  if (stack_.size() == 2 * kKept) stack_.erase(stack_.begin(), stack_.begin() + kKept);
  stack_.push_back(frame);
}

FrameId Stacks::frame(Sequence& sequence, uint64_t iid) {
  using Wire = pftrace::Frame;
  InternedData& interned = sequence.state.interned;
  InternedData::Entry* entry = interned.find(Table::kFrames, iid);
  if (entry == nullptr) {
    context_.lose(kMissingDefinition, "frame");
    return catalog_.intern_frame("[unknown]");
  }
  if (entry->resolved != 0) return static_cast<FrameId>(entry->resolved);

  const Message frame(interned[*entry]);
  const Line line = line_of(text(sequence, Table::kFunctionNames, frame[Wire::kFunctionIid]),
                            text(sequence, Table::kSourcePaths, frame[Wire::kSourcePathIid]), frame[Wire::kLine]);
  const SymbolId symbol = line.function == StringId::kNone ? SymbolId::kNone : catalog_.intern_symbol({&line, 1});
  InternedData::Entry* mapping_entry = interned.find(Table::kMappings, frame[Wire::kMappingIid]);
  const MappingId mapping_id = mapping_entry != nullptr ? mapping(sequence, *mapping_entry) : MappingId::kNone;
  uint64_t address = frame[Wire::kRelPc];
  if (mapping_id != MappingId::kNone) address = address_of(address, Message(interned[*mapping_entry]));

  // The recorder has already moved a caller's address back into the call.
  const FrameId id = catalog_.intern_frame(mapping_id, address, false, symbol);
  const Module& module = catalog_[catalog_[mapping_id].module];
  places_[id] = hash_pair(module_hash(module.path, module.build_id), frame[Wire::kRelPc]);
  charge_.set(places_.memory() + 48 * symbols_by_place_.size());
  entry->resolved = index_of(id);
  return id;
}

MappingId Stacks::mapping(Sequence& sequence, InternedData::Entry& entry) {
  using Wire = pftrace::Mapping;
  if (entry.resolved != 0) return static_cast<MappingId>(entry.resolved);
  const Message mapping(sequence.state.interned[entry]);
  Module module{.path = path_of(sequence, mapping),
                .build_id = std::string(text(sequence, Table::kBuildIds, mapping[Wire::kBuildIdIid]))};
  if (module.path.empty() && module.build_id.empty() && mapping[Wire::kEnd] == 0) return MappingId::kNone;
  if (module.path == "/kernel" || module.path.starts_with("[kernel")) {
    module.kind = ModuleKind::kKernel;
  } else if (module.path.starts_with('/') && mapping[Wire::kEnd] != 0) {
    module.kind = ModuleKind::kUser;
    module.look_up = !module.build_id.empty();  // Else a file of that name on this machine could be another.
  }

  const MappingId id = catalog_.intern(
      Mapping{catalog_.intern(module), mapping[Wire::kStart], mapping[Wire::kEnd], offset_in_elf(mapping)});
  entry.resolved = index_of(id);
  return id;
}

std::string Stacks::path_of(Sequence& sequence, const Message& mapping) {
  std::string path;
  mapping.each(pftrace::Mapping::kPathIids, [&](const WireField& field) {
    field.each_varint([&](uint64_t iid) {
      const std::string_view part = text(sequence, Table::kMappingPaths, iid);
      if (path.size() + part.size() > kMaxPathSize) throw MalformedMessage("a path is longer than 4096 bytes");
      if (!part.empty() && !part.starts_with('/') && !(path.empty() && part.starts_with('['))) path += '/';
      path += part;
    });
  });
  return path;
}

// Old heap profiles have one table for all text.
std::string_view Stacks::text(Sequence& sequence, Table table, uint64_t iid) {
  const bool is_old = sequence.state.interned.find(table, iid) == nullptr;
  return context_.look_up(sequence, is_old ? Table::kOldProfileStrings : table, iid);
}

Line Stacks::line_of(std::string_view function, std::string_view file, uint64_t line) {
  const std::string readable = symbols::demangle(std::string(function));
  return {.function = catalog_.intern(readable),
          .system_name = readable == function ? StringId::kNone : catalog_.intern(function),
          .file = catalog_.intern(file),
          .line = static_cast<uint32_t>(line)};
}

Line Stacks::line_of(const Message& line) {
  return line_of(line.bytes(pftrace::Line::kFunction), line.bytes(pftrace::Line::kFile), line[pftrace::Line::kLine]);
}

void Stacks::add_symbols(std::string_view module_symbols) {
  using pftrace::AddressSymbols;
  using pftrace::ModuleSymbols;
  const Message module(module_symbols);
  const uint64_t hash = module_hash(module.bytes(ModuleSymbols::kPath), module.bytes(ModuleSymbols::kBuildId));
  module.each_message(ModuleSymbols::kAddresses, [&](const Message& address) {
    std::vector<Line> lines;
    address.each_message(AddressSymbols::kLines, [&](const Message& line) {
      if (lines.size() == kMaxStackDepth) throw MalformedMessage("an address has more than 65535 inlined functions");
      lines.push_back(line_of(line));
    });
    if (lines.empty()) return;
    symbols_by_place_[hash_pair(hash, address[AddressSymbols::kRelPc])] = catalog_.intern_symbol(lines);
    charge_.set(places_.memory() + 48 * symbols_by_place_.size());
  });
}

void Stacks::apply_symbols() {
  for (uint32_t index = 1; index < places_.size() && !symbols_by_place_.empty(); ++index) {
    const auto frame = static_cast<FrameId>(index);
    const auto found = symbols_by_place_.find(places_[frame]);
    if (found != symbols_by_place_.end()) catalog_.name_frame(frame, found->second);
  }
}

}  // namespace traceconv::perfetto
