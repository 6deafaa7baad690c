#include "readers/perf/container.h"

#include <fmt/format.h>

#include <array>
#include <bit>

#include "converter/ir/limits.h"
#include "readers/perf/features.h"
#include "readers/perf/loss_kinds.h"

namespace traceconv::perf {
namespace {

constexpr std::string_view kMagic = "PERFILE2";
constexpr std::string_view kBigEndianMagic = "2ELIFREP";
constexpr std::string_view kOldMagic = "PERFFILE";
constexpr uint64_t kPipeHeaderSize = 16;
constexpr uint64_t kFeaturelessHeaderSize = 72;
constexpr uint64_t kFileHeaderSize = 104;
constexpr uint64_t kSectionSize = 16;
constexpr uint64_t kEventTypeSize = 72;
// simpleperf's symbols make the largest sections.
constexpr uint64_t kMaxSectionSize = 8 * kMaxRecordSize;

struct Section {
  uint64_t offset = 0;
  uint64_t size = 0;
};

struct FileHeader {
  uint64_t attr_size = 0;
  Section attrs;
  Section data;
  Section event_types;
  std::array<uint64_t, 4> features{};
};

Section parse_section(ByteCursor& in, const char* what) { return {in.read<uint64_t>(what), in.read<uint64_t>(what)}; }

ByteOrder byte_order_of(ByteCursor in) {
  const std::string_view magic = in.bytes(kMagic.size(), "magic");
  if (!has_perf_magic(magic))
    throw InputError({in.place().file, 0}, "not a perf recording: it must start with PERFILE2");
  if (magic == kOldMagic) return in.read<uint64_t>("header size") > UINT32_MAX ? ByteOrder::kBig : ByteOrder::kLittle;
  return magic == kMagic ? ByteOrder::kLittle : ByteOrder::kBig;
}

FileHeader parse_file_header(ByteCursor in, uint64_t size) {
  FileHeader header;
  header.attr_size = in.read<uint64_t>("size of an attr");
  header.attrs = parse_section(in, "attr section");
  header.data = parse_section(in, "data section");
  header.event_types = parse_section(in, "event type section");
  if (size < kFileHeaderSize) return header;
  for (uint64_t& word : header.features) word = in.read<uint64_t>("feature bitmap");
  // A 32-bit big-endian producer has the halves of each word the other way round. Every producer stores a host name.
  const auto has_hostname = [](uint64_t word) { return (word >> static_cast<int>(Feature::kHostname) & 1) != 0; };
  if (in.order() == ByteOrder::kBig && !has_hostname(header.features[0]) && has_hostname(header.features[0] >> 32)) {
    for (uint64_t& word : header.features) word = std::rotl(word, 32);
  }
  return header;
}

class FileReader {
 public:
  FileReader(Input& input, Recording& recording, Losses& losses)
      : input_(input), recording_(recording), losses_(losses) {}

  void read(const FileHeader& header) {
    read_attrs(header);
    if (!locate_data(header)) return;
    salvage([&] { read_event_types(header.event_types); });
    salvage([&] { read_features(header); });
  }

 private:
  bool holds(Section section) const {
    return section.offset <= input_.size() && section.size <= input_.size() - section.offset;
  }

  ByteCursor fetch(Section section, std::string_view what, Buffer& buffer) const {
    if (section.size != 0 && !holds(section)) {
      throw InputError(input_.place(std::min(section.offset, input_.size())),
                       fmt::format("{} needs {} bytes from byte {}, but the file has {}", what, section.size,
                                   section.offset, input_.size()));
    }
    if (section.size > kMaxSectionSize) {
      throw InputError(input_.place(section.offset), fmt::format("{} is too large: {} bytes", what, section.size));
    }
    buffer.clear();
    if (section.size != 0) input_.read_at(section.offset, buffer, section.size);
    return {buffer.view(), input_.place(section.offset), recording_.order};
  }

  // Damaged metadata must not cost the samples.
  template <typename Read>
  void salvage(Read read) {
    try {
      read();
    } catch (const InputError& error) {
      losses_.add(kBadFeature, input_.place(error.offset()), 1, error.cause());
    }
  }

  void read_attrs(const FileHeader& header) {
    if (header.attr_size < Attr::kSmallestSize + kSectionSize) {
      throw InputError(input_.place(16), fmt::format("an attr entry has {} bytes, and needs 80", header.attr_size));
    }
    Buffer attrs;
    Buffer ids;
    uint64_t id_bytes = 0;
    ByteCursor in = fetch(header.attrs, "the attr section", attrs);
    if (in.empty()) throw InputError(input_.place(24), "the header lists no event");
    while (!in.empty()) {
      ByteCursor entry = in.take(header.attr_size - kSectionSize, "event attributes");
      const Attr attr = parse_attr(entry);
      const Section id_section = parse_section(in, "id section");
      ByteCursor list;
      salvage([&] { list = fetch(id_section, "an event's list of ids", ids); });
      if ((id_bytes += list.remaining()) > input_.size()) in.fail("the events' lists of ids overlap");
      recording_.events.add(attr, {list.rest(), recording_.order});
    }
  }

