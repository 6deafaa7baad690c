#include "readers/perfetto/copy/pairing.h"

namespace traceconv::perfetto::cut {
namespace {

// Sorts the steps, and returns how many at their front came before `id`.
size_t count_due(std::vector<Pairing::Step>& steps, uint64_t id) {
  if (!std::ranges::is_sorted(steps, {}, &Pairing::Step::at)) std::ranges::stable_sort(steps, {}, &Pairing::Step::at);
  return std::ranges::find_if(steps, [id](const Pairing::Step& step) { return step.at.id >= id; }) - steps.begin();
}

}  // namespace

void Pairing::pair_up_to(uint64_t id) {
  size_t steps = 0;
  for (auto track = tracks_.begin(); track != tracks_.end();) {
    pair(track.value(), id);
    const size_t left = track->second.waiting.size() + track->second.open.size();
    steps += left;
    track = left == 0 ? tracks_.erase(track) : std::next(track);
  }
  const size_t due = count_due(binder_, id);
  for (size_t i = 0; i < due; ++i) follow_binder(binder_[i]);
  binder_.erase(binder_.begin(), binder_.begin() + static_cast<ptrdiff_t>(due));
  charge_.set(2 * sizeof(Step) * (steps + binder_.size()) + 2 * sizeof(Track) * (tracks_.size() + sent_.size()));
}

// An end without a begin goes on waiting, as a thread that is idle hands in its events late.
void Pairing::pair(Track& track, uint64_t id) {
  constexpr size_t kMaxStrayEnds = 4;
  std::vector<Step>& steps = track.waiting;
  const size_t due = count_due(steps, id);
  size_t strays = 0;
  for (size_t i = 0; i < due; ++i) {
    if (steps[i].role == Role::kBegin) {
      track.open.push_back(steps[i]);
    } else if (!track.open.empty() && track.open.back().at < steps[i].at) {
      found_(std::array{track.open.back(), steps[i]}, true);
      track.open.pop_back();
    } else if (strays < kMaxStrayEnds) {
      steps[strays++] = steps[i];
    }
  }
  steps.erase(steps.begin() + static_cast<ptrdiff_t>(strays), steps.begin() + static_cast<ptrdiff_t>(due));
  if (steps.capacity() > 4 * steps.size()) steps.shrink_to_fit();
}

void Pairing::follow_binder(const Step& step) {
  if (step.role != Role::kReceipt) {
    Call& call = sent_[step.key];
    if (std::vector<Call>& served = served_[step.tid]; step.role == Role::kReply && !served.empty()) {
      call = std::move(served.back());
      served.pop_back();
    }
    return call.push_back(step);
  }
  const auto sent = sent_.find(step.key);
  if (sent == sent_.end()) return;
  Call call = std::move(sent.value());
  sent_.erase(sent);
  const bool awaits_reply = call.back().role == Role::kCall;
  call.push_back(step);
  if (awaits_reply) return served_[step.tid].push_back(std::move(call));
  found_(call, true);
}

void Pairing::finish() {
  pair_up_to(UINT64_MAX);
  for (const auto& track : tracks_) {
    for (const Step& begin : track.second.open) found_({&begin, 1}, false);
  }
  for (const auto& call : sent_) {
    if (call.second.front().role == Role::kCall) found_(call.second, false);
  }
  for (const auto& thread : served_) {
    for (const Call& call : thread.second) found_(call, false);
  }
}

}  // namespace traceconv::perfetto::cut
