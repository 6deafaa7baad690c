#include "converter/symbols/elf/debug_info.h"

#include <dwarf.h>
#include <fmt/format.h>
#include <tsl/robin_map.h>

#include <algorithm>
#include <mutex>

#include "converter/base/hash.h"
#include "converter/symbols/elf/dwarf_file.h"
#include "converter/symbols/elf/elfutils_call.h"
#include "converter/symbols/elf/unit_index.h"
#include "converter/symbols/names/demangle.h"

namespace traceconv::symbols {
namespace {

constexpr LossKind kBadDebugInfo{"symbols.bad_debug_info", "could not read inlined functions and lines from a file"};

// A file's compilation units. Each is indexed when it is first hit.
class DebugInfo {
 public:
  struct Unit {
    Dwarf_Die die{};
    std::unique_ptr<UnitIndex> index{};
  };

  DebugInfo(const SharedElf& file, const SharedElf& supplement) : dwarf_(file) {
    if (supplement) dwarf_setalt(dwarf_.get(), supplement_.emplace(supplement).get());
    call_elfutils(file->file, [&] { list_units(*file); });
  }

  Unit* unit_at(uint64_t address) {
    const auto after = std::upper_bound(ranges_.begin(), ranges_.end(), address,
                                        [](uint64_t wanted, const Range& range) { return wanted < range.start; });
    if (after == ranges_.begin() || address >= after[-1].end) return nullptr;
    Unit& unit = units_[after[-1].unit];
    if (!unit.index) unit.index = std::make_unique<UnitIndex>(unit.die);
    return &unit;
  }

  // Line tables and indexes come later, and take about as much again as the sections.
  size_t memory() const { return 2 * dwarf_.memory() + (supplement_ ? supplement_->memory() : 0); }

  std::mutex mutex;

 private:
  struct Range {
    uint64_t start = 0;
    uint64_t end = 0;
    size_t unit = 0;
  };

  // .debug_aranges would say the same, but not every compiler writes it.
  void list_units(const ElfFile& file) {
    Dwarf_CU* unit = nullptr;
    Dwarf_Die die;
    uint8_t type = 0;
    while (dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, &type, &die, nullptr) == 0) {
      if (type != DW_UT_compile && type != DW_UT_skeleton) continue;
      for_each_code_range(die, [&](uint64_t start, uint64_t end) { ranges_.push_back({start, end, units_.size()}); });
      units_.push_back({die});
      if (ranges_.size() > dwarf_.memory()) file.fail("its debug information is damaged (too many address ranges)");
    }
    if (unit == nullptr) file.fail("its debug information is damaged (no unit can be read)");
    std::stable_sort(ranges_.begin(), ranges_.end(), [](const Range& a, const Range& b) { return a.start < b.start; });
    // Every unit with a copy of a template claims the one that the linker kept, which is the first unit's.
    const auto same_start = [](const Range& a, const Range& b) { return a.start == b.start; };
    ranges_.erase(std::unique(ranges_.begin(), ranges_.end(), same_start), ranges_.end());
  }

  std::optional<DwarfFile> supplement_;
  DwarfFile dwarf_;
  std::vector<Unit> units_;
  std::vector<Range> ranges_;
};

const char* text_attribute(Dwarf_Die die, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
}

uint32_t number_attribute(Dwarf_Die die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  return dwarf_formudata(dwarf_attr_integrate(&die, name, &attribute), &value) == 0 ? static_cast<uint32_t>(value) : 0;
}

// Makes the lines of addresses. Files and functions recur, so it remembers their ids.
class LineMaker {
 public:
  explicit LineMaker(Catalog& catalog) : catalog_(catalog) {}

  SymbolId symbol_at(DebugInfo::Unit& unit, uint64_t address, SymbolId from_table) {
    Line place;
    if (Dwarf_Line* row = dwarf_getsrc_die(&unit.die, address)) {
      int number = 0;
      dwarf_lineno(row, &number);
      place.file = file_id(unit.die, dwarf_linesrc(row, nullptr, nullptr));
      place.line = static_cast<uint32_t>(number);
    }
    lines_.clear();
    const UnitIndex& index = *unit.index;
    uint32_t scope = index.find(address);
    for (; index[scope].caller != 0; scope = index[scope].caller) {
      add_line(inlined_function(index[scope].die), place);
      place.file = file_id(unit.die, call_file(unit.die, index[scope].die));
      place.line = number_attribute(index[scope].die, DW_AT_call_line);
    }
    if (lines_.empty() && place.file == StringId::kNone) return from_table;
    Line outermost = catalog_[from_table].lines.back();
    if (scope != 0) outermost.start_line = number_attribute(index[scope].die, DW_AT_decl_line);
    add_line(outermost, place);
    return catalog_.intern_symbol(lines_, true);
  }

