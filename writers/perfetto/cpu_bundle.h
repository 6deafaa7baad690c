// The ftrace events of one CPU that are still to be written. Most are a few bytes in the columns of the compact form.
#pragma once

#include <array>

#include "converter/base/string_index.h"
#include "writers/perfetto/packets.h"

namespace traceconv::perfetto_writer {

class CpuBundle {
 public:
  enum class Form : uint8_t { kNone, kCompactSwitch, kCompactWaking, kPlainSwitch, kPlain };

  // Readers take a bundle form by form. That loses the order of equal times, and a compact event would not see that a
  // plain switch has changed the running thread.
  bool can_take(Form form, int64_t time_ns) const {
    if (is_empty()) return true;
    return (time_ns != last_ns_ || form == last_form_) && (!has_plain_switch_ || form >= Form::kPlainSwitch);
  }
  bool is_empty() const { return last_form_ == Form::kNone; }

  // All take events in time order. A compact switch has the previous one's thread leave, which is a waking's waker too.
  void add_switch(int64_t time_ns, uint64_t prev_state, int32_t next_tid, uint8_t priority, std::string_view name);
  void add_waking(int64_t time_ns, int32_t tid, uint16_t target_cpu, uint16_t priority, std::string_view name);
  // Write one of FtraceEventBundle's events to the result.
  ProtoWriter add_plain(Form form, int64_t time_ns);

  void write(uint16_t cpu, Buffer& packets) const;

 private:
  static constexpr size_t kColumns = pftrace::CompactSched::kWakingNames + 1;

  void put(uint32_t column, uint64_t value) { columns_[column].put_varint(value); }

  Form last_form_ = Form::kNone;
  bool has_plain_switch_ = false;
  int64_t last_ns_ = 0;
  int64_t last_switch_ns_ = 0;
  int64_t last_waking_ns_ = 0;
  Buffer plain_;
  std::array<Buffer, kColumns> columns_;  // By field number.
  StringIndex names_;
};

}  // namespace traceconv::perfetto_writer
