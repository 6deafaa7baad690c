#include "writers/pprof/code_tables.h"

#include <algorithm>
#include <array>

#include "converter/analysis/names.h"
#include "converter/base/os/file.h"
#include "converter/base/text/text.h"
#include "converter/ir/attributes.h"
#include "schemas/pprof_properties.h"

namespace traceconv::pprof_writer {
namespace {

struct MappingUse {
  MappingId mapping = MappingId::kNone;
  uint64_t id = 0;
  uint64_t frames = 0;
  bool has_functions = false;
  bool has_files = false;
  bool has_lines = false;
  bool has_inlines = false;
};

bool is_program(const Module& module) {
  const std::string_view name = base_name(module.path);
  return module.kind == ModuleKind::kUser && name.find(".so") == std::string_view::npos && !name.starts_with('[');
}

class CodeTables {
 public:
  CodeTables(const Workspace& workspace, const Profile& profile, StringTable& strings, Output& output)
      : catalog_(workspace.catalog),
        profile_(profile),
        strings_(strings),
        output_(output),
        with_debug_info_(workspace.options.inlines),
        charge_(workspace.budget, "distinct functions") {}

  void write() {
    uint64_t id = 0;
    for (const Code code : profile_.totals().codes()) add_location(++id, code);
    for (uint32_t index = 0; index < functions_.size(); ++index) add_function(index);
    put_program_first();
    for (const MappingUse& use : mappings_) add_mapping(use);
    output_.write(bytes_.view());
  }

 private:
  // The values of a function's fields after its id.
  using Function = std::array<uint32_t, 4>;

  void add_location(uint64_t id, Code code) {
    write_if_large(bytes_, output_);
    out_.message(schema::Profile::kLocationsFieldNumber, [&] {
      out_.nonzero(schema::Location::kIdFieldNumber, id);
      add_code(code);
    });
  }

  void add_code(Code code) {
    if (code.is_name()) return add_line({strings_.add(profile_.name(code))}, 0);

    const Frame& frame = catalog_[code.frame()];
    const std::span<const Line> lines = catalog_[frame.symbol()].shown(with_debug_info_);
    if (frame.mapping != MappingId::kNone)
      out_.nonzero(schema::Location::kMappingIdFieldNumber, use_mapping(frame.mapping, lines));
    // speedscope drops a location without a function. pprof still looks it up, going by the mapping's flags.
    if (lines.empty()) add_line({strings_.add(unnamed_frame_name(catalog_, frame))}, 0);
    out_.nonzero(schema::Location::kAddressFieldNumber, frame.address == 0 ? 0 : frame.lookup_address());
    for (const Line& line : lines) {
      add_line({strings_.add(line.function), strings_.add(line.system_name), strings_.add(line.file), line.start_line},
               line.line);
    }
  }

  void add_line(const Function& function, uint32_t number) {
    const StringIndex::Entry entry = functions_.add(bytes_of<uint32_t>(function));
    if (entry.is_new) charge_.set(functions_.memory());
    out_.message(schema::Location::kLinesFieldNumber, [&] {
      out_.nonzero(schema::Line::kFunctionIdFieldNumber, entry.index + 1);
      out_.nonzero(schema::Line::kLineFieldNumber, number);
    });
  }

  void add_function(uint32_t index) {
    write_if_large(bytes_, output_);
    out_.message(schema::Profile::kFunctionsFieldNumber, [&] {
      const auto [name, system_name, file, start_line] = load<Function>(functions_[index].data());
      out_.nonzero(schema::Function::kIdFieldNumber, index + 1);
      out_.nonzero(schema::Function::kNameTextFieldNumber, name);
      out_.nonzero(schema::Function::kSystemNameTextFieldNumber, system_name);
      out_.nonzero(schema::Function::kFileTextFieldNumber, file);
      out_.nonzero(schema::Function::kStartLineFieldNumber, start_line);
    });
  }

