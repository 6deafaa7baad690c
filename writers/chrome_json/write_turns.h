#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string_view>

#include "converter/base/output.h"

namespace traceconv::chrome_json_writer {

// Writes the parts that OrderedJobs encode in their order. The kernel's copy takes as long as all else that the
// ordered thread does for a part, so where the output allows it, the task whose part is due writes it and those behind
// it that are ready. One task may thus read another job's bytes: discard() the jobs before destroying them.
class WriteTurns {
 public:
  using Write = std::function<void(std::string_view)>;

  // `write` passes a part on to `output`.
  WriteTurns(const Output& output, Write write);

  // On the ordered thread, for each job that is submitted.
  uint64_t take_turn() { return turns_++; }
  // Call both with the same bytes: the first at the end of the job's work, and the second in its commit.
  void on_encoded(uint64_t turn, std::string_view part);
  void on_commit(std::string_view part) const;

 private:
  const bool workers_may_write_;
  const Write write_;
  uint64_t turns_ = 0;

  std::mutex mutex_;
  uint64_t due_ = 0;
  std::map<uint64_t, std::string_view> ready_;  // By turn.
};

}  // namespace traceconv::chrome_json_writer
