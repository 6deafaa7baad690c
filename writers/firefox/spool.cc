#include "writers/firefox/spool.h"

namespace traceconv::firefox_writer {

void Spool::add_text(List& list, std::string_view bytes) {
  constexpr size_t kBlockBytes = size_t{120} << 10;
  if (list.size++ == 0) {
    list.number = tails_.size();
    tails_.push_back({});
  }
  Tail& tail = tails_[list.number];
  if (!std::exchange(tail.is_held, true)) held_.push_back(list.number);
  held_bytes_ -= tail.bytes.capacity();
  tail.bytes.append(bytes);
  held_bytes_ += tail.bytes.capacity();
  if (tail.bytes.size() >= kBlockBytes) store_tail(tail);
  if (held_bytes_ < most_held_bytes_) return;
  for (const uint32_t number : std::exchange(held_, {})) {
    store_tail(tails_[number]);
    tails_[number].is_held = false;
  }
}

void Spool::store_tail(Tail& tail) {
  constexpr size_t kLongestStart = 1024;
  const std::string_view bytes = tail.bytes.view();
  if (bytes.empty()) return;
  if (tail.blocks.empty() && tail.start.size() + bytes.size() <= kLongestStart) {
    tail.start.insert(tail.start.end(), bytes.begin(), bytes.end());
  } else {
    tail.blocks.push_back(static_cast<uint32_t>(blocks_.size()));
    blocks_.add(bytes);
  }
  held_bytes_ -= std::exchange(tail.bytes, Buffer()).capacity();
}

std::string_view Spool::block(const List& list, size_t index, Buffer& scratch) const {
  const Tail& tail = tails_[list.number];
  std::string_view bytes = tail.bytes.view();
  if (index == 0) {
    bytes = {tail.start.data(), tail.start.size()};
    PagedMemory::note_use(bytes.data());
  } else if (index <= tail.blocks.size()) {
    bytes = blocks_.get(tail.blocks[index - 1], scratch);
  }
  if (bytes.empty()) return bytes;
  if (bytes.data() == scratch.data()) return bytes;
  scratch.clear();
  scratch.append(bytes);
  return scratch.view();
}

}  // namespace traceconv::firefox_writer
