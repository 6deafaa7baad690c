// Takes the wrappers off an input: gzip, zstd, xz and bzip2, and zip and tar archives.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "converter/base/input.h"

namespace traceconv {

bool is_wrapped(std::string_view head);
bool is_zip(std::string_view head);

// Bytes on their way out of their wrappers. All that comes out of one input shares the limits on unpacking.
class Wrapped {
 public:
  // `name` is the input's, and `stored` counts its bytes that have been read. Both must outlive the bytes.
  Wrapped(const std::string& name, const uint64_t& stored, std::string first_bytes, std::unique_ptr<ByteSource> others);

  // Goes on with the one file of a zip archive, which then needs no temporary copy.
  void enter_only_file();
  // Takes off compressions until none is left.
  void decompress();
  bool is_archive() const;
  // Adds the files of this archive, each without its wrappers, and those of the archives in it.
  void unpack_into(Archive& archive, const std::string& prefix);

  std::string head;  // As Input::head().
  std::unique_ptr<ByteSource> rest;

 private:
  struct Totals;
  class ExpansionGuard;

  Wrapped(const Wrapped& outer, std::unique_ptr<ByteSource> entry);
  void count_wrappers(int count);
  void go_on_with(std::unique_ptr<ByteSource> contents);

  std::shared_ptr<Totals> totals_;
  int wrappers_ = 0;            // Taken off so far.
  bool is_compressed_ = false;  // Whether the last was a compression.
};

}  // namespace traceconv
