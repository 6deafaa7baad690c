#include "writers/flamegraph/format.h"

#include <array>

#include "converter/analysis/profile/function_table.h"
#include "writers/flamegraph/page.h"
#include "writers/flamegraph/stack_blocks.h"

namespace traceconv::flamegraph_writer {
namespace {

constexpr LossKind kNegativeStack{"flamegraph.negative_stack", "left out stacks whose value is negative"};

class FlameGraphWriter final : public Writer {
 public:
  FlameGraphWriter(const Workspace& workspace, Output& output)
      : workspace_(workspace), output_(output), profile_(workspace, "flamegraph", /*keeps_details=*/false) {}

  void write(const ChunkPtr& batch) override { profile_.add(batch); }

  // The object that page.js calls `profile` takes the placeholder's place.
  void finish() override {
    profile_.finish();
    NamedStacks stacks(workspace_, profile_, "flamegraph", NamedStacks::Order::kTree);
    shown_ = stacks.shown();

    constexpr std::string_view kPlaceholder = "PROFILE_JSON";
    const size_t place = kPage.find(kPlaceholder);
    output_.write(kPage.substr(0, place));
    JsonBuilder rest;
    output_.write("{\"blocks\": [");
    write_stacks(stacks, rest);
    output_.write("],\n");
    rest.member("source", workspace_.options.source).key("names").begin_array();
    for (const uint32_t name : used_names_) rest.value(stacks.name(name));
    FunctionTable(stacks).add_to(rest.end_array());
    write_in_script(rest.end_object().text());
    output_.write(kPage.substr(place + kPlaceholder.size()));
  }

  std::optional<ShownWeight> shown_weight() const override { return shown_; }

 private:
  // A difference has two values for each stack: the base's and the new one.
  void write_stacks(NamedStacks& stacks, JsonBuilder& counts) {
    StackBlocks blocks(workspace_, output_);
    const size_t columns = stacks.is_difference() ? 2 : 1;
    std::vector<uint32_t> numbers(stacks.name_count(), UINT32_MAX);
    std::vector<uint32_t> stack;
    uint64_t negative = 0;
    stacks.for_each_with_base([&](std::span<const uint32_t> names, int64_t base, int64_t value) {
      if (value < 0 || base < 0) ++negative;
      if (value < 0 || base < 0 || (value == 0 && base == 0)) return;
      stack.clear();
      for (const uint32_t name : names) {
        if (numbers[name] == UINT32_MAX) {
          numbers[name] = static_cast<uint32_t>(used_names_.size());
          used_names_.push_back(name);
        }
        stack.push_back(numbers[name]);
      }
      const std::array values{base, value};
      blocks.add(stack, std::span(values).last(columns));
    });
    blocks.finish();
    workspace_.losses.add(kNegativeStack, negative);
    counts.member("stacks", blocks.stacks()).member("frames", blocks.frames());
    counts.member("columns", columns).member("negative", negative);
  }

  // Without a '<', no text can end the script element or open a comment in it.
  void write_in_script(std::string_view json) {
    for (size_t at = 0; (at = json.find('<')) != std::string_view::npos; json.remove_prefix(at + 1)) {
      output_.write(json.substr(0, at));
      output_.write("\\u003c");
    }
    output_.write(json);
  }

  Workspace workspace_;
  Output& output_;
  Profile profile_;
  ShownWeight shown_;
  std::vector<uint32_t> used_names_;  // The page numbers them in this order.
};

}  // namespace

WriterFormat writer_format() {
  return {
      .name = "flamegraph",
      .aliases = {"html"},
      .summary = "an interactive flame graph in one HTML file",
      .viewer = "a browser",
      .extensions = {".html"},
      .carries = Profile::kCarries,
      .needs = Profile::needs,
      .open = [](const Workspace& workspace,
                 Output& output) { return std::make_unique<FlameGraphWriter>(workspace, output); },
  };
}

}  // namespace traceconv::flamegraph_writer
