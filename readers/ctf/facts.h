// What must be known before the first event is written: who the threads are, and where their functions lie.
#pragma once

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "converter/base/hash.h"
#include "converter/base/memory_budget.h"
#include "readers/ctf/meaning.h"

namespace traceconv::ctf {

struct ProcessAddress {
  int64_t pid = 0;
  uint64_t address = 0;

  auto operator<=>(const ProcessAddress&) const = default;  // NOLINT(modernize-use-nullptr): it compares with 0.
  struct Hash {
    size_t operator()(const ProcessAddress& key) const { return hash_pair(key.pid, key.address); }
  };
};

// When each thread last had each value.
template <typename T>
class Sightings {
 public:
  // Returns whether the pair is new.
  template <typename Value>
  bool add(int64_t tid, const Value& value, int64_t time_ns) {
    Entry*& recent = recent_[tid];
    const size_t before = all.size();
    if (recent == nullptr || recent->first.second != value) recent = &*all.try_emplace({tid, T(value)}, time_ns).first;
    recent->second = std::max(recent->second, time_ns);
    return all.size() != before;
  }

  std::map<std::pair<int64_t, T>, int64_t> all;

 private:
  using Entry = typename decltype(all)::value_type;
  tsl::robin_map<int64_t, Entry*, NumberHash> recent_;
};

// Nothing in it depends on the order in which events are added.
class Facts {
 public:
  struct Binary {
    std::string path;
    uint64_t size = 0;
    bool is_relocated = true;

    auto operator<=>(const Binary&) const = default;  // NOLINT(modernize-use-nullptr): it compares with 0.
  };

  explicit Facts(MemoryBudget& budget) : charge_(budget, "threads and functions") {}

  void add(const Meaning& meaning, const char* fields, int64_t time_ns, uint16_t cpu);
  void add(const Facts& other);

  Sightings<int64_t> pids;
  Sightings<std::string> names;
  std::set<std::pair<int64_t, int64_t>> births;                    // A tid and a time.
  std::map<uint16_t, std::pair<int64_t, int64_t>> first_switches;  // By CPU: the time, and who ran until then.
  std::set<std::pair<ProcessAddress, Binary>> binaries;
  std::set<std::pair<ProcessAddress, std::string>> build_ids;
  tsl::robin_set<ProcessAddress, ProcessAddress::Hash> functions;
  bool has_switches = false;

 private:
  void add_task(const TaskFields& task, int64_t pid, const char* fields, int64_t time_ns);
  void add_first_switch(uint16_t cpu, std::pair<int64_t, int64_t> time_and_tid);
  void count(bool is_new, size_t bytes = 0) {
    constexpr size_t kEntryBytes = 160;
    if (is_new) charge_.add(static_cast<int64_t>(kEntryBytes + bytes));
  }

  MemoryCharge charge_;
};

// The CPU of an event, of a packet that is of `packet_cpu`.
uint16_t cpu_of(const Meaning& meaning, const char* fields, uint16_t packet_cpu);

}  // namespace traceconv::ctf
