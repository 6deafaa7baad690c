#include "readers/jfr/survey.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/base/text/text.h"
#include "converter/ir/limits.h"
#include "readers/jfr/loss_kinds.h"
#include "readers/jfr/names.h"
#include "readers/jfr/wire.h"

namespace traceconv::jfr {
namespace {

constexpr uint32_t kBlockEvents = 1024;
constexpr uint64_t kBlockBytes = 128 << 10;
constexpr size_t kMostFacts = 100'000;

struct RecordHead {
  Extent extent;
  uint64_t type = 0;
  int64_t ticks = 0;
  bool is_cut = false;  // By the end of the chunk.
};

RecordHead read_head(Window& window, Extent rest) {
  ByteCursor in = window.at(rest.begin, 3 * kLongestNumber);
  const uint64_t size = read_number(in, "a record's size");
  RecordHead head{{rest.begin, rest.begin + std::min(size, rest.size())}};
  head.is_cut = size > rest.size();
  head.type = read_number(in, "a record's type");
  head.ticks = static_cast<int64_t>(read_number(in, "a record's time"));
  if (in.place().offset > head.extent.end) in.fail(fmt::format("a record has a size of {}", size));
  return head;
}

class Surveyor {
 public:
  Surveyor(const Input& input, const Workspace& workspace, ChunkSurvey& survey)
      : input_(input),
        workspace_(workspace),
        survey_(survey),
        header_(survey.header),
        window_(input, header_.records) {}

  void run(MetadataCache& cache) {
    try {
      survey_.metadata = find_metadata();
      metadata_ = cache.read(input_, survey_.metadata);
    } catch (const InputError& error) {
      survey_.fault = error;
      return;
    }
    kinds_.resize(metadata_->class_count());
    for (uint64_t offset = header_.records.begin; offset < header_.records.end;) offset = walk(offset);
    close_block();
    std::ranges::stable_sort(survey_.blocks, {}, &Block::first_ns);
    read_facts();
  }

 private:
  enum class ClassKind : uint8_t { kUnseen, kPlain, kFact };

  RecordHead head_at(uint64_t offset) { return read_head(window_, {offset, header_.records.end}); }

  // A chunk may declare its classes several times, each time with more. The header points to the last.
  Extent find_metadata() {
    Extent found;
    try {
      if (header_.metadata != 0) {
        const RecordHead head = head_at(header_.metadata);
        if (head.type == kMetadataRecord && !head.is_cut) return head.extent;
      }
    } catch (const InputError&) {
      found = {};
    }
    try {
      for (uint64_t offset = header_.records.begin; offset < header_.records.end;) {
        const RecordHead head = head_at(offset);
        if (head.type == kMetadataRecord && !head.is_cut) found = head.extent;
        offset = head.extent.end;
      }
    } catch (const InputError&) {
      if (found.size() == 0 && !header_.is_cut) throw;
    }
    if (found.size() != 0) return found;
    throw InputError(input_.place(header_.records.end),
                     header_.is_cut ? "the recording ends before the metadata that describes its events, as when the "
                                      "recorder is killed"
                                    : "a chunk lacks the metadata that describes its events");
  }

  // Takes records up to the end or to damage, and returns where to go on.
  uint64_t walk(uint64_t offset) {
    try {
      while (offset < header_.records.end) {
        const RecordHead head = head_at(offset);
        if (head.is_cut && !header_.is_cut)
          throw InputError(input_.place(offset), "a record runs past its chunk's end");
        if (head.type == kCheckpointRecord) {
          survey_.checkpoints.push_back(head.extent);
        } else if (head.type != kMetadataRecord && !head.is_cut) {
          add_event(head);
        }
        offset = head.extent.end;
      }
      return offset;
    } catch (const InputError& error) {
      close_block();
      if (header_.is_cut && header_.records.end - offset < 3 * kLongestNumber) return header_.records.end;
      workspace_.losses.add(kBadRecord, input_.place(offset), 1, error.cause());
      return next_known_record(offset);
    }
  }

  // Events have no marks, but the checkpoints among them form a chain from the last one back.
  uint64_t next_known_record(uint64_t damage) {
    if (known_records_.empty()) {
      known_records_ = {header_.records.end, survey_.metadata.begin};
      Buffer bytes;
      for (uint64_t offset = header_.last_checkpoint; offset > damage;) {
        bytes.clear();
        input_.read_at(offset, bytes, 5 * kLongestNumber);
        for (size_t i = 0; i < 5 * kLongestNumber; ++i) bytes.push('\0');
        ByteCursor in(bytes.view(), input_.place(offset));
        skip_numbers(in, 1);
        if (read_number(in, "a record's type") != kCheckpointRecord) break;
        known_records_.push_back(offset);
        skip_numbers(in, 2);
        const uint64_t back = 0 - read_number(in, "the way to the checkpoint before");
        offset = back == 0 || back > offset ? 0 : offset - back;
      }
      std::ranges::sort(known_records_);
    }
    return *std::ranges::upper_bound(known_records_, damage);
  }

