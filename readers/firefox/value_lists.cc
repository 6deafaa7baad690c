#include "readers/firefox/value_lists.h"

#include "readers/firefox/losses.h"

namespace traceconv::firefox {
namespace {

void copy_stack_of_data(json::Tokens& in, Buffer& to, Buffer& scratch) {
  if (in.peek() != '{') return in.copy_value(to);
  ValueWriter out(to);
  const size_t object = out.begin_object();
  for (bool more = in.open('{', '}'); more; more = in.next('}')) {
    if (const std::string_view key = in.key(scratch); key == "stack" || key == "cause") {
      out.key(key);
      in.copy_value(to, 2);
    } else {
      in.skip_value();
    }
  }
  out.end(object);
}

// Gecko's item is a row with the data in it.
void copy_marker_without_args(json::Tokens& in, Buffer& to, Buffer& scratch) {
  if (in.peek() != '[') return copy_stack_of_data(in, to, scratch);
  ValueWriter out(to);
  const size_t row = out.begin_array();
  for (bool more = in.open('[', ']'); more; more = in.next(']')) copy_stack_of_data(in, to, scratch);
  out.end(row);
}

}  // namespace

ValueLists::ValueLists(const Workspace& workspace, std::string_view file)
    : losses_(workspace.losses),
      file_(file),
      blocks_(workspace.options.temp_dir),
      walkers_(workspace.pool.threads()),
      jobs_(
          workspace.pool, workspace.budget, [this](Job& job) { parse(job); }, [this](Job& job) { commit(job); }) {}

void ValueLists::read(json::TextStream& text, ValueList& list, bool only_stacks) {
  list = {submitted_, submitted_};
  if (text.peek() == 'n' && text.value()) return;
  if (!text.take('[')) text.fail("expected a list");
  json::ArrayCutter cutter(text);
  while (cutter.more()) {
    Job& job = jobs_.next();
    cutter.cut(job.piece);
    job.only_stacks = only_stacks;
    jobs_.submit();
    list.block_limit = ++submitted_;
  }
  cutter.check_end();
}

void ValueLists::parse(Job& job) {
  Header header;
  job.block.clear();
  job.block.put(header);
  job.repairs = {};
  size_t whole = job.block.size();
  Buffer scratch;
  job.fault = walkers_[WorkerPool::thread_index()].walk(job.piece, job.repairs, [&](json::Tokens& in) {
    job.only_stacks ? copy_marker_without_args(in, job.block, scratch) : in.copy_value(job.block);
    whole = job.block.size();
    ++header.count;
  });
  job.block.truncate(whole);
  header.is_damaged = job.fault ? 1 : 0;
  store(job.block.data(), header);
}

void ValueLists::commit(Job& job) {
  blocks_.add(job.block.view());
  job.repairs.report(kRepairLosses, losses_, {file_, job.piece.position.offset});
  if (job.fault) add_fault(losses_, file_, *job.fault);
}

std::optional<ValueLists::Block> ValueLists::take_block(ValueList& list, Buffer& scratch) const {
  if (list.first_block == list.block_limit) return std::nullopt;
  const std::string_view bytes = blocks_.get(list.first_block++, scratch);
  const auto header = load<Header>(bytes.data());
  if (header.is_damaged != 0) list.first_block = list.block_limit;
  return Block{header.count, bytes.substr(sizeof header)};
}

}  // namespace traceconv::firefox
