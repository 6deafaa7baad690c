#include "readers/jfr/open_chunk.h"

#include <algorithm>

#include "converter/ir/java_events.h"
#include "readers/jfr/fields.h"

namespace traceconv::jfr {
namespace {

constexpr size_t kMostFields = 2000;

bool is_plain_long(const Member& member) {
  return !member.is_array && !member.is_key && member.type->base == Base::kLong;
}

// The first member of each name has its meaning: a program's own event may use the name again.
Layout::Use use_of(const Class& type, const Member& member, const Metadata& metadata) {
  if (member.is_array) return Layout::Use::kField;
  if (member.name == "duration" && &member == &type.members[1] && is_plain_long(member)) return Layout::Use::kDuration;
  if (member.is_key && member.type == metadata.stack_class && &member == type.member("stackTrace"))
    return Layout::Use::kStack;
  const Member* thread =
      type.member("sampledThread") != nullptr ? type.member("sampledThread") : type.member("eventThread");
  return &member == thread && member.is_key && member.type == metadata.thread_class ? Layout::Use::kThread
                                                                                    : Layout::Use::kField;
}

uint8_t operand_of(const Member& member, const Meaning& meaning) {
  const auto* const found = std::ranges::find(meaning.operands, member.name);
  if (found == meaning.operands.end() || member.name.empty() || member.is_array) return Layout::kNoOperand;
  const auto operand = static_cast<uint8_t>(found - meaning.operands.begin());
  const bool fits = meaning.role == Role::kCpuLoad
                        ? !member.is_key && member.type->base == Base::kFloat
                        : is_number(member) && member.is_key == (operand == Meaning::kSubject);
  return fits ? operand : Layout::kNoOperand;
}

// False if the class cannot be a record.
bool plan_steps(const Class& type, const Metadata& metadata, bool wants_fields, Layout& layout, RecordType& record) {
  if (type.members.empty() || type.members.size() > kMostFields || !is_plain_long(type.members[0])) return false;
  const Meaning& meaning = meaning_of(type.plain_name);
  size_t fields_left = kMostFields;
  for (const Member& member : std::span(type.members).subspan(1)) {
    Layout::Step& step =
        layout.steps.emplace_back(Layout::Step{&member, use_of(type, member, metadata), operand_of(member, meaning)});
    if (step.operand == Meaning::kSubject && member.is_key) layout.subject = member.type;
    if (step.use != Layout::Use::kField) continue;
    std::optional<Field> field = field_for(member, fields_left);
    if (!field) return false;
    // The row says as much, and timelines draw an instant for each sample that has fields.
    const bool is_used_up = step.operand != Layout::kNoOperand && meaning.is_sample() &&
                            (meaning.role != Role::kWeighed || meaning.family == Family::kCpuTime);
    if (wants_fields && !is_used_up) {
      record.fields.push_back(std::move(*field));
    } else {
      step.use = !member.is_array && is_number(member) ? Layout::Use::kSkipNumber : Layout::Use::kSkip;
    }
  }
  layout.meaning = &meaning;
  return true;
}

void add_types(Layout& layout, RecordType record, const Families& families, const Sampling& sampling,
               const Workspace& workspace) {
  const Role role = layout.meaning->role;
  const auto sample_type = [&](Family family) {
    return workspace.catalog.intern(families.sample_type(family, record, sampling));
  };
  if (layout.meaning->is_sample()) {
    layout.type = sample_type(role == Role::kExecution ? execution_family(sampling) : layout.meaning->family);
    if (role == Role::kExecution && sampling.has_second_engine()) layout.wall_type = sample_type(Family::kWall);
    return;
  }
  layout.type = workspace.catalog.intern(record);
  const bool has_counters = (role == Role::kCpuLoad || role == Role::kHeap) && !record.fields.empty();
  layout.waits_have_fields = !workspace.options.weight.empty() && role >= Role::kLock && role <= Role::kWait;
  if (!layout.waits_have_fields) record.fields.clear();
  if (role == Role::kLock || role == Role::kPark) layout.lock_type = sample_type(Family::kLock);
  if ((role == Role::kPark || role == Role::kWait) && families.wants_waits(record.name))
    layout.wait_type = sample_type(Family::kWait);
  if (has_counters) layout.counter_type = workspace.catalog.intern(record);
}

}  // namespace

OpenChunk::OpenChunk(const Input& input, const Workspace& workspace, const ChunkSurvey& chunk, MetadataCache& cache,
                     FrameNames& frame_names, const Families& families, bool wants_fields)
    : survey(chunk),
      metadata(cache.read(input, chunk.metadata)),
      pools(input, *metadata, chunk.checkpoints, workspace.budget, workspace.losses),
      names(*metadata, pools, chunk.header.clock),
      layouts(metadata->class_count()) {
  frame_names.name(pools.stacks, pools, names);
  for (const uint32_t index : chunk.event_classes) {
    if (index >= layouts.size()) throw InputError(input.name(), "the file changed while it was read");
    const Class& type = (*metadata)[index];
    RecordType record{.provider = std::string(kFlightRecorder),
                      .name = std::string(type.name),
                      .category = type.category,
                      .source_name = std::string(type.name)};
    if (plan_steps(type, *metadata, wants_fields, layouts[index], record))
      add_types(layouts[index], std::move(record), families, chunk.sampling, workspace);
  }
}

}  // namespace traceconv::jfr
