#include "writers/folded/format.h"

#include <algorithm>

#include "converter/analysis/profile/named_stacks.h"

namespace traceconv::folded_writer {
namespace {

class FoldedWriter final : public Writer {
 public:
  FoldedWriter(const Workspace& workspace, Output& output)
      : workspace_(workspace), output_(output), profile_(workspace, "folded", /*keeps_details=*/false) {}

  void write(const ChunkPtr& batch) override { profile_.add(batch); }

  void finish() override {
    profile_.finish();
    NamedStacks stacks(workspace_, profile_, "folded", NamedStacks::Order::kText);
    stacks.for_each([&](std::span<const uint32_t> names, int64_t value) { write_line(stacks, names, value); });
    shown_ = stacks.shown();
  }

  std::optional<ShownWeight> shown_weight() const override { return shown_; }

 private:
  // Sorted lines mostly start like the one before, so only the rest is put together.
  void write_line(const NamedStacks& stacks, std::span<const uint32_t> names, int64_t value) {
    const size_t shared = std::mismatch(names.begin(), names.end(), names_.begin(), names_.end()).first - names.begin();
    name_ends_.resize(shared + 1);
    line_.truncate(name_ends_.back());
    for (size_t i = shared; i < names.size(); ++i) {
      if (i != 0) line_.push(';');
      line_.append(stacks.name(names[i]));
      name_ends_.push_back(line_.size());
    }
    names_.assign(names.begin(), names.end());
    line_.push(' ');
    line_.append(std::to_string(value));
    line_.push('\n');
    output_.write(line_.view());
  }

  Workspace workspace_;
  Output& output_;
  Profile profile_;
  ShownWeight shown_;

  Buffer line_;
  std::vector<uint32_t> names_;
  std::vector<size_t> name_ends_{0};
};

}  // namespace

WriterFormat writer_format() {
  return {
      .name = "folded",
      .aliases = {"collapsed"},
      .summary = "folded stacks, one a line, for flame graph tools",
      .viewer = "flamegraph.pl or speedscope.app",
      .extensions = {".folded", ".collapsed"},
      .carries = Profile::kCarries,
      .needs = Profile::needs,
      .open = [](const Workspace& workspace,
                 Output& output) { return std::make_unique<FoldedWriter>(workspace, output); },
  };
}

}  // namespace traceconv::folded_writer
