#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "converter/base/memory_budget.h"
#include "converter/base/paged/array.h"
#include "converter/base/stable_vector.h"
#include "converter/ir/code.h"
#include "converter/ir/record_type.h"
#include "converter/ir/trace_info.h"
#include "converter/ir/track.h"

namespace traceconv {

// Everything that events refer to by id. It grows with the distinct things in a trace. Processes, tracks and mappings
// are in paged memory, and the rest is charged to the budget.
// Entries never move, and any thread may look up an id that it was handed.
class Catalog {
 public:
  explicit Catalog(MemoryBudget& budget);
  ~Catalog();

  // Equal entries get one id. Safe on any thread; each takes a lock, so hot loops keep a cache in front.
  StringId intern(std::string_view text);  // Repairs bad UTF-8. The empty string is kNone.
  TypeId intern(const RecordType& type);
  ModuleId intern(const Module& module);
  MappingId intern(const Mapping& mapping);
  SymbolId intern_symbol(std::span<const Line> lines, bool from_debug_info = false);
  SymbolId intern_symbol(std::string_view function);
  FrameId intern_frame(MappingId mapping, uint64_t address, bool is_return, SymbolId symbol = SymbolId::kNone);
  // A frame that is only a name.
  FrameId intern_frame(std::string_view function, MappingId mapping = MappingId::kNone);

  // For a source whose frames are distinct already. It saves the index, so intern_frame() will not find the frame.
  FrameId add_frame(const Frame& frame);
  // Likewise, for a mapping that a process lists and no frame uses.
  MappingId add_mapping(const Mapping& mapping);
  // Frees the index of a mapping whose frames will not be interned again.
  void close_frames_of(MappingId mapping);

  // For names that arrive late. Not while another thread uses that frame or interns frames.
  void name_frame(FrameId frame, SymbolId symbol) { frames_[index_of(frame)].symbol_index = index_of(symbol); }

  // On the ordered thread only. See TraceBuilder::watermark for how long an entry may be edited.
  ProcessId add(Process process);
  TrackId add(Track track);
  Process& edit(ProcessId id) { return processes_[index_of(id)]; }
  Track& edit(TrackId id) { return tracks_[index_of(id)]; }
  // Only before the first watermark. intern() goes by the old entry.
  void make_main(TypeId id) { types_[index_of(id)].is_main = true; }
  // Only once frames have their names, and while no other thread uses the catalog. intern() goes by the old entry.
  Module& edit(ModuleId id) { return modules_[index_of(id)]; }

  std::string_view operator[](StringId id) const { return strings_[index_of(id)]; }
  const RecordType& operator[](TypeId id) const { return types_[index_of(id)]; }
  const Module& operator[](ModuleId id) const { return modules_[index_of(id)]; }
  const Mapping& operator[](MappingId id) const { return mappings_[index_of(id)]; }
  const Symbol& operator[](SymbolId id) const { return symbols_[index_of(id)]; }
  const Frame& operator[](FrameId id) const { return frames_[index_of(id)]; }
  const Process& operator[](ProcessId id) const { return processes_[index_of(id)]; }
  const Track& operator[](TrackId id) const { return tracks_[index_of(id)]; }

  // One more than the highest id.
  uint32_t type_limit() const { return types_.size(); }
  uint32_t module_limit() const { return modules_.size(); }
  uint32_t mapping_limit() const { return mappings_.size(); }
  uint32_t frame_limit() const { return frames_.size(); }
  uint32_t process_limit() const { return processes_.size(); }
  uint32_t track_limit() const { return tracks_.size(); }

  TraceInfo info;

 private:
  struct Indexes;

  StableVector<std::string_view> strings_;
  StableVector<RecordType> types_;
  StableVector<Module> modules_;
  PagedArray<Mapping> mappings_;
  StableVector<Symbol> symbols_;
  StableVector<Frame> frames_;
  PagedArray<Process> processes_;
  PagedArray<Track> tracks_;
  std::unique_ptr<Indexes> indexes_;
};

}  // namespace traceconv
