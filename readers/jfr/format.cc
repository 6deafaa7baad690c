// A recording is read twice: names come after the events that use them, and events are not in time order.
#include "readers/jfr/format.h"

#include <algorithm>
#include <deque>

#include "readers/jfr/event_decoder.h"
#include "readers/jfr/loss_kinds.h"
#include "readers/jfr/tracks.h"

namespace traceconv::jfr {
namespace {

// For a recording without jdk.JVMInformation. Viewers take 0 for the idle process.
constexpr int64_t kUnknownPid = 1;

class RecordingReader {
 public:
  RecordingReader(Input& input, TraceBuilder& trace)
      : input_(input),
        trace_(trace),
        frame_names_(trace),
        families_(trace.options),
        tracks_(trace),
        workers_(trace.pool.threads()),
        jobs_(
            trace.pool, trace.budget, [this](Job& job) { decode(job); }, [this](Job& job) { commit(job); }) {}

  void read() {
    survey();
    describe();
    // What is left after each chunk starts no earlier than this. An event that lasted long lies far behind its start.
    std::vector<int64_t> later_ns(chunks_.size(), kInt64Max);
    for (size_t i = chunks_.size(); i > 1; --i)
      later_ns[i - 2] = std::min(later_ns[i - 1], chunks_[i - 1].blocks[0].first_ns);
    for (size_t i = 0; i < chunks_.size(); ++i) submit_blocks(open_next(i), later_ns[i]);
    jobs_.drain();
  }

 private:
  struct Job {
    std::shared_ptr<const OpenChunk> chunk;
    Extent records;  // Those that are not decoded yet.
    int64_t watermark_ns = 0;
    std::shared_ptr<Chunk> rows;
  };
  struct Worker {
    const ChunkSurvey* chunk = nullptr;
    std::unique_ptr<EventDecoder> decoder;
    Buffer bytes;
  };
  struct Opening {
    uint64_t bytes = 0;
    std::shared_ptr<const OpenChunk> chunk{};
    Task task{};
  };

  void survey() {
    for (const ChunkHeader& header : find_chunks(input_, trace_.losses)) chunks_.emplace_back().header = header;
    trace_.pool.for_each(chunks_.size(), [this](size_t i) { survey_chunk(input_, trace_, metadata_, chunks_[i]); });
    const auto has_fault = [](const ChunkSurvey& chunk) { return chunk.fault.has_value(); };
    for (const ChunkSurvey& chunk : chunks_) {
      if (!chunk.fault) continue;
      if (&chunk == chunks_.data() && std::ranges::all_of(chunks_, has_fault)) throw InputError(*chunk.fault);
      trace_.losses.add(kBadChunk, input_.place(chunk.fault->offset()), 1, chunk.fault->cause());
    }
    std::erase_if(chunks_, [](const ChunkSurvey& chunk) { return chunk.blocks.empty(); });
  }

  // async-profiler states its settings and its JVM only in the first chunk.
  void describe() {
    Jvm jvm{kUnknownPid, {}};
    const auto first = std::ranges::find_if(chunks_, [](const ChunkSurvey& chunk) { return chunk.jvm.has_value(); });
    if (first != chunks_.end()) jvm = first->jvm.value_or(jvm);
    const Sampling none;
    const Sampling* before = &none;
    for (ChunkSurvey& chunk : chunks_) {
      if (chunk.jvm) jvm = *std::exchange(chunk.jvm, std::nullopt);
      chunk.pid = jvm.pid = jvm.pid > 0 ? jvm.pid : kUnknownPid;
      tracks_.add_process(jvm);
      chunk.sampling.settle(*std::exchange(before, &chunk.sampling));
      for (const auto& [meaning, name] : chunk.sample_classes) families_.add(*meaning, name, chunk.sampling);
    }
    families_.choose_main();
    TraceInfo& info = trace_.catalog.info;
    info.clocks = {{Clock::kRealtime, 0}};
    info.has_main_samples |= families_.has_main();
    trace_.frames_have_names = true;
  }

