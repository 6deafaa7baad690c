#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace traceconv {

// An open file descriptor. A failed call throws MachineError with the file's name.
class File {
 public:
  File() = default;
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  // For paths that a trace names: opens nothing but a regular file, so a FIFO or a device cannot block us. Nothing if
  // there is none that we may read.
  static std::optional<File> open_regular(const std::string& path);
  // A file, a folder or a pipe that the user names, or "-" for standard input. Throws InputError if that is at fault.
  static File open_input(const std::string& path, std::string name);
  // A file without a name, in `folder`, or else in TMPDIR or /tmp.
  static File temporary(const std::string& folder);

  bool is_open() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }
  const std::string& name() const { return name_; }
  void set_name(std::string name) { name_ = std::move(name); }
  uint64_t size() const;
  bool is_folder() const;
  // Whether it is a regular file with a size, which the files of /proc lack, and nothing of it has been read.
  bool is_whole() const;

  // Both return fewer bytes than asked for only at the end of the file.
  size_t read(char* to, size_t size) const;
  size_t read_at(uint64_t offset, char* to, size_t size) const;
  // What is left, to the end of the file, or nothing if that is more than `limit` bytes.
  std::optional<std::string> read_rest(size_t limit) const;

  void write(std::string_view bytes) const;
  // Both, in one call if the kernel takes them.
  void write(std::string_view first, std::string_view second) const;
  void write_at(uint64_t offset, std::string_view bytes) const;
  // Reports the write errors that some file systems hold back until now.
  void close();

 private:
  int descriptor_ = -1;
  std::string name_;
};

// Throws MachineError unless errno is 0 or blames the path, as for a file that is missing or that we may not read.
void check_machine(std::string_view path, std::string_view action);

// "a/b" gives "a" and "b"; "b" gives "." and "b".
std::string_view folder_of(std::string_view path);
std::string_view base_name(std::string_view path);

}  // namespace traceconv
