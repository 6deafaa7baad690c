#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "app/pipeline/format_list.h"
#include "app/pipeline/report.h"
#include "app/pipeline/request.h"
#include "converter/base/compressed_output.h"
#include "converter/base/os/output_file.h"
#include "converter/base/os/paths.h"

namespace traceconv {

// A file that is whole, and waits for the conversion to succeed.
struct FinishedOutput {
  Report::File entry;
  std::unique_ptr<OutputFile> file;
  std::vector<Loss> losses;  // The writer's.
};

// Writers that share code report the same events under the same id, so only the largest count of an id is added.
void add_writer_losses(std::span<const FinishedOutput> outputs, Losses& losses);

// One output file, its compression, and its writer.
class Destination {
 public:
  Destination(const Workspace& workspace, const Request& request, const OutputName& name, std::string path);

  void write(const ChunkPtr& batch);
  Output& bytes();  // For a copy, in place of write().
  // Whether any event was of a kind that the format carries.
  bool has_events() const { return has_events_; }
  FinishedOutput finish();

  const WriterFormat& format() const { return format_; }

 private:
  Writer& writer();
  void count_uncarried();

  Losses losses_;
  FormatOptions options_;
  Workspace workspace_;  // With those two.
  const WriterFormat& format_;
  std::optional<Wrapper> wrapper_;
  std::string path_;
  bool has_events_ = false;
  std::array<uint64_t, kKindCount> by_kind_{};
  std::unique_ptr<OutputFile> file_;
  std::unique_ptr<CompressedOutput> outer_;  // For a further .gz or .zst.
  std::unique_ptr<CompressedOutput> inner_;  // For a format that is gzip itself.
  Output* bytes_ = nullptr;
  std::unique_ptr<Writer> writer_;
};

// Throws UsageError if a format is unknown, or an output would replace another file of the request.
std::vector<OutputName> name_outputs(const Request& request, const FormatList& formats);

// Who may read every file that `request` reads.
Audience audience_of(const Request& request);

WriterNeeds needs_of(const WriterFormat& format, const Request& request);

// Throws UsageError if writing `path` would replace a file that `request` reads.
void refuse_input_as_output(const std::string& path, const Request& request);
// Throws UsageError, with `cause`, if `path` is one of `others`.
void refuse_same_output(const std::string& path, std::span<const std::string> others,
                        std::string_view cause = "the output is named twice");

}  // namespace traceconv
