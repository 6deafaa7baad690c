#include "writers/flamegraph/format.h"

#include "converter/analysis/profile/named_stacks.h"
#include "converter/base/text/text.h"
#include "writers/flamegraph/frame_tree.h"
#include "writers/flamegraph/page.h"

namespace traceconv::flamegraph_writer {
namespace {

constexpr LossKind kPrunedFrame{"flamegraph.pruned_frame",
                                "left out the narrowest frames; their callers keep their width", Severity::kNote};
constexpr LossKind kNegativeStack{"flamegraph.negative_stack", "left out stacks whose value is negative"};

class FlameGraphWriter final : public Writer {
 public:
  FlameGraphWriter(const Workspace& workspace, Output& output)
      : workspace_(workspace), output_(output), profile_(workspace, "flamegraph", /*keeps_details=*/false) {}

  void write(const ChunkPtr& batch) override { profile_.add(batch); }

  void finish() override {
    profile_.finish();
    NamedStacks stacks(workspace_, profile_, "flamegraph", NamedStacks::Order::kTree);
    stacks.for_each([this](std::span<const uint32_t> names, int64_t value) {
      if (value > 0) tree_.add(names, value);
      if (value < 0) ++negative_stacks_;
    });
    tree_.finish();
    workspace_.losses.add(kPrunedFrame, tree_.pruned());
    workspace_.losses.add(kNegativeStack, negative_stacks_);

    constexpr std::string_view kPlaceholder = "PROFILE_JSON";
    const size_t place = kPage.find(kPlaceholder);
    output_.write(kPage.substr(0, place));
    write_profile(stacks);
    output_.write(kPage.substr(place + kPlaceholder.size()));
    shown_ = stacks.shown();
  }

  std::optional<ShownWeight> shown_weight() const override { return shown_; }

 private:
  // The object that page.js calls `profile`.
  void write_profile(const NamedStacks& stacks) {
    output_.write("{\"title\":");
    write_string(stacks.shown().event);
    output_.write(",\"unit\":");
    write_string(stacks.shown().unit);
    write_number(",\"pruned\":", static_cast<int64_t>(tree_.pruned()));
    write_number(",\"smallest\":", tree_.smallest_total());
    write_number(",\"negative\":", negative_stacks_);
    output_.write(",\n\"frames\":[");
    const std::vector<uint32_t> used_names = write_frames(stacks.name_count());
    output_.write("],\n\"names\":[\"all\"");
    for (const uint32_t name : used_names) {
      output_.write(",\n");
      write_string(stacks.name(name));
    }
    output_.write("]}");
  }

  // Returns the names that the frames use, which they number from 1.
  std::vector<uint32_t> write_frames(uint32_t name_count) {
    std::vector<uint32_t> used_names;
    std::vector<uint32_t> numbers(name_count);
    for (const FrameTree::Frame& frame : tree_.frames()) {
      const bool is_root = frame.depth == 0;
      if (!is_root && numbers[frame.name] == 0) {
        used_names.push_back(frame.name);
        numbers[frame.name] = static_cast<uint32_t>(used_names.size());
      }
      write_number(is_root ? "" : ",", frame.depth);
      write_number(",", is_root ? 0 : numbers[frame.name]);
      write_number(",", frame.total);
      write_number(",", frame.self);
    }
    return used_names;
  }

  void write_number(std::string_view before, int64_t number) {
    output_.write(before);
    output_.write(std::to_string(number));
  }

  // Without a '<', no text can end the script element or open a comment in it.
  void write_string(std::string_view text) {
    std::string repaired;
    json_.clear();
    append_json_string(json_, as_utf8(text, repaired));
    std::string_view rest = json_.view();
    for (size_t at = 0; (at = rest.find('<')) != std::string_view::npos; rest.remove_prefix(at + 1)) {
      output_.write(rest.substr(0, at));
      output_.write("\\u003c");
    }
    output_.write(rest);
  }

  Workspace workspace_;
  Output& output_;
  Profile profile_;
  ShownWeight shown_;
  FrameTree tree_;
  int64_t negative_stacks_ = 0;
  Buffer json_;
};

}  // namespace

WriterFormat writer_format() {
  return {
      .name = "flamegraph",
      .aliases = {"html"},
      .summary = "an interactive flame graph in one HTML file",
      .extensions = {".html"},
      .carries = Profile::kCarries,
      .needs = Profile::needs,
      .open = [](const Workspace& workspace,
                 Output& output) { return std::make_unique<FlameGraphWriter>(workspace, output); },
  };
}

}  // namespace traceconv::flamegraph_writer
