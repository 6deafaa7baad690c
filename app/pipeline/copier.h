#pragma once

#include "app/pipeline/outlet.h"
#include "app/pipeline/tally.h"
#include "converter/ir/trace_copy.h"

namespace traceconv {

// A conversion whose format copies its input to the output. See TraceCopy.
class Copier {
 public:
  Copier(const Workspace& workspace, const Request& request, const FormatList& formats, symbols::Binaries& binaries,
         Outlet& outlet);

  // Finishes the outlet and fills in the report. If it returns false, it has done neither, and the input is unread.
  bool copy(const ReaderFormat& format, Input& input, Report& report);

 private:
  using Parts = std::optional<std::vector<FinishedOutput>>;  // Empty if they cannot be made.

  bool try_copy(const ReaderFormat& format, Input& input, Report& report);
  Parts write_one(int64_t start_ns, int64_t end_ns);
  Parts write_by_time(int64_t start_ns, int64_t end_ns);
  Parts write_by_size(int64_t start_ns, int64_t end_ns);
  Parts write_series(std::span<const int64_t> edges, uint64_t size_limit);

  Losses& losses_;
  Losses own_losses_;
  Catalog catalog_;
  Workspace workspace_;  // With those two, which are dropped if the events have to be decoded after all.
  const Request& request_;
  const FormatList& formats_;
  symbols::Binaries& binaries_;
  Outlet& outlet_;
  std::unique_ptr<TraceCopy> copy_;
  TimeSpan span_;
  uint64_t written_ = 0;
};

}  // namespace traceconv
