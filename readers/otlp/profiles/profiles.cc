#include "readers/otlp/profiles/profiles.h"

#include <utility>

#include "readers/otlp/losses.h"

namespace traceconv::otlp {

Profiles::Profiles(const Input& input, TraceBuilder& trace, Origins& origins)
    : input_(input),
      trace_(trace),
      origins_(origins),
      json_(trace.losses),
      dictionary_(trace),
      rows_(trace, origins, dictionary_),
      charge_(trace.budget, "profiles") {}

std::optional<std::string_view> Profiles::wire_of(const Piece& piece, Shape shape) {
  try {
    return json_.wire_of(piece, shape);
  } catch (const MalformedMessage& error) {
    trace_.losses.add(kBadRecord, piece.place, 1, error.cause);
    return std::nullopt;
  }
}

// A request is written only now, because the only one of a file may be a profile without times.
void Profiles::start_part() {
  if (has_ended_) write_request(/*is_whole_file=*/false);
}

void Profiles::add_sample(const Piece& sample) {
  constexpr size_t kSampleBlockBytes = size_t{256} << 10;
  start_part();
  const std::optional<std::string_view> wire = wire_of(sample, Shape::kSample);
  if (!wire) return;
  is_json_ = sample.is_json;
  if (open_.samples++ == 0) open_.place = sample.place;
  block_.put(sample.place.offset);
  block_.put_sized(*wire);
  if (block_.size() < kSampleBlockBytes) return;
  if (!blocks_) blocks_.emplace(trace_.options.temp_dir);
  blocks_->add(block_.view());
  block_.clear();
}

void Profiles::add_to_header(const Piece& profile) {
  start_part();
  if (open_.header.size() > kMaxPieceSize) return trace_.losses.add(kTooLarge, profile.place);
  open_.header += wire_of(profile, Shape::kProfile).value_or("");
}

void Profiles::add_to_dictionary(const Piece& dictionary) {
  start_part();
  const std::optional<std::string_view> wire = wire_of(dictionary, Shape::kDictionary);
  is_damaged_ |= !wire;
  has_lost_entry_ |= !wire;
  for (WireReader in(wire.value_or("")); in.more();) dictionary_.add(in.next());
}

void Profiles::end_profile() {
  if (open_.samples != 0) {
    open_.resource = resources_.size();
    charge_.add(static_cast<int64_t>(sizeof(Profile) + open_.header.size()));
    profiles_.push_back(open_);
  }
  open_.samples = 0;
  open_.header.clear();
}

void Profiles::end_resource(const Piece& resource) {
  if (profiles_.empty() || profiles_.back().resource != resources_.size()) return;
  resources_.emplace_back(wire_of(resource, Shape::kResource).value_or(""));
  charge_.add(static_cast<int64_t>(sizeof(std::string) + resources_.back().size()));
}

void Profiles::end_dictionary() {
  start_part();
  has_dictionary_ = true;
}

void Profiles::end_request(bool is_damaged) {
  if (has_ended_) return;
  is_damaged_ |= is_damaged;
  has_ended_ = true;
  if (profiles_.empty()) write_request(/*is_whole_file=*/false);
}

uint64_t Profiles::finish(bool is_alone) {
  write_request(is_alone && rows_.count() == 0);
  return rows_.count();
}

void Profiles::refuse_old_layout() const {
  throw InputError(input_.name(),
                   "this is a profile of OTLP 1.7 or older, without a table of stacks, which traceconv does not read; "
                   "update the profiler, or have it write pprof",
                   error_id::kForeignFormat);
}

template <typename Use>
void Profiles::each_sample(Use use) {
  Buffer scratch;
  const size_t stored = blocks_ ? blocks_->size() : 0;
  for (size_t index = 0; index <= stored; ++index) {
    const std::string_view block = index < stored ? blocks_->get(index, scratch) : block_.view();
    for (const char* at = block.data(); at != block.data() + block.size();) {
      ValueReader in({at + sizeof(uint64_t), block.data() + block.size()});
      use(in.key(), input_.place(load<uint64_t>(at)));
      at = in.position();
    }
  }
}

void Profiles::write_request(bool is_whole_file) {
  const bool has_tables = has_dictionary_ && !has_lost_entry_ && dictionary_.size(DictionaryField::kStacks) != 0;
  if (!profiles_.empty() && has_tables) {
    LayoutVote vote(dictionary_);
    each_sample([&](std::string_view sample, Place) {
      try {
        vote.add(sample);
      } catch (const MalformedMessage&) {
        return;  // write_samples() counts it.
      }
    });
    if (!is_json_ && vote.is_guess()) trace_.losses.add(kGuessedLayout);
    if (is_whole_file && !vote.has_times()) trace_.catalog.info.is_profile = true;
    write_samples(is_json_ ? kNewLayout : vote.layout());
  } else if (!profiles_.empty()) {
    if (!is_damaged_ && has_dictionary_) refuse_old_layout();
    for (const Profile& profile : profiles_) {
      trace_.losses.add(kNoDictionary, profile.place, profile.samples,
                        "these samples have no dictionary: the file is cut short, or is of OTLP 1.6 or older");
    }
  }
  blocks_.reset();
  block_.clear();
  profiles_.clear();
  resources_.clear();
  dictionary_.clear();
  charge_.set(0);
  has_dictionary_ = has_lost_entry_ = is_damaged_ = has_ended_ = false;
}

void Profiles::write_samples(SampleLayout layout) {
  auto next = profiles_.begin();
  uint64_t left = 0;
  bool is_usable = false;
  each_sample([&](std::string_view sample, Place place) {
    try {
      if (left == 0) {
        const Profile& profile = *next++;
        left = profile.samples;
        is_usable = false;
        rows_.start_profile(profile.header, origins_.process_of(resources_[profile.resource], dictionary_.values()),
                            layout);
        is_usable = true;
      }
      if (!is_usable) throw MalformedMessage("its profile is damaged");
      rows_.add(sample);
    } catch (const MalformedMessage& error) {
      trace_.losses.add(kBadRecord, place, 1, error.cause);
    }
    --left;
  });
}

}  // namespace traceconv::otlp
