#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <set>

#include "converter/base/stable_vector.h"
#include "converter/ir/workspace.h"
#include "readers/ir/late_names.h"
#include "readers/ir/wire.h"

namespace traceconv::ir_reader {

// The catalog ids behind one kind of the stream's ids. Workers may look up what was defined before their job began.
template <typename Id>
class Defined {
 public:
  explicit Defined(const char* what) : what_(what) { ids_.push(Id::kNone); }

  uint32_t limit() const { return ids_.size(); }
  // Every definition has its id in field 1.
  void expect_next(const Wire& definition) const {
    const uint64_t id = definition.number(1);
    if (id != limit()) definition.fail(describe(id) + " is defined where " + describe(limit()) + " is due");
  }
  void add(Id id) {
    if (index_of(id) != limit()) renumbered_.store(true, std::memory_order_relaxed);
    ids_.push(id);
  }

  // 0 gives kNone.
  Id at(uint64_t id, uint32_t defined_limit, const Wire& user) const {
    if (id >= defined_limit) [[unlikely]]
      user.fail(describe(id) + " is not defined");
    return renumbered_.load(std::memory_order_relaxed) ? ids_[static_cast<uint32_t>(id)] : static_cast<Id>(id);
  }
  Id named_by(const Wire& user, int field) const { return at(user.number(field), limit(), user); }

 private:
  std::string describe(uint64_t id) const { return std::string(what_) + " " + std::to_string(id); }

  const char* what_;
  StableVector<Id> ids_;
  // A lone file of ours gets the catalog's own ids, which saves a cache miss for each frame of each stack.
  std::atomic<bool> renumbered_ = false;
};

// Checks the stream's definitions and adds them to the catalog. For the ordered thread.
class Definitions {
 public:
  explicit Definitions(const Workspace& workspace)
      : catalog_(workspace.catalog), charge_(workspace.budget, "definitions") {}

  // False if `record_field` is not that of a definition.
  bool define(uint64_t record_field, const Wire& body);
  void define_info(const Wire& body);
  void note_watermark() { has_watermark_ = true; }
  // Makes the type of these samples the main one, unless the stream has said what is, or that they are not.
  void offer_main(TypeId type);
  // Throws if a parent is still missing. `end` is for the error.
  void finish(const Wire& end) const;

  Defined<TypeId> types{"type"};
  Defined<TrackId> tracks{"track"};
  Defined<FrameId> frames{"frame"};
  std::optional<LateNames> late_names;

 private:
  ProcessId add_process(const Wire& body);
  TrackId add_track(const Wire& body);
  TypeId add_type(const Wire& body);
  ModuleId add_module(const Wire& body);
  MappingId add_mapping(const Wire& body);
  SymbolId add_symbol(const Wire& body);
  FrameId add_frame(const Wire& body);

  Catalog& catalog_;
  MemoryCharge charge_;
  Defined<ProcessId> processes_{"process"};
  Defined<ModuleId> modules_{"module"};
  Defined<MappingId> mappings_{"mapping"};
  Defined<SymbolId> symbols_{"symbol"};
  bool states_main_samples_ = false;  // If the info does not, a main type before the first watermark does.
  bool has_watermark_ = false;
  std::set<TypeId> stated_types_;               // Those with `is_main`, whether true or false.
  std::multimap<uint64_t, ProcessId> orphans_;  // By the id of a parent that is not yet defined.
};

}  // namespace traceconv::ir_reader
