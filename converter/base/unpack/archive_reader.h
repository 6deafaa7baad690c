#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "converter/base/input.h"

struct archive;

namespace traceconv {

// libarchive, reading from the front so that a pipe works too. As a source, it gives the bytes of the current entry.
class ArchiveReader final : public ByteSource {
 public:
  enum class Format : uint8_t { kZip, kTar, kXz, kBzip2 };  // The last two have one entry.

  struct Entry {
    std::string name;
    bool is_file = false;  // Not a folder, a link, a device, or what the macOS Finder adds.
  };

  // The archive's bytes are `head` and then `rest`. `name` is for messages.
  ArchiveReader(std::string name, Format format, std::string_view head, std::unique_ptr<ByteSource> rest);

  // Nothing at the end, or where damage hides the rest. Read an entry to its end before asking for the next.
  std::optional<Entry> next();
  size_t read(char* to, size_t size) override;
  std::string damage() const override;
  // How many compressions it takes off. libarchive sees through xz inside xz by itself.
  int compressions() const;

  // Going by the directory at its end.
  static bool zip_has_one_file(const Input& zip);

 private:
  using Handle = std::unique_ptr<archive, int (*)(archive*)>;

  static ssize_t refill(archive* handle, void* self, const void** bytes);
  void check(int status);
  void next_block();

  std::string name_;
  Format format_;
  std::unique_ptr<ByteSource> rest_;
  Buffer packed_;
  bool is_head_given_ = false;
  bool is_used_up_ = false;
  std::exception_ptr failure_;  // Of `rest_`, on its way through libarchive.
  Handle handle_;
  bool has_ended_ = false;
  std::string damage_;

  bool is_in_entry_ = false;
  uint64_t position_ = 0;
  uint64_t zeros_ = 0;  // The hole of a sparse file that comes before `block_`.
  std::string_view block_;
};

}  // namespace traceconv
