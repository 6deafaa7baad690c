#include "converter/symbols/binaries.h"

#include "converter/symbols/finder.h"

namespace traceconv::symbols {

Binaries::Binaries(SymbolOptions options) : finder_(std::make_unique<Finder>(std::move(options))) {}

Binaries::~Binaries() = default;

void Binaries::describe(Module& module) {
  if (!finder_->options().enabled) return;
  if (module.kind != ModuleKind::kUser && module.kind != ModuleKind::kVdso) return;
  const Found found = finder_->find_binary(module);
  if (!found.file || !found.file->has_code) return;
  if (const Segment* text = found.file->text_segment()) {
    module.text_address = text->address;
    module.text_offset = text->offset;
  }
  module.debug_link = found.file->debug_link;
  // A build id vouches for the file, so it is not taken from one that nothing ties to the recording.
  if (module.build_id.empty() && found.verified) module.build_id = found.file->build_id;
}

}  // namespace traceconv::symbols
