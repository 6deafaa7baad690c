// What --resume goes by: a line for each finished file, in the output folder. docs/batch.md has the format.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "app/batch/listing.h"
#include "app/batch/name_sources.h"
#include "app/batch/outcome.h"
#include "app/batch/synced_log.h"
#include "converter/base/os/audience.h"

namespace traceconv::batch {

class Journal {
 public:
  static constexpr const char* kFolder = ".traceconv";

  // Appends to the file `name`, which no other shard writes, and reads every shard's. `options` stands for all that
  // decides an output's bytes.
  Journal(std::string out_dir, const std::string& name, std::string_view options, const SymbolOptions& symbols,
          const Audience& audience);

  // How the item was converted, if neither it, the options, its outputs nor the sources of names that it lacked have
  // changed since.
  std::optional<Outcome> find(const Item& item);
  // Once the outputs have their names. The line is written when they are on disk. Safe on any thread.
  void record(const Item& item, const Report& report, const Outcome& outcome);
  // Waits for the last line. Throws MachineError if any was not written.
  void finish() { log_->finish(); }

 private:
  struct Stamp {
    std::string suffix;  // What follows the item's relative name.
    uint64_t size = 0;
    int64_t modified_ns = 0;
    std::optional<uint64_t> checksum;

    bool fits_content_of(const std::string& path) const;
  };
  struct Entry {
    std::string options;
    std::string source;  // Empty if the line has none.
    Stamp input;
    std::vector<Stamp> outputs;
    std::optional<uint64_t> name_sources;
    Outcome outcome;
  };

  bool holds_for(const Item& item, const Entry& entry);
  // Returns the lines that count: each input's last.
  std::string read(const std::string& text);
  std::string output_prefix(const Item& item) const { return out_dir_ + "/" + item.relative; }

  std::string out_dir_;
  std::string options_;
  std::multimap<std::string, Entry> entries_;  // By input.
  NameSources name_sources_;
  std::optional<SyncedLog> log_;
};

}  // namespace traceconv::batch
