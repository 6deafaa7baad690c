// Parses the items of arrays on workers.
#pragma once

#include <optional>
#include <vector>

#include "converter/ir/workspace.h"
#include "readers/common/json/array_pieces.h"

namespace traceconv::json {

class ArrayItems {
 public:
  ArrayItems(const Workspace& workspace, const RepairLosses& repair_losses)
      : workspace_(workspace), repair_losses_(repair_losses), walkers_(workspace.pool.threads()) {}

  // Reads the array at `text`; null is an empty one. `parse(Tokens&, Batch&)` takes one item, on any thread.
  // `commit(Batch&)` gets each run of items in order, and must leave the batch empty. A TextFault is thrown after the
  // items before it have been committed.
  template <typename Batch, typename Parse, typename Commit>
  void read(TextStream& text, Parse parse, Commit commit) {
    if (text.peek() == 'n' && text.value()) return;
    if (!text.take('[')) text.fail("expected a list");
    struct Job {
      ArrayPiece piece;
      Batch batch;
      Repairs repairs;
      std::optional<TextFault> fault;
    };
    const auto work = [&](Job& job) {
      job.repairs = {};
      job.fault =
          walkers_[WorkerPool::thread_index()].walk(job.piece, job.repairs, [&](Tokens& in) { parse(in, job.batch); });
    };
    const auto finish = [&](Job& job) {
      job.repairs.report(repair_losses_, workspace_.losses, {text.place().file, job.piece.position.offset});
      commit(job.batch);
      if (job.fault) throw TextFault(*job.fault);
    };

    ArrayCutter cutter(text);
    Job first;  // Most arrays end with it, and need no worker.
    cutter.cut(first.piece);
    work(first);
    finish(first);
    OrderedJobs<Job> jobs(workspace_.pool, workspace_.budget, work, finish);
    while (cutter.more()) {
      cutter.cut(jobs.next().piece);
      jobs.submit();
    }
    jobs.drain();
    cutter.check_end();
  }

 private:
  Workspace workspace_;
  RepairLosses repair_losses_;
  std::vector<ItemWalker> walkers_;  // By thread.
};

// The next value as a number, quoted or not. NaN for anything else.
double take_real(Tokens& in, Buffer& scratch);

}  // namespace traceconv::json
