// Version 7 of trace.dat: a chain of option sections that point at everything else.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "converter/base/text/text.h"
#include "converter/ir/limits.h"
#include "readers/ftrace/dat/dat_file.h"
#include "readers/ftrace/loss_kinds.h"

namespace traceconv::ftrace {
namespace {

constexpr uint64_t kSectionHeaderSize = 16;
constexpr size_t kMaxSections = 4096;

struct Section {
  DatOption id;
  std::optional<Codec> codec;
  uint64_t offset;  // Of its contents.
  uint64_t size;
};

std::optional<Codec> read_codec(ByteCursor& in) {
  const ByteCursor start = in;
  const std::string_view name = in.c_string("name of the compression");
  in.c_string("version of the compression");
  if (name == "zstd") return Codec::kZstd;
  if (name == "zlib") return Codec::kZlib;
  if (name == "none") return std::nullopt;
  start.fail(fmt::format("compression \"{}\" is not supported", printable(name.substr(0, 20))));
}

class SectionReader {
 public:
  SectionReader(const Input& input, std::optional<Codec> codec, DatFile& file, Losses& losses)
      : input_(input), codec_(codec), file_(file), losses_(losses) {}

  void read(uint64_t first_section, uint64_t first_options) {
    try {
      read_option_chain(first_options);
    } catch (const InputError& error) {
      const bool has_index = !file_.streams.empty() || !file_.texts.empty();
      if (!has_index) salvage(first_section);
      if (file_.streams.empty() && file_.texts.empty()) throw;
      losses_.add(has_index ? kDamagedBlock : kLostIndex, input_.place(error.offset()), 1, error.cause());
    }
    read_kernel_sections();
  }

 private:
  ByteCursor part(uint64_t offset, uint64_t size, Buffer& storage) const {
    return read_part(input_, offset, size, file_.kernel.abi.order, storage);
  }

  Section section_at(uint64_t offset, std::optional<DatOption> expected) const {
    Buffer storage;
    ByteCursor in = part(offset, kSectionHeaderSize, storage).take(kSectionHeaderSize, "section header");
    const auto id = in.read<DatOption>("section id");
    if (id != expected.value_or(id)) {
      throw InputError(input_.place(offset),
                       fmt::format("expected section {}, found {}", static_cast<int>(*expected), static_cast<int>(id)));
    }
    const bool is_compressed = (in.read<uint16_t>("section flags") & 1) != 0;
    in.skip(4, "section name");
    return {id, is_compressed ? codec_ : std::nullopt, offset + kSectionHeaderSize, in.read<uint64_t>("section size")};
  }

  // All sections together may have kMaxRecordSize bytes.
  ByteCursor contents(const Section& section, Buffer& storage) {
    if (section.size > bytes_left_) throw InputError(input_.place(section.offset), "a section is too large");
    Buffer packed;
    ByteCursor in = part(section.offset, section.size, section.codec ? packed : storage);
    if (section.codec) {
      const auto packed_size = in.read<uint32_t>("compressed size of a section");
      const auto plain_size = in.read<uint32_t>("plain size of a section");
      storage.clear();
      if (plain_size != 0) {
        decompress(*section.codec, in.bytes(packed_size, "compressed section"), bytes_left_, in.place(), storage);
      }
    }
    bytes_left_ -= std::max(packed.size(), storage.size());
    return {storage.view(), input_.place(section.offset), in.order()};
  }

  void read_option_chain(uint64_t offset) {
    std::set<uint64_t> seen;
    Buffer storage;
    do {
      if (!seen.insert(offset).second || seen.size() > kMaxSections) {
        throw InputError(input_.place(offset), "the chain of option sections does not end");
      }
      offset = read_options(contents(section_at(offset, DatOption::kDone), storage));
    } while (offset != 0);
  }

  // Returns the offset of the next option section.
  uint64_t read_options(ByteCursor in) {
    for (;;) {
      const auto id = in.read<DatOption>("option id");
      ByteCursor data = in.take(in.read<uint32_t>("option size"), "option");
      if (id == DatOption::kDone) return data.read<uint64_t>("offset of the next options");
      if (id == DatOption::kBuffer || id == DatOption::kBufferText) {
        read_buffer(id, data);
      } else if ((id >= DatOption::kHeaderInfo && id <= DatOption::kCmdlines) || id == DatOption::kModules) {
        kernel_sections_[id] = data.read<uint64_t>("offset of a section");
      } else {
        read_plain_option(id, data, file_);
      }
    }
  }

