#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/base/block_store.h"
#include "converter/ir/reader.h"
#include "readers/otlp/encodings/json_to_wire.h"
#include "readers/otlp/profiles/sample_rows.h"

namespace traceconv::otlp {

// Holds the profiles of a request until its dictionary has come, in a temporary file if they are large.
class Profiles {
 public:
  Profiles(const Input& input, TraceBuilder& trace, Origins& origins);

  void add_sample(const Piece& sample);
  // These take a message with some of the fields.
  void add_to_header(const Piece& profile);
  void add_to_dictionary(const Piece& dictionary);

  // Each does nothing if there is nothing to end.
  void end_profile();
  void end_resource(const Piece& resource);
  void end_dictionary();
  void end_request(bool is_damaged);
  // Returns the number of rows. `is_alone` says that the file has no spans.
  uint64_t finish(bool is_alone);

  [[noreturn]] void refuse_old_layout() const;

 private:
  struct Profile {
    std::string header;
    uint64_t samples = 0;
    size_t resource = 0;
    Place place;
  };

  std::optional<std::string_view> wire_of(const Piece& piece, Shape shape);
  void start_part();
  template <typename Use>
  void each_sample(Use use);
  void write_request(bool is_whole_file);
  void write_samples(SampleLayout layout);

  const Input& input_;
  TraceBuilder& trace_;
  Origins& origins_;
  JsonToWire json_;
  Dictionary dictionary_;
  SampleRows rows_;
  MemoryCharge charge_;

  // Of the request.
  std::optional<BlockStore> blocks_;  // For each sample, its offset and its sized bytes.
  Buffer block_;
  std::vector<Profile> profiles_;
  std::vector<std::string> resources_;
  Profile open_;
  bool is_json_ = false;
  bool has_dictionary_ = false;
  bool has_lost_entry_ = false;  // The indexes after it would be wrong.
  bool is_damaged_ = false;
  bool has_ended_ = false;
};

}  // namespace traceconv::otlp
