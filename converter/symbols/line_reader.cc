#include "converter/symbols/line_reader.h"

#include <charconv>
#include <memory>

#include "converter/base/text/line_blocks.h"

namespace traceconv::symbols {
namespace {

class TableSource final : public ByteSource {
 public:
  explicit TableSource(const File& file) : file_(file) {}
  size_t read(char* to, size_t size) override { return file_.read(to, size); }

 private:
  const File& file_;
};

}  // namespace

void for_each_line(const File& file, const std::function<bool(std::string_view, uint64_t)>& visit) {
  constexpr size_t kLongestLine = size_t{1} << 16;
  const std::unique_ptr<Input> input = Input::from_source(file.name(), std::make_unique<TableSource>(file), "");
  const std::unique_ptr<ByteSource> text = open_text(*input);
  LineBlocks blocks(*text, {.longest_line = kLongestLine});
  for (LineBlock block; blocks.next(block);) {
    for (NumberedLine line; block.next(line);) {
      if (!visit(line.text.substr(0, kLongestLine), line.offset)) return;
    }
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
