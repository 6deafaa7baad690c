// The two ways in which a profile spells its call tree. Both throw TextFault, and leave the nodes before it.
#pragma once

#include "readers/common/json/text_stream.h"
#include "readers/v8/call_tree.h"

namespace traceconv::v8 {

// `nodes`: a list, in which nodes name their children or their parent by id.
void read_listed_nodes(json::TextStream& text, const Workspace& workspace, CallTree& tree);

// `head`: each node holds its children. It sets `has_sizes` at a node of a heap profile.
void read_nested_nodes(json::TextStream& text, const Workspace& workspace, CallTree& tree, bool& has_sizes);

}  // namespace traceconv::v8
