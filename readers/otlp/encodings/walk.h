// Walks the outer levels of requests, which can have any size, and hands on the pieces in them.
#pragma once

#include "converter/base/input.h"
#include "readers/otlp/requests.h"

namespace traceconv::otlp {

// Objects one after another.
void walk_json(Input& input, Requests& requests);
// Requests end to end, which are one message.
void walk_wire(Input& input, Requests& requests);
// Each request after its size. It may be JSON, and it may be compressed.
void walk_frames(Input& input, Requests& requests);

}  // namespace traceconv::otlp
