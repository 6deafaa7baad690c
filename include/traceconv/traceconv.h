// traceconv as a library. Link with traceconv::traceconv, from find_package(traceconv).
//
//   traceconv::Report report = traceconv::convert({"perf.data"}, {"out.nettrace"});
//   if (report.failed()) std::cerr << report.error << '\n';
//
// Any number of threads may convert at once. Nothing is printed. It needs C++17.
#ifndef TRACECONV_TRACECONV_H
#define TRACECONV_TRACECONV_H

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

// The library's one symbol. Only C types cross it, so a program keeps working with a later library, and may be built
// with another C++ library. It is for the code below, not for direct use.
extern "C" __attribute__((visibility("default"))) int traceconv_run_v1(
    const char* const* flags, size_t flag_count, void* context,
    int (*on_progress)(void* context, int phase, double fraction, uint64_t events),
    void (*on_field)(void* context, const char* key, const char* text, size_t text_size, uint64_t number));

#ifndef TRACECONV_IMPLEMENTATION

namespace traceconv {
inline namespace v1 {

struct Progress {
  enum class Phase { kReading, kNaming, kWriting };
  Phase phase;
  double fraction;  // Of the phase; negative when unknown.
  uint64_t events;  // Read so far.
};

struct Options {
  std::string from;      // Empty: by content.
  std::string to;        // Empty: by extension.
  unsigned threads = 0;  // 0: one for each core.
  uint64_t memory = 0;   // In bytes; 0 is the default budget.
  bool strict = false;
  // Any other option, as on the command line: {"--symfs", "/mnt/host", "--pid=42"}.
  std::vector<std::string> flags;
  // Called often, on the calling thread. Returning false cancels, and leaves the outputs as they were.
  std::function<bool(const Progress&)> on_progress;
};

struct Report {
  // The numbers are the command's exit codes.
  enum class Status { kOk = 0, kBadInput = 1, kUsage = 2, kSalvaged = 3, kMachine = 4, kCancelled = 5 };
  struct Loss {
    std::string id;
    uint64_t count = 0;
    std::string message;
  };

  Status status = Status::kOk;
  std::string error;
  uint64_t events = 0;
  uint64_t filtered = 0;
  std::map<std::string, uint64_t> by_type;
  std::vector<std::string> outputs;  // The paths that were written.
  std::vector<Loss> losses;
  std::string json;  // All of it and more, as --report writes it.

  bool failed() const { return status != Status::kOk && status != Status::kSalvaged; }
};

namespace detail {

struct Call {
  const Options& options;
  Report report;
  std::exception_ptr thrown;

  static int progress(void* context, int phase, double fraction, uint64_t events) {
    Call& call = *static_cast<Call*>(context);
    try {
      return !call.options.on_progress ||
             call.options.on_progress({static_cast<Progress::Phase>(phase), fraction, events});
    } catch (...) {
      call.thrown = std::current_exception();
      return 0;
    }
  }

  static void field(void* context, const char* name, const char* bytes, size_t size, uint64_t number) {
    Call& call = *static_cast<Call*>(context);
    try {
      const std::string_view key = name;
      const std::string text(bytes, size);
      if (key == "error") call.report.error = text;
      if (key == "events") call.report.events = number;
      if (key == "filtered") call.report.filtered = number;
      if (key == "type") call.report.by_type[text] = number;
      if (key == "output") call.report.outputs.push_back(text);
      if (key == "loss") call.report.losses.push_back({text, number, ""});
      if (key == "loss_message" && !call.report.losses.empty()) call.report.losses.back().message = text;
      if (key == "json") call.report.json = text;
    } catch (...) {
      call.thrown = std::current_exception();
    }
  }
};

}  // namespace detail

// Merges the inputs and writes each output. A failure is in the report; only what on_progress throws is thrown.
inline Report convert(const std::vector<std::string>& inputs, const std::vector<std::string>& outputs,
                      const Options& options = {}) {
  std::vector<std::string> words;
  words.reserve(inputs.size() + outputs.size());
  for (const std::string& path : inputs) words.push_back("--input=" + path);
  for (const std::string& path : outputs) words.push_back("--output=" + path);
  if (!options.from.empty()) words.push_back("--from=" + options.from);
  if (!options.to.empty()) words.push_back("--to=" + options.to);
  if (options.threads != 0) words.push_back("--threads=" + std::to_string(options.threads));
  if (options.memory != 0) words.push_back("--memory=" + std::to_string(options.memory));
  if (options.strict) words.emplace_back("--strict");
  words.insert(words.end(), options.flags.begin(), options.flags.end());
  std::vector<const char*> flags;
  flags.reserve(words.size());
  for (const std::string& word : words) flags.push_back(word.c_str());

  detail::Call call{options, {}, nullptr};
  const int status = traceconv_run_v1(flags.data(), flags.size(), &call, detail::Call::progress, detail::Call::field);
  if (call.thrown) std::rethrow_exception(call.thrown);
  call.report.status = static_cast<Report::Status>(status);
  return std::move(call.report);
}

// What a trace holds, as `traceconv info` finds it.
inline Report inspect(const std::string& input, const Options& options = {}) { return convert({input}, {}, options); }

}  // namespace v1
}  // namespace traceconv

#endif
#endif
