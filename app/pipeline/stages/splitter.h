#pragma once

#include <memory>
#include <vector>

#include "app/pipeline/destination.h"
#include "app/pipeline/request.h"
#include "app/pipeline/stages/stage.h"

namespace traceconv {

// A last stage that writes each of `outputs` as parts that open alone, and adds them to `finished`. It keeps the events
// on disk until its finish(), because a part of a given size may take several tries.
std::unique_ptr<Stage> make_splitter(const Workspace& workspace, const Request& request,
                                     std::vector<OutputName> outputs, std::vector<FinishedOutput>& finished);

}  // namespace traceconv