  void add_event(const RecordHead& head) {
    if (head.type != last_type_) {
      const Class* type = metadata_->find(head.type);
      if (type == nullptr || type->members.empty()) {
        throw InputError(input_.place(head.extent.begin),
                         fmt::format("an event is of class {}, which the metadata lacks", head.type));
      }
      last_type_ = head.type;
      last_kind_ = kind_of(*type);
    }
    if (head.extent.size() > kMaxRecordSize)
      throw InputError(input_.place(head.extent.begin), "an event exceeds 64 MiB");
    if (last_kind_ == ClassKind::kFact && facts_.size() < kMostFacts) facts_.push_back(head);
    if (block_events_ == kBlockEvents || head.extent.end - block_.begin > kBlockBytes) close_block();
    if (block_events_++ == 0) block_.begin = head.extent.begin;
    block_.end = head.extent.end;
    first_ticks_ = std::min(first_ticks_, head.ticks);
  }

  ClassKind kind_of(const Class& type) {
    ClassKind& kind = kinds_[type.index];
    if (kind != ClassKind::kUnseen) return kind;
    survey_.event_classes.push_back(type.index);
    if (const Meaning& meaning = meaning_of(type.plain_name); meaning.family != Family::kNone)
      survey_.sample_classes.emplace_back(&meaning, type.name);
    const bool is_fact = type.plain_name == "jdk.ActiveSetting" || type.plain_name == "jdk.JVMInformation";
    return kind = is_fact ? ClassKind::kFact : ClassKind::kPlain;
  }

  void close_block() {
    if (std::exchange(block_events_, 0) != 0)
      survey_.blocks.push_back({block_, header_.clock.time_ns(std::exchange(first_ticks_, kInt64Max))});
  }

  ByteCursor body_of(const RecordHead& head) {
    ByteCursor in = window_.at(head.extent.begin, head.extent.size()).take(head.extent.size(), "an event");
    skip_numbers(in, 2);
    return in;
  }

  // Their texts are seldom in pools, which are therefore read only if a fact lacks one.
  void read_facts() {
    Losses reported_later;
    for (const bool with_pools : {false, true}) {
      const Pools pools(input_, *metadata_,
                        std::span(survey_.checkpoints).first(with_pools ? survey_.checkpoints.size() : 0),
                        workspace_.budget, reported_later);
      const Names names(*metadata_, pools, header_.clock);
      survey_.sampling = {};
      bool is_whole = true;
      for (const RecordHead& head : facts_) {
        try {
          is_whole &= read_fact(head, names);
        } catch (const InputError&) {
          continue;  // Decoding it reports it.
        }
      }
      if (is_whole) return;
    }
  }

  bool read_fact(const RecordHead& head, const Names& names) {
    const Class& type = *metadata_->find(head.type);
    const ByteCursor in = body_of(head);
    if (type.plain_name == "jdk.JVMInformation") {
      Jvm jvm{names.integer_of(type, in, "pid"), "java"};
      for (const char* member : {"jvmArguments", "javaArguments"}) {
        const std::string words = names.text_of(type, in, member);
        if (!words.empty()) jvm.command_line.append(" ").append(cut_utf8(words, kMaxNameSize));
      }
      survey_.jvm = std::move(jvm);
      return true;
    }
    const Class* subject = metadata_->find(names.integer_of(type, in, "id"));
    if (subject == nullptr || !Sampling::is_of_interest(subject->plain_name)) return true;
    const std::string name = names.text_of(type, in, "name");
    survey_.sampling.add_setting(subject->plain_name, name, names.text_of(type, in, "value"),
                                 header_.clock.time_ns(head.ticks));
    return !name.empty();
  }

  const Input& input_;
  const Workspace& workspace_;
  ChunkSurvey& survey_;
  const ChunkHeader& header_;
  Window window_;
  std::shared_ptr<const Metadata> metadata_;

  std::vector<ClassKind> kinds_;
  uint64_t last_type_ = kMetadataRecord;
  ClassKind last_kind_ = ClassKind::kUnseen;
  std::vector<RecordHead> facts_;  // Settings, and what the JVM says of itself.
  std::vector<uint64_t> known_records_;

  Extent block_;
  uint32_t block_events_ = 0;
  int64_t first_ticks_ = kInt64Max;
};

}  // namespace

void survey_chunk(const Input& input, const Workspace& workspace, MetadataCache& cache, ChunkSurvey& survey) {
  Surveyor(input, workspace, survey).run(cache);
}

}  // namespace traceconv::jfr
