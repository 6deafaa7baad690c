#include "readers/ctf/shorten.h"

#include <algorithm>
#include <utility>

namespace traceconv::ctf {
namespace {

bool takes_whole_bytes(const Steps& steps) {
  return std::ranges::all_of(steps, [](const Step& step) {
    return (step.op != Step::kInteger || step.size % 8 == 0) && takes_whole_bytes(step.body);
  });
}

bool is_plain_number(const Step& step) {
  return step.op == Step::kInteger && step.slot == kNoSlot && step.size == step.width * 8U && !step.is_big_endian &&
         !step.is_reversed && !step.is_bool;
}

// The position before the steps is a multiple of `aligned` bits.
void shorten_from(uint64_t aligned, Steps& steps, const std::vector<uint32_t>& slots) {
  Steps result;
  for (Step& step : steps) {
    step.slot = slots[step.slot];
    if (step.op == Step::kAlign) {
      if (step.size <= aligned) continue;
      aligned = step.size;
    } else if (step.op == Step::kInteger) {
      const uint64_t bits = step.size;
      if (aligned >= 8 && is_plain_number(step)) step = {.op = Step::kCopy, .size = step.width};
      aligned = std::min(aligned, bits & (0 - bits));
    } else {
      aligned = std::min<uint64_t>(aligned, takes_whole_bytes(step.body) ? 8 : 1);
      if (step.op == Step::kArray) shorten_from(aligned, step.body, slots);
      for (Step& option : step.body) {
        if (step.op == Step::kSelect) shorten_from(aligned, option.body, slots);
      }
    }
    if (step.op == Step::kArray && step.body.size() == 1 && step.body[0].op == Step::kCopy && step.body[0].size <= 8)
      step = {
          .op = Step::kBlock, .width = static_cast<uint8_t>(step.body[0].size), .slot = step.slot, .size = step.size};
    if (step.op == Step::kCopy && !result.empty() && result.back().op == Step::kCopy) {
      result.back().size += step.size;
    } else {
      result.push_back(std::move(step));
    }
  }
  steps = std::move(result);
}

}  // namespace

void shorten(Steps& steps, const std::vector<uint32_t>& slots) { shorten_from(1, steps, slots); }

}  // namespace traceconv::ctf
