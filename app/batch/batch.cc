#include "app/batch/batch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <mutex>
#include <set>
#include <thread>

#include "app/batch/journal.h"
#include "app/pipeline/destination.h"
#include "converter/base/os/address_space.h"
#include "converter/base/os/machine.h"
#include "converter/symbols/binaries.h"

namespace traceconv::batch {
namespace {

int gravity(ExitCode code) {
  if (code == ExitCode::kMachine) return 3;
  if (code == ExitCode::kOk) return 0;
  return code == ExitCode::kSalvaged ? 1 : 2;
}

// Any other input of that name would be replaced by the report.
bool is_earlier_report(const Item& item, const std::string& report_path) {
  if (!item.problem.empty() || !is_same_output(report_path, item.path)) return false;
  if (item.size == 0 || Input::open(item.path, "")->head().starts_with(R"({"version": )")) return true;
  throw UsageError(report_path + ": the report is also an input");
}

// A pattern with a slash is for the path below the common folder, and any other for the name.
bool is_included(const Item& item, const Plan& plan) {
  const auto matches = [&](const std::string& glob) {
    const std::string subject(glob.find('/') == std::string::npos ? base_name(item.relative) : item.relative);
    return ::fnmatch(glob.c_str(), subject.c_str(), 0) == 0;
  };
  if (plan.includes.empty() || std::ranges::any_of(plan.includes, matches)) return true;
  // A folder that cannot be listed, or a mistyped one, may hold files that match.
  std::error_code ignored;
  return !item.problem.empty() && (std::filesystem::is_directory(item.path, ignored) ||
                                   !std::filesystem::exists(std::filesystem::symlink_status(item.path, ignored)));
}

bool is_no_trace(const Report& report) {
  return report.error_id == error_id::kUnknownFormat || report.error_id == error_id::kEmpty ||
         report.error_id == error_id::kNotAFile;
}

class Batch {
 public:
  Batch(const Plan& plan, const FormatList& formats, std::vector<Item> items)
      : plan_(plan), formats_(formats), items_(std::move(items)) {
    for (const Item& item : items_) all_inputs_.insert(item.resolved);
    std::erase_if(items_, [&](const Item& item) { return shard_of(item, plan.shards) != plan.shard; });
    result_.report_lines.resize(items_.size());
    audience_ = audience_of(plan.each);
    for (const Item& item : items_) audience_.narrow_to(item.path);
    journal_.emplace(plan.out_dir, fmt::format("{}-of-{}{}", plan.shard, plan.shards, fmt::join(plan.extensions, "")),
                     plan.options_text, plan.each.options.symbols, audience_);
    real_out_dir_ = std::filesystem::canonical(plan.out_dir);
  }

  Result run() {
    remove_temporaries();
    if (plan_.on_start) plan_.on_start(audience_);
    std::vector<size_t> todo;
    for (size_t i = 0; i < items_.size(); ++i) {
      if (!plan_.resume || !resume(i)) todo.push_back(i);
    }
    // The largest first, so that no core is left with a long file at the end.
    std::stable_sort(todo.begin(), todo.end(), [this](size_t a, size_t b) { return items_[a].size > items_[b].size; });
    convert_all(todo, job_count(todo.size()));
    convert_all(std::exchange(needing_more_memory_, {}), 1);
    try {
      journal_->finish();
    } catch (const MachineError& error) {
      result_.state_error = error.what();
      result_.exit_code = ExitCode::kMachine;
    }
    return std::move(result_);
  }

 private:
  unsigned job_count(size_t files) const {
    uint64_t jobs = std::min<uint64_t>(plan_.jobs != 0 ? threads_that_fit(plan_.jobs) : available_cores(), files);
    jobs = std::min(jobs,
                    (plan_.each.memory != 0 ? plan_.each.memory : default_memory_budget()) / MemoryBudget::kSmallest);
    return static_cast<unsigned>(std::max<uint64_t>(jobs, 1));
  }

  // Those of other shards may be in use.
  void remove_temporaries() const {
    std::vector<std::string> paths;
    if (!plan_.report_path.empty()) paths.push_back(plan_.report_path);
    for (const Item& item : items_) {
      for (const std::string& extension : plan_.extensions)
        paths.push_back(plan_.out_dir + "/" + output_name(item, extension));
    }
    remove_left_temporaries(paths);
  }

  bool resume(size_t index) {
    std::optional<Outcome> outcome = journal_->find(items_[index]);
    if (!outcome) return false;
    outcome->line.insert(outcome->line.size() - 1, R"(, "resumed": true)");
    ++result_.resumed;
    count(index, std::move(*outcome));
    return true;
  }

  void convert_all(const std::vector<size_t>& indexes, unsigned jobs) {
    std::atomic<size_t> next = 0;
    const auto work = [&] {
      for (size_t at = next++; at < indexes.size(); at = next++) convert_one(indexes[at], jobs);
    };
    std::vector<std::jthread> others;
    for (unsigned job = 1; job < jobs; ++job) others.emplace_back(work);
    work();
  }

