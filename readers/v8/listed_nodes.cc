#include <algorithm>
#include <utility>
#include <vector>

#include "converter/base/string_index.h"
#include "readers/common/json/array_items.h"
#include "readers/common/json/numbers.h"
#include "readers/common/stacks/v8_profile.h"
#include "readers/v8/losses.h"
#include "readers/v8/nodes.h"

namespace traceconv::v8 {
namespace {

constexpr int64_t kNoId = kInt64Min;

struct ListedNode {
  int64_t id = kNoId;
  int64_t parent = kNoId;
  int64_t hits = 0;
  size_t children_end = 0;
  FrameId frame = FrameId::kNone;
  bool has_line_ticks = false;
};

struct NodeBatch {
  std::vector<ListedNode> nodes;
  std::vector<int64_t> children;
};

// One for each thread.
class alignas(64) NodeParser {
 public:
  void parse(json::Tokens& in, Catalog& catalog, NodeBatch& batch) {
    ListedNode node;
    function_.clear();
    url_.clear();
    line_ = -1;
    for (bool more = in.open('{', '}'); more; more = in.next('}')) {
      const std::string_view key = in.key(key_);
      if (key == "id") {
        node.id = integer(in);
      } else if (key == "callFrame" && in.peek() == '{') {
        for (bool inner = in.open('{', '}'); inner; inner = in.next('}')) parse_call_member(in.key(key_), in);
      } else if (key == "hitCount") {
        node.hits = integer(in);
      } else if (key == "children" && in.peek() == '[') {
        for (bool inner = in.open('[', ']'); inner; inner = in.next(']')) batch.children.push_back(integer(in));
      } else if (key == "parent") {
        node.parent = integer(in);
      } else {
        node.has_line_ticks |= key == "positionTicks";
        parse_call_member(key, in);
      }
    }
    node.frame = frame(catalog);
    node.children_end = batch.children.size();
    batch.nodes.push_back(node);
  }

 private:
  int64_t integer(json::Tokens& in) { return json::scaled_integer(json::take_real(in, text_), 1); }

  void parse_call_member(std::string_view key, json::Tokens& in) {
    if (key == "functionName") {
      function_.clear();
      function_.append(in.text(text_));
    } else if (key == "url") {
      url_.clear();
      url_.append(in.text(text_));
    } else if (key == "lineNumber") {
      line_ = integer(in);
    } else {
      in.skip_value();
    }
  }

  // Most nodes are calls of a function that came before, and the catalog takes locks.
  FrameId frame(Catalog& catalog) {
    constexpr size_t kMaxRecentBytes = 1 << 20;
    if (recent_.memory() > kMaxRecentBytes) {
      recent_.clear();
      frames_.clear();
    }
    text_.clear();
    text_.put(line_);
    text_.put_sized(function_.view());
    text_.append(url_.view());
    const StringIndex::Entry entry = recent_.add(text_.view());
    if (entry.is_new) frames_.resize(recent_.size());
    FrameId& known = frames_[entry.index];
    if (known == FrameId::kNone) known = v8_frame(catalog, function_.view(), url_.view(), line_);
    return known;
  }

  Buffer key_, text_, function_, url_;
  int64_t line_ = -1;
  StringIndex recent_;
  std::vector<FrameId> frames_;
};

void add_listed(const NodeBatch& batch, CallTree& tree, Losses& losses) {
  uint64_t with_line_ticks = 0;
  size_t next_child = 0;
  for (const ListedNode& listed : batch.nodes) {
    size_t child = std::exchange(next_child, listed.children_end);
    const CallTree::Node node = tree.add(listed.id);
    if (listed.id == kNoId || !tree.define(node, listed.frame, std::max<int64_t>(listed.hits, 0))) {
      losses.add(kBadNode);
      continue;
    }
    if (listed.parent != kNoId) tree.link(node, tree.add(listed.parent));
    for (; child < listed.children_end; ++child) tree.link(tree.add(batch.children[child]), node);
    with_line_ticks += listed.has_line_ticks ? 1 : 0;
  }
  losses.add_named(kUnusedKey, "positionTicks", with_line_ticks);
}

}  // namespace

void read_listed_nodes(json::TextStream& text, const Workspace& workspace, CallTree& tree) {
  std::vector<NodeParser> parsers(workspace.pool.threads());
  json::ArrayItems(workspace, kRepairLosses)
      .read<NodeBatch>(
          text,
          [&](json::Tokens& in, NodeBatch& batch) {
            parsers[WorkerPool::thread_index()].parse(in, workspace.catalog, batch);
          },
          [&](NodeBatch& batch) {
            add_listed(batch, tree, workspace.losses);
            batch.nodes.clear();
            batch.children.clear();
          });
}

}  // namespace traceconv::v8
