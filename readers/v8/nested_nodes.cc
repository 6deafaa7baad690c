#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "readers/common/json/values.h"
#include "readers/common/stacks/v8_profile.h"
#include "readers/v8/losses.h"
#include "readers/v8/nodes.h"

namespace traceconv::v8 {
namespace {

// Nodes nest to any depth, so it does not recurse.
class NestedNodes {
 public:
  NestedNodes(json::TextStream& text, const Workspace& workspace, CallTree& tree, bool& has_sizes)
      : text_(text),
        workspace_(workspace),
        tree_(tree),
        has_sizes_(has_sizes),
        charge_(workspace.budget, "nested nodes") {}

  void read() {
    try {
      for (open_node(); !open_.empty();) step();
    } catch (const json::TextFault&) {
      while (!open_.empty()) open_.back().has_function ? close_node() : drop_node();
      throw;
    }
  }

 private:
  struct Open {
    std::optional<int64_t> id;
    int64_t own = 0;
    int64_t line = -1;
    size_t first_child = 0;  // In `children_`.
    StringId function = StringId::kNone;
    StringId url = StringId::kNone;
    bool has_function = false;
    bool is_among_children = false;
  };

  void open_node() {
    if (!text_.take('{')) text_.fail("expected a node, which is an object");
    open_.push_back({.id = {}, .first_child = children_.size()});
    charge_.set(open_.capacity() * sizeof(Open) + children_.capacity() * sizeof(CallTree::Node));
  }

  void step() {
    Open& node = open_.back();
    if (node.is_among_children) {
      node.is_among_children = text_.more(']');
      if (node.is_among_children) open_node();
    } else if (!text_.more('}')) {
      close_node();
    } else if (const std::string key = text_.key(); key == "children" && text_.take('[')) {
      node.is_among_children = true;
    } else if (const Value value = text_.value().value_or(Value{}); key == "callFrame") {
      for (const std::string_view inner : {"functionName", "url", "lineNumber"})
        set_member(node, inner, json::member(value, inner));
    } else {
      set_member(node, key, value);
    }
  }

  void set_member(Open& node, std::string_view key, const Value& value) {
    if (key == "functionName") {
      node.function = workspace_.catalog.intern(json::string_of(value));
      node.has_function = true;
    } else if (key == "url") {
      node.url = workspace_.catalog.intern(json::string_of(value));
    } else if (key == "lineNumber") {
      node.line = json::integer_of(value).value_or(-1);
    } else if (key == "id") {
      node.id = json::integer_of(value);
    } else if (key == "selfSize" || key == "hitCount") {
      node.own = std::max<int64_t>(0, json::scaled_integer(json::real_of(value), 1));
      has_sizes_ |= key == "selfSize";
    } else if (key == "positionTicks") {
      workspace_.losses.add_named(kUnusedKey, key);
    }
  }

  // Only samples need a node's id, so one that has none, or another's, is kept under a spare one.
  void close_node() {
    const Open& open = open_.back();
    Catalog& catalog = workspace_.catalog;
    const FrameId frame = v8_frame(catalog, catalog[open.function], catalog[open.url], open.line);
    CallTree::Node node = tree_.add(open.id ? *open.id : ++spare_id_);
    while (!tree_.define(node, frame, open.own)) node = tree_.add(++spare_id_);
    for (size_t i = open.first_child; i < children_.size(); ++i) tree_.link(children_[i], node);
    children_.resize(open.first_child);
    children_.push_back(node);
    open_.pop_back();
  }

  // Its children get a parent that is missing.
  void drop_node() {
    for (; children_.size() > open_.back().first_child; children_.pop_back())
      tree_.link(children_.back(), tree_.add(kInt64Min));
    open_.pop_back();
  }

  json::TextStream& text_;
  const Workspace& workspace_;
  CallTree& tree_;
  bool& has_sizes_;
  MemoryCharge charge_;
  std::vector<Open> open_;
  std::vector<CallTree::Node> children_;  // Those of the open nodes.
  int64_t spare_id_ = kInt64Min;
};

}  // namespace

void read_nested_nodes(json::TextStream& text, const Workspace& workspace, CallTree& tree, bool& has_sizes) {
  NestedNodes(text, workspace, tree, has_sizes).read();
}

}  // namespace traceconv::v8
