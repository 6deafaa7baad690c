#include "converter/base/input.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/base/unpack/archive.h"
#include "converter/base/unpack/archive_reader.h"
#include "converter/base/unpack/wrappers.h"

namespace traceconv {
namespace {

constexpr size_t kCopyStep = 256 << 10;

}  // namespace

size_t ByteSource::fill(char* to, size_t size) {
  size_t done = 0;
  for (size_t got = 1; done < size && got != 0; done += got) got = read(to + done, size - done);
  return done;
}

void ByteSource::skip_rest() {
  for (Buffer piece; read(piece.room(kCopyStep), kCopyStep) != 0;) {
  }
}

// The stored bytes from `stored_read_` on, for a pipe or under a wrapper.
class Input::RawSource final : public ByteSource {
 public:
  RawSource(Input& input, bool is_pipe) : input_(input), is_pipe_(is_pipe) {}

  size_t read(char* to, size_t size) override {
    const size_t got = is_pipe_ ? input_.file_.read(to, size) : input_.read_stored(input_.stored_read_, to, size);
    input_.stored_read_ += got;
    return got;
  }

 private:
  Input& input_;
  bool is_pipe_;
};

Input::Input(std::string name, std::string temp_dir) : name_(std::move(name)), temp_dir_(std::move(temp_dir)) {}
Input::~Input() = default;

std::unique_ptr<Input> Input::open(const std::string& path, const std::string& temp_dir) {
  std::unique_ptr<Input> input(new Input(path == "-" ? "<stdin>" : path, temp_dir));
  input->open_file(path);
  if (!input->is_folder_) input->start();
  return input;
}

std::shared_ptr<const Archive> Input::open_archive(const std::string& path, const std::string& temp_dir) {
  Input input(path, temp_dir);
  input.open_file(path);
  if (!input.is_folder_) input.start(/*keep_archive=*/true);
  return input.archive_;
}

void Input::open_file(const std::string& path) {
  file_ = File::open_input(path, name_);
  is_folder_ = file_.is_folder();
  if (file_.is_whole()) {
    size_ = stored_size_ = file_.size();
  } else if (!is_folder_) {
    source_ = std::make_unique<RawSource>(*this, true);
  }
}

std::unique_ptr<Input> Input::from_bytes(std::string name, std::string bytes) {
  std::unique_ptr<Input> input(new Input(std::move(name), ""));
  input->size_ = input->stored_size_ = bytes.size();
  input->memory_ = std::move(bytes);
  input->start();
  return input;
}

std::unique_ptr<Input> Input::from_source(std::string name, std::unique_ptr<ByteSource> source,
                                          const std::string& temp_dir) {
  std::unique_ptr<Input> input(new Input(std::move(name), temp_dir));
  input->source_ = std::move(source);
  input->head_.resize(kHeadSize);
  input->head_.resize(input->source_->fill(input->head_.data(), kHeadSize));
  return input;
}

void Input::start(bool keep_archive) {
  head_.resize(kHeadSize);
  head_.resize(seekable() ? read_stored(0, head_.data(), kHeadSize) : source_->fill(head_.data(), kHeadSize));
  if (!is_wrapped(head_)) return;
  const bool has_one_file = !keep_archive && seekable() && is_zip(head_) && ArchiveReader::zip_has_one_file(*this);
  if (seekable()) {
    stored_read_ = head_.size();
    source_ = std::make_unique<RawSource>(*this, false);
  }
  Wrapped wrapped(name_, stored_read_, std::exchange(head_, {}), std::move(source_));
  if (has_one_file) wrapped.enter_only_file();
  wrapped.decompress();
  if (!wrapped.is_archive()) {
    head_ = std::move(wrapped.head);
    source_ = std::move(wrapped.rest);
    return;
  }
  const auto archive = std::make_shared<Archive>(name_, temp_dir_);
  wrapped.unpack_into(*archive, "");
  archive_ = archive;
  damage_ = archive->damage();
  file_ = File();
  size_ = 0;
  if (archive->members().size() == 1) choose_member(0);
}

std::shared_ptr<const Archive> Input::bundle() const {
  return archive_ && archive_->members().size() > 1 ? archive_ : nullptr;
}

void Input::choose_member(size_t index) {
  const Archive::Member& member = archive_->members().at(index);
  member_offset_ = member.offset;
  size_ = member.size;
  head_ = archive_->head(member, kHeadSize);
}

size_t Input::read_stored(uint64_t offset, char* to, size_t size) const {
  if (offset >= size_) return 0;
  size = std::min<uint64_t>(size, size_ - offset);
  if (archive_) return archive_->bytes().read_at(member_offset_ + offset, to, size);
  if (!file_.is_open()) return memory_.copy(to, size, offset);
  if (file_.read_at(offset, to, size) < size) {
    throw MachineError(
        fmt::format("{}: the file shrank from {} to {} bytes while it was read", name_, size_, file_.size()));
  }
  return size;
}

size_t Input::read(char* to, size_t size) {
  size_t done = 0;
  if (position_ < head_.size()) done = head_.copy(to, size, position_);
  if (done < size) {
    done += seekable() ? read_stored(position_ + done, to + done, size - done) : source_->fill(to + done, size - done);
  }
  position_ += done;
  set_progress(seekable() ? position_ : stored_read_);
  return done;
}

size_t Input::read(Buffer& to, uint64_t size) {
  const size_t before = to.size();
  while (size != 0) {
    const size_t step = std::min<uint64_t>(size, std::max(4 * kCopyStep, to.size()));
    char* at = to.room(step);
    const size_t got = read(at, step);
    to.advance_to(at + got);
    size = got < step ? 0 : size - got;
  }
  return to.size() - before;
}

void Input::make_seekable() {
  if (seekable()) return;
  if (position_ > head_.size()) throw std::logic_error("make_seekable() after read()");
  // A short input stays in memory.
  File copy;
  uint64_t size = head_.size();
  if (size == kHeadSize) {
    copy = File::temporary(temp_dir_);
    copy.write(head_);
    Buffer piece;
    char* at = piece.room(kCopyStep);
    while (const size_t got = source_->fill(at, kCopyStep)) {
      copy.write({at, got});
      size += got;
    }
  }
  damage_ = source_->damage();
  source_ = nullptr;
  memory_ = copy.is_open() ? "" : head_;
  file_ = std::move(copy);
  size_ = size;
}

size_t Input::read_at(uint64_t offset, char* to, size_t size) const {
  if (!seekable()) throw std::logic_error("read_at() before make_seekable()");
  return read_stored(offset, to, size);
}

size_t Input::read_at(uint64_t offset, Buffer& to, uint64_t size) const {
  size = std::min(size, size_ - std::min(offset, size_));
  return read_at(offset, to.extend(size), size);
}

double Input::fraction_done() const {
  const uint64_t total = seekable() ? size_ : stored_size_;
  return total == 0 ? -1 : static_cast<double>(done_.load(std::memory_order_relaxed)) / static_cast<double>(total);
}

uint64_t Input::stored_size() const { return std::max(stored_size_, stored_read_); }

std::string Input::wrapper_damage() const { return seekable() ? damage_ : source_->damage(); }

}  // namespace traceconv
