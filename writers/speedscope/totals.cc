#include "writers/speedscope/totals.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "converter/analysis/profile/stack_sorter.h"

namespace traceconv::speedscope_writer {
namespace {

// The indexes of the row's frames, from the root.
void append_row_frames(const Profile& profile, const StackTotals::Row& row, FrameTable& frames,
                       std::vector<uint32_t>& to) {
  const auto first = static_cast<ptrdiff_t>(to.size());
  for (const char* at = row.stack.data(); at != row.stack.data() + row.stack.size();) {
    const Code code = profile.totals().codes()[load_trusted_varint(at) - 1];
    code.is_name() ? to.push_back(frames.index_of_name(profile.name(code))) : frames.append(code.frame(), to);
  }
  std::reverse(to.begin() + first, to.end());
}

}  // namespace

// Equal stacks must be added first: what a heap has freed is a sample that weighs less than nothing.
void write_totals(const Workspace& workspace, const Profile& profile, std::span<const ShownSeries> shown,
                  Document& document) {
  StackSorter sorter(workspace);
  std::vector<TrackId> tracks;
  IdMap<TrackId, uint32_t> track_numbers;  // From 1.
  std::vector<uint32_t> key;               // A series, a track's number, and frames.
  Buffer scratch;
  for (size_t block = 0; block < profile.totals().block_count(); ++block) {
    profile.totals().for_each_row(block, scratch, [&](const StackTotals::Row& row) {
      key.clear();
      for (const Totals& totals : row.totals) {
        const int64_t value = totals.of(shown[totals.series].measure);
        if (!shown[totals.series].is_shown || value == 0) continue;
        if (key.empty()) {
          const TrackId track = profile.context(row.context).track;
          if (track_numbers[track] == 0) {
            tracks.push_back(track);
            track_numbers[track] = static_cast<uint32_t>(tracks.size());
          }
          key = {0, track_numbers[track]};
          append_row_frames(profile, row, document.frames(), key);
        }
        key[0] = totals.series;
        sorter.add(key, value);
      }
    });
  }

  std::optional<std::pair<uint32_t, uint32_t>> begun;
  sorter.drain([&](std::span<const uint32_t> sorted, int64_t value) {
    if (value == 0) return;
    if (const std::pair row(sorted[0], sorted[1]); std::exchange(begun, row) != row) {
      const Series& series = profile.series()[row.first];
      const Measure measure = shown[row.first].measure;
      document.begin_samples({tracks[row.second - 1], 0, shown_weight_of(series, measure, workspace.options).event,
                              unit_of(series, measure, workspace.options), shown[row.first].is_best});
    }
    key.assign(sorted.rbegin(), sorted.rend() - 2);
    document.add_sample(key, value);
  });
}

}  // namespace traceconv::speedscope_writer
