#include "readers/ctf/survey.h"

#include <algorithm>
#include <mutex>
#include <tuple>

#include "converter/base/text/text.h"
#include "readers/ctf/loss_kinds.h"

namespace traceconv::ctf {
namespace {

// One piece of every stream is in memory at a time.
size_t piece_size_for(size_t streams) {
  return std::clamp<size_t>((size_t{8} << 20) / std::max<size_t>(streams, 1), 4 << 10, 256 << 10);
}

// People keep notes, firmware and our own outputs beside the streams.
bool is_other_file(const Stream& stream) {
  constexpr size_t kHeadSize = 256;
  constexpr size_t kShortestText = 16;
  Buffer buffer;
  stream.file.read_at(0, buffer, kHeadSize);
  const std::string_view head = buffer.view();
  if (head.empty() || starts_with_packet_magic(head)) return false;
  const bool is_text =
      std::ranges::all_of(head, [](char c) { return (c >= ' ' && c <= '~') || c == '\n' || c == '\r' || c == '\t'; });
  if (stream.trace->plan.header_roles[Role::kMagic] == 0)
    return head.starts_with("\177ELF") || (is_text && head.size() >= kShortestText);
  return head.starts_with("\177ELF") || is_text || base_name(stream.file.name).find('.') != std::string_view::npos;
}

// A packet, and the times around it.
struct PacketMark {
  Packet packet;
  uint32_t stream = 0;
  uint64_t offset = 0;
  int64_t begin_ns = 0;
  int64_t last_ns = 0;
};

struct FileSurvey {
  std::vector<Piece> pieces;
  std::vector<Gap> gaps;
  std::optional<PacketMark> first;
  std::optional<PacketMark> last;
  std::optional<InputError> first_fault;
  bool is_after_fault = false;
};

class Surveyor {
 public:
  Surveyor(const std::vector<Stream>& streams, uint32_t class_count, const Workspace& workspace)
      : streams_(streams), workspace_(workspace), survey_(workspace.budget), files_(streams.size()) {
    survey_.piece_size = piece_size_for(streams.size());
    survey_.is_used.resize(class_count);
  }

  Survey run() {
    workspace_.pool.for_each(streams_.size(), [this](size_t index) { walk(static_cast<uint32_t>(index)); });
    join_files();
    for (FileSurvey& file : files_) {
      survey_.pieces.insert(survey_.pieces.end(), file.pieces.begin(), file.pieces.end());
      survey_.gaps.insert(survey_.gaps.end(), file.gaps.begin(), file.gaps.end());
      if (!survey_.first_fault) survey_.first_fault = file.first_fault;
      file = {};
    }
    std::ranges::stable_sort(survey_.pieces, {}, &Piece::first_ns);
    std::ranges::stable_sort(survey_.gaps, {}, &Gap::time_ns);
    return std::move(survey_);
  }

 private:
  void walk(uint32_t index) {
    const Stream& stream = streams_[index];
    if (is_other_file(stream)) return workspace_.losses.add_named(kNotAStream, repair_utf8(stream.file.name));
    FileSurvey& file = files_[index];
    Facts facts(workspace_.budget);
    std::vector<uint64_t> counts(stream.trace->meanings.size());
    uint32_t cpu_count = 0;
    StreamCursor cursor(stream.file, stream.trace->plan, survey_.piece_size);
    std::optional<PacketMark> open;
    uint64_t piece_bytes = survey_.piece_size;
    for (Buffer fields;; fields.clear()) {
      const StreamCursor::Position before = cursor.position();
      const StreamCursor::Found found = cursor.next(fields);
      if (found == StreamCursor::Found::kEvent && open) {
        const int64_t time_ns = open->last_ns = cursor.time_ns();
        if (piece_bytes >= survey_.piece_size) {
          charge(sizeof(Piece));
          file.pieces.push_back({index, 0, before, time_ns});
          piece_bytes = 0;
        }
        Piece& piece = file.pieces.back();
        ++piece.events;
        piece.first_ns = std::min(piece.first_ns, time_ns);
        piece_bytes += sizeof(Event) + fields.size();
        const Meaning& meaning = stream.trace->meanings[cursor.event()];
        ++counts[cursor.event()];
        facts.add(meaning, fields.data(), time_ns, open->packet.cpu);
        if (const uint16_t cpu = cpu_of(meaning, fields.data(), open->packet.cpu); cpu != Event::kNoCpu)
          cpu_count = std::max(cpu_count, cpu + 1U);
        continue;
      }
      if (open) close_packet(*std::exchange(open, std::nullopt), file);
      if (found == StreamCursor::Found::kEnd) break;
      if (found == StreamCursor::Found::kFault) {
        add_fault(index, cursor.fault(), file);
      } else {
        open = {cursor.packet(), index, cursor.position().packet_offset, cursor.time_ns(), cursor.time_ns()};
        if (open->packet.cpu != Event::kNoCpu) cpu_count = std::max(cpu_count, open->packet.cpu + 1U);
      }
    }
    if (file.first && !file.pieces.empty() && file.first->packet.stream->roles[Role::kTime] == 0)
      workspace_.losses.add(kNoTimes);

    const std::lock_guard lock(mutex_);
    survey_.facts.add(facts);
    survey_.cpu_count = std::max(survey_.cpu_count, cpu_count);
    for (size_t event = 0; event < counts.size(); ++event) {
      if (counts[event] != 0) survey_.is_used[stream.trace->first_class + event] = true;
    }
  }

