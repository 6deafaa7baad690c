#pragma once

#include <memory>
#include <span>
#include <vector>

#include "app/pipeline/contents/survey.h"
#include "app/pipeline/destination.h"
#include "app/pipeline/old_parts.h"
#include "app/pipeline/request.h"
#include "app/pipeline/stages/merge_processes.h"
#include "app/pipeline/stages/selector.h"
#include "app/pipeline/stages/window.h"

namespace traceconv {

class Redact;

// Everything after the sorter: the stages that the request needs, the outputs and the consumers.
class Outlet {
 public:
  // Checks the outputs' names and creates their temporary files, so that a mistake shows before any input is read.
  Outlet(const Workspace& workspace, const Request& request, const FormatList& formats);
  ~Outlet();

  // Of all writers and stages together.
  const WriterNeeds& needs() const { return needs_; }
  // False when the inputs are only counted.
  bool wants_events() const {
    return !request_.outputs.empty() || !request_.consumers.empty() || !stages_.empty() || !request_.offsets_ns.empty();
  }
  // Null unless there is a survey, and nothing else for which the events would be sorted.
  Survey* survey_in_any_order() { return survey_ && !wants_events() ? &*survey_ : nullptr; }

  void merge(std::span<Source> sources);  // Before the first write(), if there are several.
  void hide_unselected();                 // Once the catalog is complete and counted.
  void write(const ChunkPtr& batch);
  // Counts events that were dropped for the window before they got here. The last of them was at `last_ns`.
  void note_sifted(uint64_t events, int64_t last_ns);
  // Throws InputError if an output would have no event. `counts` is for that message.
  void finish(const Report& counts);
  void commit(Report& report);

  // For a copy, which writes the files itself and then hands them over in place of finish().
  std::span<const OutputName> names() const { return names_; }
  Destination& first_destination() { return *destinations_.front(); }
  Window::Edges edges_from(int64_t origin_ns) const;
  void finish_copy(std::vector<FinishedOutput> outputs);

  uint64_t filtered() const { return filtered_; }

 private:
  void include(const WriterNeeds& more);
  void add_stages();
  std::string why_empty(const Report& counts) const;  // Empty if the stages have passed on an event, or got none.
  template <typename T, typename... Arguments>
  T& prepend_stage(Arguments&&... arguments);
  void deliver(const ChunkPtr& batch);
  const std::vector<std::unique_ptr<Writer>>& consumers();  // Opens them.
  [[noreturn]] void fail_empty(const Report& counts, std::string_view format) const;

  Workspace workspace_;
  const Request& request_;
  const std::vector<OutputName> names_;
  WriterNeeds needs_ = kNeedsNothing;
  std::optional<int64_t> origin_ns_;
  Window::Edges during_;
  uint64_t filtered_ = 0;
  std::optional<Survey> survey_;
  std::vector<FinishedOutput> finished_;
  std::optional<OldParts> old_parts_;
  std::vector<std::unique_ptr<Destination>> destinations_;
  std::unique_ptr<Stage> splitter_;  // In place of the destinations.
  std::vector<std::unique_ptr<Writer>> consumers_;
  std::optional<KindSet> wanting_;              // Until a consumer has had one of these.
  std::vector<std::unique_ptr<Stage>> stages_;  // The last comes first.
  ProcessMerge* merge_ = nullptr;
  Redact* redact_ = nullptr;
  Selector* selector_ = nullptr;
  Window* window_ = nullptr;
};

}  // namespace traceconv
