// What --resume goes by: a line for each finished file, in the output folder. docs/batch.md has the format.
#pragma once

#include <sys/stat.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "app/batch/listing.h"
#include "app/pipeline/report.h"
#include "converter/base/os/file.h"

namespace traceconv::batch {

inline int64_t modified_ns(const struct stat& status) {
  return saturating_add(saturating_mul(status.st_mtim.tv_sec, 1'000'000'000), status.st_mtim.tv_nsec);
}

class Journal {
 public:
  static constexpr const char* kFolder = ".traceconv";

  struct Outcome {
    ExitCode exit_code = ExitCode::kOk;
    std::string report;  // One line of JSON.
  };

  // Appends to the file `name`, which no other shard writes, and reads every shard's. `options` stands for all that
  // decides an output's bytes.
  Journal(std::string out_dir, const std::string& name, std::string_view options);

  // How the item was converted, if neither it, the options nor its outputs have changed since.
  std::optional<Outcome> find(const Item& item) const;
  // Once the outputs have their names. Safe on any thread.
  void record(const Item& item, const Report& report, const std::string& report_line) const;

 private:
  struct Stamp {
    std::string suffix;  // What follows the item's relative name.
    uint64_t size = 0;
    int64_t modified_ns = 0;
  };
  struct Entry {
    std::string options;
    Stamp input;
    std::vector<Stamp> outputs;
    Outcome outcome;
  };

  // Returns the lines that count: each input's last.
  std::string read(const std::string& text);
  std::string output_prefix(const Item& item) const { return out_dir_ + "/" + item.relative; }

  std::string out_dir_;
  std::string options_;
  std::multimap<std::string, Entry> entries_;  // By input.
  File file_;
};

}  // namespace traceconv::batch
