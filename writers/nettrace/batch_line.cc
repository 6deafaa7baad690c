#include "writers/nettrace/batch_line.h"

#include <algorithm>

#include "converter/ir/writer.h"

namespace traceconv::nettrace_writer {
namespace {

template <typename... Items>
size_t capacity_of(const std::vector<Items>&... lists) {
  return ((lists.capacity() * sizeof(Items)) + ...);
}

size_t memory_of(const Batch& batch) {
  size_t memory = Writer::kBatchBytes + Writer::kBatchEvents * sizeof(Event) + batch.made.memory() +
                  batch.stack_index.memory() +
                  capacity_of(batch.rows, batch.activities, batch.thread_times, batch.notices, batch.stacks,
                              batch.guesses, batch.places, batch.segments);
  for (const Buffer* buffer : {&batch.definitions, &batch.addresses, &batch.labels, &batch.events})
    memory += buffer->capacity();
  return memory;
}

}  // namespace

BatchLine::BatchLine(const Workspace& workspace, std::function<void(Batch&)> commit)
    : budget_(workspace.budget),
      commit_(std::move(commit)),
      jobs_(
          workspace.pool, workspace.budget, [workspace](Job& batch) { encode_batch(workspace, *batch); },
          [this](Job& batch) { this->commit(std::move(batch)); }) {}

Batch& BatchLine::next() {
  Job& batch = jobs_.next();
  if (spares_.empty()) spares_.push_back(std::make_unique<Batch>());
  batch = std::move(spares_.back());
  spares_.pop_back();
  return *batch;
}

void BatchLine::submit() {
  jobs_.submit();
  while (jobs_.in_flight() > most_in_flight_) jobs_.commit_oldest();
}

void BatchLine::commit(Job batch) {
  most_in_flight_ = std::max<size_t>(1, budget_.sorter_bytes() / 2 / memory_of(*batch));
  commit_(*batch);
  // The first batches of a process have many more than the rest.
  if (batch->guesses.size() < batch->guesses.capacity() / 4) batch->guesses = std::vector<Batch::Guess>();
  if (batch->places.size() < batch->places.capacity() / 4) batch->places = std::vector<Batch::Place>();
  if (jobs_.in_flight() + spares_.size() <= most_in_flight_) spares_.push_back(std::move(batch));
}

}  // namespace traceconv::nettrace_writer
