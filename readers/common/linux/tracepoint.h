#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "converter/base/buffer.h"
#include "converter/ir/record_type.h"
#include "readers/common/linux/printk_strings.h"
#include "readers/common/linux/tracepoint_format.h"

namespace traceconv {

// A tracepoint's record type, and the steps that turn a raw payload into its packed fields. Safe on any thread.
// The common_* fields are left out.
class Tracepoint {
 public:
  enum class Repacked : uint8_t {
    kWhole,
    kRepairedText,  // Bytes that were not UTF-8 have been replaced.
    kMisfit,        // A field lies outside the payload. Nothing was appended.
  };

  // A `char *` field becomes text if `strings` has any. They must outlive this.
  explicit Tracepoint(TracepointFormat format, const PrintkStrings* strings = nullptr);
  Tracepoint(const Tracepoint&) = delete;
  Tracepoint& operator=(const Tracepoint&) = delete;

  const TracepointFormat& format() const { return format_; }
  // Provider "sched", name "sched_switch", source name "sched:sched_switch". Add to a copy, then intern it.
  const RecordType& record_type() const { return type_; }

  // Appends the values of record_type().fields. `payload` starts with the common fields.
  Repacked repack(std::string_view payload, Buffer& to) const;
  // If all fields are only copied: their size, and a faster way to store them from a payload that fits().
  std::optional<uint32_t> copied_size() const { return copied_size_; }
  bool fits(size_t payload_size) const { return payload_size >= least_payload_; }
  [[gnu::always_inline]] void copy_fields(const char* payload, char* to) const {
    for (const Step& step : steps_) to = store_short(to, {payload + step.offset, step.size});
  }

 private:
  enum class Action : uint8_t { kCopy, kFixedText, kConvert, kTextAddress, kVariable };
  struct Step {
    Action action;
    uint32_t offset;
    uint32_t size;
    const TracepointField* field;
  };

  void add_field(const TracepointField& field);
  void add_step(Action action, const TracepointField& field);
  char* store_text_at(uint64_t address, char* to) const;

  TracepointFormat format_;
  const PrintkStrings* strings_;
  RecordType type_;
  std::vector<Step> steps_;
  std::optional<uint32_t> copied_size_;
  size_t least_payload_ = 0;
  size_t fixed_room_ = 0;  // The most that the fields take, apart from the contents of the variable ones.
};

// The type of a tracepoint whose fields are unknown, or are still to be added.
RecordType tracepoint_type(std::string_view system, std::string_view name);

}  // namespace traceconv