  void convert_one(size_t index, unsigned jobs) {
    const Item& item = items_[index];
    Report report;
    report.inputs = {{item.path, "", item.size}};
    std::optional<Outcome> outcome;
    try {
      if (!item.problem.empty()) {
        std::error_code ignored;
        report.fail(ExitCode::kBadInput, item.problem,
                    std::filesystem::is_other(item.path, ignored) ? error_id::kNotAFile : error_id::kCannotOpen);
      } else {
        report = convert(request_for(item, jobs), formats_, &binaries_);
      }
      if (!report.failed()) journal_->record(item, report, outcome.emplace(to_json(report)));
    } catch (const std::exception&) {
      report.fail_with_current_exception();
    }
    if (report.failed()) {
      settle_failure(item, report);
      outcome.emplace(to_json(report));
    }

    const std::lock_guard lock(mutex_);
    if (report.exit_code == ExitCode::kMachine && jobs > 1) return needing_more_memory_.push_back(index);
    result_.skipped += report.skipped ? 1 : 0;
    count(index, std::move(*outcome));
    if (plan_.on_file) plan_.on_file(report, done_, items_.size());
  }

  void settle_failure(const Item& item, Report& report) const {
    // The options were checked before the first file, so this is about the file.
    if (report.exit_code == ExitCode::kUsage) report.exit_code = ExitCode::kBadInput;
    if (!report.error.starts_with(item.path)) report.error.insert(0, item.path + ": ");
    if (report.inputs.empty()) report.inputs = {{item.path, "", item.size}};
    if (plan_.each.split.any()) ::rmdir((plan_.out_dir + "/" + item.relative).c_str());  // Only if it has no part.
    report.skipped = plan_.skip_unknown && is_no_trace(report);
    if (report.skipped) report.exit_code = ExitCode::kOk;
  }

  // The output keeps the input's whole name, so a.data and a.json cannot meet. Parts get a folder of that name.
  std::string output_name(const Item& item, const std::string& extension) const {
    return item.relative + (plan_.each.split.any() ? "/part" : "") + extension;
  }

  Request request_for(const Item& item, unsigned jobs) const {
    Request request = plan_.each;
    request.inputs = {item.path};
    for (const std::string& extension : plan_.extensions) {
      const std::string name = output_name(item, extension);
      const std::string& output = request.outputs.emplace_back(plan_.out_dir + "/" + name);
      if (all_inputs_.contains(real_out_dir_ / name))
        throw InputError(item.path, "its output, " + output + ", is also an input", error_id::kOutputIsInput);
    }
    const std::string_view folder = folder_of(request.outputs.front());
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error) throw MachineError(fmt::format("{}: cannot create: {}", folder, error.message()));
    request.memory_shares = jobs;
    if (request.threads == 0)
      request.threads =
          std::max(1U, (plan_.jobs != 0 ? std::min(plan_.jobs, available_cores()) : available_cores()) / jobs);
    return request;
  }

  void count(size_t index, Outcome outcome) {
    ++done_;
    result_.salvaged += outcome.exit_code == ExitCode::kSalvaged ? 1 : 0;
    if (gravity(outcome.exit_code) > gravity(ExitCode::kSalvaged)) {
      ++result_.failed;
    } else {
      result_.with_losses += outcome.has_loss ? 1 : 0;
      result_.with_missing_symbols += outcome.missing_symbols.empty() ? 0 : 1;
      for (const std::string& module : outcome.missing_symbols) ++result_.missing_symbols[module];
    }
    if (gravity(outcome.exit_code) > gravity(result_.exit_code)) result_.exit_code = outcome.exit_code;
    result_.report_lines[index] = std::move(outcome.line);
  }

  const Plan& plan_;
  const FormatList& formats_;
  symbols::Binaries binaries_{plan_.each.options.symbols, plan_.each.options.temp_dir};
  std::vector<Item> items_;
  Audience audience_;
  std::optional<Journal> journal_;
  std::filesystem::path real_out_dir_;
  std::set<std::string> all_inputs_;  // Of every shard.

  std::mutex mutex_;
  Result result_;
  size_t done_ = 0;
  std::vector<size_t> needing_more_memory_;  // Or more disk. They are tried again, alone.
};

}  // namespace

Result run(const Plan& plan, const FormatList& formats) {
  Request sample = plan.each;
  sample.inputs = {"any"};
  check_request(sample, formats);
  std::vector<Item> items = list_items(plan.operands, plan.out_dir, formats);
  if (!plan.report_path.empty())
    std::erase_if(items, [&](const Item& item) { return is_earlier_report(item, plan.report_path); });
  std::erase_if(items, [&](const Item& item) { return !is_included(item, plan); });
  return Batch(plan, formats, std::move(items)).run();
}

}  // namespace traceconv::batch
