// The trace ring of Pigweed's pw_kernel: context switches and tokenized spans, which only the firmware's ELF explains.
#include "readers/pw_kernel/format.h"

#include <fmt/format.h>

#include "readers/common/tick_rate.h"
#include "readers/pw_kernel/flags.h"
#include "readers/pw_kernel/loss_kinds.h"
#include "readers/pw_kernel/timeline.h"

namespace traceconv::pw_kernel {
namespace {

constexpr int64_t kTickHzIfUnknown = 1'000'000'000;

void check_size(const Input& input, uint64_t size, const Firmware& firmware, Losses& losses) {
  const std::string ring = fmt::format("the ring of {} has {} bytes", firmware.path, firmware.ring_size);
  if (size < kSlotSize) throw InputError(input.place(size), "the dump ends before its first record; " + ring);
  if (size >= 2 * firmware.ring_size)
    throw InputError(input.name(), "the ELF does not fit: " + ring + ", and the dump at least twice as many");
  if (size < firmware.ring_size) losses.add(kCutShort, input.place(size), 1, ring);
  if (const uint64_t end = firmware.ring_size + firmware.word_size; size > end)
    losses.add(kExtraBytes, input.place(end), size - end, ring);
}

void check_records(const Input& input, const Ring& ring, const Firmware& firmware, Losses& losses) {
  const Place first_undefined = input.place(ring.first_undefined_offset);
  if (ring.undefined > ring.records.size()) {
    throw InputError(
        first_undefined,
        fmt::format("{} of {} records have no defined type: this is no pw_kernel ring, or {} does not fit it",
                    ring.undefined, ring.undefined + ring.records.size(), firmware.path));
  }
  losses.add(kUnknownRecord, first_undefined, ring.undefined);
  losses.add(kZeroSlots, input.place(ring.first_hole_offset), ring.hole_slots);
  if (ring.records.empty()) losses.add(kEmptyRing);
  if (!ring.is_order_sure) losses.add(kUnsureOrder, input.place(ring.records.front().offset()));
}

void read_dump(Input& input, TraceBuilder& trace) {
  const std::optional<int64_t> tick_hz = tick_hz_from(trace.options);
  const std::optional<Firmware> firmware = firmware_from(trace.options);
  if (!firmware)
    throw InputError(input.name(), "a pw_kernel ring cannot be read without its firmware; give --elf FILE");
  trace.losses.add(kBadElfEntry, firmware->damaged_entries);

  Buffer dump;
  check_size(input, input.read(dump, 2 * firmware->ring_size), *firmware, trace.losses);
  MemoryCharge charge(trace.budget, "slots and tokens");
  charge.set(firmware->memory() + dump.size() + dump.size() / kSlotSize * sizeof(Record));
  const Ring ring = read_ring(dump.view(), *firmware);
  check_records(input, ring, *firmware, trace.losses);
  if (!tick_hz && !ring.records.empty()) trace.losses.add(kNoTickRate);

  trace.catalog.info.cpu_count = 1;
  trace.catalog.info.pointer_size = static_cast<uint8_t>(firmware->word_size);
  add_timeline(ring, *firmware, tick_hz.value_or(kTickHzIfUnknown), input, trace);
}

// Whether all slots have a defined type, and some switches follow on from the one before.
bool has_chain_of_switches(std::string_view head, ByteOrder order) {
  constexpr size_t kEnoughLinks = 3;
  size_t links = 0;
  uint32_t running = 0;
  for (uint32_t slot = 0; slot < head.size() / kSlotSize; ++slot) {
    const Record record = Record::at(head, slot, order);
    if (!record.is_defined()) return false;
    if (record.kind() != RecordKind::kSwitch) continue;
    if (running != 0 && record.outgoing() == running && record.incoming() != running) ++links;
    running = record.incoming();
  }
  return links >= kEnoughLinks;
}

// A ring has no magic number, so --elf is what selects this format. The content only settles a tie with another
// format that has none, or lets the error name the missing flag.
Match sniff_dump(const Input& input, const FormatOptions& options) {
  if (input.is_folder()) return Match::kNo;
  const bool looks_like_ring =
      has_chain_of_switches(input.head(), ByteOrder::kLittle) || has_chain_of_switches(input.head(), ByteOrder::kBig);
  if (options.flag("elf") != nullptr) return looks_like_ring ? Match::kSure : Match::kLikely;
  return looks_like_ring ? Match::kMaybe : Match::kNo;
}

}  // namespace

ReaderFormat reader_format() {
  return {
      .name = "pw-kernel",
      .aliases = {"pw_kernel"},
      .summary = "the trace ring of Pigweed's pw_kernel",
      .flags = format_flags(),
      .sniff = sniff_dump,
      .read = read_dump,
  };
}

}  // namespace traceconv::pw_kernel
