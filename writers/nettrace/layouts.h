// NetTrace names an event and its fields in metadata, so each (type, role, name, shape of args) needs a layout.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "converter/base/string_index.h"
#include "converter/ir/writer.h"
#include "writers/nettrace/metadata.h"

namespace traceconv::nettrace_writer {

using wire::Role;

// A payload is the role's fields, the name, the record type's fields and the args, as far as the layout has them.
struct Layout {
  enum class Args : uint8_t { kNone, kFields, kJson };
  enum class Value : uint8_t { kWeight, kOne, kMilliseconds };  // Of a sample.

  uint32_t metadata_id = 0;
  Role role = Role::kInstant;
  bool has_role_fields = false;
  bool has_name_field = false;
  bool has_undeclared_bytes = false;
  bool fields_are_args = false;  // NetTrace cannot declare the type's fields, so they join the JSON.
  bool args_are_labels = false;
  Args args = Args::kNone;
  Value value = Value::kWeight;
  bool is_thread_time = false;  // It is `cpu` or `cswitch`.
  // For an instant without a name or args: its payload is the value, if it has role fields, and this much of its
  // fields.
  std::optional<uint32_t> plain_size{};
  const RecordType* type = nullptr;
  std::vector<FieldStep> steps{};
};

// Whether the type comes from a provider of NetTrace events. Viewers may know its id and layout, so both are kept.
inline bool is_native(const RecordType& type) { return type.event_id.has_value() && !type.provider.empty(); }

// For the ordered thread; workers may read the layouts that it returns.
class Layouts {
 public:
  Layouts(const Workspace& workspace, MetadataTable& metadata);

  [[gnu::always_inline]] const Layout& of(const Event& event, Role role) {
    if (event.data_size != event.stack_bytes() + event.fields_size) return find(event, role, event.name());
    Recent& recent = recent_[event.type][role >= Role::kOffCpu ? 1 : 0];
    if (recent.layout == nullptr || recent.layout->role != role || recent.flags != event.flags) [[unlikely]]
      recent = {&find(event, role, {}), event.flags};
    return *recent.layout;
  }
  // What of() would give, or null.
  const Layout* recent_instant(const Event& event) const {
    const std::array<Recent, 2>* recent = recent_.find(event.type);
    if (recent == nullptr || event.data_size != event.stack_bytes() + event.fields_size) return nullptr;
    const auto [layout, flags] = recent->front();
    return layout != nullptr && layout->role == Role::kInstant && flags == event.flags ? layout : nullptr;
  }
  // `name` is empty for the type's.
  const Layout& find(const Event& event, Role role, std::string_view name);

  // What CPU Stacks shows.
  const std::optional<ShownWeight>& cpu_weight() const { return cpu_weight_; }
  void count_losses();

 private:
  // How much of an event its layout fixes. Each but the last has a quota, because names and keys can be data.
  enum class Detail : uint8_t { kNameAndShape, kShape, kNone };

  struct Recent {
    const Layout* layout = nullptr;
    uint8_t flags = 0;
  };
  struct Provider {
    std::set<uint32_t> native_ids;
    uint32_t next_id = 1;
  };

  const Layout* find_with(const Event& event, Role role, std::string_view name, Detail detail);
  Layout create(const Event& event, Role role, std::string_view name, Detail detail);
  void declare_fields(const Event& event, Layout& layout, Metadata& metadata) const;
  void identify_native(const RecordType& type, Metadata& metadata);
  bool becomes_cpu(Layout& layout);
  void identify_sample(Layout& layout, Metadata& metadata);
  void identify_record(const Layout& layout, std::string_view name, Metadata& metadata);
  void assign_id(Metadata& metadata);

  Workspace workspace_;
  MetadataTable& metadata_;
  MemoryCharge charge_;
  StringIndex keys_;
  StableVector<Layout> layouts_;  // By key.
  IdMap<TypeId, std::array<Recent, 2>> recent_;
  std::array<size_t, 2> used_quota_{};
  Buffer key_;
  Buffer shape_;
  std::map<std::string, Provider, std::less<>> providers_;
  std::map<std::string, uint32_t, std::less<>> sample_names_;  // How often each was asked for.
  std::optional<ShownWeight> cpu_weight_;
  uint64_t generic_events_ = 0;
};

}  // namespace traceconv::nettrace_writer
