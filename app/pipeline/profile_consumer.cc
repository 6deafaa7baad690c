#include "app/pipeline/profile_consumer.h"

#include "app/pipeline/calls_at_edges.h"
#include "app/pipeline/dropped_frames.h"

namespace traceconv {
namespace {

class ProfileTaker final : public Writer {
 public:
  ProfileTaker(const Workspace& workspace, FormatOptions options, std::function<void(const NamedStacks&)> take)
      : options_(std::move(options)),
        workspace_{options_, workspace.catalog, workspace.losses, workspace.pool, workspace.budget},
        take_(std::move(take)) {}

  void write(const ChunkPtr& batch) override { profile_.add(batch); }

  void finish() override {
    profile_.finish();
    take_(NamedStacks(workspace_, profile_, "table", NamedStacks::Order::kTree));
  }

 private:
  FormatOptions options_;
  Workspace workspace_;
  std::function<void(const NamedStacks&)> take_;
  Profile profile_{workspace_, "table", /*keeps_details=*/false};
};

}  // namespace

Consumer profile_consumer(const Request& request, bool inlines_by_default,
                          std::function<void(const NamedStacks&)> take) {
  FormatOptions options = request.options;
  options.inlines = request.inlines.value_or(inlines_by_default);
  WriterNeeds needs = Profile::needs(options);
  needs.debug_info = options.inlines;
  const auto open = [options, take = std::move(take)](const Workspace& workspace) {
    auto taker = std::make_unique<ProfileTaker>(workspace, options, take);
    return without_dropped_frames(workspace, std::make_unique<WithoutCallsAtEdges>(std::move(taker)));
  };
  return {needs, open, Profile::kCarries};
}

}  // namespace traceconv
