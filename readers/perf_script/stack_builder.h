// Turns the frame lines of one record after another into stacks. Each worker has its own.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "converter/base/string_index.h"
#include "converter/ir/workspace.h"
#include "readers/perf_script/lines/frame_line.h"

namespace traceconv::perf_script {

// As the perf reader describes it. Only kernel code has the top bit of `address` set.
Module module_named(std::string_view path, uint64_t address);

class StackBuilder {
 public:
  // Code outside any module is told apart by process for `mapped_pids`, whose perf maps may name it.
  StackBuilder(const Workspace& workspace, const std::set<int64_t>& mapped_pids);

  void start(int64_t pid);
  // False if the line is no frame.
  bool add(std::string_view line);
  // Of the frame that was added last. False if there is none, or it has one.
  bool set_source(const SourceLine& source);
  // Leaf first. Valid until start().
  std::span<const FrameId> finish();

  bool has_bad_text() const { return has_bad_text_; }

 private:
  static constexpr uint32_t kNoLine = UINT32_MAX;

  struct KnownFrame {
    uint64_t address = 0;
    MappingId mapping = MappingId::kNone;
    StringId function = StringId::kNone;
    StringId system_name = StringId::kNone;
    FrameId plain = FrameId::kNone;  // Once it was used without a source line or inlined functions.
    bool is_inlined = false;
    bool has_bad_text = false;
  };

  KnownFrame describe(const FrameLine& frame);
  MappingId mapping_of(const FrameLine& frame);
  void settle_last();
  void settle_slowly(KnownFrame& known);
  void end_run(MappingId mapping);

  Catalog& catalog_;
  const std::set<int64_t>& mapped_pids_;
  size_t cache_bytes_;

  // Most lines repeat, so they are looked up by their bytes.
  StringIndex lines_;
  std::vector<KnownFrame> known_;
  StringIndex names_;
  std::vector<Line> functions_;
  StringIndex modules_;
  std::vector<MappingId> mappings_;

  int64_t pid_ = 0;
  bool has_bad_text_ = false;
  std::vector<FrameId> stack_;
  uint32_t last_ = kNoLine;  // It waits, because a source line may follow.
  std::optional<Line> last_source_;
  bool is_last_inlined_ = false;
  std::vector<Line> run_;  // Inlined functions, which repeat the address of the function that they are in.
  uint64_t run_address_ = 0;
};

}  // namespace traceconv::perf_script
