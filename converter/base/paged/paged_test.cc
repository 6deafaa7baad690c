#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "converter/base/errors.h"
#include "converter/base/memory_budget.h"
#include "converter/base/paged/number_map.h"

namespace traceconv {
namespace {

using WideItem = std::array<uint64_t, 128>;
constexpr uint64_t kWideItems = 40'000;  // 40 MB.

uint64_t resident_kilobytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "RssFile:";) continue;
  uint64_t of_files = 0;
  uint64_t of_tmpfs = 0;
  std::string skipped;
  status >> of_files >> skipped >> skipped >> of_tmpfs;
  return of_files + of_tmpfs;
}

TEST(PagedArray, KeepsItsItemsInPlaceAndOutOfMemory) {
  const MemoryBudget budget(MemoryBudget::kSmallest);
  const PagedMemory::Scope scope("", budget);
  const uint64_t before = resident_kilobytes();
  PagedArray<WideItem> items;
  const WideItem* middle = nullptr;
  for (uint64_t i = 0; i < kWideItems; ++i) {
    const WideItem& added = items.push_back({i});
    if (i == kWideItems / 2) middle = &added;
  }
  for (uint64_t i = 0; const WideItem& item : items) ASSERT_EQ(item[0], i++);
  EXPECT_EQ((*middle)[0], kWideItems / 2);
  EXPECT_LT(resident_kilobytes(), before + 12'000);
}

TEST(PagedArray, NeedsItsFolderOnlyWhenLarge) {
  const MemoryBudget budget(MemoryBudget::kSmallest);
  const PagedMemory::Scope scope("/dev/null/none", budget);
  PagedArray<WideItem> items;
  items.grow_to(1000);
  EXPECT_THROW(items.grow_to(kWideItems), MachineError);
}

TEST(PagedVector, BlocksOfAllSizesStayApartWhenReused) {
  const MemoryBudget budget(MemoryBudget::kSmallest);
  const PagedMemory::Scope scope("", budget);
  std::vector<PagedString> texts(600);
  const auto text_for = [](size_t i) { return PagedString(i * i % 100'000, static_cast<char>(i)); };
  for (size_t i = 0; i < 2 * texts.size(); ++i) texts[i % texts.size()] = text_for(i);
  for (size_t i = 0; i < texts.size(); ++i) ASSERT_TRUE(texts[i] == text_for(texts.size() + i)) << i;
}

TEST(NumberMap, FindsItsEntriesAndListsThemInOrderOfArrival) {
  NumberMap<std::pair<int32_t, int32_t>, int> map;
  const auto key_for = [](int i) { return std::pair(i % 3 == 0 ? -i : 7, -i); };
  for (int i = 0; i < 20'000; ++i) map[key_for(i)] = i;
  for (int i = 0; i < 20'000; ++i) ASSERT_EQ(map.find_or_add(key_for(i), -1), i);
  EXPECT_EQ(map.find({7, -3}), nullptr);
  EXPECT_EQ(map.size(), 20'000U);
  EXPECT_TRUE(std::is_sorted(map.begin(), map.end(), [](const auto& a, const auto& b) { return a.value < b.value; }));
}

}  // namespace
}  // namespace traceconv
