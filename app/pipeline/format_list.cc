#include "app/pipeline/format_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "converter/base/text/text.h"

namespace traceconv {
namespace {

template <typename Format>
std::string format_names(const std::vector<Format>& formats) {
  std::string names;
  for (const Format& format : formats) names += (names.empty() ? "" : ", ") + format.name;
  return names;
}

template <typename Format>
const Format& format_named(const std::vector<Format>& formats, std::string_view name, std::string_view verb) {
  const std::string lower = to_lower(name);
  // Names go first, so that a plugin takes the place of a built-in format's alias too.
  if (const auto named = std::ranges::find(formats, lower, &Format::name); named != formats.end()) return *named;
  for (const Format& format : formats) {
    if (std::ranges::count(format.aliases, lower) != 0) return format;
  }
  throw UsageError(fmt::format("cannot {} the format '{}'; choose from {}", verb, name, format_names(formats)));
}

// The writer with the longest extension that ends `path`, and that extension's size.
std::pair<const WriterFormat*, size_t> writer_by_extension(std::span<const WriterFormat> writers,
                                                           std::string_view path) {
  std::pair<const WriterFormat*, size_t> best{nullptr, 0};
  for (const WriterFormat& writer : writers) {
    for (const std::string& extension : writer.extensions) {
      // A plugin takes the place of a built-in format with its extension.
      const bool displaces = best.first != nullptr && best.first->plugin.empty() && !writer.plugin.empty();
      if (extension.size() + (displaces ? 1 : 0) > best.second && path.ends_with(extension))
        best = {&writer, extension.size()};
    }
  }
  return best;
}

[[noreturn]] void fail_unknown_extension(const std::vector<WriterFormat>& writers, std::string_view path) {
  if (path == "-") throw UsageError("standard output needs --to; choose from " + format_names(writers));
  std::string extensions;
  for (const WriterFormat& writer : writers) {
    for (const std::string& extension : writer.extensions) extensions += " " + extension;
  }
  throw UsageError(
      fmt::format("{}: cannot tell the format from the extension; use --to, or one of{}", path, extensions));
}

}  // namespace

const ReaderFormat& FormatList::reader_named(std::string_view name) const {
  return format_named(readers, name, "read");
}

const WriterFormat& FormatList::writer_named(std::string_view name) const {
  return format_named(writers, name, "write");
}

Detected FormatList::detect(const Input& input, const FormatOptions& options) const {
  if (!input.is_folder() && input.head().empty()) {
    const std::string damage = input.wrapper_damage();
    throw damage.empty() ? InputError(input.name(), "it is empty", error_id::kEmpty) : InputError(input.name(), damage);
  }
  const ReaderFormat* best = nullptr;
  Match best_match = Match::kNo;
  for (const ReaderFormat& reader : readers) {
    if (const Match match = reader.sniff(input, options); match > best_match) {
      best = &reader;
      best_match = match;
    }
    if (best_match == Match::kSure) break;
  }
  if (describe_foreign != nullptr && (best == nullptr || best->plugin.empty())) {
    if (const std::string why = describe_foreign(input, best_match); !why.empty())
      throw InputError(input.name(), why, error_id::kForeignFormat);
  }
  if (best != nullptr) return {*best, best_match};
  if (input.is_folder()) {
    throw InputError(input.name(),
                     "it is a folder; `traceconv batch` converts the traces in one. If it is a CTF trace, its file "
                     "`metadata` is missing, empty or damaged at its start",
                     error_id::kNotAFile);
  }
  throw InputError(input.place(0),
                   fmt::format("not a known trace format: it starts with \"{}\"; --from chooses one of {}",
                               printable(input.head().substr(0, 16)), format_names(readers)),
                   error_id::kUnknownFormat);
}

std::string OutputName::part_path(uint64_t number) const { return fmt::format("{}.{:04}{}", stem, number, extension); }

OutputName FormatList::output_name(std::string_view path, std::string_view to, bool extension_first) const {
  OutputName name;
  const std::string lower = to_lower(path);
  std::string_view rest = lower;
  if (rest.ends_with(".gz") || rest.ends_with(".zst"))
    name.wrapper = rest.ends_with(".gz") ? Wrapper::kGzip : Wrapper::kZstd;
  auto known = writer_by_extension(writers, rest);
  if (known.first == nullptr && name.wrapper) {
    rest = rest.substr(0, rest.rfind('.'));
    known = writer_by_extension(writers, rest);
  }
  name.format = to.empty() ? known.first : &writer_named(to);
  if (extension_first && known.first != nullptr && writer_by_extension({name.format, 1}, rest).second < known.second)
    name.format = known.first;
  if (name.format == nullptr) fail_unknown_extension(writers, path);
  if (name.format->gzipped && name.wrapper == Wrapper::kGzip) name.wrapper.reset();
  if (const size_t dot = base_name(rest).rfind('.');
      known.first == nullptr && dot != std::string_view::npos && dot != 0) {
    known.second = base_name(rest).size() - dot;
  }
  name.stem = path.substr(0, rest.size() - known.second);
  name.extension = path.substr(name.stem.size());
  return name;
}

}  // namespace traceconv
