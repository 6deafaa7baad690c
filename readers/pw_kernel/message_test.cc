#include "readers/pw_kernel/message.h"

#include <gtest/gtest.h>

#include "app/testing/harness.h"
#include "readers/pw_kernel/tokens.h"

namespace traceconv::pw_kernel {
namespace {

using test::Bytes;

Bytes numbers(std::initializer_list<int64_t> values) {
  Bytes bytes;
  for (const int64_t value : values) bytes.varint(zigzag(value));
  return bytes;
}

Bytes real(float value) { return Bytes().u32(std::bit_cast<uint32_t>(value)); }

TEST(PwKernelMessage, FormatsLikePrintf) {
  const struct {
    const char* format;
    Bytes arguments;
    std::string text;
    Fit fit = Fit::kExact;
    size_t word_size = 4;
  } cases[] = {
      {"100%% plain", Bytes().zeros(8), "100% plain"},
      {"%d %i %+d % d", numbers({-20, 0, 5, 7}), "-20 0 +5  7"},
      {"[%5d|%-5d|%05d|%6.3d]", numbers({-1, 2, -3, 4}), "[   -1|2    |-0003|   004]"},
      {"%lld", numbers({kInt64Min}), "-9223372036854775808"},
      {"%u %llu", numbers({-1, -1}), "4294967295 18446744073709551615"},
      {"%lx", numbers({-1}), "ffffffff"},
      {"%zx", numbers({-1}), "ffffffffffffffff", Fit::kExact, 8},
      {"%#x %#010x %#X %#o", numbers({0, 0, 171, 8}), "0x0 0x00000000 0XAB 010"},
      {"%p", numbers({0xbeef}), "0x0000BEEF"},
      {"%c%c%c", numbers({'a', 0xe9, -1}), "a\u00e9\ufffd"},
      {"[%*d|%.*s]", numbers({-3, 1, 1}).u8(2).raw("ab"), "[1  |a]"},
      {"%999999999999d", numbers({1}), std::string(254, ' ') + "1"},
      {"%f", real(1.5F), "1.500000"},
      {"%07.2f", real(-2.25F), "-002.25"},
      {"%.1E", real(1234), "1.2E+03"},
      {"%g", real(0.5F), "0.5"},
      {"%05f", Bytes().u32(0x7f800000), "  inf"},
      {"%s!", Bytes().u8(2).raw("ab").zeros(5), "ab!"},
      {"%s", Bytes().u8(1).u8(0xff), "\ufffd"},
      {"%n %y {} %", Bytes(), "%n %y {} %"},
      {"%s", Bytes().u8(0x82).raw("a\xc3"), "a[...]", Fit::kCut},
      {"%s %d", Bytes().u8(100).raw("abc"), "abc[...] %d", Fit::kCut},
      {"%d %#x %u", numbers({1}).u8(0x80), "1 %#x %u", Fit::kCut},
      {"%f %d", Bytes().u8(2), "%f %d", Fit::kCut},
      {"%d", Bytes().raw(std::string(20, '\xff')), "%d", Fit::kCut},
      {"%d", numbers({1, 2}), "1", Fit::kLeftOver},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.format);
    const Message message = format_message(c.format, c.arguments.str(), c.word_size);
    EXPECT_EQ(message.text, c.text);
    EXPECT_EQ(message.fit, c.fit);
  }
}

std::string entry(uint32_t token, std::string_view domain, std::string_view text,
                  ByteOrder order = ByteOrder::kLittle) {
  Bytes bytes(order);
  bytes.u32(0xbaa98dee).u32(token).u32(domain.size() + 1).u32(text.size() + 1);
  return bytes.raw(domain).u8(0).raw(text).u8(0).str();
}

std::string text_of(const Tokens& tokens, uint32_t token, const Bytes& arguments = Bytes()) {
  return tokens.format(token, arguments.str(), 4).value_or(Message{"unknown"}).text;
}

TEST(PwKernelTokens, ChoosesByDomainAndArguments) {
  Tokens tokens;
  EXPECT_EQ(tokens.add_section(entry(1, "log", "other domain") + entry(2, "", "none") + std::string(3, '\0') +
                               entry(2, "", "one %d", ByteOrder::kBig)),
            0U);
  EXPECT_EQ(text_of(tokens, 1), "unknown");
  EXPECT_EQ(text_of(tokens, 2, Bytes().zeros(8)), "none");
  EXPECT_EQ(text_of(tokens, 2, numbers({7}).zeros(7)), "one 7");
}

TEST(PwKernelTokens, ResumesAfterDamage) {
  const std::string huge = Bytes().u32(0xbaa98dee).u32(9).u32(UINT32_MAX).u32(UINT32_MAX).str();
  Tokens tokens;
  EXPECT_EQ(tokens.add_section(huge + entry(1, "", "kept") + entry(2, "", "cut").substr(0, 19)), 2U);
  EXPECT_EQ(text_of(tokens, 1), "kept");
  EXPECT_EQ(text_of(tokens, 2), "unknown");
}

}  // namespace
}  // namespace traceconv::pw_kernel
