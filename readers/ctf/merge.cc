#include "readers/ctf/merge.h"

#include <algorithm>
#include <memory>

namespace traceconv::ctf {
namespace {

// Where times jump back and forth, pieces overlap without end. Past this, they are left to the pipeline's sorter.
constexpr size_t kMaxHeldBytes = size_t{32} << 20;

struct DecodedPiece {
  size_t index = 0;
  std::vector<Decoded> events;
  Buffer fields;
  size_t taken = 0;

  size_t bytes() const { return events.size() * sizeof(Decoded) + fields.size(); }
};
using PiecePtr = std::unique_ptr<DecodedPiece>;

// A piece, with the time of its next event.
struct Head {
  int64_t time_ns;
  PiecePtr piece;

  bool is_after(const Head& other) const {
    return time_ns != other.time_ns ? time_ns > other.time_ns : piece->index > other.piece->index;
  }
};

class Merger {
 public:
  Merger(const std::vector<Stream>& streams, const Survey& survey, Timeline& timeline, TraceBuilder& trace)
      : streams_(streams), survey_(survey), timeline_(timeline), trace_(trace) {}

  void run() {
    OrderedJobs<PiecePtr> jobs(
        trace_.pool, trace_.budget, [this](PiecePtr& piece) { decode(*piece); },
        [this](PiecePtr& piece) { commit(std::move(piece)); }, Pace::kAhead);
    for (size_t index = 0; index < survey_.pieces.size(); ++index) {
      PiecePtr& piece = jobs.next();
      if (spare_.empty()) spare_.push_back(std::make_unique<DecodedPiece>());
      piece = std::move(spare_.back());
      spare_.pop_back();
      piece->index = index;
      jobs.submit();
    }
    jobs.drain();
    while (next_gap_ < survey_.gaps.size()) timeline_.add(survey_.gaps[next_gap_++]);
  }

 private:
  void decode(DecodedPiece& out) const {
    const Piece& piece = survey_.pieces[out.index];
    const Stream& stream = streams_[piece.stream];
    out.events.clear();
    out.fields.clear();
    out.taken = 0;
    StreamCursor cursor(stream.file, stream.trace->plan, survey_.piece_size / 4);
    cursor.seek(piece.start);
    while (out.events.size() < piece.events) {
      const auto at = static_cast<uint32_t>(out.fields.size());
      const StreamCursor::Found found = cursor.next(out.fields);
      if (found == StreamCursor::Found::kEnd)
        throw MachineError(stream.file.path + ": the file changed while it was read");
      if (found != StreamCursor::Found::kEvent) continue;
      out.events.push_back(
          {cursor.time_ns(), cursor.event(), at, static_cast<uint32_t>(out.fields.size() - at), cursor.packet().cpu});
    }
    if (!std::ranges::is_sorted(out.events, {}, &Decoded::time_ns))
      std::ranges::stable_sort(out.events, {}, &Decoded::time_ns);
  }

  void commit(PiecePtr piece) {
    const size_t next = piece->index + 1;
    held_bytes_ += piece->bytes();
    const int64_t first_ns = piece->events.front().time_ns;
    heads_.push_back({first_ns, std::move(piece)});
    std::ranges::push_heap(heads_, &Head::is_after);
    if (next == survey_.pieces.size()) return pass_on_until(kInt64Max);
    const int64_t until_ns = survey_.pieces[next].first_ns;
    pass_on_until(held_bytes_ > kMaxHeldBytes ? kInt64Max : until_ns);
    add_gaps_before(until_ns);
    trace_.watermark(until_ns);
  }

  void add_gaps_before(int64_t time_ns) {
    while (next_gap_ < survey_.gaps.size() && survey_.gaps[next_gap_].time_ns < time_ns)
      timeline_.add(survey_.gaps[next_gap_++]);
  }

  void pass_on_until(int64_t until_ns) {
    while (!heads_.empty() && heads_.front().time_ns <= until_ns) {
      std::ranges::pop_heap(heads_, &Head::is_after);
      Head& head = heads_.back();
      DecodedPiece& piece = *head.piece;
      const uint32_t stream = survey_.pieces[piece.index].stream;
      do {
        const Decoded& event = piece.events[piece.taken++];
        add_gaps_before(event.time_ns);
        timeline_.add(stream, event, piece.fields.data() + event.fields_at);
        if (piece.taken == piece.events.size()) break;
        head.time_ns = piece.events[piece.taken].time_ns;
      } while (head.time_ns <= until_ns && !head.is_after(heads_.front()));
      if (piece.taken < piece.events.size()) {
        std::ranges::push_heap(heads_, &Head::is_after);
      } else {
        held_bytes_ -= piece.bytes();
        if (piece.bytes() <= 2 * survey_.piece_size) spare_.push_back(std::move(head.piece));
        heads_.pop_back();
      }
    }
  }

  const std::vector<Stream>& streams_;
  const Survey& survey_;
  Timeline& timeline_;
  TraceBuilder& trace_;
  std::vector<Head> heads_;  // A heap with the earliest in front.
  std::vector<PiecePtr> spare_;
  size_t held_bytes_ = 0;
  size_t next_gap_ = 0;
};

}  // namespace

void merge_pieces(const std::vector<Stream>& streams, const Survey& survey, Timeline& timeline, TraceBuilder& trace) {
  Merger(streams, survey, timeline, trace).run();
}

}  // namespace traceconv::ctf
