#include "readers/nettrace/walker.h"

#include "readers/common/holes.h"

namespace traceconv::nettrace {
namespace {

ThreadEntry parse_thread(ByteCursor in) {
  ThreadEntry thread;
  thread.index = in.varint("thread index");
  while (!in.empty()) {
    switch (static_cast<wire::ThreadTag>(in.read<uint8_t>("thread item"))) {
      case wire::ThreadTag::kName:
        thread.name = read_utf8(in, "thread name");
        break;
      case wire::ThreadTag::kPid:
        thread.pid = static_cast<int64_t>(in.varint("process id"));
        break;
      case wire::ThreadTag::kTid:
        thread.tid = static_cast<int64_t>(in.varint("thread id"));
        break;
      case wire::ThreadTag::kKeyValue:
        thread.notes.read_pair(in);
        break;
      default:
        return thread;
    }
  }
  return thread;
}

}  // namespace

void Walker::walk(const Workspace& workspace, Losses& losses) {
  constexpr uint64_t kJobBytes = 256 << 10;
  constexpr uint64_t kBytesInFlight = 6 << 20;
  struct Job {
    std::vector<LoadedBlock> blocks;
    uint64_t bytes = 0;
  };
  uint64_t in_flight = 0;
  OrderedJobs<Job> jobs(
      workspace.pool, workspace.budget,
      [this](Job& job) {
        for (LoadedBlock& block : job.blocks) read_block(block);
      },
      [&](Job& job) {
        for (LoadedBlock& block : job.blocks) commit(block, losses);
        job.blocks.clear();
        in_flight -= job.bytes;
      });
  BlockStream blocks(input_, header_, losses);
  for (std::optional<Block> block = blocks.next(); block;) {
    Job& job = jobs.next();
    for (job.bytes = 0; block && job.bytes < kJobBytes; block = blocks.next()) {
      const bool has_lists = block->kind == wire::BlockKind::kStacks || block->kind == wire::BlockKind::kLabels;
      if (has_lists && !reads_lists()) continue;
      job.blocks.push_back({*block});
      job.blocks.back().bytes.room(block->size);  // Here, or each worker's heap would keep room for several.
      job.bytes += sizeof(LoadedBlock) + block->size;
    }
    in_flight += job.bytes;
    jobs.submit();
    while (in_flight > kBytesInFlight) jobs.commit_oldest();
  }
  jobs.drain();
}

void Walker::read_block(LoadedBlock& block) const {
  input_.read_at(block.extent.offset, block.bytes, block.extent.size);
  block.lists.offset = block.extent.offset;
  try {
    prepare(block);
  } catch (const InputError& error) {
    block.damage = error;
  }
}

void Walker::commit(LoadedBlock& block, Losses& losses) {
  on_progress(block.extent.offset);
  try {
    visit(block);
  } catch (const InputError& error) {
    block.damage = error;
  }
  if (block.damage && !block.extent.is_cut)
    losses.add(kDamagedBlock, input_.place(block.damage->offset()), 1, block.damage->cause());
}

void Walker::visit(LoadedBlock& block) {
  ByteCursor in = body_of(block);
  switch (block.extent.kind) {
    case wire::BlockKind::kEvents:
      return on_events(block);
    case wire::BlockKind::kMetadata:
      return visit_metadata(in);
    case wire::BlockKind::kStacks:
      return on_stacks(block.lists);
    case wire::BlockKind::kLabels:
      return on_labels(block.lists);
    case wire::BlockKind::kSequencePoint:
      return visit_sequence_point(in);
    case wire::BlockKind::kThreads:
      while (!in.empty()) on_thread(parse_thread(in.take(in.read<uint16_t>("row size"), "thread")));
      return;
    case wire::BlockKind::kRemoveThreads:
      while (!in.empty()) {
        const uint64_t index = in.varint("thread index");
        on_checkpoint(index, static_cast<uint32_t>(in.varint("sequence number")));
        on_thread_removed(index);
      }
      return;
    default:
      return;
  }
}

void Walker::visit_metadata(ByteCursor in) {
  if (header_.is_v6) {
    in.skip(in.read<uint16_t>("block header size"), "block header");
    while (!in.empty()) {
      const ByteCursor row = in.take(in.read<uint16_t>("row size"), "metadata");
      if (row.rest().find(kHole) != std::string_view::npos) row.fail("a hole of zero bytes");
      on_metadata(parse_metadata_v6(row));
    }
  } else {
    RowReader rows(in, false);
    while (const Row* row = rows.next()) on_metadata(parse_metadata_v4(payload_of(*row)));
  }
}

// Forgotten metadata needs no action: an id that is used again is declared again.
void Walker::visit_sequence_point(ByteCursor in) {
  in.skip(sizeof(int64_t), "time");
  const uint32_t flags = header_.is_v6 ? in.read<uint32_t>("flags") : 0;
  for (auto count = in.read<uint32_t>("thread count"); count != 0; --count) {
    const uint64_t thread = header_.is_v6 ? in.varint("thread index") : in.read<uint64_t>("thread id");
    const uint64_t sequence = header_.is_v6 ? in.varint("sequence number") : in.read<uint32_t>("sequence number");
    on_checkpoint(thread, static_cast<uint32_t>(sequence));
  }
  on_sequence_point((flags & wire::kForgetThreads) != 0);
}

}  // namespace traceconv::nettrace
