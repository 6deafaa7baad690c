#include "readers/firefox/libraries.h"

#include <elf.h>

#include <algorithm>
#include <numeric>

#include "converter/base/text/from_hex.h"
#include "converter/symbols/binaries.h"
#include "converter/symbols/finder.h"
#include "readers/firefox/losses.h"

namespace traceconv::firefox {
namespace {

constexpr uint64_t kImageSpan = uint64_t{1} << 32;  // Addresses in a library have 32 bits.
constexpr uint64_t kPageMask = 0xfff;

uint64_t number_in(const Value& library, std::string_view key) {
  return static_cast<uint64_t>(json::integer_of(json::member(library, key)).value_or(0));
}

ModuleKind kind_of(std::string_view path) {
  if (path.starts_with("[kernel")) return ModuleKind::kKernel;
  return path.starts_with("[vdso") ? ModuleKind::kVdso : ModuleKind::kUser;
}

}  // namespace

Libraries::Libraries(TraceBuilder& trace, const Document& document, const Value& list, Origin& origin)
    : trace_(trace), origin_(origin), charge_(trace.budget, "libraries") {
  document.values().for_each(handle_of<ValueList>(list), [&](const Value& entry) {
    Library& library = libraries_.emplace_back();
    library.path = json::string_of(json::member(entry, "path"));
    if (library.path.empty()) library.path = json::string_of(json::member(entry, "name"));
    library.build_id = from_hex(json::string_of(json::member(entry, "codeId"))).value_or("");
    if (!library.build_id.empty()) {
      std::string& known = origin.paths[library.build_id];
      library.path.empty() ? library.path = known : known = library.path;
    }
    library.start = number_in(entry, "start");
    library.end = number_in(entry, "end");
    library.base = library.start - number_in(entry, "offset");
    charge_.add(static_cast<int64_t>(2 * sizeof library + library.path.size() + library.build_id.size()));
  });
  by_start_.resize(libraries_.size());
  std::iota(by_start_.begin(), by_start_.end(), 0);
  std::ranges::stable_sort(by_start_, {}, [this](size_t index) { return libraries_[index].start; });
}

MappingId Libraries::without_addresses(size_t index) {
  Library& library = libraries_[index];
  if (library.plain == MappingId::kNone) {
    const Module module{.path = library.path, .build_id = library.build_id, .kind = kind_of(library.path)};
    library.plain = trace_.catalog.intern(Mapping{.module = trace_.catalog.intern(module)});
  }
  return library.plain;
}

MappingId Libraries::without_addresses(std::string_view name) {
  return trace_.catalog.intern(Mapping{.module = trace_.catalog.intern(Module{.path = std::string(name)})});
}

void Libraries::find_file(Library& library, size_t index) {
  Catalog& catalog = trace_.catalog;
  const bool has_place = library.end > library.start;
  if (!has_place) library.base = (index + 1) * kImageSpan;
  Module module{.path = library.path,
                .build_id = library.build_id,
                .kind = kind_of(library.path),
                .look_up = true,
                .recording = origin_.file};
  const bool looks = trace_.options.symbols.enabled && module.kind != ModuleKind::kKernel;
  const symbols::Found found = looks ? trace_.binaries.finder().find_binary(module) : symbols::Found();
  if (found.file && !found.file->segments.empty()) {
    trace_.binaries.describe(module);
    const uint64_t first = found.file->segments.front().address & ~kPageMask;
    if (!has_place && found.file->type == ET_EXEC) library.base = first;
    for (const symbols::Segment& segment : found.file->segments) {
      if (!segment.executable) continue;
      const uint64_t start = library.base + segment.address - first;
      library.code.push_back(
          catalog.intern(Mapping{catalog.intern(module), start & ~kPageMask,
                                 (start + segment.memory_size + kPageMask) & ~kPageMask, segment.offset & ~kPageMask}));
    }
  } else if (trace_.options.symbols.enabled) {
    trace_.losses.add_named(kMissingBinary, found.refusal ? found.refusal.cause : library.path);
  }
  const ModuleId unnamed = catalog.intern(Module{.path = library.path, .build_id = library.build_id});
  library.whole = catalog.intern(Mapping{unnamed, library.base, has_place ? library.end : library.base + kImageSpan});
}

FrameId Libraries::frame_in(size_t index, uint64_t relative, bool is_return) {
  Library& library = libraries_[index];
  if (library.whole == MappingId::kNone) find_file(library, index);
  const uint64_t address = library.base + relative;
  const auto code = std::ranges::find_if(library.code, [&](MappingId id) {
    return address >= trace_.catalog[id].start && address < trace_.catalog[id].end;
  });
  return trace_.catalog.intern_frame(code != library.code.end() ? *code : library.whole, address, is_return);
}

FrameId Libraries::frame_at(uint64_t address, bool is_return) {
  const auto after =
      std::ranges::upper_bound(by_start_, address, {}, [this](size_t index) { return libraries_[index].start; });
  if (after == by_start_.begin() || address >= libraries_[after[-1]].end)
    return trace_.catalog.intern_frame(MappingId::kNone, address, is_return);
  return frame_in(after[-1], address - libraries_[after[-1]].base, is_return);
}

}  // namespace traceconv::firefox
