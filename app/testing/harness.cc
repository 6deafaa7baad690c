#include "app/testing/harness.h"

#include <fmt/format.h>

#include <stdexcept>

#include "app/formats/builtin.h"
#include "app/pipeline/stages/batcher.h"
#include "converter/symbols/binaries.h"

namespace traceconv::test {
namespace {

class CheckingBuilder final : public TraceBuilder {
 public:
  CheckingBuilder(Trace& trace, symbols::Binaries& shared) : TraceBuilder(trace.workspace, shared), trace_(trace) {}

  void count(std::string_view /*source_name*/, uint64_t /*events*/) override {}

  void read_embedded(std::string_view format, Input& input) override {
    const FormatList formats = builtin_formats();
    const bool was_embedded = std::exchange(embedded_, true);
    formats.reader_named(format).read(input, *this);
    embedded_ = was_embedded;
  }

 private:
  void accept(std::shared_ptr<Chunk> chunk) override {
    for (const Event& event : chunk->events) {
      if (event.time_ns < watermark_ns_) throw std::logic_error("an event is earlier than the watermark");
      if (event.type == TypeId::kNone || event.track == TrackId::kNone)
        throw std::logic_error("an event lacks a type or a track");
      trace_.add(event, data_of(event));
    }
  }

  void release(int64_t time_ns) override {
    if (!embedded_) watermark_ns_ = std::max(watermark_ns_, time_ns);
  }

  Trace& trace_;
  int64_t watermark_ns_ = kInt64Min;
  bool embedded_ = false;
};

}  // namespace

Bytes& Bytes::varint(uint64_t value) {
  Buffer encoded;
  encoded.put_varint(value);
  return raw(encoded.view());
}

Bytes& Bytes::raw(std::string_view bytes) {
  bytes_.append(bytes);
  return *this;
}

std::string input_error_of(const std::function<void()>& run) {
  try {
    run();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

std::string testdata(std::string_view path) {
  const std::string whole = fmt::format("{}/{}", TRACECONV_TESTDATA, path);
  const std::optional<File> file = File::open_regular(whole);
  if (!file) throw std::runtime_error("cannot open " + whole);
  return file->read_rest(SIZE_MAX).value();
}

void Trace::read(const ReaderFormat& format, std::string bytes, std::string name) {
  symbols::Binaries binaries(options.symbols);
  CheckingBuilder builder(*this, binaries);
  builder.wants_args = wants_args;
  format.read(*Input::from_bytes(std::move(name), std::move(bytes)), builder);
  builder.flush();
}

const std::vector<Event>& Trace::events() {
  chunk->sort_by_time();
  return chunk->events;
}

std::string Trace::write(const WriterFormat& format) {
  StringOutput output;
  options.inlines = format.inlines_by_default;
  const std::unique_ptr<Writer> writer = format.open(workspace, output);
  Batcher batcher([&](const ChunkPtr& batch) { writer->write(batch); });
  chunk->sort_by_time();
  batcher.add(chunk);
  batcher.finish();
  writer->finish();
  return output.text;
}

uint64_t Trace::lost(std::string_view id) const {
  for (const Loss& loss : losses.list()) {
    if (loss.id == id) return loss.count;
  }
  return 0;
}

std::string Trace::loss_counts() const {
  std::string text;
  for (const Loss& loss : losses.list()) text += fmt::format("{}{}={}", text.empty() ? "" : " ", loss.id, loss.count);
  return text;
}

}  // namespace traceconv::test
