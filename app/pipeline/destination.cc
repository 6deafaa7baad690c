#include "app/pipeline/destination.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "app/pipeline/calls_at_edges.h"
#include "app/pipeline/dropped_frames.h"
#include "app/pipeline/not_carried.h"

namespace traceconv {
namespace {

FormatOptions options_of(const WriterFormat& format, const Request& request) {
  FormatOptions options = request.options;
  options.inlines = request.inlines.value_or(format.inlines_by_default);
  if (request.redact) return options;
  constexpr size_t kInputsNamed = 3;
  for (size_t i = 0; i < std::min(request.inputs.size(), kInputsNamed); ++i) {
    const std::string& path = request.inputs[i];
    options.source += fmt::format("{}{}", i == 0 ? "" : ", ", path == "-" ? "standard input" : base_name(path));
  }
  if (request.inputs.size() > kInputsNamed)
    options.source += fmt::format(" and {} more", request.inputs.size() - kInputsNamed);
  options.source += request.selection_text;
  return options;
}

// A file's name says whether it is compressed, so only outputs without an extension can go by a flag.
void wrap_unnamed_outputs(Wrapper wrapper, std::vector<OutputName>& names) {
  bool fits = false;
  for (OutputName& name : names) {
    if (name.extension.empty() && !(name.format->gzipped && wrapper == Wrapper::kGzip)) name.wrapper = wrapper;
    fits = fits || name.extension.empty() || name.wrapper == wrapper;
  }
  if (!fits) throw UsageError("--compress is for standard output; to compress a file, end its name in .gz or .zst");
}

}  // namespace

Destination::Destination(const Workspace& workspace, const Request& request, const OutputName& name, std::string path)
    : options_(options_of(*name.format, request)),
      workspace_{options_, workspace.catalog, losses_, workspace.pool, workspace.budget},
      format_(*name.format),
      wrapper_(name.wrapper),
      path_(std::move(path)),
      file_(std::make_unique<OutputFile>(path_, audience_of(request), name.stem + name.extension)) {}

Output& Destination::bytes() {
  if (bytes_ != nullptr) return *bytes_;
  bytes_ = file_.get();
  const auto wrap = [&](Wrapper wrapper, std::unique_ptr<CompressedOutput>& layer) {
    layer = std::make_unique<CompressedOutput>(wrapper, *bytes_, workspace_.pool, workspace_.budget);
    bytes_ = layer.get();
  };
  if (wrapper_) wrap(*wrapper_, outer_);
  if (format_.gzipped) wrap(Wrapper::kGzip, inner_);
  return *bytes_;
}

Writer& Destination::writer() {
  if (writer_ != nullptr) return *writer_;
  writer_ = format_.open(workspace_, bytes());
  if (!format_.keeps_frame_patterns) writer_ = without_dropped_frames(workspace_, std::move(writer_));
  if (!format_.takes_calls_at_edges) writer_ = std::make_unique<WithoutCallsAtEdges>(std::move(writer_));
  return *writer_;
}

void Destination::write(const ChunkPtr& batch) {
  if (!has_events_ || !format_.carries.has_all(batch->kinds)) {
    for (const Event& event : batch->events) {
      if (format_.carries.has(event.kind)) {
        has_events_ = has_events_ || format_.takes_calls_at_edges || !is_call_at_edge(event);
      } else if (!event.has(Event::kDerived) || !workspace_.catalog[event.type].event_id) {
        // What is derived from a provider's record, such as a .NET counter, is still in that record.
        ++by_kind_[static_cast<size_t>(event.kind)];
      }
    }
  }
  writer().write(batch);
}

void Destination::count_uncarried() {
  const std::string id = format_.name + std::string(kNotCarriedEnding);
  const std::string message = not_carried_message({{format_.name}});
  for (size_t kind = 0; kind < kKindCount; ++kind) {
    losses_.add_named({id, message}, kind_name(static_cast<Kind>(kind)), by_kind_[kind]);
  }
}

FinishedOutput Destination::finish() {
  ShownWeight shown;
  if (const bool is_copy = bytes_ != nullptr && writer_ == nullptr; !is_copy) {
    writer().finish();
    shown = writer_->shown_weight().value_or(shown);
  }
  writer_ = nullptr;
  if (inner_ != nullptr) inner_->finish();
  if (outer_ != nullptr) outer_->finish();
  inner_ = nullptr;
  outer_ = nullptr;
  file_->close();
  count_uncarried();
  const uint64_t size = file_->size();
  return {{path_, format_.name, size, shown.event, shown.unit, format_.viewer}, std::move(file_), losses_.list()};
}

void add_writer_losses(std::span<const FinishedOutput> outputs, Losses& losses) {
  std::map<std::string_view, const Loss*> largest;
  for (const FinishedOutput& output : outputs) {
    for (const Loss& loss : output.losses) {
      if (const Loss*& known = largest[loss.id]; known == nullptr || known->count < loss.count) known = &loss;
    }
  }
  for (const auto& entry : largest) losses.add(*entry.second);
}

std::vector<OutputName> name_outputs(const Request& request, const FormatList& formats) {
  const std::vector<std::string>& paths = request.outputs;
  std::vector<OutputName> names;
  for (size_t i = 0; i < paths.size(); ++i) {
    names.push_back(request.to_each.empty()
                        ? formats.output_name(paths[i], request.to, /*extension_first=*/paths.size() > 1)
                        : formats.output_name(paths[i], request.to_each.at(i)));
    if (!request.split.any()) refuse_input_as_output(paths[i], request);
    if (request.split.any() && paths[i] == "-") throw UsageError("the parts of a split cannot go to standard output");
    refuse_same_output(paths[i], std::span(paths).first(i));
  }
  if (request.wrapper) wrap_unnamed_outputs(*request.wrapper, names);
  const auto is_served = [&](const OutputName& name) { return name.format == &formats.writer_named(request.to); };
  if (!request.to.empty() && !names.empty() && std::ranges::none_of(names, is_served))
    throw UsageError(fmt::format("--to {} fits no output: each has the extension of another format", request.to));
  return names;
}

Audience audience_of(const Request& request) {
  Audience audience;
  for (const std::string& path : request.inputs) audience.narrow_to(path);
  for (const std::string& path : request.flag_files) audience.narrow_to(path);
  return audience;
}

WriterNeeds needs_of(const WriterFormat& format, const Request& request) {
  const FormatOptions options = options_of(format, request);
  WriterNeeds needs = format.needs ? format.needs(options) : WriterNeeds();
  needs.debug_info |= options.inlines;
  return needs;
}

void refuse_input_as_output(const std::string& path, const Request& request) {
  const auto is_replaced = [&](const std::string& input) { return would_replace(path, input); };
  if (std::ranges::any_of(request.inputs, is_replaced) || std::ranges::any_of(request.flag_files, is_replaced))
    throw UsageError(path + ": the output is also an input", error_id::kOutputIsInput);
}

void refuse_same_output(const std::string& path, std::span<const std::string> others, std::string_view cause) {
  for (const std::string& other : others) {
    if (is_same_output(path, other)) throw UsageError(fmt::format("{}: {}", path, cause));
  }
}

}  // namespace traceconv
