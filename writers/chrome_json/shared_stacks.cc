#include "writers/chrome_json/shared_stacks.h"

#include "writers/common/json_text.h"

namespace traceconv::chrome_json_writer {

uint32_t SharedStacks::id_of(std::span<const FrameId> stack) {
  constexpr uint64_t kFirstFrames = 100'000;
  constexpr size_t kMaxMemory = size_t{8} << 20;
  if (inline_frames_ < kFirstFrames) {
    inline_frames_ += stack.size();
    return kInline;
  }
  const std::string_view key = bytes_of(stack);
  const uint64_t hash = hash_bytes(key);
  if (const uint32_t known = stacks_.find(key, hash); known != IndexTable::kAbsent) return leaves_[known];
  if (stacks_.memory() + names_.memory() + nodes_.memory() > kMaxMemory) return kInline;
  stacks_.add(key, hash);
  return leaves_.emplace_back(add(stack));
}

uint32_t SharedStacks::add(std::span<const FrameId> stack) {
  uint32_t id = 0;
  for (size_t i = stack.size(); i-- > 0;) {
    for_each_name(catalog_, catalog_[stack[i]], inlines_, [&](std::string_view name) {
      const Node node{id, names_.add(name).index};
      id = nodes_.add(bytes_of(std::span<const Node>(&node, 1))).index + 1;
    });
  }
  return id;
}

void SharedStacks::write(Buffer& text, Output& output) const {
  constexpr size_t kPieceBytes = size_t{256} << 10;
  text.push('{');
  for (uint32_t index = 0; index < nodes_.size(); ++index) {
    if (text.size() >= kPieceBytes) {
      output.write(text.view());
      text.clear();
    }
    const auto node = load<Node>(nodes_[index].data());
    text.advance_to(store_unsigned(store_bytes(text.room(2 * kMaxNumberSize), "\n\""), index + 1));
    text.append(R"(":{"name":)");
    append_json_string(text, names_[node.name]);
    if (node.parent != 0)
      text.advance_to(store_unsigned(store_bytes(text.room(2 * kMaxNumberSize), ",\"parent\":"), node.parent));
    text.append("},");
  }
  close_list(text, '}');
}

}  // namespace traceconv::chrome_json_writer
