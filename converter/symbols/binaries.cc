#include "converter/symbols/binaries.h"

#include "converter/symbols/finder.h"

namespace traceconv::symbols {

Binaries::Binaries(SymbolOptions options, const std::string& temp_dir)
    : finder_(std::make_unique<Finder>(std::move(options), temp_dir)) {}

Binaries::Binaries(const Binaries& other) : finder_(std::make_unique<Finder>(*other.finder_)) {}

Binaries::~Binaries() = default;

void Binaries::add_bundle(const std::shared_ptr<const Archive>& bundle) { finder_->add_bundle(bundle); }

void Binaries::forget() { finder_->cache().clear(); }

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
