#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "converter/base/buffer.h"
#include "converter/base/errors.h"
#include "converter/base/os/file.h"

namespace traceconv {

class Archive;

// Bytes that can be read once, in order.
class ByteSource {
 public:
  virtual ~ByteSource() = default;
  // Returns 0 only at the end.
  virtual size_t read(char* to, size_t size) = 0;
  // Why the bytes ended early, if they did.
  virtual std::string damage() const { return {}; }

  // Returns fewer bytes than asked for only at the end.
  size_t fill(char* to, size_t size);
  void skip_rest();
};

// The bytes of one trace, without its wrappers. Offsets count the unwrapped bytes.
// A reader either reads in order, or calls make_seekable() first and then reads anywhere.
class Input {
 public:
  static constexpr size_t kHeadSize = 64 << 10;

  // A file, a folder, a pipe, or "-" for standard input.
  static std::unique_ptr<Input> open(const std::string& path, const std::string& temp_dir);
  static std::unique_ptr<Input> from_bytes(std::string name, std::string bytes);
  static std::unique_ptr<Input> from_source(std::string name, std::unique_ptr<ByteSource> source,
                                            const std::string& temp_dir);
  // Null if the file is no zip or tar archive.
  static std::shared_ptr<const Archive> open_archive(const std::string& path, const std::string& temp_dir);
  ~Input();

  const std::string& name() const { return name_; }  // The path as given, or "<stdin>".
  Place place(uint64_t offset) const { return {name_, offset}; }
  bool is_folder() const { return is_folder_; }  // A folder has no bytes; its reader opens what is inside.
  // An archive of several files has no bytes until one of them is chosen. Null for other inputs.
  std::shared_ptr<const Archive> bundle() const;
  void choose_member(size_t index);
  // The first kHeadSize bytes, or all of a shorter input.
  std::string_view head() const { return head_; }

  // Returns fewer bytes than asked for only at the end.
  size_t read(char* to, size_t size);
  // Appends up to `size` bytes. The buffer grows with what arrives, so `size` may come from the input.
  size_t read(Buffer& to, uint64_t size);
  uint64_t position() const { return position_; }

  // Copies a pipe or a wrapped file to a temporary file; free for a plain file. Call it before the first read().
  void make_seekable();
  bool seekable() const { return source_ == nullptr; }
  // These need seekable(), and may be called from any thread. They return fewer bytes only at size(); a file that
  // has shrunk is a MachineError.
  uint64_t size() const { return size_; }
  size_t read_at(uint64_t offset, char* to, size_t size) const;
  size_t read_at(uint64_t offset, Buffer& to, uint64_t size) const;  // Appends.

  // For the progress bar. read() keeps it up to date; who uses read_at() says how many of size() bytes are done.
  void set_progress(uint64_t done) { done_.store(done, std::memory_order_relaxed); }
  double fraction_done() const;  // Negative when unknown.

  // The size on disk, or the bytes that the pipe has delivered.
  uint64_t stored_size() const;
  // Why the wrapper ended early, if it did. The pipeline reports it; to a reader the input is just cut short.
  std::string wrapper_damage() const;

 private:
  class RawSource;

  Input(std::string name, std::string temp_dir);
  void open_file(const std::string& path);
  void start(bool keep_archive = false);
  size_t read_stored(uint64_t offset, char* to, size_t size) const;

  std::string name_;
  std::string temp_dir_;
  bool is_folder_ = false;
  std::string head_;
  uint64_t position_ = 0;
  std::atomic<uint64_t> done_ = 0;

  // A seekable input is in `file_`, `archive_` or `memory_`; any other comes from `source_`.
  File file_;
  std::shared_ptr<const Archive> archive_;
  uint64_t member_offset_ = 0;
  std::string memory_;
  uint64_t size_ = 0;
  std::unique_ptr<ByteSource> source_;
  uint64_t stored_size_ = 0;
  uint64_t stored_read_ = 0;
  std::string damage_;
};

}  // namespace traceconv
