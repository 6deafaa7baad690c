#include "converter/ir/losses.h"

#include <mutex>
#include <utility>

#include "converter/base/text/text.h"

namespace traceconv {
namespace {

constexpr size_t kMaxLossNameSize = 500;

void note_place(Loss& loss, uint64_t offset, std::string_view cause) {
  if (loss.first_offset &&
      std::pair(*loss.first_offset, std::string_view(loss.first_cause)) <= std::pair(offset, cause))
    return;
  loss.first_offset = offset;
  loss.first_cause = cause;
}

// Keeps the names that sort first, so the same ones stay whatever the order of arrival.
void count_name(Loss& loss, std::string_view name, uint64_t count) {
  name = cut_utf8(name, kMaxLossNameSize);
  const auto place = loss.by_name.lower_bound(name);
  if (place != loss.by_name.end() && place->first == name) {
    place->second += count;
  } else if (loss.by_name.size() < Losses::kMaxNames || place != loss.by_name.end()) {
    loss.by_name.emplace_hint(place, name, count);
    if (loss.by_name.size() > Losses::kMaxNames) loss.by_name.erase(std::prev(loss.by_name.end()));
  }
}

}  // namespace

struct Losses::State {
  Loss& count(const LossKind& kind, uint64_t count) {
    auto found = by_id.find(kind.id);
    if (found == by_id.end()) {
      found = by_id.emplace(kind.id, Loss{std::string(kind.id), std::string(kind.message), kind.severity}).first;
    }
    Loss& loss = found->second;
    if (kind.severity > loss.severity) {  // An id is as grave as its gravest case.
      loss.severity = kind.severity;
      loss.message = kind.message;
    }
    if (__builtin_add_overflow(loss.count, count, &loss.count)) loss.count = UINT64_MAX;
    return loss;
  }

  std::mutex mutex;
  std::map<std::string, Loss, std::less<>> by_id;
};

Losses::Losses() : state_(std::make_unique<State>()) {}
Losses::~Losses() = default;

void Losses::add(const LossKind& kind, uint64_t count) {
  if (count == 0) return;
  const std::lock_guard lock(state_->mutex);
  state_->count(kind, count);
}

void Losses::add(const LossKind& kind, Place place, uint64_t count, std::string_view cause) {
  if (count == 0) return;
  const std::lock_guard lock(state_->mutex);
  note_place(state_->count(kind, count), place.offset, cause);
}

void Losses::add_named(const LossKind& kind, std::string_view name, uint64_t count, std::optional<Place> place) {
  if (count == 0) return;
  const std::lock_guard lock(state_->mutex);
  Loss& loss = state_->count(kind, count);
  count_name(loss, name, count);
  if (place) note_place(loss, place->offset, {});
}

void Losses::add(const Loss& loss) {
  if (loss.count == 0) return;
  const std::lock_guard lock(state_->mutex);
  Loss& sum = state_->count({loss.id, loss.message, loss.severity}, loss.count);
  if (loss.first_offset) note_place(sum, *loss.first_offset, loss.first_cause);
  for (const auto& [name, count] : loss.by_name) count_name(sum, name, count);
}

void Losses::take(Losses& other) {
  for (const Loss& loss : other.list()) add(loss);
  other.clear();
}

void Losses::clear() {
  const std::lock_guard lock(state_->mutex);
  state_->by_id.clear();
}

std::vector<Loss> Losses::list() const {
  const std::lock_guard lock(state_->mutex);
  std::vector<Loss> losses;
  losses.reserve(state_->by_id.size());
  for (const auto& entry : state_->by_id) losses.push_back(entry.second);
  return losses;
}

}  // namespace traceconv
