#include "readers/otlp/origins.h"

#include <algorithm>
#include <string>

#include "converter/base/proto/wire_reader.h"
#include "readers/otlp/fields.h"
#include "readers/otlp/losses.h"

namespace traceconv::otlp {
namespace {

std::string_view name_of_resource(std::string_view args) {
  for (const std::string_view key : {"service.name", "process.executable.name"}) {
    const std::optional<Value> name = find_attribute(args, AttributeKind::kArg, key);
    if (name && name->kind == ValueKind::kString) return name->bytes;
  }
  return {};
}

}  // namespace

Origins::Origins(TraceBuilder& trace)
    : catalog_(trace.catalog), losses_(trace.losses), charge_(trace.budget, "distinct resources and scopes") {}

ProcessId Origins::process_of(std::string_view resource, Values& values) {
  const Message fields(resource);
  args_.clear();
  std::vector<uint64_t> hashes;
  fields.each(ResourceField::kAttributes, [&](const WireField& pair) {
    const size_t start = args_.size();
    values.add_arg(pair.bytes, args_);
    if (args_.size() > 2 * kMaxPieceSize) throw MalformedMessage("a resource is too large");
    hashes.push_back(hash_bytes(args_.view().substr(start)));
  });
  // Some SDKs list the same attributes in another order each time.
  std::ranges::sort(hashes);
  key_.clear();
  key_.put(hash_bytes(bytes_of(std::span<const uint64_t>(hashes))));
  const StringIndex::Entry entry = process_keys_.add(key_.view());
  if (!entry.is_new) return processes_[entry.index];
  losses_.add_named(kRecorderDropped, "attributes", static_cast<uint32_t>(fields[ResourceField::kDropped]));
  if (fields.has(ResourceField::kEntities)) losses_.add_named(kDetail, "entityRefs");
  return add_process(name_of_resource(args_.view()), args_.view());
}

ProcessId Origins::process_in(ProcessId resource, int64_t pid, std::string_view name) {
  key_.clear();
  key_.put(resource);
  key_.put(pid);
  const StringIndex::Entry entry = process_keys_.add(key_.view());
  if (!entry.is_new) return processes_[entry.index];
  return add_process(name.empty() ? catalog_[resource].name : name, catalog_[resource].attributes);
}

// Real pids repeat between hosts and containers, so they stay attributes.
ProcessId Origins::add_process(std::string_view name, std::string_view attributes) {
  processes_.push_back(
      catalog_.add(Process{.pid = ++last_number_, .name = std::string(name), .attributes = std::string(attributes)}));
  update_charge();
  return processes_.back();
}

uint32_t Origins::scope_of(std::string_view scope, Values& values) {
  const Message fields(scope);
  args_.clear();
  values.add_text_arg("otel.scope.name", fields.bytes(ScopeField::kName), args_);
  values.add_text_arg("otel.scope.version", fields.bytes(ScopeField::kVersion), args_);
  fields.each(ScopeField::kAttributes, [&](const WireField& pair) { values.add_arg(pair.bytes, args_); });
  constexpr size_t kMaxScopeSize = 4096;  // Each of its spans repeats it.
  if (args_.size() > kMaxScopeSize) {
    losses_.add(kLargeScope);
    args_.clear();
  }
  const StringIndex::Entry entry = scopes_.add(args_.view());
  if (entry.is_new)
    losses_.add_named(kRecorderDropped, "attributes", static_cast<uint32_t>(fields[ScopeField::kDropped]));
  update_charge();
  return entry.index;
}

TrackId Origins::track_of(ProcessId process) {
  key_.clear();
  key_.put(process);
  const StringIndex::Entry entry = track_keys_.add(key_.view());
  if (entry.is_new) tracks_.push_back(catalog_.add(Track{.kind = TrackKind::kProcess, .process = process}));
  return tracks_[entry.index];
}

TrackId Origins::thread_of(ProcessId process, std::optional<int64_t> tid, std::string_view name) {
  key_.clear();
  key_.put(process);
  key_.put(tid.has_value());
  tid ? key_.put(*tid) : key_.append(name);
  const StringIndex::Entry entry = track_keys_.add(key_.view());
  if (entry.is_new) {
    if (!tid) tid = name.empty() ? catalog_[process].pid : ++last_number_;
    tracks_.push_back(catalog_.add(Track{.process = process, .tid = tid, .name = std::string(name)}));
    update_charge();
  }
  return tracks_[entry.index];
}

void Origins::update_charge() { charge_.set(process_keys_.memory() + track_keys_.memory() + scopes_.memory()); }

}  // namespace traceconv::otlp
