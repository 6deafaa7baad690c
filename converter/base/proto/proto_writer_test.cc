#include "converter/base/proto/proto_writer.h"

#include <gtest/gtest.h>

#include "app/testing/harness.h"

namespace traceconv {
namespace {

using test::Bytes;

TEST(ProtoWriter, LeavesOutDefaultsOnlyWhereAsked) {
  Buffer bytes;
  ProtoWriter out(bytes);
  out.nonzero(1, 0);
  out.text(1, "");
  out.signed_number(1, 0);
  out.optional(1, std::optional<uint32_t>());
  out.signed_number(1, std::optional<int64_t>());
  EXPECT_EQ(bytes.view(), "");

  out.number(1, 0);
  out.bytes(2, "");
  out.optional(3, std::optional<uint32_t>(0));
  out.signed_number(4, std::optional<int64_t>(0));
  out.message(5, [] {});
  EXPECT_EQ(bytes.view(), Bytes().u16(0x08).u16(0x12).u16(0x18).u16(0x20).u16(0x2a).str());
}

TEST(ProtoWriter, EncodesEachKindOfNumber) {
  Buffer bytes;
  ProtoWriter out(bytes);
  out.nonzero(1, -1);
  out.signed_number(2, -2);
  out.fixed64(300, 7);
  EXPECT_EQ(bytes.view(), Bytes().u8(8).varint(UINT64_MAX).u8(16).u8(3).varint(300 << 3 | 1).u64(7).str());
}

TEST(ProtoWriter, GivesNestedMessagesTheShortestLength) {
  for (const size_t around : {size_t{1} << 7, size_t{1} << 14, size_t{1} << 21}) {
    for (size_t size = around - 10; size <= around; ++size) {
      const std::string text = std::string(size - 1, 'a') + "z";
      Buffer bytes;
      ProtoWriter out(bytes);
      out.message(1, [&] { out.message(2, [&] { out.bytes(3, text); }); });
      std::string expected = text;
      for (const int field : {3, 2, 1})
        expected = Bytes().u8(field << 3 | 2).varint(expected.size()).raw(expected).str();
      EXPECT_TRUE(bytes.view() == expected) << size;
    }
  }
}

}  // namespace
}  // namespace traceconv
