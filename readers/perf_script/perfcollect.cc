#include "readers/perf_script/perfcollect.h"

#include <algorithm>
#include <map>
#include <vector>

#include "converter/base/text/text.h"
#include "converter/base/unpack/archive.h"
#include "converter/symbols/binaries.h"
#include "converter/symbols/line_reader.h"
#include "converter/symbols/names/naming.h"
#include "converter/symbols/names/perf_map.h"
#include "readers/common/linux/scan.h"
#include "readers/perf_script/loss_kinds.h"

namespace traceconv::perf_script {
namespace {

// A precompiled assembly of an old runtime.
struct Image {
  const Archive::Member* map = nullptr;
  std::set<uint64_t> bases;
};
using Images = std::map<std::string, Image, std::less<>>;

// By "{guid}" of "X.ni.{GUID}.map".
std::map<std::string, const Archive::Member*> image_maps(const Archive& archive) {
  std::map<std::string, const Archive::Member*> maps;
  for (const Archive::Member& member : archive.members()) {
    std::string_view guid = scan::after(base_name(member.name), ".ni.");
    if (guid.ends_with("}.map")) maps[to_lower(scan::take_until(guid, '.'))] = &member;
  }
  return maps;
}

// perfinfo-PID.map has "ImageLoad;path;{GUID};base" or "NILoad;path;{GUID}".
Images list_images(const Archive& archive, MemoryCharge& charge) {
  constexpr int64_t kNodeBytes = 128;
  const std::map<std::string, const Archive::Member*> maps = image_maps(archive);
  Images images;
  for (const Archive::Member& member : archive.members()) {
    if (maps.empty() || !base_name(member.name).starts_with("perfinfo-")) continue;
    symbols::for_each_line(archive.copy(member, member.name), [&](std::string_view line, uint64_t /*offset*/) {
      const std::string_view kind = scan::take_until(line, ';');
      const std::string_view path = scan::take_until(line, ';');
      const auto map = maps.find(to_lower(trim(scan::take_until(line, ';'))));
      if ((kind != "ImageLoad" && kind != "NILoad") || map == maps.end()) return true;
      Image& image = images.try_emplace(std::string(path), Image{map->second, {}}).first->second;
      // Processes that loaded different files from one path cannot be told apart.
      if (image.map != map->second) image.map = nullptr;
      scan::take_prefix(line, "0x");
      if (const std::optional<uint64_t> base = scan::take_number<uint64_t>(line, 16)) image.bases.insert(*base);
      charge.add(static_cast<int64_t>(path.size()) + kNodeBytes);
      return true;
    });
  }
  return images;
}

// perf prints an offset in the image, or an address in memory.
uint64_t offset_in(const Image& image, uint64_t address) {
  const auto above = image.bases.upper_bound(address);
  return above == image.bases.begin() ? address : address - *std::prev(above);
}

}  // namespace

std::optional<int64_t> pid_of_perf_map(std::string_view path) {
  std::string_view name = base_name(path);
  const std::optional<int32_t> pid = scan::take_prefix(name, "perf-") ? scan::take_number<int32_t>(name) : std::nullopt;
  return name == ".map" ? std::optional<int64_t>(pid) : std::nullopt;
}

std::set<int64_t> mapped_pids(const Input& input) {
  std::set<int64_t> pids;
  if (const std::shared_ptr<const Archive> archive = input.bundle()) {
    for (const Archive::Member& member : archive->members()) {
      if (const std::optional<int64_t> pid = pid_of_perf_map(member.name)) pids.insert(*pid);
    }
  }
  return pids;
}

void name_from_maps(const Input& input, FrameId first, TraceBuilder& trace) {
  const std::shared_ptr<const Archive> archive = input.bundle();
  if (archive == nullptr) return;
  Catalog& catalog = trace.catalog;
  MemoryCharge charge(trace.budget, "frames that want names");
  const Images images = list_images(*archive, charge);
  std::map<int64_t, const Archive::Member*> perf_maps;
  for (const Archive::Member& member : archive->members()) {
    if (const std::optional<int64_t> pid = pid_of_perf_map(member.name)) perf_maps[*pid] = &member;
  }

  std::map<const Archive::Member*, std::vector<symbols::Request>> wanted;
  for (uint32_t id = index_of(first); id < catalog.frame_limit(); ++id) {
    const Frame& frame = catalog[FrameId{id}];
    if (frame.symbol() != SymbolId::kNone) continue;
    const Module& module = catalog[catalog[frame.mapping].module];
    if (const auto map = perf_maps.find(module.pid); module.kind == ModuleKind::kJit && map != perf_maps.end()) {
      wanted[map->second].push_back({frame.address, FrameId{id}});
    } else if (const auto image = images.find(module.path); image != images.end() && image->second.map != nullptr) {
      wanted[image->second.map].push_back({offset_in(image->second, frame.address), FrameId{id}});
    }
    charge.add(sizeof(symbols::Request));
  }
  for (auto& [member, requests] : wanted) {
    symbols::Naming naming{trace, trace.binaries.finder(), catalog[ModuleId::kNone], requests};
    symbols::name_from_map(naming, archive->copy(*member, member->name));
    for (const symbols::Request& request : requests) catalog.name_frame(request.frame, request.symbol);
  }
}

bool read_lttng_part(Input& input, TraceBuilder& trace) {
  const std::shared_ptr<const Archive> archive = input.bundle();
  const auto is_text = [](const Archive::Member& member) { return base_name(member.name) == "perf.data.txt"; };
  const auto is_metadata = [](const Archive::Member& member) {
    return base_name(member.name) == "metadata" && scan::contains(member.name, "lttngTrace/");
  };
  if (archive == nullptr || !std::ranges::any_of(archive->members(), is_text) ||
      !std::ranges::any_of(archive->members(), is_metadata))
    return false;
  try {
    trace.read_embedded("ctf", input);
    return true;
  } catch (const InputError& error) {
    trace.losses.add(kBadLttng, input.place(0), 1, error.cause());
    return false;
  }
}

}  // namespace traceconv::perf_script
