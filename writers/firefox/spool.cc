#include "writers/firefox/spool.h"

namespace traceconv::firefox_writer {

void Spool::add_text(List& list, std::string_view bytes) {
  constexpr size_t kBlockBytes = size_t{120} << 10;
  if (list.size++ == 0) {
    list.number = tails_.size();
    tails_.push_back({});
  }
  Tail& tail = tails_[list.number];
  held_bytes_ -= tail.bytes.capacity();
  tail.bytes.append(bytes);
  held_bytes_ += tail.bytes.capacity();
  if (tail.bytes.size() >= kBlockBytes) store_tail(tail);
  if (held_bytes_ < most_held_bytes_) return;
  for (Tail& each : tails_) store_tail(each);
}

void Spool::store_tail(Tail& tail) {
  if (tail.bytes.empty()) return;
  tail.blocks.push_back(static_cast<uint32_t>(blocks_.size()));
  blocks_.add(tail.bytes.view());
  held_bytes_ -= std::exchange(tail.bytes, Buffer()).capacity();
}

std::string_view Spool::block(const List& list, size_t index, Buffer& scratch) const {
  const Tail& tail = tails_[list.number];
  const std::string_view bytes =
      index < tail.blocks.size() ? blocks_.get(tail.blocks[index], scratch) : tail.bytes.view();
  if (bytes.data() == scratch.data()) return bytes;
  scratch.clear();
  scratch.append(bytes);
  return scratch.view();
}

}  // namespace traceconv::firefox_writer
