#pragma once

#include "converter/ir/losses.h"

namespace traceconv::pw_kernel {

constexpr LossKind kCutShort{"pw-kernel.cut_short", "the dump is shorter than the ring", Severity::kDamage};
constexpr LossKind kZeroSlots{"pw-kernel.hole", "slots before the last used one are zero bytes", Severity::kDamage};
constexpr LossKind kExtraBytes{"pw-kernel.extra_bytes", "skipped bytes after the ring"};
constexpr LossKind kEmptyRing{"pw-kernel.empty_ring", "the ring is empty: the kernel has not traced anything yet",
                              Severity::kNote};
constexpr LossKind kUnknownRecord{"pw-kernel.unknown_record", "skipped records of an undefined type"};
constexpr LossKind kNoTickRate{"pw-kernel.no_tick_rate",
                               "the tick rate is unknown, so a tick is shown as a nanosecond; give it with --tick-hz"};
constexpr LossKind kUnsureOrder{"pw-kernel.unsure_order", "the oldest record of the wrapped ring had to be guessed"};
constexpr LossKind kStepBack{"pw-kernel.step_back", "records stamped before the one ahead of them took its time"};
constexpr LossKind kUnknownThread{"pw-kernel.unknown_thread",
                                  "threads that the ELF does not list are named by their id", Severity::kNote};
constexpr LossKind kNoThread{"pw-kernel.no_thread", "no context switch tells the thread of some spans",
                             Severity::kNote};
constexpr LossKind kUnknownToken{"pw-kernel.unknown_token", "spans are named by a token that the ELF does not list"};
constexpr LossKind kCutArguments{"pw-kernel.cut_arguments", "the kernel had no room for all arguments of some spans"};
constexpr LossKind kExtraArguments{"pw-kernel.extra_arguments",
                                   "skipped arguments that a span's text has no place for"};
constexpr LossKind kWrongElf{"pw-kernel.wrong_elf", "the ELF does not seem to fit this ring"};
constexpr LossKind kBadElfEntry{"pw-kernel.bad_elf_entry", "skipped names or tokens that are damaged in the ELF"};

}  // namespace traceconv::pw_kernel
