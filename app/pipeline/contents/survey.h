#pragma once

#include "app/pipeline/contents/census.h"
#include "app/pipeline/privacy/catalog_redaction.h"
#include "app/pipeline/privacy/event_redaction.h"
#include "converter/ir/chunk.h"

namespace traceconv {

// What `info` says of the selected events, which may come in any order. Private is what --redact would take out.
class Survey {
 public:
  explicit Survey(const Catalog& catalog) : catalog_(catalog), census_(catalog) {}

  void add(const Chunk& chunk) {
    for (const Event& event : chunk.events) {
      census_.add(event);
      redaction_.of(event);
    }
  }

  // Frames must have their names by now.
  Contents contents() const {
    Contents contents = census_.contents();
    contents.findings = findings_;
    survey_catalog(catalog_, contents.findings);
    return contents;
  }

 private:
  const Catalog& catalog_;
  Census census_;
  PrivateFindings findings_;
  EventRedaction redaction_{catalog_, findings_};
};

}  // namespace traceconv
