#include "app/pipeline/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <new>
#include <system_error>

#include "converter/base/by_count.h"
#include "converter/base/text/json_builder.h"

namespace traceconv {
namespace {

constexpr int kReportVersion = 1;

std::string_view severity_name(Severity severity) {
  if (severity == Severity::kNote) return "note";
  return severity == Severity::kLoss ? "loss" : "damage";
}

std::string_view status_name(const Report& report) {
  if (report.skipped) return "skipped";
  if (report.failed()) return "failed";
  const bool is_damaged = std::ranges::count(report.losses, Severity::kDamage, &Loss::severity) != 0;
  return is_damaged || report.exit_code == ExitCode::kSalvaged ? "salvaged" : "ok";
}

void add_files(JsonBuilder& json, std::string_view key, const std::vector<Report::File>& files) {
  json.key(key).begin_array();
  for (const Report::File& file : files) {
    json.begin_object().member("path", file.path).member("format", file.format).member("bytes", file.bytes);
    if (!file.event.empty()) json.member("event", file.event).member("unit", file.unit);
    json.end_object();
  }
  json.end_array();
}

template <typename Map>
void add_counts(JsonBuilder& json, std::string_view key, const Map& counts) {
  json.key(key).begin_object();
  for (const auto& [name, count] : counts) json.member(name, count);
  json.end_object();
}

void add_loss(JsonBuilder& json, const Loss& loss) {
  json.begin_object().member("id", loss.id).member("count", loss.count).member("message", describe(loss));
  json.member("first_offset", loss.first_offset).member("severity", severity_name(loss.severity));
  if (!loss.by_name.empty()) add_counts(json, "by_name", loss.by_name);
  json.end_object();
}

}  // namespace

void Report::fail(ExitCode code, std::string message, std::string_view id) {
  exit_code = code;
  error = std::move(message);
  error_id = id;
  outputs.clear();
}

void refuse_losses(const std::vector<Loss>& losses, std::string_view input) {
  for (const Loss& loss : losses) {
    if (loss.severity == Severity::kNote) continue;
    throw InputError(input, fmt::format("--strict allows no loss, but there is {}: {}", loss.id, loss.message),
                     error_id::kStrict);
  }
}

void Report::include(const Report& other) {
  inputs.insert(inputs.end(), other.inputs.begin(), other.inputs.end());
  events += other.events;
  for (const auto& [name, count] : other.by_type) by_type[name] += count;
  filtered += other.filtered;
  frames += other.frames;
  named_frames += other.named_frames;
  if (other.exit_code == ExitCode::kSalvaged) exit_code = other.exit_code;
  if (!other.failed()) return;
  fail(other.exit_code, other.error, other.error_id);
  error_details = other.error_details;
}

void Report::fail_with_current_exception() {
  const std::string subject = inputs.empty() ? "" : inputs.back().path + ": ";
  try {
    throw;
  } catch (const PluginError& e) {
    fail(ExitCode::kBadInput, e.what(), e.id());
    error_details = e.details;
  } catch (const InputError& e) {
    fail(ExitCode::kBadInput, e.what(), e.id());
  } catch (const UsageError& e) {
    fail(ExitCode::kUsage, e.what(), e.id());
  } catch (const MachineError& e) {
    fail(ExitCode::kMachine, e.what(), e.id());
  } catch (const Cancelled& e) {
    cancelled = true;
    fail(ExitCode::kMachine, e.what(), e.id());
  } catch (const std::bad_alloc&) {
    fail(ExitCode::kMachine, subject + "out of memory", error_id::kMemory);
  } catch (const std::system_error& e) {
    fail(ExitCode::kMachine, subject + e.what(), error_id::kIo);
  } catch (const std::exception& e) {
    fail(ExitCode::kBadInput, subject + "internal error: " + e.what(), error_id::kInternal);
  }
}

std::string to_json(const Report& report, bool with_outputs) {
  JsonBuilder json;
  json.begin_object().member("version", kReportVersion).member("status", status_name(report));
  if (report.failed() || report.skipped) json.member("error", report.error).member("error_id", report.error_id);
  json.member("exit_code", static_cast<int>(report.exit_code));
  add_files(json, "inputs", report.inputs);
  json.member("events", report.events);
  add_counts(json, "by_type", report.by_type);
  json.member("filtered", report.filtered).member("start_ns", report.start_ns).member("end_ns", report.end_ns);
  json.key("frames").begin_object().member("total", report.frames).member("named", report.named_frames).end_object();
  if (report.contents) add_members(*report.contents, json);
  if (with_outputs) add_files(json, "outputs", report.outputs);
  json.key("losses").begin_array();
  for (const Loss& loss : report.losses) add_loss(json, loss);
  return std::string(json.end_array().end_object().text());
}

std::string describe(const Loss& loss) {
  constexpr size_t kNamesShown = 8;
  std::string text = loss.message;
  if (!loss.first_cause.empty()) text += ": " + loss.first_cause;
  const auto names = by_count(loss.by_name);
  for (size_t i = 0; i < std::min(names.size(), kNamesShown); ++i) {
    text += fmt::format("{}{}", i == 0 ? ": " : ", ", names[i].first);
    if (names.size() > 1 && names.front().second > 1) text += fmt::format(" ({})", names[i].second);
  }
  if (names.size() > kNamesShown) text += ", and more";
  return text;
}

}  // namespace traceconv
