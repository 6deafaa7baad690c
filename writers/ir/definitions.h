#pragma once

#include <functional>

#include "converter/ir/workspace.h"
#include "writers/ir/values.h"

namespace traceconv::ir_writer {

// Writes the records that define catalog entries, and gives them the stream's ids.
class Definitions {
 public:
  Definitions(const Workspace& workspace, ProtoWriter& out)
      : catalog_(workspace.catalog), out_(out), charge_(workspace.budget, "distinct code addresses") {}

  // The processes and tracks that are selected. They keep their order, because writers go by it.
  void define_places(const std::function<void()>& after_each);
  // For a track that was made while writing. No message of the stream may be open.
  void define_if_new(TrackId id) {
    if (tracks_[id] == 0 && id != TrackId::kNone) [[unlikely]]
      define_track(id);
  }
  uint32_t id_of(TrackId id) { return tracks_[id]; }
  void define_info();

  // These define the entry at its first use, so no message of the stream may be open.
  uint32_t id_of(TypeId id) { return number(types_, id); }
  uint32_t id_of(FrameId id) { return number(frames_, id); }

 private:
  template <typename Id>
  struct Numbers {
    IdMap<Id, uint32_t> given;
    uint32_t count = 0;
  };

  template <typename Id>
  uint32_t number(Numbers<Id>& numbers, Id id) {
    uint32_t& given = numbers.given[id];
    if (given == 0 && id != Id::kNone) [[unlikely]] {
      given = ++numbers.count;
      define(catalog_[id], given);
      charge_.set(frames_.given.memory() + symbols_.given.memory());
    }
    return given;
  }

  void define_process(ProcessId id);
  void define_track(TrackId id);
  void define(const RecordType& type, uint32_t id);
  void define(const Module& module, uint32_t id);
  void define(const Mapping& mapping, uint32_t id);
  void define(const Symbol& symbol, uint32_t id);
  void define(const Frame& frame, uint32_t id);

  const Catalog& catalog_;
  ProtoWriter& out_;
  MemoryCharge charge_;
  IdMap<ProcessId, uint32_t> processes_;
  IdMap<TrackId, uint32_t> tracks_;
  uint32_t track_count_ = 0;
  Numbers<TypeId> types_;
  Numbers<ModuleId> modules_;
  Numbers<MappingId> mappings_;
  Numbers<SymbolId> symbols_;
  Numbers<FrameId> frames_;
};

}  // namespace traceconv::ir_writer
