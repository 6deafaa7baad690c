#pragma once

#include "converter/base/proto/proto_writer.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto_writer {

// Sequences keep their ids, and clear their state as they go, so that a reader's memory is bounded too.
constexpr uint32_t kEventSequence = 1;
constexpr uint32_t kHeapSequence = 2;
constexpr uint32_t kFirstSampleSequence = 3;

template <typename Fill>
[[gnu::always_inline]] inline void write_packet(ProtoWriter& out, uint32_t sequence, Fill fill) {
  out.message(pftrace::Trace::kPacket, [&] {
    out.number(pftrace::TracePacket::kSequenceId, sequence);
    fill();
  });
}

// An entry of InternedData that is only a text.
inline void write_interned_text(ProtoWriter out, uint32_t field, uint64_t iid, std::string_view value) {
  out.message(field, [&] {
    out.number(pftrace::InternedText::kIid, iid);
    out.bytes(pftrace::InternedText::kText, value);
  });
}

}  // namespace traceconv::perfetto_writer
