#pragma once

#include <functional>
#include <span>
#include <string>

#include "app/pipeline/metadata_events.h"
#include "app/pipeline/source.h"

namespace traceconv {

// Adds the other inputs' metadata to `attributes`, which are those of one of them. What differs from that one's gets
// the input's name after its key. `renumber` gives the owner of a metadata event its numbers in the merged trace.
void merge_metadata(std::string& attributes, std::span<const Source> sources,
                    const std::function<void(const Source&, MetadataOwner&)>& renumber);

}  // namespace traceconv
