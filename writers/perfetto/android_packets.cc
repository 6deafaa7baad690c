#include "writers/perfetto/android_packets.h"

#include "converter/ir/attributes.h"
#include "schemas/perfetto_properties.h"

namespace traceconv::perfetto_writer {
namespace {

namespace android_key = perfetto_property;
using pftrace::TracePacket;

Value android_arg(std::string_view attributes, std::string_view key) {
  return find_attribute(attributes, AttributeKind::kArg, key).value_or(Value{});
}

void write_package(std::string_view attributes, ProtoWriter& out) {
  using pftrace::Package;
  out.message(TracePacket::kPackageList, [&] {
    out.message(pftrace::PackageList::kPackages, [&] {
      out.bytes(Package::kName, android_arg(attributes, android_key::kPackage).bytes);
      out.number(Package::kUid, android_arg(attributes, android_key::kPackageUid).bits);
      out.number(Package::kDebuggable, android_arg(attributes, android_key::kDebuggable).bits);
      out.number(Package::kProfileable, android_arg(attributes, android_key::kProfileable).bits);
      out.number(Package::kVersionCode, android_arg(attributes, android_key::kVersionCode).bits);
    });
  });
}

}  // namespace

TypeId android_log_type(const Catalog& catalog) {
  if (!catalog.info.offset_to(Clock::kRealtime)) return TypeId::kNone;
  for (uint32_t i = 1; i < catalog.type_limit(); ++i) {
    const RecordType& type = catalog[TypeId{i}];
    if (type.source_name == android_key::kLogEvent && type.name == type.source_name && type.fields.empty())
      return TypeId{i};
  }
  return TypeId::kNone;
}

void write_android_log(const Catalog& catalog, const Event& entry, const Seat& thread, int64_t time_ns,
                       Buffer& packets) {
  using pftrace::LogEntry;
  const std::string_view args = entry.attributes();
  ProtoWriter out(packets);
  write_packet(out, kEventSequence, [&] {
    out.number(TracePacket::kTimestamp, time_ns);
    out.message(TracePacket::kAndroidLog, [&] {
      out.message(pftrace::AndroidLog::kEntries, [&] {
        out.number(LogEntry::kBuffer, android_arg(args, android_key::kLogBuffer).bits);
        out.number(LogEntry::kPid, thread.pid);
        out.number(LogEntry::kTid, thread.tid);
        out.number(LogEntry::kUid, android_arg(args, android_key::kUid).bits);
        out.number(LogEntry::kTimestamp,
                   saturating_add(entry.time_ns, catalog.info.offset_to(Clock::kRealtime).value_or(0)));
        out.text(LogEntry::kTag, entry.name());
        out.number(LogEntry::kPriority, android_arg(args, android_key::kLogPriority).bits);
        out.text(LogEntry::kMessage, android_arg(args, android_key::kLogMessage).bytes);
      });
    });
  });
}

// A process tree also names the process, by the first word of its command line.
void write_owner(const Process& process, int32_t pid, std::string_view title, int64_t time_ns, Buffer& packets) {
  using pftrace::ProcessEntry;
  const Value uid = android_arg(process.attributes, android_key::kUid);
  if (uid.kind != ValueKind::kInt) return;
  ProtoWriter out(packets);
  write_packet(out, kEventSequence, [&] {
    out.number(TracePacket::kTimestamp, time_ns);
    out.message(TracePacket::kProcessTree, [&] {
      out.message(pftrace::ProcessTree::kProcesses, [&] {
        out.number(ProcessEntry::kPid, pid);
        out.text(ProcessEntry::kCommandLine, title);
        if (process.command_line.starts_with(process.name + " "))
          out.text(ProcessEntry::kCommandLine, std::string_view(process.command_line).substr(process.name.size() + 1));
        out.number(ProcessEntry::kUid, uid.bits);
      });
    });
  });
  if (android_arg(process.attributes, android_key::kPackage).kind == ValueKind::kString)
    write_packet(out, kEventSequence, [&] { write_package(process.attributes, out); });
}

}  // namespace traceconv::perfetto_writer
