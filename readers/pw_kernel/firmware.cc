#include "readers/pw_kernel/firmware.h"

#include <fmt/format.h>
#include <gelf.h>

#include <algorithm>
#include <array>
#include <map>

#include "converter/base/byte_cursor.h"
#include "converter/base/text/text.h"
#include "converter/ir/limits.h"
#include "converter/symbols/elf/elf_file.h"
#include "readers/pw_kernel/ring.h"

namespace traceconv::pw_kernel {
namespace {

constexpr size_t kMaxAnnotations = 65536;  // Of one kind.
constexpr size_t kMaxAnnotatedName = 256;
constexpr uint64_t kSecureAliasBit = uint64_t{1} << 28;

// In the file: the address and length of the name, then one or two values, each a word.
struct Annotation {
  std::string name;
  std::array<uint64_t, 2> values{};
};

class FirmwareReader {
 public:
  explicit FirmwareReader(File file) : elf_(std::move(file), "") {
    firmware_.path = elf_.file.name();
    firmware_.order = elf_.order;
    firmware_.word_size = gelf_getclass(elf_.open_handle().get()) == ELFCLASS64 ? 8 : 4;
    for (const symbols::Section& section : elf_.sections) {
      if ((section.flags & SHF_ALLOC) != 0 && section.type != SHT_NOBITS && section.size != 0)
        loaded_.emplace(section.address, &section);
    }
  }

  Firmware read() {
    find_ring();
    for (const Annotation& entry : annotations("process", 1))
      firmware_.processes.push_back({entry.name, entry.values[0]});
    for (const Annotation& entry : annotations("thread", 2))
      firmware_.threads.push_back({entry.name, entry.values[0], entry.values[1]});
    for (const symbols::Section* section : sections_named(".pw_tokenizer.entries"))
      firmware_.damaged_entries += firmware_.tokens.add_section(elf_.read(*section));
    return std::move(firmware_);
  }

 private:
  void find_ring() {
    std::vector<Annotation> rings = annotations("trace_buffer", 2);
    if (rings.empty()) {
      elf_.fail("it has no .pw_kernel.annotations.trace_buffer, so it is not a pw_kernel image with tracing");
    }
    if (rings.size() > 1) std::erase_if(rings, [](const Annotation& ring) { return ring.name != "kernel"; });
    if (rings.size() != 1) elf_.fail("it has several trace buffers, but not exactly one named \"kernel\"");
    const auto [address, size] = rings.front().values;
    if (size == 0 || size % kSlotSize != 0 || size > kMaxRecordSize || address > UINT64_MAX - size - kSlotSize) {
      elf_.fail(fmt::format("its trace buffer of {} bytes at {:#x} is not a ring of {}-byte records, up to {} MiB",
                            size, address, kSlotSize, kMaxRecordSize >> 20));
    }
    firmware_.ring_address = address;
    firmware_.ring_size = size;
    firmware_.ring_physical_address = elf_.machine == EM_ARM ? address & ~kSecureAliasBit : address;
  }

  // With those that a linker has not joined, whose names go on after a dot.
  std::vector<const symbols::Section*> sections_named(const std::string& name) const {
    std::vector<const symbols::Section*> found;
    uint64_t room = kMaxRecordSize;
    for (const symbols::Section& section : elf_.sections) {
      if (section.type == SHT_NOBITS || (section.name != name && !section.name.starts_with(name + "."))) continue;
      if (section.size > room)
        elf_.fail(fmt::format("its section {} is larger than {} MiB", name, kMaxRecordSize >> 20));
      room -= section.size;
      found.push_back(&section);
    }
    return found;
  }

  std::vector<Annotation> annotations(const std::string& kind, size_t value_count) {
    std::vector<Annotation> entries;
    for (const symbols::Section* section : sections_named(".pw_kernel.annotations." + kind)) {
      const std::string bytes = elf_.read(*section);
      ByteCursor in(bytes, {elf_.file.name(), section->offset}, elf_.order);
      while (in.remaining() >= (2 + value_count) * firmware_.word_size) {
        if (entries.size() == kMaxAnnotations) in.fail(fmt::format("more than {} {} entries", kMaxAnnotations, kind));
        const uint64_t name_address = in.word(firmware_.word_size, "name address");
        Annotation& entry = entries.emplace_back();
        entry.name = name_at(name_address, in.word(firmware_.word_size, "name length"));
        for (size_t i = 0; i < value_count; ++i) entry.values[i] = in.word(firmware_.word_size, "annotation");
      }
      if (!in.empty()) ++firmware_.damaged_entries;
    }
    return entries;
  }

  std::string name_at(uint64_t address, uint64_t size) {
    if (size == 0) return {};
    if (const auto after = loaded_.upper_bound(address); after != loaded_.begin()) {
      symbols::Section part = *std::prev(after)->second;
      const uint64_t start = address - part.address;
      if (start < part.size && size <= part.size - start) {
        part.offset += start;
        part.size = std::min<uint64_t>(size, kMaxAnnotatedName);
        return repair_utf8(elf_.read(part));
      }
    }
    ++firmware_.damaged_entries;
    return {};
  }

  symbols::ElfFile elf_;
  std::map<uint64_t, const symbols::Section*> loaded_;  // By address.
  Firmware firmware_;
};

}  // namespace

size_t Firmware::memory() const {
  return tokens.memory() + (processes.size() + threads.size()) * (sizeof(Thread) + kMaxAnnotatedName);
}

Firmware read_firmware(File elf) { return FirmwareReader(std::move(elf)).read(); }

}  // namespace traceconv::pw_kernel
