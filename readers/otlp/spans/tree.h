#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "converter/base/index_table.h"
#include "converter/ir/reader.h"
#include "readers/otlp/origins.h"
#include "readers/otlp/spans/record.h"

namespace traceconv::otlp {

// Finds the parents within each trace, and makes the rows. Each thread needs its own.
//
// Viewers nest the slices of one key. So a span shares its parent's key if it is of the same process, lies inside the
// parent, and overlaps no sibling there. Any other has a key of its own, and an arrow from its parent.
class SpanTree {
 public:
  struct Types {
    TypeId span, event;
  };
  using Sink = std::function<void(std::shared_ptr<Chunk>)>;

  SpanTree(const TraceBuilder& trace, const Origins& origins, Types types)
      : losses_(trace.losses), origins_(origins), types_(types), wants_args_(trace.wants_args) {}

  // Takes records as ByTrace orders them, whose `resource` is a track. Keys count from `first_key`, one a record.
  // With `goes_on`, the next call has more of the last trace.
  void add(std::string_view records, uint64_t first_key, bool goes_on, const Sink& sink);

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Node {
    SpanRecord record;
    const char* rest = nullptr;
    uint64_t number = 0;
    uint64_t key = 0;
    int64_t busy_until_ns = 0;  // The end of the last child that shares its key.
    uint32_t parent = kNone;
    uint32_t first_child = kNone;
    uint32_t last_child = kNone;
    uint32_t next_sibling = kNone;
    uint32_t first_link = kNone;
    uint32_t arrows = 0;
    bool is_nested = false;
    bool has_arrow = false;
    bool is_visited = false;
    bool is_written = false;  // With an earlier part of its trace.

    std::string_view name() const { return {rest, record.name_size}; }
  };
  struct Link {
    uint64_t target;
    uint64_t key;
    uint32_t next = kNone;
  };

  void write_trace();
  uint32_t find(uint64_t id) const;
  void adopt(uint32_t index);
  bool take_arrow(Node& node);
  void write_from(uint32_t root);
  void begin(Node& node);
  void add_ancestors(const Node& node);
  void add_arrows(const Node& node);
  void add_events(const Node& node);
  void add_row(const Event& row, const EventData& data);
  void flush();
  void keep_for_next_part();

  Losses& losses_;
  const Origins& origins_;
  const Types types_;
  const bool wants_args_;
  const Sink* sink_ = nullptr;
  std::shared_ptr<Chunk> rows_;

  std::vector<Node> nodes_;
  std::vector<Link> links_;
  IndexTable by_id_;
  Buffer kept_names_;
  Buffer attributes_;
  std::vector<std::string_view> names_;
  uint64_t orphans_ = 0;
  uint64_t lost_arrows_ = 0;
};

}  // namespace traceconv::otlp
