#include "writers/chrome_json/write_turns.h"

#include <gtest/gtest.h>

#include "converter/base/os/output_file.h"

namespace traceconv::chrome_json_writer {
namespace {

TEST(WriteTurns, HoldAFilesPartsUntilTheEarlierOnesAreEncoded) {
  const OutputFile file("/dev/null");
  std::string written;
  WriteTurns turns(file, [&](std::string_view part) { written += part; });
  const uint64_t first = turns.take_turn();
  const uint64_t second = turns.take_turn();
  const uint64_t third = turns.take_turn();
  turns.on_encoded(third, "c");
  EXPECT_EQ(written, "");
  turns.on_encoded(first, "a");
  EXPECT_EQ(written, "a");
  turns.on_commit("a");
  turns.on_encoded(second, "b");
  EXPECT_EQ(written, "abc");
}

TEST(WriteTurns, LeaveOtherOutputsToTheCommit) {
  StringOutput output;
  WriteTurns turns(output, [&](std::string_view part) { output.write(part); });
  turns.on_encoded(turns.take_turn(), "a");
  EXPECT_EQ(output.text, "");
  turns.on_commit("a");
  EXPECT_EQ(output.text, "a");
}

}  // namespace
}  // namespace traceconv::chrome_json_writer
