// Encodes the track events of a page, on a worker. Each page clears the sequence's state and interns afresh.
#pragma once

#include <tsl/robin_set.h>

#include "converter/ir/attributes.h"
#include "converter/ir/workspace.h"
#include "writers/perfetto/packets.h"
#include "writers/perfetto/page.h"
#include "writers/perfetto/text_table.h"
#include "writers/perfetto/typed_fields.h"

namespace traceconv::perfetto_writer {

class StepEncoder {
 public:
  // `shift_ns` is added to every time.
  StepEncoder(const Workspace& workspace, TypedSchema& schema, bool with_debug_info, int64_t shift_ns)
      : catalog_(workspace.catalog),
        losses_(workspace.losses),
        with_debug_info_(with_debug_info),
        shift_ns_(shift_ns),
        typed_(schema) {}

  // Appends to the page's packets.
  void encode(Page& page);

 private:
  struct ThreadTimes {
    static constexpr int64_t kAbsent = kInt64Min;
    int64_t time_ns = kAbsent;
    int64_t duration_ns = kAbsent;
  };

  void start(Buffer& packets);
  void flush_definitions(Buffer& packets);
  void write_complete(const Step& step);
  void write_step(const Step& step);
  void write_end(const Step& step);
  void write_flow_point(const Event& event);
  void write_name(const Event& event);
  ThreadTimes write_details(const Event& event, const Event* end);
  ThreadTimes write_attributes(std::string_view attributes, bool with_args, bool with_flows);
  void write_typed_arg(std::string_view key, AttributeReader& in);
  void write_task(AttributeReader& in);
  void write_thread_time(uint64_t thread_uuid, int64_t time_ns);
  void describe_thread_time(uint64_t thread_uuid);
  void write_stack(const Event& event);
  template <uint32_t kField>
  void write_member(std::string_view key, const Value& value);
  void write_arg(std::string_view key, const Value& value);
  void write_value(const Value& value);
  void write_string(std::string_view text);

  const Catalog& catalog_;
  Losses& losses_;
  const bool with_debug_info_;
  const int64_t shift_ns_;
  TypedFields typed_;
  Buffer events_;
  ProtoWriter out_{events_};
  Buffer interned_;     // Fields of an InternedData, which go before the events that use them.
  Buffer descriptors_;  // Packets, likewise.
  Buffer merged_;

  TextTable names_{pftrace::InternedData::kEventNames, interned_};
  TextTable categories_{pftrace::InternedData::kCategories, interned_};
  TextTable keys_{pftrace::InternedData::kAnnotationNames, interned_};
  TextTable strings_{pftrace::InternedData::kAnnotationStrings, interned_};

  StringIndex locations_;  // Each a SourceLocation without its iid.
  Buffer location_;
  IdMap<TypeId, uint32_t> category_iids_;
  tsl::robin_set<uint64_t, NumberHash> timed_threads_;
  uint64_t last_timed_thread_ = 0;
  uint64_t rounded_ = 0;
};

}  // namespace traceconv::perfetto_writer
