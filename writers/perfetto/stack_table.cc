#include "writers/perfetto/stack_table.h"

#include <algorithm>

#include "writers/perfetto/packets.h"

namespace traceconv::perfetto_writer {
namespace {

using pftrace::InternedData;

// What turns an offset in the module's file into an address of its symbol table.
uint64_t load_bias_of(const Module& module) {
  return module.text_address > module.text_offset ? module.text_address - module.text_offset : 0;
}

}  // namespace

uint64_t StackTable::intern(std::span<const FrameId> stack, Buffer& interned) {
  frame_iids_.clear();
  for (size_t i = stack.size(); i-- > 0;) {
    auto known = frames_.find(stack[i]);
    if (known == frames_.end()) known = frames_.emplace(stack[i], define_frame((*catalog_)[stack[i]], interned)).first;
    // The trace processor takes these only one to a field, not packed.
    for (uint32_t line = 0; line < known->second.count; ++line) {
      ProtoWriter(frame_iids_).number(pftrace::Callstack::kFrameIids, known->second.first + line);
    }
  }
  const auto added = stacks_.try_emplace(hash_bytes(frame_iids_.view()), static_cast<uint32_t>(stacks_.size() + 1));
  const uint32_t iid = added.first->second;
  if (!added.second) return iid;
  ProtoWriter out(interned);
  out.message(InternedData::kCallstacks, [&] {
    out.number(pftrace::Callstack::kIid, iid);
    interned.append(frame_iids_.view());
  });
  return iid;
}

StackTable::FrameIids StackTable::define_frame(const Frame& frame, Buffer& interned) {
  using Wire = pftrace::Frame;
  const Mapping& mapping = (*catalog_)[frame.mapping];
  const uint32_t in_mapping = mapping_iid(frame.mapping, interned);
  uint64_t rel_pc = frame.address == 0 ? 0 : frame.lookup_address();
  if (mapping.end != 0) rel_pc += mapping.file_offset + load_bias_of((*catalog_)[mapping.module]) - mapping.start;

  const Line unnamed;
  std::span<const Line> lines(&unnamed, 1);
  if (frame.symbol() != SymbolId::kNone) lines = (*catalog_)[frame.symbol()].shown(with_debug_info_);
  const FrameIids iids{frame_count_ + 1, static_cast<uint32_t>(lines.size())};
  ProtoWriter out(interned);
  for (size_t i = lines.size(); i-- > 0;) {
    const bool shows_place = with_debug_info_ || !(*catalog_)[frame.symbol()].from_debug_info;
    const uint32_t function = text_iid(functions_, InternedData::kFunctionNames, lines[i].function, interned);
    const bool has_file = shows_place && lines[i].file != StringId::kNone;
    const uint32_t file = has_file ? text_iid(files_, InternedData::kSourcePaths, lines[i].file, interned) : 0;
    out.message(InternedData::kFrames, [&] {
      out.number(Wire::kIid, ++frame_count_);
      out.number(Wire::kFunctionIid, function);
      out.number(Wire::kMappingIid, in_mapping);
      if (rel_pc != 0) out.number(Wire::kRelPc, rel_pc);
      if (has_file) out.number(Wire::kSourcePathIid, file);
      if (shows_place && lines[i].line != 0) out.number(Wire::kLine, lines[i].line);
    });
  }
  return iids;
}

// MappingId::kNone gets an empty mapping: without one, the trace processor drops the whole stack.
uint32_t StackTable::mapping_iid(MappingId id, Buffer& interned) {
  using Wire = pftrace::Mapping;
  const auto added = mappings_.try_emplace(id, static_cast<uint32_t>(mappings_.size() + 1));
  if (!added.second) return added.first->second;

  const Mapping& mapping = (*catalog_)[id];
  const Module& module = (*catalog_)[mapping.module];
  ProtoWriter out(interned);
  // Readers put a slash before each part of a path.
  const std::string_view path = std::string_view(module.path).substr(module.path.starts_with('/') ? 1 : 0);
  if (!path.empty()) write_interned_text(out, InternedData::kMappingPaths, ++path_count_, path);
  write_interned_text(out, InternedData::kBuildIds, ++build_id_count_, module.build_id);
  out.message(InternedData::kMappings, [&] {
    out.number(Wire::kIid, added.first->second);
    out.number(Wire::kBuildIdIid, build_id_count_);
    if (!path.empty()) out.number(Wire::kPathIids, path_count_);
    if (mapping.end == 0) return;
    out.number(Wire::kStart, mapping.start);
    out.number(Wire::kEnd, mapping.end);
    out.number(Wire::kExactOffset, mapping.file_offset);
    out.number(Wire::kLoadBias, load_bias_of(module));
  });
  return added.first->second;
}

uint32_t StackTable::text_iid(Map<StringId>& known, uint32_t field, StringId text, Buffer& interned) {
  const auto added = known.try_emplace(text, static_cast<uint32_t>(known.size() + 1));
  if (added.second) write_interned_text(ProtoWriter(interned), field, added.first->second, (*catalog_)[text]);
  return added.first->second;
}

void StackTable::clear() { *this = StackTable(*catalog_, with_debug_info_); }

}  // namespace traceconv::perfetto_writer
