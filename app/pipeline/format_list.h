#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/base/compressed_output.h"
#include "converter/ir/reader.h"
#include "converter/ir/writer.h"

namespace traceconv {

// An output's path, taken apart: "a/b.pb.gz" is "a/b" and ".pb.gz"; "c.json.zst" is "c" and ".json.zst".
struct OutputName {
  std::string stem;
  std::string extension;
  const WriterFormat* format = nullptr;
  std::optional<Wrapper> wrapper;  // Around what the format itself is.

  std::string part_path(uint64_t number) const;  // "out.0003.json"
};

struct Detected {
  const ReaderFormat& reader;
  Match match;
};

// The formats that one run knows, built in or from plugins.
struct FormatList {
  std::vector<ReaderFormat> readers;
  std::vector<WriterFormat> writers;
  // Why an input is refused although a built-in reader matches it that well; or else empty.
  std::string (*describe_foreign)(const Input&, Match best) = nullptr;

  // By name or alias, in any case. They throw UsageError, listing the names.
  const ReaderFormat& reader_named(std::string_view name) const;
  const WriterFormat& writer_named(std::string_view name) const;

  // By content. Throws InputError.
  Detected detect(const Input& input, const FormatOptions& options) const;

  // By `to` unless that is empty, or else by extension. With `extension_first`, `to` gives way to an extension that
  // is only another format's. Throws UsageError.
  OutputName output_name(std::string_view path, std::string_view to, bool extension_first = false) const;
};

}  // namespace traceconv
