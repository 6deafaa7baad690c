#include "readers/pw_kernel/tokens.h"

#include <algorithm>

#include "converter/base/text/text.h"
#include "converter/ir/limits.h"

namespace traceconv::pw_kernel {
namespace {

constexpr uint32_t kEntryMagic = 0xbaa98dee;
constexpr size_t kEntryHeaderSize = 16;
constexpr size_t kMaxTextsOfToken = 8;
constexpr size_t kBytesPerText = 128;

}  // namespace

uint64_t Tokens::add_section(std::string_view bytes) {
  uint64_t damaged_places = 0;
  bool is_in_damage = false;
  while (!bytes.empty()) {
    const size_t size = add_entry(bytes);
    if (size != 0) {
      is_in_damage = false;
    } else if (bytes.front() != '\0' && !std::exchange(is_in_damage, true)) {  // Zeros are a linker's padding.
      ++damaged_places;
    }
    bytes.remove_prefix(std::max<size_t>(size, 1));
  }
  return damaged_places;
}

// The magic, the token, the sizes of the domain and the text, and then both, each with its NUL.
size_t Tokens::add_entry(std::string_view bytes) {
  if (bytes.size() < kEntryHeaderSize) return 0;
  const ByteOrder order = load<uint32_t>(bytes.data()) == kEntryMagic ? ByteOrder::kLittle : ByteOrder::kBig;
  const auto word = [&](size_t index) { return load<uint32_t>(&bytes[index * sizeof(uint32_t)], order); };
  const uint64_t text_start = kEntryHeaderSize + uint64_t{word(2)};
  const uint64_t size = text_start + word(3);
  if (word(0) != kEntryMagic || word(2) == 0 || word(3) == 0 || size > bytes.size()) return 0;
  if (bytes[text_start - 1] != '\0' || bytes[size - 1] != '\0') return 0;
  if (bytes[kEntryHeaderSize] != '\0') return size;

  // One byte over the limit, so that the cut of the name is counted.
  const std::string_view text = until_nul(bytes.substr(text_start, kMaxNameSize + 1));
  std::vector<std::string>& texts = texts_[word(1)];
  if (texts.size() < kMaxTextsOfToken && std::find(texts.begin(), texts.end(), text) == texts.end()) {
    texts.emplace_back(text);
    memory_ += kBytesPerText + text.size();
  }
  return size;
}

std::optional<Message> Tokens::format(uint32_t token, std::string_view arguments, size_t word_size) const {
  const auto found = texts_.find(token);
  if (found == texts_.end()) return std::nullopt;
  std::optional<Message> best;
  for (const std::string& text : found->second) {
    Message message = format_message(text, arguments, word_size);
    message.format = text;
    if (!best || message.fit < best->fit) best = std::move(message);
  }
  return best;
}

}  // namespace traceconv::pw_kernel