 private:
  void add_line(const Line& function, const Line& place) {
    lines_.push_back({function.function, function.system_name, place.file, place.line, function.start_line});
  }

  static const char* call_file(Dwarf_Die unit, Dwarf_Die call) {
    Dwarf_Files* files = nullptr;
    if (dwarf_hasattr(&call, DW_AT_call_file) == 0 || dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return nullptr;
    return dwarf_filesrc(files, number_attribute(call, DW_AT_call_file), nullptr, nullptr);
  }

  StringId file_id(Dwarf_Die unit, const char* file) {
    if (file == nullptr) return StringId::kNone;
    const auto [entry, added] = files_.try_emplace(reinterpret_cast<uintptr_t>(file));
    if (added) {
      const char* folder = text_attribute(unit, DW_AT_comp_dir);
      const std::string prefix = folder == nullptr || file[0] == '/' ? "" : fmt::format("{}/", folder);
      entry.value() = catalog_.intern(std::string_view(file).starts_with(prefix) ? file : prefix + file);
    }
    return entry->second;
  }

  Line inlined_function(Dwarf_Die call) {
    const char* name = text_attribute(call, DW_AT_linkage_name);
    if (name == nullptr) name = text_attribute(call, DW_AT_MIPS_linkage_name);
    if (name == nullptr) name = text_attribute(call, DW_AT_name);
    if (name == nullptr) name = "[inlined]";
    const auto [entry, added] = functions_.try_emplace(reinterpret_cast<uintptr_t>(name));
    if (added) entry.value() = function_line(catalog_, demangle(name), name);
    Line line = entry->second;
    line.start_line = number_attribute(call, DW_AT_decl_line);
    return line;
  }

  Catalog& catalog_;
  std::vector<Line> lines_;
  tsl::robin_map<uintptr_t, StringId, NumberHash> files_;  // Both by the address of libdw's string.
  tsl::robin_map<uintptr_t, Line, NumberHash> functions_;
};

// If libdw were left to find it, it would open whatever the path names, and check nothing.
SharedElf supplement_of(Finder& finder, const ElfFile& file) {
  const Section* section = file.section(".gnu_debugaltlink");
  if (section == nullptr) return nullptr;
  const std::string link = file.read(*section);
  const size_t end = link.find('\0');
  if (end == std::string::npos) file.fail("its section .gnu_debugaltlink is damaged");
  SharedElf supplement = finder.find_supplement(file, link.substr(0, end), link.substr(end + 1));
  if (!supplement) file.fail(fmt::format("part of its debug information is in {}, which is missing", link.c_str()));
  return supplement;
}

}  // namespace

void add_source_lines(Naming& naming, const SharedElf& debug_file) {
  // A kernel module's debug information means nothing until it is relocated.
  if (!debug_file->has_debug_info() || debug_file->type == ET_REL) return;
  std::shared_ptr<DebugInfo> info;
  try {
    info = naming.finder.cache().get<DebugInfo>("lines " + debug_file->identity, [&] {
      return std::make_shared<DebugInfo>(debug_file, supplement_of(naming.finder, *debug_file));
    });
  } catch (const InputError& error) {
    naming.workspace.losses.add_named(kBadDebugInfo, error.what());
    return;
  }
  const std::lock_guard lock(info->mutex);
  LineMaker maker(naming.workspace.catalog);
  const Request* previous = nullptr;
  for (Request& request : naming.requests) {
    if (request.symbol == SymbolId::kNone) continue;
    if (previous != nullptr && previous->address == request.address) {
      request.symbol = previous->symbol;
    } else {
      call_elfutils(debug_file->file, [&] {
        if (DebugInfo::Unit* unit = info->unit_at(request.address))
          request.symbol = maker.symbol_at(*unit, request.address, request.symbol);
      });
    }
    previous = &request;
  }
}

}  // namespace traceconv::symbols
