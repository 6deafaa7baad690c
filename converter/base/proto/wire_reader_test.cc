#include "converter/base/proto/wire_reader.h"

#include <gtest/gtest.h>

#include <vector>

#include "app/testing/harness.h"

namespace traceconv {
namespace {

using test::Bytes;

TEST(WireReader, ReadsVarintsOfEverySizeAnywhereInAMessage) {
  for (int bit = 0; bit < 64; ++bit) {
    for (const uint64_t value : {uint64_t{1} << bit, UINT64_MAX >> bit}) {
      for (size_t after = 0; after < 10; ++after) {
        const std::string bytes = Bytes().varint(value).raw(std::string(after, '\xff')).str();
        WireReader in(bytes);
        EXPECT_EQ(in.varint(), value);
        EXPECT_EQ(in.position(), bytes.data() + bytes.size() - after);
      }
    }
  }
}

TEST(WireReader, SaysWhichPartIsDamaged) {
  const struct {
    Bytes bytes;
    WireError::Part part;
    size_t rest;
    std::string says;
  } cases[] = {
      {Bytes().u8(0x80), WireError::kTag, 1, "it needs 2 bytes, 1 remain"},
      {Bytes().u8(8), WireError::kNumber, 0, "it needs 1 bytes, 0 remain"},
      {Bytes().u8(8).raw(std::string(11, '\x80')), WireError::kNumber, 11, "it is a varint of more than 10 bytes"},
      {Bytes().u8(9).u32(1), WireError::kNumber, 4, "it needs 8 bytes, 4 remain"},
      {Bytes().u8(10), WireError::kSize, 0, "it needs 1 bytes, 0 remain"},
      {Bytes().u8(10).varint(UINT64_MAX).u8(1), WireError::kBytes, 1, "it needs 18446744073709551615 bytes, 1 remain"},
      {Bytes().u8(11).u8(1), WireError::kType, 1, "a field has an unknown wire type"},
      {Bytes().u8(0).u8(1), WireError::kFieldNumber, 1, "a field has the number 0"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.says);
    try {
      WireReader(c.bytes.str()).next();
      ADD_FAILURE() << "it was read";
    } catch (const WireError& error) {
      EXPECT_EQ(error.part, c.part);
      EXPECT_EQ(error.rest.size(), c.rest);
      EXPECT_EQ(error.part <= WireError::kBytes ? error.shortage("it") : error.cause, c.says);
    }
  }
}

TEST(Message, KeepsTheLastFieldOfANumberAndVisitsAll) {
  Bytes bytes;
  bytes.varint(sized_tag(1)).u8(3).varint(300).u8(4).varint(varint_tag(1)).u8(5);
  bytes.varint(sized_tag(2)).u8(2).raw("hi").u8(3 << 3 | 5).u32(7).varint(varint_tag(33)).u8(9);
  const Message message(bytes.str());
  EXPECT_EQ(message[1], 5U);
  EXPECT_EQ(message.bytes(1), "");
  EXPECT_TRUE(message.repeats(1));
  EXPECT_EQ(message.bytes(2), "hi");
  EXPECT_EQ(message[2], 0U);
  EXPECT_FALSE(message.repeats(2));
  EXPECT_EQ(message[3], 7U);
  EXPECT_FALSE(message.has(4) || message.has(33));
  std::vector<uint64_t> numbers;
  message.each(1, [&](const WireField& field) { field.each_varint([&](uint64_t n) { numbers.push_back(n); }); });
  EXPECT_EQ(numbers, (std::vector<uint64_t>{300, 4, 5}));
}

}  // namespace
}  // namespace traceconv
