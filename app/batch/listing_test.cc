#include "app/batch/listing.h"

#include <gtest/gtest.h>

#include "converter/base/text/text.h"

namespace traceconv::batch {
namespace {

using namespace std::string_view_literals;
using Paths = std::vector<std::string>;

std::string utf16_of(std::string_view text) {
  Buffer units;
  append_utf16(units, text);
  return std::string(units.view());
}

TEST(PathList, IsReadAsAnyText) {
  EXPECT_EQ(parse_path_list(utf16_of("\ufeff/a/é.json\r\n\r\nb\r\n")), (Paths{"/a/é.json", "b"}));
  EXPECT_EQ(parse_path_list("\xfe\xff\0/\0a\0\n\0b"sv), (Paths{"/a", "b"}));
  EXPECT_EQ(parse_path_list("a b\rc\r"), (Paths{"a b", "c"}));
  EXPECT_EQ(parse_path_list(".\0./a\rb\0c\0./d\0"sv), (Paths{".", "./a\rb", "c", "./d"}));
}

TEST(PathList, IsNotTakenApartAtTheZerosOfWideCharacters) {
  EXPECT_THROW(parse_path_list(utf16_of("/traces/a\n")), UsageError);
  EXPECT_THROW(parse_path_list(utf16_of("a.json\n")), UsageError);
  EXPECT_THROW(parse_path_list("\xff\xfe\0\0/\0\0\0a\0\0\0"sv), UsageError);
}

}  // namespace
}  // namespace traceconv::batch
