#include "converter/base/buffer.h"

#include <algorithm>
#include <new>

namespace traceconv {

void Buffer::grow(size_t bytes) {
  const size_t used = size();
  if (bytes > std::numeric_limits<size_t>::max() / 4) throw std::bad_alloc();
  const size_t wanted = std::max({used + bytes, capacity() + capacity() / 2, size_t{64}});
  auto* grown = static_cast<char*>(std::realloc(begin_, wanted));
  if (grown == nullptr) throw std::bad_alloc();
  begin_ = grown;
  end_ = grown + used;
  limit_ = grown + wanted;
}

void Buffer::drop_front(size_t bytes) {
  if (bytes == 0) return;
  std::memmove(begin_, begin_ + bytes, size() - bytes);
  end_ -= bytes;
}

}  // namespace traceconv
