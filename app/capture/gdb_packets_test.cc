#include "app/capture/gdb_packets.h"

#include <gtest/gtest.h>

namespace traceconv::capture {
namespace {

// The items in `stream`, when it arrives `step` bytes at a time.
std::string items_in(std::string_view stream, size_t step) {
  PacketParser parser;
  std::string items;
  for (size_t at = 0; at < stream.size(); at += step) {
    std::string_view piece = stream.substr(at, step);
    while (const std::optional<Received> item = parser.next(piece)) {
      constexpr const char* kNames[] = {"", "garbled", "resend"};
      items += "<" + item->payload + kNames[static_cast<size_t>(item->kind)] + ">";
    }
  }
  return items;
}

std::string repeated(std::string_view text, size_t times) {
  std::string all;
  for (size_t i = 0; i < times; ++i) all += text;
  return all;
}

TEST(GdbPackets, ParsesAStreamHoweverItIsDivided) {
  const struct {
    const char* name;
    std::string stream;
    const char* items;
  } cases[] = {
      {"acknowledged", "+$OK#9a+$#00", "<OK><>"},
      {"stop", "$T02thread:01;#04", "<T02thread:01;>"},
      {"repeat", frame_packet("0* 1*!"), "<000011111>"},
      {"escape", frame_packet("}]}\x03"), "<}#>"},
      {"resend", "-" + frame_packet("a-b"), "<resend><a-b>"},
      {"noise and a notification", "x%Stop:-#00$OK#9A", "<OK>"},
      {"a packet that starts again", "$12$OK#9a", "<OK>"},
      {"unfinished", "$OK#9", ""},
      {"wrong checksum", "$OK#00$OK#zz", "<garbled><garbled>"},
      {"nothing to repeat", frame_packet("*!"), "<garbled>"},
      {"no count", frame_packet("0*"), "<garbled>"},
      {"negative count", frame_packet("0*\x01"), "<garbled>"},
      {"too long", frame_packet(std::string(kMaxPacketSize + 1, '0')) + "$OK#9a", "<garbled><OK>"},
      {"too long when expanded", frame_packet(repeated("0*~", 1000)), "<garbled>"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.name);
    EXPECT_EQ(items_in(c.stream, 1), c.items);
    EXPECT_EQ(items_in(c.stream, c.stream.size()), c.items);
  }
}

TEST(GdbPackets, TellsRepliesApart) {
  EXPECT_TRUE(Reply{"E14"}.is_error());
  EXPECT_TRUE(Reply{"E.no memory"}.is_error());
  EXPECT_FALSE(Reply{"E14a"}.is_error());
  EXPECT_EQ(Reply{"E14a"}.bytes(), "\xe1\x4a");
  EXPECT_EQ(Reply{"-1"}.bytes(), std::nullopt);
  EXPECT_TRUE(Reply{"S05"}.is_stop());
  EXPECT_FALSE(Reply{"TracepointSource+"}.is_stop());
  EXPECT_TRUE(Reply{"O6869"}.is_console_output());
  EXPECT_FALSE(Reply{"OK"}.is_console_output());
  EXPECT_EQ(Reply{"a+;PacketSize=1000;b+"}.number_after("PacketSize="), 4096U);
  EXPECT_EQ(Reply{"PacketSize=fffffffffffffffff"}.number_after("PacketSize="), std::nullopt);
}

}  // namespace
}  // namespace traceconv::capture
