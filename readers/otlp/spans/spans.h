#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "converter/ir/reader.h"
#include "readers/otlp/origins.h"
#include "readers/otlp/spans/by_trace.h"
#include "readers/otlp/spans/decoder.h"

namespace traceconv::otlp {

// Decodes spans on workers, and at the end of the file, when every parent has come, makes their rows there too.
class Spans {
 public:
  Spans(const Input& input, TraceBuilder& trace, const Origins& origins);

  // `resource` is a track, and `scope` is from Origins. Either may be a late id.
  void add(const Piece& piece, uint32_t resource, uint32_t scope);
  // Stands for a resource or a scope that follows its spans, until it is bound.
  uint32_t new_late_id();
  void bind(uint32_t late_id, uint32_t id);
  // Returns the number of records.
  uint64_t finish();

 private:
  static constexpr uint32_t kLate = uint32_t{1} << 31;

  struct Item {
    uint64_t offset;
    uint32_t size;
    uint32_t resource;
    uint32_t scope;
    bool is_json;
  };
  struct Batch {
    Buffer bytes;
    std::vector<Item> items;
    Buffer records;
  };

  void submit();
  void decode(Batch& batch);
  uint32_t bound(uint32_t id) const { return id < kLate ? id : late_ids_[id - kLate]; }

  const Input& input_;
  TraceBuilder& trace_;
  const Origins& origins_;
  MemoryCharge charge_;
  std::vector<uint32_t> late_ids_;
  size_t submitted_late_ids_ = 0;  // Those that workers may have put into records.
  ByTrace by_trace_;
  std::vector<std::unique_ptr<SpanDecoder>> decoders_;  // By thread.
  Batch* batch_ = nullptr;
  std::optional<OrderedJobs<Batch>> jobs_;
};

}  // namespace traceconv::otlp
