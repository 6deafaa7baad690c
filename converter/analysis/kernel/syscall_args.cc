#include "converter/analysis/kernel/syscall_args.h"

#include <algorithm>
#include <charconv>

#include "converter/base/bytes.h"

namespace traceconv {
namespace {

// "(3, 7ffe0b, 200, 0, 0, 0)"
void parse_args(std::string_view text, NumberedCall& call) {
  const char* at = text.data();
  const char* const end = at + text.size();
  for (uint64_t& arg : call.args) {
    while (at != end && (*at == '(' || *at == ',' || *at == ' ')) ++at;
    at = std::from_chars(at, end, arg, 16).ptr;
  }
}

struct CallNumbers {
  int64_t openat, newfstatat, futex, mmap;
};

bool fits(const NumberedCall& call, const CallNumbers& numbers) {
  constexpr int32_t kCurrentFolder = -100;
  constexpr uint64_t kPrivateWait = 0x80, kPrivateWake = 0x81, kPrivateWaitBits = 0x89;
  constexpr uint64_t kAnonymousPrivate = 0x22;
  const auto& args = call.args;
  if (call.number == numbers.openat || call.number == numbers.newfstatat)
    return static_cast<int32_t>(args[0]) == kCurrentFolder;
  if (call.number == numbers.futex)
    return args[0] > UINT32_MAX && (args[1] == kPrivateWait || args[1] == kPrivateWake || args[1] == kPrivateWaitBits);
  return call.number == numbers.mmap && args[2] <= 7 && (args[3] & kAnonymousPrivate) == kAnonymousPrivate &&
         static_cast<int32_t>(args[4]) == -1;
}

}  // namespace

std::optional<NumberedCall> NumberedCall::of(const Event& entry, const RecordType& type) {
  if (type.fields.size() < 2 || fixed_size(type.fields[0]) != sizeof(int64_t) || type.fields[1].name != "args")
    return std::nullopt;
  const Field& args = type.fields[1];
  const bool is_text = args.kind == FieldKind::kString;
  if (!is_text && (args.kind != FieldKind::kArray ||
                   (args.children[0].kind != FieldKind::kUint64 && args.children[0].kind != FieldKind::kPointer)))
    return std::nullopt;
  NumberedCall call{.number = load<int64_t>(entry.fields().data())};
  const char* at = entry.fields().data() + sizeof(int64_t);
  const bool has_count = is_text || args.count == 0;
  const size_t count = has_count ? load<uint32_t>(at) : args.count;
  at += has_count ? sizeof(uint32_t) : 0;
  if (is_text) {
    parse_args({at, count}, call);
  } else {
    for (size_t i = 0; i < std::min(count, call.args.size()); ++i) call.args[i] = load<uint64_t>(at + 8 * i);
  }
  return call;
}

// A 64-bit program soon has a wide address in some register. A 32-bit one never has, and its own addresses are high.
void ProgramWidth::follow(const NumberedCall& call) {
  constexpr uint64_t kLowestAddress = 0x0800'0000;
  constexpr uint64_t kSmallNegatives = 0xffff'f000;
  if (state_ == State::k64) return;
  for (const uint64_t arg : call.args) {
    if (arg >= kLowestAddress && arg < kSmallNegatives) state_ = State::k32;
  }
  if (std::ranges::max(call.args) > UINT32_MAX) state_ = State::k64;
}

void MachineGuess::add(const NumberedCall& call) {
  x64_ += fits(call, {.openat = 257, .newfstatat = 262, .futex = 202, .mmap = 9}) ? 1 : 0;
  arm64_ += fits(call, {.openat = 56, .newfstatat = 79, .futex = 98, .mmap = 222}) ? 1 : 0;
}

std::string_view MachineGuess::machine() const {
  constexpr uint32_t kMajority = 10;
  if (x64_ > kMajority * arm64_) return "x86_64";
  return arm64_ > kMajority * x64_ ? "aarch64" : "";
}

}  // namespace traceconv
