#include "converter/ir/value.h"

#include <gtest/gtest.h>

#include <functional>

namespace traceconv {
namespace {

TEST(Value, EachKindIsReadBackAndCopiedAsItWasWritten) {
  const std::string long_text(300, 'x');
  const struct {
    std::function<void(ValueWriter)> write;
    Value expected;
  } cases[] = {
      {[](ValueWriter out) { out.null(); }, {ValueKind::kNull, 0, ""}},
      {[](ValueWriter out) { out.boolean(true); }, {ValueKind::kBool, 1, ""}},
      {[](ValueWriter out) { out.integer(INT64_MIN); }, {ValueKind::kInt, uint64_t{1} << 63, ""}},
      {[](ValueWriter out) { out.integer(-1); }, {ValueKind::kInt, UINT64_MAX, ""}},
      {[](ValueWriter out) { out.unsigned_integer(UINT64_MAX); }, {ValueKind::kUint, UINT64_MAX, ""}},
      {[](ValueWriter out) { out.pointer(0x7f00); }, {ValueKind::kPointer, 0x7f00, ""}},
      {[](ValueWriter out) { out.real(-0.0); }, {ValueKind::kDouble, uint64_t{1} << 63, ""}},
      {[&](ValueWriter out) { out.string(long_text); }, {ValueKind::kString, 0, long_text}},
      {[](ValueWriter out) {
         out.bytes({"\0\xff", 2});
       },
       {ValueKind::kBytes, 0, {"\0\xff", 2}}},
      {[](ValueWriter out) { out.number("1e999"); }, {ValueKind::kNumber, 0, "1e999"}},
      {[](ValueWriter out) { out.end(out.begin_array()); }, {ValueKind::kArray, 0, ""}},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(static_cast<int>(c.expected.kind));
    Buffer packed, copied;
    c.write(ValueWriter(packed));
    ValueReader in(packed.view());
    const Value value = in.value();
    EXPECT_FALSE(in.more());
    EXPECT_EQ(value.kind, c.expected.kind);
    EXPECT_EQ(value.bits, c.expected.bits);
    EXPECT_EQ(value.bytes, c.expected.bytes);
    ValueWriter(copied).copy(value);
    EXPECT_EQ(copied.view(), packed.view());
  }
}

TEST(Value, AnObjectKeepsRepeatedKeysAndIsSkippedAsAWhole) {
  Buffer packed;
  ValueWriter out(packed);
  const size_t object = out.begin_object();
  out.key("a");
  const size_t array = out.begin_array();
  for (int i = 0; i < 10'000; ++i) out.integer(i);  // The buffer moves while both are open.
  out.end(array);
  out.key("a");
  out.string("again");
  out.end(object);
  out.integer(9);

  ValueReader in(packed.view());
  ValueReader members(in.value().bytes);
  EXPECT_EQ(in.value().as_int(), 9);
  EXPECT_EQ(members.key(), "a");
  int64_t sum = 0;
  for (ValueReader items(members.value().bytes); items.more();) sum += items.value().as_int();
  EXPECT_EQ(sum, 49'995'000);
  EXPECT_EQ(members.key(), "a");
  EXPECT_EQ(members.value().bytes, "again");
  EXPECT_FALSE(members.more());
}

}  // namespace
}  // namespace traceconv
