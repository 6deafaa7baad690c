#include "converter/base/input.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/base/wrappers.h"

namespace traceconv {
namespace {

constexpr int kMaxWrappers = 3;
constexpr size_t kCopyStep = 256 << 10;

// Traces shrink about 20 times, and gzip cannot exceed 1032. Far beyond that, a file was made to exhaust us.
constexpr uint64_t kMaxExpansion = 4096;
constexpr uint64_t kUncheckedSize = uint64_t{256} << 20;

size_t fill(ByteSource& source, char* to, size_t size) {
  size_t done = 0;
  for (size_t got = 1; done < size && got != 0; done += got) got = source.read(to + done, size - done);
  return done;
}

// Refuses a wrapper that unpacks to far more than is stored.
class ExpansionGuard final : public ByteSource {
 public:
  ExpansionGuard(std::string_view name, std::unique_ptr<ByteSource> source, const uint64_t& stored)
      : name_(name), source_(std::move(source)), stored_(stored) {}

  size_t read(char* to, size_t size) override {
    const size_t got = source_->read(to, size);
    unpacked_ += got;
    if (unpacked_ > kUncheckedSize && unpacked_ / kMaxExpansion > stored_) {
      throw InputError(name_, fmt::format("it unpacks to more than {} times its size; unpack it first", kMaxExpansion));
    }
    return got;
  }
  std::string damage() const override { return source_->damage(); }

 private:
  std::string_view name_;
  std::unique_ptr<ByteSource> source_;
  const uint64_t& stored_;
  uint64_t unpacked_ = 0;
};

}  // namespace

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
  input->file_ = File::open_input(path, input->name_);
  input->is_folder_ = input->file_.is_folder();
  if (input->is_folder_) return input;
  if (input->file_.is_whole()) {
    input->size_ = input->stored_size_ = input->file_.size();
  } else {
    input->source_ = std::make_unique<RawSource>(*input, true);
  }
  input->start();
  return input;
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
  input->head_.resize(fill(*input->source_, input->head_.data(), kHeadSize));
  return input;
}

void Input::start() {
  for (int wrappers = 0;; ++wrappers) {
    head_.resize(kHeadSize);
    head_.resize(seekable() ? read_stored(0, head_.data(), kHeadSize) : fill(*source_, head_.data(), kHeadSize));
    if (!is_wrapped(head_)) return;
    if (wrappers == kMaxWrappers)
      throw InputError(name_, fmt::format("it is compressed more than {} times over", kMaxWrappers));
    if (seekable()) {
      stored_read_ = head_.size();
      source_ = std::make_unique<RawSource>(*this, false);
    }
    source_ = std::make_unique<ExpansionGuard>(name_, unwrap(name_, head_, std::move(source_)), stored_read_);
  }
}

size_t Input::read_stored(uint64_t offset, char* to, size_t size) const {
  if (offset >= size_) return 0;
  size = std::min<uint64_t>(size, size_ - offset);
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
    done += seekable() ? read_stored(position_ + done, to + done, size - done) : fill(*source_, to + done, size - done);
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
    while (const size_t got = fill(*source_, at, kCopyStep)) {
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
