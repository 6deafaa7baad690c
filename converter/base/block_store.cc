#include "converter/base/block_store.h"

#include "converter/base/errors.h"

namespace traceconv {

void BlockStore::add(std::string_view block) {
  constexpr size_t kBytesInMemory = size_t{2} << 20;
  const auto size = static_cast<uint32_t>(block.size());
  if (memory_.size() + size <= kBytesInMemory) {
    blocks_.push_back({memory_.size(), size, false});
    memory_.append(block);
    return;
  }
  if (!file_.is_open()) file_ = File::temporary(temp_dir_);
  file_.write_at(file_size_, block);
  blocks_.push_back({file_size_, size, true});
  file_size_ += size;
}

std::string_view BlockStore::get(size_t index, Buffer& scratch) const {
  const Block block = blocks_[index];
  if (!block.in_file) return memory_.view().substr(block.offset, block.size);
  scratch.clear();
  if (file_.read_at(block.offset, scratch.extend(block.size), block.size) != block.size) {
    throw MachineError(file_.name() + ": the temporary file has shrunk");
  }
  return scratch.view();
}

}  // namespace traceconv