  // False if the recording is incomplete, so that it has no features whatever the header says.
  bool locate_data(const FileHeader& header) {
    const Section data = header.data;
    if (data.offset < kFeaturelessHeaderSize || data.offset > input_.size()) {
      throw InputError(input_.place(40), fmt::format("the records are said to start at byte {}, in a file of {} bytes",
                                                     data.offset, input_.size()));
    }
    const bool is_whole = data.size != 0 ? holds(data) : features_follow_at_once(header);
    recording_.parts.push_back({&input_, data.offset, is_whole ? data.offset + data.size : input_.size()});
    if (is_whole) return true;
    recording_.is_cut = true;
    if (data.size == 0) {
      losses_.add(kUnfinished, input_.place(48));
    } else {
      losses_.add(kCutShort, input_.place(input_.size()), 1,
                  fmt::format("{} of {} bytes of records are there", input_.size() - data.offset, data.size));
    }
    return false;
  }

  // Tells a finished recording without records from a killed one: read as an offset, a record header is huge.
  bool features_follow_at_once(const FileHeader& header) const {
    if (!holds({header.data.offset, kSectionSize})) return false;
    Buffer buffer;
    ByteCursor in = fetch({header.data.offset, kSectionSize}, "the feature table", buffer);
    const Section first = parse_section(in, "feature table");
    return first.offset > header.data.offset && holds(first);
  }

  void read_event_types(Section section) {
    Buffer buffer;
    ByteCursor in = fetch(section, "the event type section", buffer);
    while (!in.empty()) read_event_type(in.take(kEventTypeSize, "event type"), recording_);
  }

  void read_features(const FileHeader& header) {
    Buffer entry;
    Buffer contents;
    uint64_t entry_offset = header.data.offset + header.data.size;
    for (uint32_t bit = 0; bit < 256; ++bit) {
      if ((header.features[bit / 64] >> bit % 64 & 1) == 0) continue;
      ByteCursor in = fetch({entry_offset, kSectionSize}, "the feature table", entry);
      entry_offset += kSectionSize;
      const Section section = parse_section(in, "feature table");
      // A feature that we have no use for is not read, but a cut in it is still reported.
      if (!is_useful(Feature{bit}) && holds(section)) continue;
      salvage(
          [&] { read_feature(Feature{bit}, fetch(section, fmt::format("feature {}", bit), contents), recording_); });
    }
  }

  Input& input_;
  Recording& recording_;
  Losses& losses_;
};

Input& open_member(const std::string& path, Recording& recording, const Workspace& workspace) {
  Input& input = *recording.other_inputs.emplace_back(Input::open(path, workspace.options.temp_dir));
  input.make_seekable();
  return input;
}

void add_thread_files(std::string_view header_path, Recording& recording, const Workspace& workspace) {
  const auto path_of = [&](size_t number) { return fmt::format("{}.{}", header_path, number); };
  // Looks a little past a missing file, so that a gap is reported and costs only its own records.
  constexpr size_t kLongestGap = 16;
  size_t expected = 0;
  for (size_t number = 0; number <= expected + kLongestGap; ++number) {
    if (!File::open_regular(path_of(number))) continue;
    if (number != expected) {
      workspace.losses.add(kCutShort, recording.input.place(0), number - expected, path_of(expected) + " is missing");
    }
    Input& input = open_member(path_of(number), recording, workspace);
    recording.parts.push_back({&input, 0, input.size()});
    expected = number + 1;
  }
  if (expected == 0 && recording.is_directory) {
    throw InputError(recording.input.name(),
                     "this is the header of a recording made with --threads, and its files "
                     "data.0, data.1... are not next to it; give the whole folder");
  }
}

}  // namespace

bool has_perf_magic(std::string_view head) {
  return head.starts_with(kMagic) || head.starts_with(kBigEndianMagic) || head.starts_with(kOldMagic);
}

bool is_perf_directory(const std::string& path) {
  const std::optional<File> file = File::open_regular(path + "/data");
  std::array<char, kMagic.size()> head{};
  return file && has_perf_magic({head.data(), file->read(head.data(), head.size())});
}

void open_container(Recording& recording, const Workspace& workspace) {
  const bool is_folder = recording.input.is_folder();
  if (is_folder && !is_perf_directory(recording.input.name())) {
    throw InputError(recording.input.name(), "not a perf recording: the folder has no perf file named data");
  }
  if (!is_folder) recording.input.make_seekable();
  Input& input = is_folder ? open_member(recording.input.name() + "/data", recording, workspace) : recording.input;

  ByteCursor in(input.head(), input.place(0));
  recording.order = byte_order_of(in);
  in.set_order(recording.order);
  in.skip(kMagic.size(), "magic");
  const auto size = in.read<uint64_t>("header size");
  if (size == kPipeHeaderSize) {
    recording.parts.push_back({&input, kPipeHeaderSize, input.size()});
    return;
  }
  if (size < kFeaturelessHeaderSize || size > Input::kHeadSize) {
    throw InputError(input.place(8), fmt::format("the header size is {}, not 104 (file) or 16 (pipe)", size));
  }
  FileReader(input, recording, workspace.losses).read(parse_file_header(in, size));
  if (is_folder || recording.is_directory) add_thread_files(input.name(), recording, workspace);
}

}  // namespace traceconv::perf
