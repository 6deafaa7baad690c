#pragma once

#include "app/pipeline/privacy/findings.h"
#include "converter/ir/catalog.h"

namespace traceconv {

// Takes what is private out of the trace's info, processes, tracks, modules and frames. The catalog must be complete,
// and no other thread may be using it. The old strings stay in it, but nothing refers to them.
void redact_catalog(Catalog& catalog);

// Counts what that would take out.
void survey_catalog(const Catalog& catalog, PrivateFindings& findings);

}  // namespace traceconv