  // Workers load the pools of the chunks after it meanwhile, as far as they are small.
  std::shared_ptr<const OpenChunk> open_next(size_t index) {
    uint64_t bytes = 0;
    for (const Opening& opening : openings_) bytes += opening.bytes;
    while (index + openings_.size() < chunks_.size() &&
           openings_.size() < trace_.budget.tasks_in_flight(trace_.pool.threads())) {
      const ChunkSurvey& chunk = chunks_[index + openings_.size()];
      uint64_t own_bytes = chunk.metadata.size();
      for (const Extent checkpoint : chunk.checkpoints) own_bytes += checkpoint.size();
      if ((bytes += own_bytes) > std::min(2 * Pools::kMostHeld, trace_.budget.sorter_bytes()) && !openings_.empty())
        break;
      Opening& opening = openings_.emplace_back(Opening{own_bytes});
      opening.task = trace_.pool.start([this, &opening, &chunk] {
        opening.chunk = std::make_shared<const OpenChunk>(input_, trace_, chunk, metadata_, frame_names_, families_,
                                                          trace_.wants_args);
      });
    }
    openings_.front().task.wait();
    std::shared_ptr<const OpenChunk> chunk = std::move(openings_.front().chunk);
    openings_.pop_front();
    return chunk;
  }

  void submit_blocks(const std::shared_ptr<const OpenChunk>& chunk, int64_t later_ns) {
    const std::vector<Block>& blocks = chunk->survey.blocks;
    const Extent records = chunk->survey.header.records;
    for (size_t i = 0; i < blocks.size(); ++i) {
      Job& job = jobs_.next();
      job = {
          chunk, blocks[i].records, std::min(later_ns, i + 1 < blocks.size() ? blocks[i + 1].first_ns : kInt64Max), {}};
      jobs_.submit();
      input_.set_progress(records.begin + records.size() / blocks.size() * i);
    }
  }

  void decode(Job& job) {
    Worker& worker = workers_[WorkerPool::thread_index()];
    if (std::exchange(worker.chunk, &job.chunk->survey) != &job.chunk->survey) {
      worker.decoder.reset();
      worker.decoder = std::make_unique<EventDecoder>(*job.chunk, frame_names_, trace_.losses);
    }
    worker.bytes.clear();
    input_.read_at(job.records.begin, worker.bytes, job.records.size());
    ByteCursor in(worker.bytes.view(), input_.place(job.records.begin));
    job.rows = Chunk::create();
    worker.decoder->decode(in, *job.rows);
    job.rows->sort_by_time();
    job.records.begin = in.place().offset;
  }

  void commit(Job& job) {
    for (;; decode(job)) {
      tracks_.place(*job.chunk, *job.rows);
      trace_.emit(std::move(job.rows));
      if (job.records.size() == 0) break;
    }
    job.chunk.reset();
    if (job.watermark_ns != kInt64Max) trace_.watermark(job.watermark_ns);
  }

  Input& input_;
  TraceBuilder& trace_;
  MetadataCache metadata_;
  std::vector<ChunkSurvey> chunks_;
  FrameNames frame_names_;
  Families families_;
  Tracks tracks_;
  std::vector<Worker> workers_;
  std::deque<Opening> openings_;
  OrderedJobs<Job> jobs_;
};

void read_jfr(Input& input, TraceBuilder& trace) {
  input.make_seekable();
  RecordingReader(input, trace).read();
}

Match sniff_jfr(const Input& input, const FormatOptions& /*options*/) {
  return input.head().starts_with(kMagic) ? Match::kSure : Match::kNo;
}

}  // namespace

ReaderFormat reader_format() {
  return {.name = "jfr",
          .summary = "Java Flight Recorder, from the JDK or async-profiler",
          .sniff = sniff_jfr,
          .read = read_jfr};
}

}  // namespace traceconv::jfr
