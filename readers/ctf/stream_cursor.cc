#include "readers/ctf/stream_cursor.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace traceconv::ctf {
namespace {

constexpr uint64_t kPacketMagic = 0xC1FC1FC1;
constexpr size_t kMagicSize = 4;

}  // namespace

bool starts_with_packet_magic(std::string_view bytes) {
  return bytes.starts_with("\xc1\x1f\xfc\xc1") || bytes.starts_with("\xc1\xfc\x1f\xc1");
}

bool StreamCursor::fail(Fault::Kind kind, uint64_t offset, std::string cause) {
  fault_ = {kind, offset, std::move(cause)};
  return false;
}

void StreamCursor::fill_window(uint64_t offset, uint64_t size) {
  window_.clear();
  window_.room(std::min(size, file_.size) + StepRunner::kPadding);
  file_.read_at(offset, window_, size);
  std::memset(window_.room(StepRunner::kPadding), 0, StepRunner::kPadding);
  window_offset_ = offset;
}

// Points the runner at the bytes from its position on.
void StreamCursor::show_window() {
  const uint64_t from = offset();
  if (from < window_offset_ || from >= window_offset_ + window_.size()) fill_window(from, read_size_);
  runner_.set_window(window_.data() + (from - window_offset_), runner_.bit / 8,
                     std::min(content_bits_, (window_offset_ + window_.size() - packet_offset_) * 8));
}

// Nothing says how long an event is, so one that passes the window's end is decoded again from a new window.
template <typename Decode>
bool StreamCursor::with_enough_bytes(const Decode& decode) {
  const uint64_t bit = runner_.bit;
  const uint64_t clock = runner_.clock;
  while (!decode()) {
    runner_.bit = bit;
    runner_.clock = clock;
    const uint64_t end = window_offset_ + window_.size();
    const uint64_t tried = end - offset();
    if (runner_.fault != nullptr) return fail(Fault::kDamaged, offset(), runner_.fault);
    if (end == file_.size && content_bits_ > (end - packet_offset_) * 8)
      return fail(Fault::kCutShort, offset(), "the file ends inside a packet");
    if ((end - packet_offset_) * 8 >= content_bits_)
      return fail(Fault::kDamaged, offset(), "an event passes the end of its packet");
    if (tried >= kMaxEventSize) return fail(Fault::kDamaged, offset(), "an event is larger than 8 MiB");
    fill_window(offset(), std::clamp<uint64_t>(tried * 2, read_size_, kMaxEventSize));
    show_window();
  }
  return true;
}

// A packet without a size ends with the file, and the last byte may have bits to spare.
bool StreamCursor::has_event() const {
  if (content_bits_ != UINT64_MAX) return runner_.bit < content_bits_;
  return runner_.bit + 8 <= (file_.size - packet_offset_) * 8;
}

bool StreamCursor::read_event(Buffer& fields) {
  const StreamPlan& stream = *packet_.stream;
  const size_t start = fields.size();
  const uint64_t first_bit = runner_.bit;
  const bool is_read = with_enough_bytes([&] {
    fields.truncate(start);
    if (!packet_fields_.empty()) fields.append(packet_fields_.view());
    runner_[Role::kEventClass] = stream.by_id.size() == 1 ? stream.by_id.begin()->first : 0;
    if (!runner_.run(stream.event_header, fields)) return false;
    event_ = stream.event(runner_[Role::kEventClass]);
    return event_ == StreamPlan::kNoEvent ||
           ((stream.common_context.empty() || runner_.run(stream.common_context, fields)) &&
            runner_.run(plan_.events[event_].steps, fields));
  });
  if (!is_read) return false;
  const uint64_t at = packet_offset_ + first_bit / 8;
  if (event_ == StreamPlan::kNoEvent) {
    return fail(Fault::kUnknownEvent, at,
                fmt::format("the metadata has no event with the id {}", runner_[Role::kEventClass]));
  }
  if (fields.size() - start > kMaxEventSize) return fail(Fault::kDamaged, at, "an event is larger than 8 MiB");
  return runner_.bit != first_bit || fail(Fault::kDamaged, at, "an event has no bits");
}

// Damaged bytes often pass for a few events, at impossible times. But producers also get a packet's end time wrong, so
// an event after that time is believed if all that follows it decodes.
bool StreamCursor::rest_decodes() {
  const Position before = position();
  const uint32_t event = event_;
  for (Buffer unused; has_event(); unused.clear()) {
    if (!read_event(unused)) return false;
  }
  runner_.bit = before.bit;
  runner_.clock = before.clock;
  event_ = event;
  is_checked_ = true;
  show_window();
  return true;
}

