#include "readers/common/json/number_columns.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <string>

namespace traceconv::json {
namespace {

constexpr LossKind kAnyRepair{"test.repair", "repaired"};

struct Columns {
  explicit Columns(const std::string& text) : input(Input::from_bytes("t.json", text)) {
    TextStream stream(*input, losses,
                      {kAnyRepair, kAnyRepair, kAnyRepair, kAnyRepair, kAnyRepair, kAnyRepair, kAnyRepair});
    try {
      columns.read(stream, column);
    } catch (const TextFault& thrown) {
      fault = thrown.position.describe(thrown.cause);
    }
  }

  std::unique_ptr<Input> input;
  FormatOptions options;
  MemoryBudget budget;
  Catalog catalog{budget};
  Losses losses;
  WorkerPool pool{3};
  NumberColumns columns{Workspace{options, catalog, losses, pool, budget}};
  NumberColumn column;
  std::string fault;
};

TEST(NumberColumns, KeepsTheWholeRowsAndPlacesAFault) {
  const struct {
    const char* text;
    const char* rows;
    const char* fault;
  } cases[] = {
      {"[]", "", ""},
      {"null}", "", ""},
      {"[0, 15,16,9999999,12345678 ,-3,\r\n1.5e1,true]", "0 15 16 9999999 12345678 -3 15 1 ", ""},
      {R"([null,"a\"],",{"b":[1]},[1,2],7])", "nan nan nan nan 7 ", ""},
      {"[1,2,34", "1 2 ", "line 1, column 6: the file ends inside a list"},
      {"[1,[2,3", "1 ", "line 1, column 4: the file ends inside a list"},
      {"[1,\n2 3]", "1 ", "line 2, column 3: expected ',' or ']'"},
      {"[1,x]", "1 ", "line 1, column 4: expected a number"},
      {"[1}", "1 ", "line 1, column 3: expected ',' or ']'"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.text);
    const Columns read(c.text);
    ColumnCursor in(read.columns, read.column);
    std::string rows;
    for (uint64_t i = 0; i < read.column.rows; ++i) rows += fmt::format("{} ", in.number());
    EXPECT_EQ(rows, c.rows);
    EXPECT_EQ(read.fault, c.fault);
  }
}

TEST(NumberColumns, FindsAnyRowOfAColumnThatIsOnDisk) {
  constexpr int64_t kRows = 250'000;
  std::string text = "[";
  for (int64_t i = 0; i < kRows; ++i) text += fmt::format("[{},{}],", i, -i * 1000);
  text.back() = ']';
  const Columns read(text);
  ASSERT_EQ(read.column.rows, kRows);
  for (const int64_t first : {int64_t{0}, kRows / 3, kRows - 1}) {
    ColumnCursor in(read.columns, read.column, first);
    for (int64_t i = first; i < kRows; ++i) {
      const char* at = in.list().data();
      ASSERT_EQ(ColumnCursor::take_integer(at), i);
      ASSERT_EQ(ColumnCursor::take_integer(at), -i * 1000);
    }
    EXPECT_EQ(in.integer(), ColumnCursor::kNoInteger);
  }
}

}  // namespace
}  // namespace traceconv::json
