#include "converter/symbols/names/jitdump.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "converter/base/byte_cursor.h"
#include "converter/base/text/text.h"
#include "converter/ir/limits.h"
#include "converter/symbols/finder.h"
#include "converter/symbols/names/demangle.h"

namespace traceconv::symbols {
namespace {

constexpr LossKind kJitdumpMissing{"symbols.jitdump_missing", "did not find a jitdump file that the recording names",
                                   Severity::kNote};
constexpr LossKind kJitdumpDamaged{"symbols.jitdump_damaged", "read only the start of a damaged jitdump file"};
constexpr LossKind kJitdumpBrokenOff{
    "symbols.jitdump_broken_off",
    ".NET broke off its jitdump, which names precompiled methods; record with DOTNET_PerfMapStubGranularity=2",
    Severity::kNote};

constexpr uint32_t kJitdumpMagic = 0x4A695444;
constexpr size_t kJitHeaderSize = 40;
constexpr size_t kJitRecordHeaderSize = 16;
constexpr size_t kJitLoadFieldsSize = 56;
enum class JitRecord : uint32_t { kLoad = 0, kMove = 1 };

class JitdumpParser {
 public:
  JitdumpParser(const File& file, MemoryBudget& budget, JitDump& dump)
      : file_(file), size_(file.size()), charge_(budget, "functions in a jitdump"), dump_(dump) {}

  // Throws InputError, and leaves what came before in the dump.
  void parse() {
    for (uint64_t offset = parse_header(); offset < size_;) offset += parse_record(offset);
  }

  // .NET gives up its dump when it cannot copy a block of stubs whole.
  bool ends_in_stub_block() const { return ends_in_stub_block_; }

 private:
  // Up to `size` bytes. Most of a dump is machine code, which is skipped.
  ByteCursor view(uint64_t offset, size_t size) {
    if (offset < window_start_ || offset + size > window_start_ + window_.size()) {
      window_.resize(std::max<size_t>(size, 32 << 10));
      window_.resize(file_.read_at(offset, window_.data(), window_.size()));
      window_start_ = offset;
    }
    return {std::string_view(window_).substr(offset - window_start_, size), {file_.name(), offset}, order_};
  }

  uint64_t parse_header() {
    ByteCursor in = view(0, kJitHeaderSize);
    const auto magic = in.read<uint32_t>("magic");
    if (magic != kJitdumpMagic && magic != byte_swap(kJitdumpMagic)) in.fail("this is not a jitdump file");
    order_ = magic == kJitdumpMagic ? ByteOrder::kLittle : ByteOrder::kBig;
    in.set_order(order_);
    in.skip(4, "version");
    const auto size = in.read<uint32_t>("header size");
    if (size < kJitHeaderSize || size > size_) in.fail(fmt::format("a header of {} bytes is impossible", size));
    in.skip(8, "machine");
    dump_.pid = in.read<uint32_t>("pid");
    in.skip(8, "time");
    dump_.times_are_tsc = (in.read<uint64_t>("flags") & 1) != 0;
    return size;
  }

  uint32_t parse_record(uint64_t offset) {
    ByteCursor header = view(offset, kJitRecordHeaderSize);
    const auto kind = static_cast<JitRecord>(header.read<uint32_t>("record kind"));
    const auto size = header.read<uint32_t>("record size");
    const auto time = header.read<uint64_t>("record time");
    if (size < kJitRecordHeaderSize || size > size_ - offset) {
      constexpr std::string_view kStubBlock = "stub ReportStubBlock";
      ends_in_stub_block_ = view(offset, kJitLoadFieldsSize + kStubBlock.size()).rest().ends_with(kStubBlock);
      throw InputError({file_.name(), offset},
                       fmt::format("a record has {} bytes, and {} remain", size, size_ - offset));
    }
    if (kind != JitRecord::kLoad && kind != JitRecord::kMove) return size;
    ByteCursor in = view(offset, std::min<size_t>(size, kJitLoadFieldsSize + kMaxNameSize));
    in.skip(kJitRecordHeaderSize + 16, "pid, tid and virtual address");
    if (kind == JitRecord::kMove) in.skip(8, "old address");
    const auto start = in.read<uint64_t>("code address");
    const auto code_size = in.read<uint64_t>("code size");
    const auto index = in.read<uint64_t>("code index");
    if (start + code_size <= start) return size;

    std::string name;
    if (kind == JitRecord::kLoad) {
      name = demangle(std::string(until_nul(in.rest())));
      by_index_[index] = dump_.loads.size();
    } else if (const auto moved = by_index_.find(index); moved != by_index_.end()) {
      name = dump_.loads[moved->second].name;
    } else {
      return size;
    }
    charge_.add(static_cast<int64_t>(2 * sizeof(JitLoad) + name.size()));
    dump_.loads.push_back({time, start, start + code_size, std::move(name)});
    return size;
  }

  const File& file_;
  uint64_t size_;
  MemoryCharge charge_;
  JitDump& dump_;
  ByteOrder order_ = ByteOrder::kLittle;
  bool ends_in_stub_block_ = false;
  std::string window_;
  uint64_t window_start_ = 0;
  std::map<uint64_t, size_t> by_index_;  // Where in the dump each function's load is.
};

}  // namespace

bool is_jitdump_path(std::string_view path) {
  const std::string_view name = base_name(path);
  return name.starts_with("jit-") && name.ends_with(".dump") && name[4] >= '0' && name[4] <= '9';
}

std::optional<JitDump> load_jitdump(const Workspace& workspace, Finder& finder, std::string_view recorded_path,
                                    std::string_view recording) {
  if (!workspace.options.symbols.enabled) return std::nullopt;
  for (const std::string& path : finder.side_file_paths(recorded_path, recording)) {
    const std::optional<File> file = finder.open_file(path);
    if (!file) continue;
    JitDump dump;
    JitdumpParser parser(*file, workspace.budget, dump);
    try {
      parser.parse();
    } catch (const InputError& error) {
      workspace.losses.add_named(parser.ends_in_stub_block() ? kJitdumpBrokenOff : kJitdumpDamaged, error.what());
    }
    std::stable_sort(dump.loads.begin(), dump.loads.end(),
                     [](const JitLoad& a, const JitLoad& b) { return a.time < b.time; });
    return dump;
  }
  workspace.losses.add_named(kJitdumpMissing, recorded_path);
  return std::nullopt;
}

}  // namespace traceconv::symbols
