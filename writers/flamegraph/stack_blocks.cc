#include "writers/flamegraph/stack_blocks.h"

#include <algorithm>
#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include "converter/base/compression.h"

namespace traceconv::flamegraph_writer {

StackBlocks::StackBlocks(const Workspace& workspace, Output& output)
    : jobs_(workspace.pool, workspace.budget, encode, [this, &output](Block& block) {
        output.write(std::exchange(opening_, ",\n\""));
        output.write(block.text);
        output.write("\"");
      }) {}

void StackBlocks::add(std::span<const uint32_t> names, std::span<const int64_t> values) {
  constexpr size_t kBlockSize = size_t{1} << 20;
  const size_t shared = std::ranges::mismatch(names, previous_).in1 - names.begin();
  filling_.put_varint(shared);
  filling_.put_varint(names.size() - shared);
  for (const uint32_t name : names.subspan(shared)) filling_.put_varint(name);
  for (const int64_t value : values) filling_.put_varint(static_cast<uint64_t>(value));
  previous_.assign(names.begin(), names.end());
  ++stacks_;
  frames_ += names.size() - shared;
  if (filling_.size() >= kBlockSize) submit();
}

void StackBlocks::finish() {
  if (!filling_.empty()) submit();
  jobs_.drain();
}

void StackBlocks::submit() {
  jobs_.next().plain.swap(filling_);
  jobs_.submit();
  filling_.clear();
}

void StackBlocks::encode(Block& block) {
  namespace iterators = boost::archive::iterators;
  using Base64 = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
  constexpr int kLevel = 6;
  block.packed.clear();
  compress(Codec::kGzip, kLevel, block.plain.view(), block.packed);
  block.text.assign(Base64(block.packed.data()), Base64(block.packed.data() + block.packed.size()));
}

}  // namespace traceconv::flamegraph_writer
