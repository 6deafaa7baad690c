#include "converter/ir/attributes.h"

#include <gtest/gtest.h>

namespace traceconv {
namespace {

TEST(Attributes, AreReadInOrderAndOnlySomeKindsHaveKeys) {
  Buffer packed;
  add_arg(packed, "size").integer(-5);
  add_attribute(packed, AttributeKind::kFlow, "not stored").unsigned_integer(7);
  add_attribute(packed, AttributeKind::kLabel, "").string("tenant");

  std::string seen;
  for (AttributeReader in(packed.view()); in.more();) {
    const Attribute attribute = in.next();
    seen += "<" + std::string(attribute.key) + ">" + std::to_string(attribute.value.as_int()) +
            std::string(attribute.value.bytes) + " ";
  }
  EXPECT_EQ(seen, "<size>-5 <>7 <>0tenant ");
}

TEST(Attributes, TheFirstOfAKindAndKeyIsFound) {
  Buffer packed;
  add_attribute(packed, AttributeKind::kProperty, "n").integer(1);
  add_arg(packed, "n").integer(2);
  add_arg(packed, "n").integer(3);
  add_attribute(packed, AttributeKind::kThreadTime).integer(4);

  const auto found = [&](AttributeKind kind, std::string_view key) {
    return find_attribute(packed.view(), kind, key).value_or(Value{}).as_int();
  };
  EXPECT_EQ(found(AttributeKind::kProperty, "n"), 1);
  EXPECT_EQ(found(AttributeKind::kArg, "n"), 2);
  EXPECT_EQ(found(AttributeKind::kThreadTime, ""), 4);
  EXPECT_FALSE(find_attribute(packed.view(), AttributeKind::kLabel, "n"));
  EXPECT_FALSE(find_attribute("", AttributeKind::kArg, "n"));
}

}  // namespace
}  // namespace traceconv
