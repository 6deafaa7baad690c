#include "writers/nettrace/file_writer.h"

#include <algorithm>

#include "writers/nettrace/symbols.h"
#include "writers/nettrace/thread_clocks.h"

namespace traceconv::nettrace_writer {

FileWriter::FileWriter(const Workspace& workspace, Output& output, const Processes& processes,
                       const SystemEvents& events)
    : workspace_(workspace),
      writes_(workspace.pool, output),
      events_(events),
      addresses_(workspace, processes, events, [this](uint32_t metadata_id, uint32_t thread, std::string_view payload) {
        add_system_row(metadata_id, thread, payload);
      }) {}

void FileWriter::start(int64_t first_ns, int64_t shift_ns) {
  now_ns_ = first_ns;
  shift_ns_ = shift_ns;
  // TraceEvent needs a count above every cpu number.
  const TraceInfo& info = workspace_.catalog.info;
  const bool is_exact = info.cpu_count != 0 && !ThreadClocks::needs_stand_ins(workspace_);
  append_file_header(scratch_, info, std::max(info.cpu_count, is_exact ? 0 : ThreadClocks::kCpuLimit), first_ns,
                     shift_ns);
  write_scratch();
}

void FileWriter::commit(Batch& batch) {
  system_ends_.clear();
  size_t notice = 0;
  size_t guess = 0;
  bool has_inlines = false;
  for (const Batch::Segment& segment : batch.segments) {
    add_notices(batch, notice, segment.first_row);
    now_ns_ = batch.event_of(batch.rows[segment.first_row]).time_ns;
    has_inlines |= check_guesses(batch, std::exchange(guess, segment.guesses_end), segment.guesses_end);
    system_rows_.close();
    system_ends_.push_back(system_.size());
  }
  if (!batch.rows.empty()) now_ns_ = batch.event_of(batch.rows.back()).time_ns;
  add_notices(batch, notice, batch.rows.size());
  system_rows_.close();

  writes_.add(writes_.keep(batch.definitions));
  if (has_inlines) {
    write_stacks_with_inlines(batch);
  } else if (const std::string_view stacks = writes_.keep(batch.addresses); !batch.stacks.empty()) {
    writes_.add(stacks);
  }
  writes_.add(writes_.keep(batch.labels));
  const std::string_view system = writes_.keep(system_);
  const std::string_view events = writes_.keep(batch.events);
  size_t system_start = 0;
  size_t events_start = 0;
  for (size_t i = 0; i < batch.segments.size(); ++i) {
    writes_.add(system.substr(system_start, system_ends_[i] - system_start));
    writes_.add(events.substr(events_start, batch.segments[i].events_end - events_start));
    system_start = system_ends_[i];
    events_start = batch.segments[i].events_end;
  }
  writes_.add(system.substr(system_start));

  event_sequence_ = batch.sequence_before + static_cast<uint32_t>(batch.rows.size());
  append_sequence_point(scratch_, saturating_add(now_ns_, shift_ns_), event_sequence_, system_rows_.sequence());
  write_scratch();
  batch.source.reset();
  batch.recent.reset();
  retire_exited(batch);
}

// A process is still sampled for a moment after its exit, so it is given a few batches, unless thousands end.
void FileWriter::retire_exited(const Batch& batch) {
  constexpr size_t kGraceBatches = 4;
  constexpr size_t kManyExits = 1024;
  exited_.push_back(batch.exits);
  if (exited_.size() > kGraceBatches) {
    for (const SpaceId space : exited_.front()) addresses_.retire(space);
    exited_.erase(exited_.begin());
  }
  if (std::vector<SpaceId>& exits = exited_.back(); exits.size() > kManyExits) {
    const auto latest = exits.end() - kManyExits;
    std::for_each(exits.begin(), latest, [this](SpaceId space) { addresses_.retire(space); });
    exits.erase(exits.begin(), latest);
  }
}

void FileWriter::finish() {
  addresses_.finish();
  const auto write_system = [this] {
    system_rows_.close();
    writes_.add(writes_.keep(system_));
    writes_.start();
  };
  write_symbols(workspace_, addresses_, events_, [&](uint32_t metadata_id, uint32_t thread, std::string_view payload) {
    add_system_row(metadata_id, thread, payload);
    if (system_.size() >= size_t{256} << 10) write_system();
  });
  write_system();
  const auto lost = static_cast<uint32_t>(std::min<uint64_t>(workspace_.catalog.info.lost_events, INT32_MAX));
  append_sequence_point(scratch_, saturating_add(now_ns_, shift_ns_), event_sequence_ + lost, system_rows_.sequence());
  end_block(scratch_, begin_block(scratch_), wire::BlockKind::kEnd);
  write_scratch();
  writes_.wait();
}

void FileWriter::add_system_row(uint32_t metadata_id, uint32_t thread, std::string_view payload) {
  system_rows_.add({saturating_add(now_ns_, shift_ns_), metadata_id, thread, wire::kUnknownCpu}, payload);
}

void FileWriter::add_notices(const Batch& batch, size_t& next, size_t before_row) {
  for (; next < batch.notices.size() && batch.notices[next].before_row <= before_row; ++next) {
    const Notice& notice = batch.notices[next];
    now_ns_ = notice.time_ns;
    add_system_row(notice.metadata_id, notice.thread, notice.payload);
  }
}

// Returns whether a frame needs more than the one address for which the block has room.
bool FileWriter::check_guesses(Batch& batch, size_t first, size_t end) {
  bool has_inlines = false;
  for (size_t i = first; i < end; ++i) {
    constexpr size_t kAhead = 12;
    if (i + kAhead < end) addresses_.prefetch(batch.guesses[i + kAhead].used);
    const Batch::Guess& guess = batch.guesses[i];
    const uint64_t address = addresses_.address_of(guess.used);
    has_inlines |= addresses_.address_count(guess.used.id, address) > 1;
    if (address == guess.used.frame.address) continue;
    for (uint32_t at = guess.last_place; at != Batch::Place::kNone; at = batch.places[at].previous)
      store(batch.addresses.data() + batch.places[at].position, address);
  }
  return has_inlines;
}

void FileWriter::write_stacks_with_inlines(const Batch& batch) {
  for (uint32_t first = 0, next = 0; first < batch.stacks.size(); first = next) {
    const size_t block = begin_block(scratch_);
    scratch_.put(first + 1);
    scratch_.put(uint32_t{0});
    for (; next < batch.stacks.size() && scratch_.size() < kFullBlockSize; ++next) {
      scratch_.put(uint32_t{0});
      const size_t start = scratch_.size();
      size_t depth = 0;
      for (const FrameId frame : batch.stacks[next].frames) {
        const uint64_t address = addresses_.address_of({frame, batch.stacks[next].space, workspace_.catalog[frame]});
        const size_t count = addresses_.address_count(frame, address);
        for (size_t k = 0; k < count && depth + k < kMaxFrames; ++k) scratch_.put(address + k * AddressBook::kStride);
        depth += count;
      }
      if (depth > kMaxFrames) workspace_.losses.add(kDeepStack);
      store(scratch_.data() + start - sizeof(uint32_t), static_cast<uint32_t>(scratch_.size() - start));
    }
    store(scratch_.data() + block + sizeof(uint32_t), next - first);
    end_block(scratch_, block, wire::BlockKind::kStacks);
    write_scratch();
  }
}

void FileWriter::write_scratch() {
  writes_.add(writes_.keep(scratch_));
  writes_.start();
}

}  // namespace traceconv::nettrace_writer
