#include <optional>

#include "converter/analysis/slices/folded_slice.h"
#include "converter/base/string_index.h"
#include "converter/ir/attributes.h"

namespace traceconv {
namespace {

void append_own_attributes(const Catalog& catalog, const Event& event, Buffer& to) {
  if (event.fields_size != 0) append_fields_as_args(catalog[event.type].fields, event.fields(), to);
  to.append(event.attributes());
}

// Calls `visit` with each attribute, the packed bytes of its kind and key, and all of its packed bytes.
template <typename Visit>
void for_each_packed(std::string_view packed, Visit visit) {
  for (ValueReader in(packed); in.more();) {
    const char* start = in.position();
    const auto kind = static_cast<AttributeKind>(in.byte());
    if (has_key(kind)) in.key();
    const std::string_view identity(start, in.position() - start);
    const Value value = in.value();
    visit(kind, value, identity, std::string_view(start, in.position() - start));
  }
}

bool may_repeat(AttributeKind kind) { return kind == AttributeKind::kFlow || kind == AttributeKind::kFlowEnd; }

}  // namespace

void append_merged_attributes(const Catalog& catalog, const Event& event, const Event* end, Buffer& to) {
  if (end == nullptr || (end->fields_size == 0 && end->attributes().empty())) {
    return append_own_attributes(catalog, event, to);
  }
  thread_local Buffer of_begin, of_end;
  of_begin.clear();
  of_end.clear();
  append_own_attributes(catalog, event, of_begin);
  append_own_attributes(catalog, *end, of_end);

  thread_local StringIndex replaced;
  if (replaced.memory() > 4096) replaced = {};  // Clearing costs as much as the table is large.
  replaced.clear();
  std::optional<int64_t> thread_end_ns;
  for_each_packed(of_end.view(), [&](AttributeKind kind, const Value& value, std::string_view identity, auto) {
    if (kind == AttributeKind::kThreadTime) {
      thread_end_ns = value.as_int();
    } else if (!may_repeat(kind)) {
      replaced.add(identity);
    }
  });

  std::optional<int64_t> thread_start_ns;
  const auto is_stale_duration = [&](AttributeKind kind) {
    return kind == AttributeKind::kThreadDuration && thread_end_ns;
  };
  for_each_packed(of_begin.view(), [&](AttributeKind kind, const Value& value, std::string_view identity, auto all) {
    if (kind == AttributeKind::kThreadTime) thread_start_ns = value.as_int();
    if (replaced.size() != 0 && replaced.find(identity, hash_bytes(identity)) != IndexTable::kAbsent) return;
    if (!is_stale_duration(kind)) to.append(all);
  });
  for_each_packed(of_end.view(), [&](AttributeKind kind, const Value&, std::string_view, auto all) {
    if (kind != AttributeKind::kThreadTime && !is_stale_duration(kind)) to.append(all);
  });
  if (thread_start_ns && thread_end_ns) {
    add_attribute(to, AttributeKind::kThreadDuration).integer(saturating_sub(*thread_end_ns, *thread_start_ns));
  }
}

}  // namespace traceconv