  void read_buffer(DatOption id, ByteCursor in) {
    const Section section = section_at(in.read<uint64_t>("offset of an instance"), id);
    Stream stream{.offset = section.offset, .size = section.size, .codec = section.codec};
    stream.instance = in.c_string("name of an instance").substr(0, 255);
    const std::string_view clock = in.c_string("clock of an instance");
    if (id == DatOption::kBufferText) {
      file_.texts = {stream};
      return;
    }
    stream.page_size = in.read<uint32_t>("page size");
    auto cpus = in.read<uint32_t>("number of CPUs");
    if (cpus != 0 && !clock.empty() && file_.streams.empty()) file_.clock = clock;
    for (; cpus > 0; --cpus) {
      const Place place = in.place();
      const auto cpu = in.read<uint32_t>("CPU number");
      stream.offset = in.read<uint64_t>("offset of a CPU's data");
      stream.size = in.read<uint64_t>("size of a CPU's data");
      add_stream(stream, cpu, place, file_);
    }
  }

  void read_kernel_sections() {
    constexpr std::pair<DatOption, void (TracingData::*)(ByteCursor&)> kParts[] = {
        {DatOption::kHeaderInfo, &TracingData::read_page_layout},
        {DatOption::kFtraceEvents, &TracingData::read_ftrace_formats},
        {DatOption::kEventFormats, &TracingData::read_event_formats},
        {DatOption::kKallsyms, &TracingData::read_kallsyms},
        {DatOption::kPrintk, &TracingData::read_printk_strings},
        {DatOption::kCmdlines, &TracingData::read_task_names},
    };
    for (const auto& part : kParts) read_section(part.first, [&](ByteCursor& in) { (file_.kernel.*part.second)(in); });
    read_section(DatOption::kModules, [&](ByteCursor& in) { file_.previous_boot.read_modules(in.rest()); });
  }

  template <typename Read>
  void read_section(DatOption id, Read read) {
    if (!kernel_sections_.contains(id)) return;
    try {
      Buffer storage;
      ByteCursor in = contents(section_at(kernel_sections_[id], id), storage);
      read(in);
    } catch (const InputError& error) {
      losses_.add(kDamagedBlock, input_.place(error.offset()), 1, error.cause());
    }
  }

  // The list of CPUs is written last, so a cut file has none. The sections before it can be walked in file order.
  void salvage(uint64_t offset) {
    for (size_t i = 0; i < kMaxSections && offset + kSectionHeaderSize <= input_.size(); ++i) {
      const Section section = section_at(offset, std::nullopt);
      const uint64_t left = input_.size() - section.offset;
      const uint64_t size = section.size == 0 ? left : std::min(section.size, left);
      kernel_sections_.try_emplace(section.id, offset);
      offset = section.offset + size;
      if (section.id == DatOption::kBuffer) find_cpus(section.offset, offset, section.codec);
    }
  }

  // Each CPU's data starts on a page boundary.
  void find_cpus(uint64_t offset, uint64_t end, std::optional<Codec> codec) {
    const uint32_t page_size = std::max<uint32_t>(file_.kernel.page_size, 64);
    for (uint32_t cpu = 0;; ++cpu) {
      offset += (page_size - offset % page_size) % page_size;
      if (offset + 8 > end) return;
      const uint64_t stop = codec ? end_of_chunks(offset, end) : end_of_rising_pages(offset, end, page_size);
      add_stream({.offset = offset, .size = stop - offset, .page_size = page_size, .codec = codec}, cpu,
                 input_.place(offset), file_);
      offset = stop;
    }
  }

  uint64_t end_of_chunks(uint64_t offset, uint64_t end) const {
    Buffer storage;
    auto count = part(offset, 4, storage).read<uint32_t>("number of chunks");
    for (offset += 4; count > 0 && offset + 8 <= end; --count) {
      offset += 8 + uint64_t{part(offset, 4, storage).read<uint32_t>("size of a chunk")};
    }
    return offset;
  }

  uint64_t end_of_rising_pages(uint64_t offset, uint64_t end, uint32_t page_size) const {
    Buffer storage;
    for (uint64_t latest = 0; offset + 8 <= end; offset += page_size) {
      const auto time = part(offset, 8, storage).read<uint64_t>("time of a page");
      if (time < std::exchange(latest, time)) break;
    }
    return offset;
  }

  const Input& input_;
  const std::optional<Codec> codec_;
  DatFile& file_;
  Losses& losses_;
  uint64_t bytes_left_ = kMaxRecordSize;
  std::map<DatOption, uint64_t> kernel_sections_;
};

}  // namespace

void read_version_7(const Input& input, ByteCursor in, DatFile& file, Losses& losses) {
  const std::optional<Codec> codec = read_codec(in);
  const auto first_options = in.read<uint64_t>("offset of the options");
  SectionReader(input, codec, file, losses).read(in.place().offset, first_options);
}

}  // namespace traceconv::ftrace