  void charge(size_t bytes) {
    const std::lock_guard lock(mutex_);
    survey_.charge.add(static_cast<int64_t>(2 * bytes));
  }

  void add_gap(const PacketMark& after, int64_t time_ns, std::optional<uint64_t> events) {
    charge(sizeof(Gap));
    files_[after.stream].gaps.push_back({time_ns, after.stream, after.packet.cpu, events});
  }

  void add_fault(uint32_t index, const StreamCursor::Fault& fault, FileSurvey& file) {
    constexpr const LossKind* kKinds[] = {&kCutShort, &kDamagedPacket, &kUnknownEvent};
    const TraceFile& source = streams_[index].file;
    workspace_.losses.add(*kKinds[fault.kind], {source.path, fault.offset}, 1,
                          printable(source.name) + ": " + fault.cause);
    if (!file.first_fault) file.first_fault.emplace(Place{source.path, fault.offset}, fault.cause);
    if (file.last && !file.is_after_fault) add_gap(*file.last, file.last->last_ns, std::nullopt);
    file.is_after_fault = true;
  }

  void close_packet(const PacketMark& packet, FileSurvey& file) {
    if (file.last) compare(*file.last, packet, file.is_after_fault);
    if (!file.first) file.first = packet;
    file.last = packet;
    file.is_after_fault = false;
  }

  static bool is_same_stream(const Packet& a, const Packet& b) {
    return a.stream == b.stream && a.instance == b.instance;
  }

  // Counts what the recorder lost between two packets that follow one another.
  void compare(const PacketMark& before, const PacketMark& after, bool is_after_fault) {
    if (!is_same_stream(before.packet, after.packet)) return;
    const auto rise = [&](Role role, uint64_t from, uint64_t to) {
      const uint32_t bits = after.packet.stream->roles[role];
      const uint64_t mask = bits == 64 ? UINT64_MAX : (uint64_t{1} << bits) - 1;
      const uint64_t difference = (to - from) & mask;
      return bits >= 32 && difference > mask / 2 ? 0 : difference;  // It has gone back.
    };
    const Place place{streams_[after.stream].file.path, after.offset};
    if (before.packet.sequence && after.packet.sequence && !is_after_fault) {
      const uint64_t missing = rise(Role::kSequence, *before.packet.sequence + 1, *after.packet.sequence);
      workspace_.losses.add(kPacketsLost, place, missing);
      if (missing != 0) add_gap(before, before.last_ns, std::nullopt);
    }
    if (const uint64_t events = rise(Role::kDiscarded, before.packet.discarded, after.packet.discarded)) {
      workspace_.losses.add(kRecorderLost, place, events);
      // LTTng keeps a full packet open while it discards. Others close it first.
      const bool is_lttng = streams_[after.stream].trace->plan.setting("tracer_name").starts_with("lttng");
      add_gap(after, is_lttng ? after.last_ns : before.last_ns, events);
    }
  }

  // One stream may be several files, whose names wrap around.
  void join_files() {
    std::vector<const FileSurvey*> order;
    for (const FileSurvey& file : files_) {
      if (file.first && file.last) order.push_back(&file);
    }
    const auto key = [this](const FileSurvey* file) {
      const PacketMark& mark = file->first.value();
      return std::tuple(streams_[mark.stream].trace->first_class, mark.packet.stream_class, mark.packet.instance,
                        mark.begin_ns);
    };
    std::ranges::stable_sort(order, {}, key);
    const PacketMark* last = nullptr;
    for (const FileSurvey* file : order) {
      const PacketMark& first = file->first.value();
      if (last != nullptr && first.packet.instance && is_same_stream(last->packet, first.packet)) {
        compare(*last, first, false);
      } else if (first.packet.sequence.value_or(0) == 0) {
        PacketMark start = first;
        start.packet.sequence.reset();
        start.packet.discarded = 0;
        start.last_ns = first.begin_ns;
        compare(start, first, false);
      }
      last = &file->last.value();
    }
  }

  const std::vector<Stream>& streams_;
  const Workspace& workspace_;
  std::mutex mutex_;  // For `survey_`.
  Survey survey_;
  std::vector<FileSurvey> files_;
};

}  // namespace

Survey survey_streams(const std::vector<Stream>& streams, uint32_t class_count, const Workspace& workspace) {
  return Surveyor(streams, class_count, workspace).run();
}

}  // namespace traceconv::ctf
