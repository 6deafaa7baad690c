#include "readers/perf/inflate.h"

#include <algorithm>

#include "converter/base/compression.h"
#include "readers/perf/loss_kinds.h"
#include "readers/perf/window.h"

namespace traceconv::perf {
namespace {

class InflatingSource final : public ByteSource {
 public:
  InflatingSource(const Part& part, const Recording& recording, Losses& losses)
      : part_(part), order_(recording.order), is_cut_(recording.is_cut), losses_(losses), next_(part.begin) {
    window_.open(part, part.begin, 0);
  }

  size_t read(char* to, size_t size) override {
    while (ready_.empty() && refill()) {
    }
    const std::string_view bytes = ready_.substr(0, size);
    store_bytes(to, bytes);
    ready_.remove_prefix(bytes.size());
    return bytes.size();
  }

 private:
  static constexpr size_t kStep = 256 << 10;
  // A sample has at most 64 KB, and its time alone keeps it from shrinking below about 16 bytes.
  static constexpr uint64_t kMaxExpansion = 4096;
  static constexpr uint64_t kAlwaysAllowed = 64 << 20;

  // Each step leaves whole records in `ready_`, or nothing.
  bool refill() {
    inner_.drop_front(std::exchange(inner_given_, 0));
    if (is_decoding_) {
      decode_more();
    } else if (next_ < copy_until_) {
      ready_ = fetch(std::min<uint64_t>(kStep, copy_until_ - next_));
      next_ += ready_.size();
    } else if (next_ < part_.end) {
      start_record();
    } else {
      finish();
      return false;
    }
    return true;
  }

  std::string_view fetch(size_t size) {
    if (next_ + size > window_.end()) window_.open(part_, next_, std::max(size, kStep));
    return window_.bytes(next_, size);
  }

  void start_record() {
    const std::string_view start = fetch(RecordHeader::kSize);
    const RecordHeader header =
        start.size() == RecordHeader::kSize ? RecordHeader::at(start.data(), order_) : RecordHeader{};
    const std::string_view record = fetch(header.size);
    if (!header.plausible()) {
      copy_until_ = part_.end;  // The survey says what is wrong with the rest.
    } else if (header.type != Record::kCompressed && header.type != Record::kCompressed2) {
      const uint64_t payload = record.size() == header.size ? payload_size(header, record, order_) : 0;
      copy_until_ = next_ + std::min(header.size + payload, part_.end - next_);
    } else {
      start_compressed(header, record);
    }
  }

  void start_compressed(RecordHeader header, std::string_view record) {
    place_ = part_.input->place(next_);
    next_ += record.size();
    if (record.size() < header.size && !std::exchange(is_cut_, true)) {
      losses_.add(kCutShort, place_, 1, "the last compressed record is incomplete");
    }
    packed_ = record.substr(RecordHeader::kSize);
    if (header.type == Record::kCompressed2) {
      packed_ = packed_.size() < 8 ? "" : packed_.substr(8, load<uint64_t>(packed_.data(), order_));
    }
    is_decoding_ = !has_failed_;
  }

  void decode_more() {
    char* to = inner_.room(kStep);
    const size_t size = decoder_->decode(packed_, to, kStep);
    inner_.advance_to(to + size);
    is_decoding_ = size == kStep;
    inflated_ += size;
    // A record may straddle two payloads, with plain records between them: its start waits here.
    while (inner_.size() - inner_given_ >= RecordHeader::kSize) {
      const auto header = RecordHeader::at(inner_.data() + inner_given_, order_);
      if (!header.plausible()) {
        fail("the compressed bytes are not records");
        break;
      }
      if (header.size > inner_.size() - inner_given_) break;
      inner_given_ += header.size;
    }
    ready_ = inner_.view().substr(0, inner_given_);
    if (!decoder_->error().empty()) fail(decoder_->error());
    if (inflated_ > kAlwaysAllowed && inflated_ / kMaxExpansion > next_)
      fail("they expand more than any recording does");
  }

  void fail(std::string_view cause) {
    is_decoding_ = false;
    if (!std::exchange(has_failed_, true)) losses_.add(kBadCompression, place_, 1, cause);
  }

  void finish() {
    if (!inner_.empty() && !has_failed_ && !std::exchange(is_cut_, true)) {
      losses_.add(kCutShort, place_, 1, "the compressed stream ends inside a record");
    }
  }

  Part part_;
  ByteOrder order_;
  bool is_cut_;
  Losses& losses_;
  Window window_;
  uint64_t next_;
  uint64_t copy_until_ = 0;
  std::string_view ready_;

  std::unique_ptr<Decompressor> decoder_ = Decompressor::create(Codec::kZstd);
  std::string_view packed_;
  Place place_;
  Buffer inner_;
  size_t inner_given_ = 0;
  uint64_t inflated_ = 0;
  bool is_decoding_ = false;
  bool has_failed_ = false;
};

}  // namespace

Part inflate_part(const Part& part, Recording& recording, const Workspace& workspace) {
  auto source = std::make_unique<InflatingSource>(part, recording, workspace.losses);
  Input& input = *recording.other_inputs.emplace_back(
      Input::from_source(part.input->name(), std::move(source), workspace.options.temp_dir));
  input.make_seekable();
  return {&input, 0, input.size(), true};
}

}  // namespace traceconv::perf
