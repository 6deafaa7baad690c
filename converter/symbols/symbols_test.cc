#include <dwarf.h>
#include <gtest/gtest.h>

#include "app/testing/harness.h"
#include "converter/symbols/cache.h"
#include "converter/symbols/finder.h"
#include "converter/symbols/line_reader.h"
#include "converter/symbols/names/demangle.h"
#include "converter/symbols/names/jitdump.h"
#include "converter/symbols/names/symbol_table.h"
#include "converter/symbols/unwind/frame_rule.h"

namespace traceconv::symbols {
namespace {

using test::Bytes;

// A path for as long as the file is open.
std::string path_of(const File& file) { return "/proc/self/fd/" + std::to_string(file.descriptor()); }

TEST(SymbolTable, FindsTheInnermostSymbol) {
  SymbolTable table;
  table.add({.start = 100, .size = 100, .name = table.add_name("outer")});
  table.add({.start = 120, .size = 10, .name = table.add_name("inner")});
  table.add({.start = 300, .size = 1000, .name = table.add_name("label"), .open_ended = true});
  table.add({.start = 400, .size = 1, .name = table.add_name("byte")});
  table.finish();
  const std::pair<uint64_t, const char*> cases[] = {{99, ""},  {100, "outer"}, {129, "inner"}, {130, "outer"},
                                                    {200, ""}, {399, "label"}, {400, "byte"},  {401, ""}};
  size_t passed = 0;
  for (const auto& [address, name] : cases) {
    const SymbolTable::Entry* entry = table.find(address);
    EXPECT_EQ(entry != nullptr ? table.best_name(*entry).readable : "", name) << address;
    EXPECT_EQ(table.find(address, passed), entry) << address;
  }
}

TEST(SymbolTable, TakesTheFirstOfEqualAliases) {
  constexpr uint64_t kFunctions = 1000;
  SymbolTable table;
  for (const char* name : {"a", "b", "c"}) {
    for (uint64_t i = 0; i < kFunctions; ++i)
      table.add({.start = i * 37 % kFunctions, .size = 1, .name = table.add_name(name)});
  }
  table.finish();
  for (uint64_t address = 0; address < kFunctions; ++address)
    ASSERT_EQ(table.best_name(*table.find(address)).readable, "a") << address;
}

TEST(Demangle, GivesPerfsForm) {
  const std::pair<const char*, const char*> cases[] = {
      {"main", "main"},
      {"_ZN1a1bEi", "a::b"},
      {"_ZN1a1bEi.cold", "a::b"},
      {"_ZN1a1bEi@plt", "a::b@plt"},
      {"_Znonsense", "_Znonsense"},
      {"_ZN3std2io5stdio6_print17h0123456789abcdefE", "std::io::stdio::_print"},
  };
  for (const auto& [mangled, readable] : cases) EXPECT_EQ(demangle(mangled), readable);
}

TEST(Demangle, GivesUpOnANameThatExplodes) {
  // f<p<int, int>, p<that, that>, ...>: each argument is twice the one before.
  std::string name = "_Z1fI1pIiiE";
  for (const char id : std::string_view("123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
    name += std::string("S0_IS") + id + "_S" + id + "_E";
  }
  name += "Evv";
  EXPECT_EQ(demangle(name), name);
  EXPECT_EQ(demangle("_Z1fI1pIiiES0_IS1_S1_EEvv"), "f<p<int, int>, p<p<int, int>, p<int, int> > >");
}

TEST(Expression, IsEvaluatedOrRefused) {
  Registers registers;
  registers.set(7, 0x1000);
  const std::string words = Bytes().u64(11).u64(0x1234).str();
  const struct {
    const char* name;
    Expression expression;
    std::optional<uint64_t> value;
  } cases[] = {
      {"load", {{DW_OP_breg7, 8}, {DW_OP_deref}}, 0x1234},
      {"narrow load", {{DW_OP_breg7, 8}, {DW_OP_deref_size, 1}}, 0x34},
      {"frame base", {{DW_OP_call_frame_cfa}, {DW_OP_lit3}, {DW_OP_minus}}, 47},
      {"rotation", {{DW_OP_lit1}, {DW_OP_lit2}, {DW_OP_lit3}, {DW_OP_rot}}, 2},
      {"branch",
       {{DW_OP_lit5}, {DW_OP_lit1, 0, 0, 1}, {DW_OP_bra, 1, 0, 2}, {DW_OP_neg, 0, 0, 5}, {DW_OP_nop, 0, 0, 6}},
       5},
      {"beyond the copy", {{DW_OP_breg7, 9}, {DW_OP_deref}}, std::nullopt},
      {"unknown register", {{DW_OP_bregx, 1000}}, std::nullopt},
      {"empty stack", {{DW_OP_plus}}, std::nullopt},
      {"division by zero", {{DW_OP_lit1}, {DW_OP_lit0}, {DW_OP_div}}, std::nullopt},
      {"endless loop", {{DW_OP_skip, static_cast<uint64_t>(-3)}}, std::nullopt},
  };
  for (const auto& c : cases) EXPECT_EQ(evaluate(c.expression, registers, {0x1000, words}, 50), c.value) << c.name;
}

TEST(Lines, KeepTheirOffsetsAcrossBlocks) {
  const std::string text = "a\r\n" + std::string(200000, 'x') + "\n" + std::string(60000, 'y') + "\nlast";
  const File file = memory_file("lines", text);
  std::string seen;
  for_each_line(File::open_regular(path_of(file)).value(), [&](std::string_view line, uint64_t offset) {
    EXPECT_EQ(line, text.substr(offset, line.size()));
    seen += line[0] + std::to_string(line.size()) + " ";
    return true;
  });
  EXPECT_EQ(seen, "a1 x65536 y60000 l4 ");
}

TEST(Cache, DropsWhatWasUsedLongestAgo) {
  struct Large {
    static size_t memory() { return size_t{20} << 20; }
  };
  Cache cache;
  std::string made;
  for (const char* key : {"a", "b", "a", "c", "a", "b"}) {
    cache.get<Large>(key, [&] {
      made += key;
      return std::make_shared<Large>();
    });
  }
  EXPECT_EQ(made, "abcb");
}

std::string jitdump_bytes(ByteOrder order) {
  Bytes dump(order);
  dump.u32(0x4A695444).u32(1).u32(40).u32(62).u32(0).u32(7).u64(0).u64(0);
  dump.u32(0).u32(60).u64(10).u32(7).u32(7).u64(0x100).u64(0x100).u64(2).u64(1).raw({"f\0..", 4});
  dump.u32(2).u32(16).u64(15);
  dump.u32(1).u32(64).u64(20).u32(7).u32(7).u64(0x200).u64(0x100).u64(0x200).u64(2).u64(1);
  return dump.str();
}

std::string loads_in(const std::string& bytes) {
  test::Trace trace;
  const File file = memory_file("dump", bytes);
  Finder finder(SymbolOptions{});
  const JitDump dump = load_jitdump(trace.workspace, finder, path_of(file), "").value();
  std::string text;
  for (const JitLoad& load : dump.loads) {
    text += load.name + "@" + std::to_string(load.time) + ":" + std::to_string(load.start) + " ";
  }
  return text + trace.loss_counts();
}

TEST(Jitdump, GivesLoadsAndMovesAndKeepsWholeRecords) {
  const std::string whole = jitdump_bytes(ByteOrder::kLittle);
  EXPECT_EQ(loads_in(whole), "f@10:256 f@20:512 ");
  EXPECT_EQ(loads_in(jitdump_bytes(ByteOrder::kBig)), "f@10:256 f@20:512 ");
  EXPECT_EQ(loads_in(whole.substr(0, whole.size() - 1)), "f@10:256 symbols.jitdump_damaged=1");
  EXPECT_EQ(loads_in(whole + std::string(16, '\0')), "f@10:256 f@20:512 symbols.jitdump_damaged=1");
  EXPECT_EQ(loads_in("something else entirely"), "symbols.jitdump_damaged=1");
}

}  // namespace
}  // namespace traceconv::symbols
