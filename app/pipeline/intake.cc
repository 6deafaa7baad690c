#include "app/pipeline/intake.h"

#include <algorithm>

namespace traceconv {
namespace {

constexpr unsigned kMaxEmbedding = 3;

constexpr LossKind kStackCut{"ir.stack_cut", "dropped the root frames of stacks deeper than 65,535"};
constexpr LossKind kNameCut{"ir.name_cut", "cut event names to 65,535 bytes"};
constexpr LossKind kLateEvent{"ir.late_event", "moved events forward that came after their time had been written"};

}  // namespace

void Intake::read_embedded(std::string_view format, Input& input) {
  if (embedding_ == kMaxEmbedding)
    throw InputError(input.name(), "traces are nested in one another more than three deep");
  struct Nesting {
    unsigned& depth;
    ~Nesting() { --depth; }
  } const nesting{++embedding_};
  formats_.reader_named(format).read(input, *this);
}

void Intake::accept(std::shared_ptr<Chunk> chunk) {
  route_.on_chunk();
  if (chunk->events.empty()) return;
  losses.add(kStackCut, chunk->cut_stacks);
  losses.add(kNameCut, chunk->cut_names);
  const TimeSpan span = route_.tally.add(*chunk);
  span_.include(span);
  if (!contents_are_settled_) note_contents(*chunk);
  if (survey != nullptr) survey->add(*chunk);
  if (route_.rundown != nullptr) route_.rundown->add(*chunk);
  if (route_.links != nullptr) route_.links->add(*chunk);
  if (span.first_ns < released_ns_) move_late_events(*chunk);
  int64_t first_ns = std::max(span.first_ns, released_ns_);
  if (sieve_ != nullptr) {
    chunk = sieve_->sift(std::move(chunk), first_ns);
    if (chunk->events.empty()) return;
    first_ns = std::ranges::min(chunk->events, {}, &Event::time_ns).time_ns;
  }
  if (route_.sorter != nullptr) route_.sorter->add(std::move(chunk), first_ns, route_.input);
}

void Intake::sift_with(Sieve& sieve) {
  sieve_ = &sieve;
  wanted = sieve.wanted();
}

void Intake::finish() {
  flush();
  if (route_.sorter != nullptr) route_.sorter->drain();
  if (sieve_ != nullptr) sieve_->settle(kInt64Max);
  if (skipped != 0) span_.include({last_skipped_ns, last_skipped_ns});
  settle_contents();
}

void Intake::note_contents(const Chunk& chunk) {
  if (chunk.summary.kinds.has(Kind::kSwitch)) catalog.info.has_switches = true;
  if (catalog.info.has_main_samples || !chunk.summary.kinds.has(Kind::kSample)) return;
  for (const Event& event : chunk.events) {
    if (event.kind == Kind::kSample && catalog[event.type].is_main) catalog.info.has_main_samples = true;
  }
}

void Intake::settle_contents() {
  if (std::exchange(contents_are_settled_, true)) return;
  if (!options.events.empty()) catalog.info.has_switches = false;  // They may not be among those chosen.
}

// Writers rely on time order, whatever a damaged input made its reader promise.
void Intake::move_late_events(Chunk& chunk) {
  uint64_t late = 0;
  for (Event& event : chunk.events) {
    late += event.time_ns < released_ns_ ? 1 : 0;
    event.time_ns = std::max(event.time_ns, released_ns_);
  }
  losses.add(kLateEvent, late);
}

void Intake::release(int64_t time_ns) {
  using First = WriterNeeds::First;
  if (embedding_ != 0) return;
  settle_contents();
  if (sieve_ != nullptr) {
    sieve_->settle(time_ns);
    wanted = sieve_->wanted();
  }
  const bool streams = route_.needed_first <= (frames_have_names ? First::kFrameNames : First::kNothing);
  if (!streams || route_.sorter == nullptr || time_ns <= released_ns_) return;
  released_ns_ = time_ns;
  route_.sorter->release(time_ns);
}

}  // namespace traceconv
