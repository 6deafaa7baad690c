#include "converter/base/text/line_blocks.h"

#include <algorithm>

namespace traceconv {

bool LineBlocks::next(LineBlock& block) {
  constexpr size_t kStep = 128 << 10;
  Buffer& text = block.text_;
  text.clear();
  text.append(carried_.view());
  carried_.clear();
  uint64_t dropped = 0;
  while (!has_ended_) {
    const size_t searched = text.size();
    has_ended_ = append_from(text_, text, kStep) < kStep;
    // A line that was cut ends its block, which keeps the offsets of the next lines right.
    const std::string_view fresh = text.view().substr(searched);
    const size_t end = dropped != 0 ? fresh.find(next_.line_end) : fresh.rfind(next_.line_end);
    if (end != fresh.npos && (!has_ended_ || dropped != 0)) {
      carried_.append(fresh.substr(end + 1));
      text.truncate(searched + end + 1);
      break;
    }
    constexpr size_t kMarkAndReturn = 4;
    if (end == fresh.npos && searched > next_.longest_line + kStep + kMarkAndReturn) {
      dropped += fresh.size();
      text.truncate(searched);
    }
  }
  block.rest_ = text.view();
  block.offset_ = next_.offset;
  block.number_ = next_.number;
  block.line_end_ = next_.line_end;
  next_.offset += text.size() + dropped;
  next_.number += count_byte(text.view(), next_.line_end);
  return !text.empty();
}

uint64_t count_byte(std::string_view text, char byte) {
  using Lanes = unsigned char __attribute__((vector_size(16)));
  constexpr size_t kStep = 4 * sizeof(Lanes);
  constexpr size_t kStepsBeforeOverflow = 63;
  const auto wanted = static_cast<unsigned char>(byte);
  const auto matches_at = [wanted](const char* at) { return std::bit_cast<Lanes>(load<Lanes>(at) == wanted); };
  uint64_t count = 0;
  while (text.size() >= kStep) {
    Lanes sums{};
    for (size_t steps = std::min(text.size() / kStep, kStepsBeforeOverflow); steps > 0; --steps) {
      const char* at = text.data();
      sums -= matches_at(at) + matches_at(at + 16) + matches_at(at + 32) + matches_at(at + 48);
      text.remove_prefix(kStep);
    }
    for (size_t lane = 0; lane < sizeof(Lanes); ++lane) count += sums[lane];
  }
  return count + std::count(text.begin(), text.end(), byte);
}

}  // namespace traceconv
