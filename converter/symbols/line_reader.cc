#include "converter/symbols/line_reader.h"

#include <charconv>
#include <cstring>
#include <string>

namespace traceconv::symbols {

void for_each_line(const File& file, const std::function<bool(std::string_view, uint64_t)>& visit) {
  constexpr size_t kBlockSize = size_t{1} << 16;
  std::string block(kBlockSize, '\0');
  uint64_t block_offset = 0;
  size_t kept = 0;
  bool inside_cut_line = false;
  const auto emit = [&](std::string_view line) {
    if (inside_cut_line) return true;
    const uint64_t offset = block_offset + (line.data() - block.data());
    if (offset == 0 && line.starts_with("\xef\xbb\xbf")) return visit(line.substr(3, line.find('\r') - 3), 3);
    if (line.ends_with('\r')) line.remove_suffix(1);
    return visit(line, offset);
  };
  while (true) {
    const size_t size = kept + file.read(block.data() + kept, kBlockSize - kept);
    std::string_view rest(block.data(), size);
    for (size_t end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
      if (!emit(rest.substr(0, end))) return;
      inside_cut_line = false;
      rest.remove_prefix(end + 1);
    }
    if (size < kBlockSize || rest.size() == kBlockSize) {
      if ((!rest.empty() && !emit(rest)) || size < kBlockSize) return;
      inside_cut_line = true;
      rest.remove_prefix(rest.size());
    }
    kept = rest.size();
    std::memmove(block.data(), rest.data(), kept);
    block_offset += size - kept;
  }
}

std::optional<uint64_t> take_hex_field(std::string_view& line) {
  if (line.starts_with("0x") || line.starts_with("0X")) line.remove_prefix(2);
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), value, 16);
  line.remove_prefix(end - line.data());
  const size_t size = line.size();
  while (line.starts_with(' ') || line.starts_with('\t')) line.remove_prefix(1);
  if (error != std::errc() || line.size() == size) return std::nullopt;
  return value;
}

}  // namespace traceconv::symbols
