#include "converter/base/text/text.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <string>

#include "converter/base/text/line_blocks.h"

namespace traceconv {
namespace {

std::string as_utf16(std::u16string_view text, ByteOrder order) {
  Buffer bytes;
  for (const char16_t unit : text) bytes.put(order == ByteOrder::kLittle ? unit : byte_swap(unit));
  return std::string(bytes.view());
}

std::string text_of(const std::string& bytes, BareReturns returns = BareReturns::kEndLines) {
  const auto input = Input::from_bytes("in", bytes);
  const auto source = open_text(*input, returns);
  Buffer text;
  while (append_from(*source, text, 1000) != 0) continue;
  return std::string(text.view());
}

// "NUMBER@OFFSET:TEXT" for each line, with a "$" if it has an end.
std::string lines_of(const std::string& bytes, const LineBlocks::Options& options) {
  const auto input = Input::from_bytes("in", bytes);
  const auto source = open_text(*input);
  LineBlocks blocks(*source, options);
  std::string seen;
  for (LineBlock block; blocks.next(block);) {
    EXPECT_LT(block.text().size(), options.longest_line + (1 << 20));
    for (NumberedLine line; block.next(line);) {
      const std::string_view text = line.text.size() > options.longest_line ? "(long)" : line.text;
      seen += fmt::format("{}@{}:{}{} ", line.number, line.offset, text, line.has_end ? "$" : "");
    }
  }
  return seen;
}

TEST(OpenText, GivesUtf8) {
  for (const ByteOrder order : {ByteOrder::kLittle, ByteOrder::kBig}) {
    EXPECT_EQ(text_of(as_utf16(u"\ufeffé€😀\r\n", order)), "\ufeffé€😀\r\n");
    EXPECT_EQ(text_of(as_utf16(u"\ufeff\xdc00-\xd800\xd800\xdc00\xdc00-", order)), "\ufeff�-�\U00010000�-");
    // The halves of the last character arrive in two reads.
    const size_t filler = Input::kHeadSize / 2 - 2;
    EXPECT_EQ(text_of(as_utf16(u"\ufeff" + std::u16string(filler, u'x') + u"😀", order)),
              "\ufeff" + std::string(filler, 'x') + "😀");
  }
  EXPECT_EQ(text_of("caf\xe9\n"), "caf\xe9\n");
}

TEST(OpenText, EndsLinesAtReturnsOnlyWithoutLineFeeds) {
  EXPECT_EQ(text_of("a\rb\r"), "a\nb\n");
  EXPECT_EQ(text_of("a\rb\r", BareReturns::kStay), "a\rb\r");
  EXPECT_EQ(text_of("a\rb\n"), "a\rb\n");
  const std::string split_by_head = std::string(Input::kHeadSize - 1, 'x') + "\r\n";
  EXPECT_EQ(text_of(split_by_head), split_by_head);
}

TEST(OpenText, ShowsItsHeadWithoutAMark) {
  for (const std::string& bytes : {std::string("\ufeffa\rb"), as_utf16(u"\ufeffa\rb", ByteOrder::kBig)}) {
    Buffer storage;
    EXPECT_EQ(text_head(*Input::from_bytes("in", bytes), storage), "a\nb");
  }
}

TEST(LineBlocks, NumbersAndPlacesLines) {
  EXPECT_EQ(lines_of("", {.longest_line = 9}), "");
  EXPECT_EQ(lines_of("\ufeffa\r\n\n\ufeffb\nc", {.longest_line = 9}), "1@0:a$ 2@6:$ 3@7:b$ 4@12:c ");
  EXPECT_EQ(lines_of("a\nb\n", {.longest_line = 9, .offset = 100, .number = 7}), "7@100:a$ 8@102:b$ ");
  EXPECT_EQ(lines_of({"a\nb\r\0c", 6}, {.longest_line = 9, .line_end = '\0'}), "1@0:a\nb\r$ 2@5:c ");
}

TEST(LineBlocks, KeepsCountAcrossBlocksAndLongLines) {
  std::string text;
  std::string wanted;
  for (int number = 1; number <= 60'000; ++number) {
    const bool is_long = number % 20'000 < 2 || number == 59'990;
    const std::string line = is_long ? std::string(3'000'000, 'x') : std::to_string(number);
    wanted += fmt::format("{}@{}:{}$ ", number, text.size(), is_long ? "(long)" : line);
    text += line + "\n";
  }
  wanted += fmt::format("60001@{}:last ", text.size());
  EXPECT_TRUE(lines_of(text + "last", {.longest_line = 9}) == wanted);
}

TEST(Utf16, IsWrittenAtAnyAlignment) {
  Buffer units;
  units.push('-');
  append_utf16(units, "aé😀");
  EXPECT_EQ(units.view(), "-" + as_utf16(u"aé😀", ByteOrder::kLittle));
}

TEST(Printable, EscapesWhatATerminalWouldObey) {
  EXPECT_EQ(printable("é\x1b[1m\xff\u202e\u0085\xe2\x82"), "é\\x1b[1m\\xff\\u202e\\u0085\\xe2\\x82");
}

}  // namespace
}  // namespace traceconv
