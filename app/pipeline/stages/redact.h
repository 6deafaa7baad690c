#pragma once

#include "app/pipeline/privacy/catalog_redaction.h"
#include "app/pipeline/privacy/event_redaction.h"
#include "app/pipeline/stages/stage.h"

namespace traceconv {

// Takes what is private out of the catalog, before any later stage or writer has seen it, and out of each event.
class Redact final : public Filter {
 public:
  Redact(Catalog& catalog, Stage& next) : Filter(next), catalog_(catalog) {}

  WriterNeeds needs() const override { return kNeedsCatalog; }
  // Redacts the catalog now, and not at the first event.
  void start() {
    if (!std::exchange(has_started_, true)) redact_catalog(catalog_);
  }

 private:
  void filter(std::span<const Event> events, Chunk& out) override {
    start();
    for (const Event& event : events) out.add(event, redaction_.of(event));
  }
  // An output without events has a catalog too.
  void flush(Chunk& /*out*/) override { start(); }

  Catalog& catalog_;
  PrivateFindings findings_;
  EventRedaction redaction_{catalog_, findings_};
  bool has_started_ = false;
};

}  // namespace traceconv
