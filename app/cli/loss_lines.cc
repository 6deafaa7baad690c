#include "app/cli/loss_lines.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "app/cli/quantities.h"
#include "app/cli/remedies.h"
#include "app/pipeline/not_carried.h"
#include "converter/base/by_count.h"
#include "converter/base/os/file.h"
#include "converter/base/text/text.h"
#include "converter/symbols/module_labels.h"

namespace traceconv::cli {
namespace {

std::string_view label_of(const Loss& loss) {
  constexpr std::string_view kLabels[] = {"note", "warning", "damaged"};
  return kLabels[static_cast<size_t>(loss.severity)];
}

std::string with_prefix(std::string_view prefix, std::string_view text) {
  return text.empty() ? "" : fmt::format("{}{}", prefix, text);
}

std::string place_of(const Loss& loss) {
  return loss.first_offset ? fmt::format(", first at byte {}", *loss.first_offset) : "";
}

// `text` as it will be printed, in at most `room` bytes.
std::string shortened(std::string_view text, size_t room) {
  constexpr std::string_view kMore = "...";
  std::string shown = printable(text);
  if (shown.size() <= room) return shown;
  return room <= 2 * kMore.size() ? "" : fmt::format("{}{}", cut_utf8(shown, room - kMore.size()), kMore);
}

// The cause, and the names from the most frequent on.
std::string details_of(const Loss& loss) {
  std::string text = with_prefix(": ", loss.first_cause);
  for (const auto& [name, count] : by_count(loss.by_name)) {
    if (text.size() > kMessageRoom) break;
    text.append(text.empty() ? ": " : ", ")
        .append(name.starts_with('/') ? base_name(symbols::path_in_label(name)) : name);
  }
  return text;
}

// "warning: WHAT (COUNT: DETAILS); REMEDY". The details give way first.
std::string short_line(const Loss& loss) {
  const size_t split = std::min(loss.message.find("; "), loss.message.size());
  const std::string remedy = shortened(loss.message.substr(split) + with_prefix("; ", remedy_for(loss)), 100);
  const std::string count = show_count(loss.count);
  const auto line = [&](std::string_view what, std::string_view details) {
    return fmt::format("{}: {} ({}{}){}", label_of(loss), what, count, details, remedy);
  };
  const std::string what = shortened(loss.message.substr(0, split), kMessageRoom - line("", "").size());
  return line(what, shortened(details_of(loss), kMessageRoom - line(what, "").size()));
}

const Loss* loss_with_id(const Report& report, std::string_view id) {
  const auto found = std::ranges::find(report.losses, id, &Loss::id);
  return found == report.losses.end() ? nullptr : &*found;
}

// A few samples without a name are normal, as in the loader. More hide where the time went.
std::optional<std::string> unnamed_code_line(const Report& report) {
  constexpr uint64_t kNotableOneIn = 20;
  const Loss* unnamed = loss_with_id(report, "symbols.unnamed");
  if (unnamed == nullptr || unnamed->by_name.empty() || unnamed->count < report.events / kNotableOneIn) return {};
  const std::string_view label = by_count(unnamed->by_name).front().first;
  const std::string_view path = symbols::path_in_label(label);
  const auto is_in = [&](std::string_view id) {
    const Loss* loss = loss_with_id(report, id);
    return loss != nullptr && std::ranges::any_of(loss->by_name, [&](const auto& entry) {
             return symbols::path_in_label(entry.first) == path;
           });
  };
  std::string_view remedy = "it is stripped, so install its debug package or give --debuginfod";
  if (symbols::name_source_of(label) == symbols::NameSource::kRuntime) {
    remedy = "make the runtime write a perf map";
  } else if (symbols::name_source_of(label) == symbols::NameSource::kKernel) {
    remedy = "give --kallsyms a copy of /proc/kallsyms, made as root";
  } else if (!is_in("symbols.stripped") && (is_in("symbols.missing") || is_in("symbols.mismatch"))) {
    remedy = "give --symfs or --symbol-dir to find its recorded build";
  }
  const auto line = [&](std::string_view module) {
    return fmt::format("warning: {} samples have no function name, most in {}; {}", show_count(unnamed->count), module,
                       remedy);
  };
  return line(shortened(base_name(path), kMessageRoom - line("").size()));
}

// A loss, with those that differ from it only in the output's format.
struct SharedLoss {
  Loss loss;
  std::vector<std::string_view> formats;  // That cannot carry it.

  bool absorb(const Loss& other) {
    if (loss.by_name != other.by_name) return false;
    if (const std::string_view format = format_not_carrying(other); !format.empty() && !formats.empty()) {
      formats.push_back(format);
      loss.message = not_carried_message(formats);
      return true;
    }
    if (loss.message != other.message) return false;
    loss.count = std::max(loss.count, other.count);
    return true;
  }
};

}  // namespace

std::string full_loss_line(const Loss& loss) {
  return fmt::format("{}: {} [{}: {}{}]{}", label_of(loss), describe(loss), loss.id, show_count(loss.count),
                     place_of(loss), with_prefix("; ", remedy_for(loss)));
}

std::string damage_line(const Loss& damage) {
  return fmt::format("{}: {} ({}{}); {}", label_of(damage), describe(damage), show_count(damage.count),
                     place_of(damage), remedy_for(damage));
}

Warnings warnings_of(const Report& report) {
  Warnings warnings;
  std::vector<SharedLoss> shown;
  for (const Loss& loss : report.losses) {
    if (loss.severity == Severity::kDamage) continue;
    if (loss.severity == Severity::kNote && !needs_attention(loss)) {
      ++warnings.hidden_notes;
    } else if (std::ranges::none_of(shown, [&](SharedLoss& known) { return known.absorb(loss); })) {
      shown.push_back({loss, {}});
      if (const std::string_view format = format_not_carrying(loss); !format.empty())
        shown.back().formats.push_back(format);
    }
  }
  for (const SharedLoss& shared : shown) warnings.lines.push_back(short_line(shared.loss));
  if (std::optional<std::string> line = unnamed_code_line(report)) warnings.lines.push_back(std::move(*line));
  return warnings;
}

}  // namespace traceconv::cli