  uint64_t use_mapping(MappingId mapping, std::span<const Line> lines) {
    uint32_t& id = mapping_ids_[mapping];
    if (id == 0) {
      id = static_cast<uint32_t>(mappings_.size() + 1);
      mappings_.push_back({mapping, id});
    }
    MappingUse& use = mappings_[id - 1];
    ++use.frames;
    if (lines.empty()) return id;
    use.has_functions = true;
    use.has_files |= lines.front().file != StringId::kNone;
    use.has_lines |= lines.front().line != 0;
    use.has_inlines |= lines.size() > 1;
    return id;
  }

  // pprof names its reports after the first mapping.
  void put_program_first() {
    const std::optional<Value> main =
        find_attribute(catalog_.info.attributes, AttributeKind::kProperty, pprof_property::kMainFile);
    const auto rank = [&](const MappingUse& use) {
      const Module& module = catalog_[catalog_[use.mapping].module];
      return std::tuple(main && main->bytes == module.path, is_program(module), use.frames);
    };
    const auto best = std::max_element(mappings_.begin(), mappings_.end(),
                                       [&](const MappingUse& a, const MappingUse& b) { return rank(a) < rank(b); });
    if (best != mappings_.end()) std::rotate(mappings_.begin(), best, best + 1);
    if (!main || (!mappings_.empty() && std::get<0>(rank(mappings_.front())))) return;

    out_.message(schema::Profile::kMappingsFieldNumber, [&] {
      out_.nonzero(schema::Mapping::kIdFieldNumber, mappings_.size() + 1);
      out_.nonzero(schema::Mapping::kPathTextFieldNumber, strings_.add(main->bytes));
      out_.number(schema::Mapping::kHasFunctionsFieldNumber, 1);
    });
  }

  // Build ids are written in hex, except those that a profile gave as other text.
  std::string build_id_text(const std::string& build_id) const {
    const bool is_text = std::all_of(build_id.begin(), build_id.end(), [](char c) { return c >= ' ' && c <= '~'; });
    return is_text && catalog_.info.is_profile ? build_id : to_hex(build_id);
  }

  void add_mapping(const MappingUse& use) {
    write_if_large(bytes_, output_);
    const Mapping& entry = catalog_[use.mapping];
    const Module& module = catalog_[entry.module];
    out_.message(schema::Profile::kMappingsFieldNumber, [&] {
      out_.nonzero(schema::Mapping::kIdFieldNumber, use.id);
      out_.nonzero(schema::Mapping::kStartFieldNumber, entry.start);
      out_.nonzero(schema::Mapping::kEndFieldNumber, entry.end);
      out_.nonzero(schema::Mapping::kFileOffsetFieldNumber, entry.file_offset);
      out_.nonzero(schema::Mapping::kPathTextFieldNumber, strings_.add(module.path));
      out_.nonzero(schema::Mapping::kBuildIdTextFieldNumber, strings_.add(build_id_text(module.build_id)));
      out_.number(schema::Mapping::kHasFunctionsFieldNumber, use.has_functions ? 1 : 0);
      out_.number(schema::Mapping::kHasFilesFieldNumber, use.has_files ? 1 : 0);
      out_.number(schema::Mapping::kHasLinesFieldNumber, use.has_lines ? 1 : 0);
      out_.number(schema::Mapping::kHasInlinesFieldNumber, use.has_inlines ? 1 : 0);
    });
  }

  const Catalog& catalog_;
  const Profile& profile_;
  StringTable& strings_;
  Output& output_;
  bool with_debug_info_;
  MemoryCharge charge_;

  Buffer bytes_;
  ProtoWriter out_{bytes_};
  StringIndex functions_;
  IdMap<MappingId, uint32_t> mapping_ids_;
  std::vector<MappingUse> mappings_;
};

}  // namespace

void write_code_tables(const Workspace& workspace, const Profile& profile, StringTable& strings, Output& output) {
  CodeTables(workspace, profile, strings, output).write();
}

}  // namespace traceconv::pprof_writer
