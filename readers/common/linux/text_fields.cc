#include "readers/common/linux/text_fields.h"

#include "converter/base/text/text.h"
#include "readers/common/linux/scan.h"
#include "readers/common/linux/tracepoint.h"

namespace traceconv {
namespace {

constexpr size_t kMaxTextFields = 64;
constexpr size_t kMaxCachedShapes = 4096;

constexpr std::string_view kPrevKeys[] = {"prev_comm", "prev_pid", "prev_prio"};
constexpr std::string_view kNextKeys[] = {"next_comm", "next_pid", "next_prio"};
constexpr std::string_view kWokenKeys[] = {"comm", "pid", "prio"};

// Text does not say which system an event belongs to. These prefixes do.
std::string_view system_of(std::string_view event_name) {
  constexpr std::pair<std::string_view, std::string_view> kSystems[] = {
      {"sched_", "sched"},     {"sys_enter_", "syscalls"}, {"sys_exit_", "syscalls"},  {"softirq_", "irq"},
      {"irq_handler_", "irq"}, {"cpu_idle", "power"},      {"cpu_frequency", "power"}, {"clock_", "power"},
      {"task_", "task"},       {"block_", "block"},        {"binder_", "binder"},      {"workqueue_", "workqueue"}};
  if (event_name == "sys_enter" || event_name == "sys_exit") return "raw_syscalls";
  for (const auto& [prefix, system] : kSystems) {
    if (event_name.starts_with(prefix)) return system;
  }
  return "ftrace";
}

// Without what the kernel prints between a value and the next key.
std::string_view bare_value(std::string_view value, bool in_brackets) {
  value = trim(value);
  for (const std::string_view ending : {" ==>", " [ns]", ","}) {
    if (value.ends_with(ending)) value.remove_suffix(ending.size());
  }
  if (in_brackets && value.ends_with(']')) value.remove_suffix(1);
  return value;
}

// Without a format, 64 could also mean "parked", and 256 "waking". Both are far rarer.
ThreadState state_of_number(int64_t prev_state) {
  return prev_state == 64 ? ThreadState::kDead : TaskStates()(prev_state);
}

}  // namespace

void TextFields::add(std::string_view key, std::string_view text) {
  TextField& field = fields_.emplace_back(TextField{key, text});
  if (text.empty() || !(scan::is_digit(text[0]) || text[0] == '-') || key.ends_with("comm") || key.ends_with("name")) {
    return;
  }
  // "000" is a CPU, but a long number with leading zeros is hex.
  const bool is_padded = text.size() > 4 && text[0] == '0' && text[1] != 'x';
  if (const std::optional<int64_t> value = scan::number<int64_t>(text); value && !is_padded) {
    field.kind = FieldKind::kInt64;
    field.bits = *value;
  } else if (const std::optional<uint64_t> bits = scan::c_number<uint64_t>(text); bits && !is_padded) {
    field.kind = text.starts_with("0x") ? FieldKind::kPointer : FieldKind::kUint64;
    field.bits = *bits;
  }
}

void TextFields::add_pairs(std::string_view body, bool pid_follows_comm) {
  std::string_view key;
  size_t value_start = 0;
  bool in_brackets = false;
  const auto end_value = [&](size_t end) {
    const std::string_view value = bare_value(body.substr(value_start, end - value_start), in_brackets);
    if (!key.empty()) add(key, value);
    if (key.empty() && !value.empty()) add_text("text", trim(body.substr(0, end)));
  };
  for (size_t at = body.find('='); at != scan::kNotFound && fields_.size() < kMaxTextFields;
       at = body.find('=', at + 1)) {
    size_t start = at;
    while (start > value_start && scan::is_word_char(body[start - 1])) --start;
    const std::string_view next_key = body.substr(start, at - start);
    const bool opens_brackets = start > value_start && body[start - 1] == '[';
    if (opens_brackets) --start;
    if (next_key.empty() || scan::is_digit(next_key[0]) || (start != 0 && body[start - 1] != ' ')) continue;
    if (pid_follows_comm && key.ends_with("comm") && !next_key.ends_with("pid")) continue;
    if (next_key == key || find(next_key) != nullptr) continue;
    end_value(start);
    key = next_key;
    value_start = at + 1;
    in_brackets = opens_brackets;
  }
  end_value(body.size());
}

void TextFields::add_syscall_arguments(std::string_view body) {
  while (!body.empty() && fields_.size() < kMaxTextFields) {
    const std::string_view all = body;
    std::string_view argument = trim(scan::take_until(body, ','));
    const std::string_view key = scan::take_until(argument, ':');
    argument = trim(argument);
    scan::take_prefix(argument, "0x");
    const std::optional<uint64_t> value = scan::number<uint64_t>(argument, 16);
    if (!value || key.empty() || find(key) != nullptr) {
      body = all;
      break;
    }
    fields_.push_back({key, argument, FieldKind::kUint64, *value});
  }
  if (!body.empty()) add_text("text", trim(body));
}

void TextFields::add_syscall_result(std::string_view body) {
  const std::optional<uint64_t> result = scan::c_number<uint64_t>(body);
  if (!result) return add_pairs(body);
  fields_.push_back({"ret", body, FieldKind::kInt64, *result});
}

void TextFields::add_numbered_syscall(std::string_view body) {
  add("id", scan::take_until(body, ' '));
  scan::take_prefix(body, "= ") ? add("ret", body) : add_text("args", body);
}

void TextFields::add_payload(std::string_view event_name, std::string_view body) {
  if ((event_name == "sys_enter" || event_name == "sys_exit") && body.starts_with("NR ")) {
    add_numbered_syscall(body.substr(3));
  } else if (event_name.starts_with("sys_enter_") && !scan::contains(body, "=")) {
    add_syscall_arguments(body);
  } else if (event_name.starts_with("sys_exit_")) {
    add_syscall_result(body);
  } else {
    add_pairs(body);
  }
}

// Takes trace-cmd's "comm:pid [prio]", and leaves what follows it.
bool TextFields::add_short_task(std::string_view& text, const std::string_view (&keys)[3]) {
  const size_t bracket = text.rfind(" [");
  const size_t colon = text.substr(0, bracket).rfind(':');
  if (bracket == scan::kNotFound || colon == scan::kNotFound) return false;
  add_text(keys[0], text.substr(0, colon));
  add(keys[1], text.substr(colon + 1, bracket - colon - 1));
  text.remove_prefix(bracket + 2);
  add(keys[2], scan::take_until(text, ']'));
  text = trim(text);
  return true;
}

std::optional<SchedSwitch> TextFields::add_switch(std::string_view body) {
  constexpr std::string_view kArrow = " ==> ";
  std::string_view left = body.substr(0, body.find(kArrow));
  std::string_view right = scan::after(body, kArrow);
  bool is_short = !body.starts_with("prev_comm=") && add_short_task(left, kPrevKeys);
  if (is_short) add_text("prev_state", left);
  if (!is_short || !add_short_task(right, kNextKeys)) {
    is_short = false;
    clear();
    add_pairs(body, true);
  }
  const std::optional<SchedTask> prev = task(kPrevKeys);
  const std::optional<SchedTask> next = task(kNextKeys);
  if (!prev || !next) return std::nullopt;
  if (const std::optional<int64_t> state = number("prev_state"))
    return SchedSwitch{*prev, *next, state_of_number(*state)};
  // trace-cmd prints the idle state as W.
  return SchedSwitch{*prev, *next, is_short && left == "W" ? ThreadState::kIdle : thread_state_of(text("prev_state"))};
}

std::optional<SchedWakeup> TextFields::add_wakeup(std::string_view body) {
  if (std::string_view rest = body; !body.starts_with("comm=") && add_short_task(rest, kWokenKeys)) {
    if (scan::take_prefix(rest, "success=")) add("success", scan::take_until(rest, ' '));
    if (scan::take_prefix(rest, "CPU:")) add("target_cpu", rest);
  } else {
    add_pairs(body, true);
  }
  const std::optional<SchedTask> woken = task(kWokenKeys);
  if (!woken) return std::nullopt;
  return SchedWakeup{*woken, static_cast<uint16_t>(number("target_cpu").value_or(0))};
}

std::optional<SchedTask> TextFields::task(const std::string_view (&keys)[3]) const {
  const std::optional<int64_t> tid = number(keys[1]);
  const std::optional<int64_t> priority = number(keys[2]);
  if (!tid || !priority) return std::nullopt;
  return SchedTask{*tid, text(keys[0]), sched_priority(*priority)};
}

const TextFields::TextField* TextFields::find(std::string_view key) const {
  for (const TextField& field : fields_) {
    if (field.key == key) return &field;
  }
  return nullptr;
}

std::optional<int64_t> TextFields::number(std::string_view key) const {
  const TextField* field = find(key);
  if (field == nullptr || field->kind == FieldKind::kString) return std::nullopt;
  return static_cast<int64_t>(field->bits);
}

std::string_view TextFields::text(std::string_view key) const {
  const TextField* field = find(key);
  return field != nullptr ? field->text : std::string_view();
}

template <typename MakeType>
TypeId TextFields::pack_as(std::string_view key, const MakeType& make_type, Catalog& catalog, Buffer& to) {
  shape_.clear();
  shape_.put_sized(key);
  for (const TextField& field : fields_) {
    shape_.put_sized(field.key);
    shape_.put(field.kind);
    if (field.kind == FieldKind::kString) {
      to.put(static_cast<uint32_t>(field.text.size()));
      to.append(field.text);
    } else {
      to.put(field.bits);
    }
  }
  if (types_.size() == kMaxCachedShapes) {
    shapes_.clear();
    types_.clear();
  }
  const StringIndex::Entry shape = shapes_.add(shape_.view());
  if (shape.is_new) {
    RecordType type = make_type();
    for (const TextField& field : fields_) type.fields.push_back({std::string(field.key), field.kind});
    types_.push_back(catalog.intern(type));
  }
  return types_[shape.index];
}

TypeId TextFields::pack(std::string_view event_name, Catalog& catalog, Buffer& to) {
  const auto make_type = [event_name] {
    RecordType type = tracepoint_type(system_of(event_name), event_name);
    type.source_name = type.name;
    return type;
  };
  return pack_as(event_name, make_type, catalog, to);
}

TypeId TextFields::pack(const RecordType& type, Catalog& catalog, Buffer& to) {
  const auto make_type = [&type] { return type; };
  return pack_as(type.source_name, make_type, catalog, to);
}

}  // namespace traceconv