StreamCursor::Found StreamCursor::next(Buffer& fields) {
  if (is_in_packet_ && has_event()) [[likely]] {
    const size_t start = fields.size();
    const uint64_t at = offset();
    const uint64_t clock = runner_.clock;
    if (read_event(fields) && (runner_.clock <= end_clock_ || is_checked_ || rest_decodes())) return Found::kEvent;
    fields.truncate(start);
    runner_.clock = clock;
    is_in_packet_ = false;
    // The packet's size may be what is damaged.
    if (plan_.header_roles[Role::kMagic] != 0) next_offset_ = std::min(next_offset_, find_packet(fault_.offset));
    fault_.offset = at;
    return Found::kFault;
  }
  const bool was_in_packet = std::exchange(is_in_packet_, false);
  const uint64_t read_until = was_in_packet ? offset() : next_offset_;
  const uint64_t at = next_offset_;
  if (at < file_.size && open_packet(at)) return Found::kPacket;
  if (at == file_.size || (at > file_.size && !was_in_packet)) return Found::kEnd;
  if (at > file_.size) fail(Fault::kCutShort, file_.size, "the file ends inside a packet");
  // The size that led here may be what is damaged.
  next_offset_ = find_packet(read_until);
  if (next_offset_ == at) next_offset_ = find_packet(at + 1);
  return Found::kFault;
}

void StreamCursor::seek(const Position& position) {
  if (!open_packet(position.packet_offset)) throw MachineError(file_.path + ": the file changed while it was read");
  runner_.bit = position.bit;
  runner_.clock = position.clock;
  is_checked_ = position.is_checked;
  show_window();
}

bool StreamCursor::read_packet_start() {
  packet_fields_.clear();
  runner_[Role::kStreamClass] = plan_.streams.begin()->first;
  if (!runner_.run(plan_.packet_header, packet_fields_)) return false;
  packet_fields_.clear();
  const auto stream = plan_.streams.find(runner_[Role::kStreamClass]);
  if (plan_.header_roles[Role::kMagic] != 0 && runner_[Role::kMagic] != kPacketMagic) {
    runner_.fault = "a packet does not start with CTF's magic number";
  } else if (stream == plan_.streams.end()) {
    runner_.fault = "a packet is of a stream that the metadata does not declare";
  } else {
    packet_.stream = &stream->second;
    return runner_.run(stream->second.packet_context, packet_fields_);
  }
  return false;
}

bool StreamCursor::take_sizes() {
  const RoleBits& roles = packet_.stream->roles;
  if (roles[Role::kPacketBits] == 0 && roles[Role::kContentBits] == 0) {
    next_offset_ = file_.size;
    return true;
  }
  constexpr uint64_t kMaxPacketBits = uint64_t{1} << 56;
  const uint64_t content = runner_[roles[Role::kContentBits] != 0 ? Role::kContentBits : Role::kPacketBits];
  const uint64_t total = roles[Role::kPacketBits] != 0 ? runner_[Role::kPacketBits] : (content + 7) / 8 * 8;
  if (content < runner_.bit || content > total || total % 8 != 0 || total == 0 || total > kMaxPacketBits) {
    return fail(Fault::kDamaged, packet_offset_,
                fmt::format("a packet of {} bits cannot have {} bits of content", total, content));
  }
  content_bits_ = content;
  packet_size_ = total / 8;
  next_offset_ = packet_offset_ + packet_size_;
  return true;
}

bool StreamCursor::open_packet(uint64_t offset) {
  const uint64_t clock = runner_.clock;
  const Packet last = packet_;
  packet_offset_ = offset;
  content_bits_ = UINT64_MAX;
  runner_.bit = 0;
  show_window();
  if (!with_enough_bytes([&] { return read_packet_start(); }) || !take_sizes()) {
    runner_.clock = clock;
    packet_ = last;
    return false;
  }
  const RoleBits& roles = packet_.stream->roles;
  const auto given = [&](Role role) { return roles[role] != 0 ? std::optional(runner_[role]) : std::nullopt; };
  const uint64_t cpu = given(Role::kCpu).value_or(kMaxCpus);
  packet_ = {packet_.stream,
             runner_[Role::kStreamClass],
             given(Role::kStreamInstance),
             given(Role::kSequence),
             given(Role::kDiscarded).value_or(0),
             cpu < kMaxCpus ? static_cast<uint16_t>(cpu) : Event::kNoCpu};
  const bool has_end = roles[Role::kEndTime] == 64 && runner_[Role::kEndTime] > runner_.clock;
  end_clock_ = has_end ? runner_[Role::kEndTime] : UINT64_MAX;
  is_checked_ = false;
  is_in_packet_ = true;
  show_window();
  return true;
}

// By its magic number, or else by the size of the packet before.
uint64_t StreamCursor::find_packet(uint64_t from) {
  if (plan_.header_roles[Role::kMagic] == 0) return packet_size_ == 0 ? file_.size : packet_offset_ + packet_size_;
  for (uint64_t at = from; at + kMagicSize <= file_.size; ++at) {
    if (at < window_offset_ || at + kMagicSize > window_offset_ + window_.size()) fill_window(at, read_size_);
    if (starts_with_packet_magic(window_.view().substr(at - window_offset_))) return at;
  }
  return file_.size;
}

}  // namespace traceconv::ctf
