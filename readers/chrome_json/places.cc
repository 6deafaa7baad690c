#include "readers/chrome_json/places.h"

#include "readers/chrome_json/window.h"

namespace traceconv::chrome_json {

int64_t Places::number(const Value& id) {
  if (id.kind == ValueKind::kString) return number_of_label(id.bytes);
  const int64_t number = id.as_int();
  if (number < kFirstLabel || high_numbers_.contains(number)) return number;
  if (number < next_label_) return number_of_label(std::to_string(number));  // A label has taken it.
  high_numbers_.insert(number);
  update_charge();
  return number;
}

int64_t Places::number_of_label(std::string_view label) {
  const StringIndex::Entry entry = labels_.add(label);
  if (entry.is_new) {
    while (high_numbers_.contains(next_label_)) ++next_label_;
    label_numbers_.push_back(next_label_++);
    update_charge();
  }
  return label_numbers_[entry.index];
}

ProcessId Places::process(const Value& pid) {
  const ProcessId id = trace_.threads.process(number(pid));
  if (pid.kind == ValueKind::kString && trace_.catalog[id].name.empty()) trace_.catalog.edit(id).name = pid.bytes;
  return id;
}

TrackId Places::thread(const Value& pid, const Value& tid) {
  const int64_t pid_number = trace_.catalog[process(pid)].pid;
  return named(trace_.threads.thread(pid_number, number(tid)), tid);
}

TrackId Places::named(TrackId thread, const Value& tid) {
  if (tid.kind == ValueKind::kString && trace_.catalog[thread].name.empty())
    trace_.catalog.edit(thread).name = tid.bytes;
  return thread;
}

TrackId Places::track(std::string_view key) {
  ValueReader parts(key);
  const auto kind = static_cast<TrackKey>(parts.byte());
  if (kind == TrackKey::kGlobal) return trace_.threads.global_track();
  if (kind == TrackKey::kCounter) return counter(key, parts);
  const Value first = parts.value();
  if (kind == TrackKey::kProcess) return trace_.threads.process_track(trace_.catalog[process(first)].pid);
  if (kind == TrackKey::kTidOnly) return named(trace_.threads.thread(number(first)), first);
  return thread(first, parts.value());
}

TrackId Places::counter(std::string_view key, ValueReader& parts) {
  const StringIndex::Entry entry = counter_keys_.add(key);
  if (entry.is_new) {
    Track track{.kind = TrackKind::kCounter, .process = process(parts.value())};
    track.name = parts.value().bytes;
    track.series = parts.value().bytes;
    counters_.push_back(trace_.catalog.add(std::move(track)));
    update_charge();
  }
  return counters_[entry.index];
}

void Places::update_charge() {
  constexpr size_t kBytesPerNumber = 48;
  charge_.set(labels_.memory() + counter_keys_.memory() + high_numbers_.size() * kBytesPerNumber);
}

}  // namespace traceconv::chrome_json
