// Turns the rows of samples and markers into events, on any thread.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "readers/common/lent_stacks.h"
#include "readers/firefox/meta.h"
#include "readers/firefox/stacks.h"

namespace traceconv::firefox {

// What a thread's rows refer to.
struct Lookup {
  // `tables` is the outline of a thread, or `shared`. Versions 56 to 59 share only strings and sources.
  Lookup(TraceBuilder& trace, const Document& document, const Value& tables, const Value& shared,
         std::shared_ptr<const Strings> shared_strings, Libraries& libraries);

  std::shared_ptr<const Strings> strings;
  Stacks stacks;
};

struct SampleRow {
  int64_t time_ns;
  int64_t weight;
  double stack;
  LentStacks::Stack lent;  // Its frames, unless it is empty.
  TypeId type;
  uint8_t flags;
};

struct MarkerRow {
  enum Cell : uint8_t { kName, kStart, kEnd, kPhase, kCategory, kData };
  std::array<double, kData> cells;
};

// Some samples, or some markers, of one thread.
class RowBatch {
 public:
  // Empties it.
  void start(std::shared_ptr<const Meta> meta, std::shared_ptr<const Lookup> lookup, TrackId track, bool wants_args);
  // Makes events until the chunks are large enough, or the rows are used up.
  void decode();
  bool more() const { return next_ < std::max(samples.size(), markers.size()) || (has_gecko_rows && values.more()); }
  void release() { lookup_.reset(); }

  // What it is given.
  std::vector<SampleRow> samples;
  ChunkPtr lender;  // Of their stacks.
  std::vector<MarkerRow> markers;
  ValueReader values{{}};  // The data of those markers, or else Gecko's rows.
  Buffer value_storage;
  bool has_gecko_rows = false;
  std::vector<uint8_t> cell_at;  // By place in Gecko's rows.
  bool ends_thread = false;
  uint64_t next_async_key = 0;

  // What it makes.
  std::shared_ptr<Chunk> events;
  Chunk halves;  // The starts and ends of markers, in the file's order.
  uint64_t bad_times = 0;
  uint64_t bad_indexes = 0;

 private:
  void add_sample(const SampleRow& row);
  void add_gecko_marker(const Value& row);
  void add_marker(const MarkerRow& row, const Value& data);
  void read_data(const Value& data);

  std::shared_ptr<const Meta> meta_;
  std::shared_ptr<const Lookup> lookup_;
  TrackId track_ = TrackId::kNone;
  bool wants_args_ = true;
  size_t next_ = 0;
  std::vector<FrameId> stack_;
  Buffer attributes_, scratch_;
};

}  // namespace traceconv::firefox
