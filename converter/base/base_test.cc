#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>

#include "app/testing/harness.h"
#include "converter/base/clock.h"
#include "converter/base/compression.h"
#include "converter/base/os/output_file.h"
#include "converter/base/text/text.h"
#include "converter/base/worker_pool.h"

namespace traceconv {
namespace {

TEST(ByteCursor, SaysWhereAndWhyAReadFails) {
  const auto error_of = [](const test::Bytes& bytes, const std::function<void(ByteCursor&)>& read) {
    ByteCursor in = bytes.cursor("f");
    in.skip(1, "first");
    return test::input_error_of([&] { read(in); });
  };
  EXPECT_EQ(error_of(test::Bytes().u16(1), [](ByteCursor& in) { in.read<uint32_t>("tid"); }),
            "f: byte 1: tid needs 4 bytes, 1 remain");
  EXPECT_EQ(error_of(test::Bytes().u8(1), [](ByteCursor& in) { in.array<uint64_t>(uint64_t{1} << 61, "stack"); }),
            "f: byte 1: stack needs 18446744073709551615 bytes, 0 remain");
  EXPECT_EQ(error_of(test::Bytes().raw(std::string(12, '\x80')), [](ByteCursor& in) { in.varint("size"); }),
            "f: byte 1: size is a varint of more than 10 bytes");
}

TEST(Text, RepairsWhatIsNotUtf8) {
  const std::pair<const char*, const char*> cases[] = {{"plain, é€😀", "plain, é€😀"},
                                                       {"cut \xe2\x82", "cut ��"},
                                                       {"\xc0\xaf", "��"},
                                                       {"\xed\xa0\x80", "���"},
                                                       {"\xf4\x90\x80\x80", "����"}};
  for (const auto& [text, repaired] : cases) EXPECT_EQ(repair_utf8(text), repaired);
}

TEST(Text, EscapesJsonAtEveryPosition) {
  for (const auto& [byte, escape] : {std::pair('"', "\\\""), std::pair('\\', "\\\\"), std::pair('\x1f', "\\u001f")}) {
    for (size_t before = 0; before < 20; ++before) {
      for (size_t after = 0; after < 20; ++after) {
        Buffer json;
        append_json_string(json, std::string(before, 'a') + byte + std::string(after, '\xc3'));
        ASSERT_EQ(json.view(), '"' + std::string(before, 'a') + escape + std::string(after, '\xc3') + '"');
      }
    }
  }
}

TEST(Compression, StopsAtTheLimitAndAtACut) {
  const std::string plain(200'000, 'x');
  for (const Codec codec : {Codec::kZlib, Codec::kGzip, Codec::kZstd}) {
    Buffer packed;
    compress(codec, 1, plain, packed);
    Buffer out;
    const auto error_of = [&](size_t size, size_t limit) {
      out.clear();
      return test::input_error_of([&] { decompress(codec, packed.view().substr(0, size), limit, {"f", 7}, out); });
    };
    EXPECT_EQ(error_of(packed.size(), plain.size() - 1), "f: byte 7: compressed data holds more than 199999 bytes");
    EXPECT_EQ(error_of(packed.size() - 1, plain.size()), "f: byte 7: compressed data is cut short");
    EXPECT_EQ(error_of(packed.size(), plain.size()), "no error");
    EXPECT_TRUE(out.view() == plain);
  }
}

TEST(OutputFile, HoldsTheBytesOfWritesOfAnySizeAndNoSpareBlocks) {
  const std::string path = testing::TempDir() + "output-" + std::to_string(::getpid());
  std::string wanted;
  OutputFile output(path);
  for (const size_t size : {0, 1, 131071, 131072, 5, 131073, 3'000'000, 70'000, 70'000, 1}) {
    const std::string piece(size, static_cast<char>('a' + wanted.size() % 23));
    output.write(piece);
    wanted += piece;
  }
  output.commit();
  struct stat status {};
  ASSERT_EQ(::stat(path.c_str(), &status), 0);
  EXPECT_LT(status.st_blocks * 512, wanted.size() * 5 / 4);
  EXPECT_TRUE(File::open_regular(path).value_or(File()).read_rest(SIZE_MAX) == wanted);
  ::unlink(path.c_str());
}

TEST(OrderedJobs, KeepTheirLineFullWhenAhead) {
  WorkerPool pool(2);
  const MemoryBudget budget;
  const int line = 2 * static_cast<int>(budget.tasks_in_flight(2));
  int committed = 0;
  OrderedJobs<int> jobs(
      pool, budget, [](int&) {}, [&](int& job) { EXPECT_EQ(job, committed++); }, Pace::kAhead);
  for (int job = 0; job < 100; ++job) {
    jobs.next() = job;
    EXPECT_EQ(committed, std::max(0, job + 1 - line));
    jobs.submit();
    pool.wait_until_idle();
  }
  jobs.drain();
  EXPECT_EQ(committed, 100);
}

TEST(OrderedJobs, TakeTheStepInOrderBeforeEachCommit) {
  WorkerPool pool(2);
  const MemoryBudget budget;
  std::atomic<int> worked = 0;
  std::string steps;
  const auto work = [&](char& job) {
    if (job == 'a') worked.wait(0);  // So another's work is done first.
    ++worked;
    worked.notify_all();
  };
  OrderedJobs<char> jobs(pool, budget, work, [&](char& job) { steps += static_cast<char>(job - 'a' + 'A'); });
  jobs.set_step_in_order([&](char& job) { steps += job; });
  for (const char job : {'a', 'b'}) {
    jobs.next() = job;
    jobs.submit();
  }
  pool.wait_until_idle();
  jobs.drain();
  EXPECT_EQ(steps, "abAB");
}

TEST(Turns, OnlyTheLongestSeriesCounts) {
  constexpr int64_t kStepNs = 2'000'000;
  const auto step = [] {
    for (const int64_t start_ns = thread_cpu_ns(); thread_cpu_ns() - start_ns < kStepNs;) continue;
  };
  WorkerPool pool(2);
  Turns longer(pool);
  Turns shorter(pool);
  for (Turns* turns : {&longer, &shorter, &longer, &shorter, &longer}) turns->start(step);
  longer.wait();
  shorter.wait();
  const WorkerPool::CpuTime time = pool.cpu_time();
  EXPECT_GE(time.in_turn_ns, 3 * kStepNs);
  EXPECT_LE(time.in_turn_ns, time.total_ns - time.ordered_ns - 2 * kStepNs);
}

TEST(OrderedJobs, CommitInOrderAndStopAtTheEarliestError) {
  WorkerPool pool(4);
  const MemoryBudget budget;
  int committed = 0;
  const auto work = [](int& job) {
    if (job >= 500) throw InputError("f", std::to_string(job));
  };
  OrderedJobs<int> jobs(pool, budget, work, [&](int& job) { EXPECT_EQ(job, committed++); });
  const auto run = [&] {
    for (int job = 0; job < 1000; ++job) {
      jobs.next() = job;
      jobs.submit();
    }
    jobs.drain();
  };
  EXPECT_EQ(test::input_error_of(run), "f: 500");
  EXPECT_EQ(committed, 500);
}

}  // namespace
}  // namespace traceconv
