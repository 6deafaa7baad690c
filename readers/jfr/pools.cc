#include "readers/jfr/pools.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/ir/limits.h"
#include "readers/jfr/loss_kinds.h"
#include "readers/jfr/wire.h"

namespace traceconv::jfr {

Pools::Pools(const Input& input, const Metadata& metadata, std::span<const Extent> checkpoints, MemoryBudget& budget,
             Losses& losses)
    : stacks(metadata), input_(input), metadata_(metadata), charge_(budget, "stacks and names of one chunk") {
  uint64_t bytes = 0;
  for (const Extent checkpoint : checkpoints) bytes += checkpoint.size();
  entries_.reserve(std::min(bytes, kMostHeld) / sizeof(Entry));
  held_.room(std::min(bytes, kMostHeld));
  stacks.reserve(std::min(bytes / 4, kMostHeld / 3));
  for (const Extent checkpoint : checkpoints) {
    Window window(input, checkpoint);
    bool is_cut = true;  // That is reported already.
    try {
      ByteCursor in = window.at(checkpoint.begin, kLongestNumber);
      is_cut = read_number(in, "a checkpoint's size") > checkpoint.size();
      read_checkpoint(window, checkpoint);
    } catch (const InputError& error) {
      if (!is_cut) losses.add(kBadPool, input.place(error.offset()), 1, error.cause());
    }
  }
}

ByteCursor Pools::value(uint32_t entry, Buffer& scratch) const {
  const Entry& found = entries_[entry];
  if (found.is_held != 0) return {{held_.data() + found.at, found.size}, input_.place(0)};
  scratch.clear();
  input_.read_at(found.at, scratch, found.size);
  return {scratch.view(), input_.place(found.at)};
}

void Pools::read_checkpoint(Window& window, Extent checkpoint) {
  constexpr uint64_t kLongestHead = 8 * kLongestNumber;
  ByteCursor in = window.at(checkpoint.begin, kLongestHead);
  skip_numbers(in, 5);  // Size, type, time, duration, and the way to the checkpoint before.
  in.skip(1, "a checkpoint's kind");
  uint64_t pools = read_number(in, "the number of pools");
  uint64_t offset = in.place().offset;
  for (; pools != 0; --pools) {
    in = window.at(offset, kLongestHead);
    const uint64_t id = read_number(in, "a pool's class");
    const Class* type = metadata_.find(id);
    if (type == nullptr) in.fail(fmt::format("a pool is of class {}, which the metadata lacks", id));
    uint64_t entries = read_number(in, "a pool's size");
    for (offset = in.place().offset; entries != 0; --entries)
      offset = read_entry(*type, window, {offset, checkpoint.end});
  }
  if (offset != checkpoint.end) throw InputError(input_.place(offset), "a checkpoint is longer than its pools");
}

// Returns where the entry ends. Nothing states its size, so one that the window cuts is tried again with more.
uint64_t Pools::read_entry(const Class& type, Window& window, Extent rest) {
  const bool is_stack = &type == metadata_.stack_class;
  uint64_t key = 0;
  bool is_new = false;
  Stacks::Stack stack;
  std::string_view bytes;
  uint64_t end = 0;
  for (uint64_t wanted = Window::kReadAhead / 16; end == 0; wanted *= 4) {
    ByteCursor in = window.at(rest.begin, wanted);
    const uint64_t available = in.remaining();
    try {
      key = read_number(in, "a pool's key");
      is_new = find(type, key) == kNull;  // The JDK too keeps the first.
      bytes = in.rest();
      if (is_stack && is_new && !stacks.needs_pools() && stacks.frame_bytes() < kMostHeld) {
        stack = stacks.read(in, nullptr);
      } else {
        skip_value(type, in);
      }
      bytes.remove_suffix(in.remaining());
      end = in.place().offset;
    } catch (const InputError&) {
      if (available == rest.size() || wanted >= kMaxRecordSize) throw;
    }
  }
  if (!is_new) return end;
  // Strings are mostly data, and leave room for names.
  const bool is_held =
      !is_stack && held_.size() + bytes.size() <= (&type == metadata_.string_class ? kMostHeld / 2 : kMostHeld);
  index_.insert(hash_pair(key, type.index), static_cast<uint32_t>(entries_.size()));
  entries_.push_back({key, is_held ? held_.size() : end - bytes.size(), static_cast<uint32_t>(bytes.size()), type.index,
                      is_held ? 1U : 0U, stack});
  if (is_held) held_.append(bytes);
  charge_.set(held_.size() + stacks.memory() + entries_.size() * sizeof(Entry) + index_.memory());
  return end;
}

}  // namespace traceconv::jfr
