#include "readers/ir/format.h"

#include <fmt/format.h>

#include <set>

#include "converter/base/text/text.h"
#include "readers/ir/events.h"
#include "readers/ir/records.h"
#include "schemas/ir_stream.h"

namespace traceconv::ir_reader {
namespace {

constexpr LossKind kBadEvent{"ir.bad_event", "skipped damaged events", Severity::kDamage};
constexpr LossKind kStreamDamaged{"ir.cut_short", "stopped at a damaged or missing record", Severity::kDamage};
constexpr LossKind kTrailingBytes{"ir.trailing_bytes", "ignored what follows the end record", Severity::kDamage};
constexpr LossKind kUnknownRecord{"ir.unknown_record", "skipped records of a later traceconv"};

// Events that one worker decodes.
struct EventJob {
  struct Item {
    uint64_t offset;
    uint32_t size;
    IdLimits limits;
  };
  Buffer bodies;
  std::vector<Item> items;
  int64_t watermark_ns = kInt64Min;
  std::shared_ptr<Chunk> chunk;
};

class StreamReader {
 public:
  StreamReader(Input& input, TraceBuilder& trace, std::string_view plugin_name)
      : input_(input),
        trace_(trace),
        plugin_name_(plugin_name),
        records_(input, !plugin_name.empty()),
        definitions_(trace),
        jobs_(
            trace.pool, trace.budget, [this](EventJob& job) { decode(job); }, [this](EventJob& job) { commit(job); }) {}

  void read() {
    constexpr size_t kJobSize = 192 << 10;
    if (!from_plugin() && LateNames::are_asked_for(trace_.options.symbols))
      definitions_.late_names.emplace(trace_, input_.name());
    bool more = true;
    while (more) {
      EventJob& job = jobs_.next();
      job.bodies.clear();
      job.items.clear();
      try {
        while (more && job.bodies.size() + job.items.size() * sizeof(EventJob::Item) < kJobSize)
          more = read_record(job);
      } catch (const InputError& error) {
        jobs_.submit();
        jobs_.drain();  // An earlier fault wins.
        if (from_plugin()) throw;
        return trace_.losses.add(kStreamDamaged, input_.place(error.offset()), 1, error.cause());
      }
      jobs_.submit();
    }
    jobs_.drain();
    choose_main();
  }

 private:
  bool from_plugin() const { return !plugin_name_.empty(); }

  // False after the last.
  bool read_record(EventJob& job) {
    const StreamRecord record = records_.next();
    switch (record.field) {
      case ir::Record::kEventFieldNumber:
        job.bodies.append(record.body);
        job.items.push_back({record.place.offset,
                             static_cast<uint32_t>(record.body.size()),
                             {definitions_.types.limit(), definitions_.tracks.limit(), definitions_.frames.limit()}});
        break;
      case ir::Record::kWatermarkFieldNumber:
        job.watermark_ns = record.wire().signed_number(ir::Watermark::kTimeNsFieldNumber);
        info_allowed_ = false;
        definitions_.note_watermark();
        break;
      case ir::Record::kInfoFieldNumber:
        if (!std::exchange(info_allowed_, false)) record.wire().fail("info comes twice, or after a watermark");
        definitions_.define_info(record.wire());
        break;
      case ir::Record::kLossFieldNumber:
        add_loss(record.wire());
        break;
      case ir::Record::kErrorFieldNumber:
        throw InputError(input_.name(), repair_utf8(record.wire().bytes(ir::Error::kMessageFieldNumber)));
      case ir::Record::kEndFieldNumber:
        finish(record.wire());
        return false;
      default:
        if (!definitions_.define(record.field, record.wire())) trace_.losses.add(kUnknownRecord, record.place);
    }
    return true;
  }

  void finish(const Wire& end) {
    definitions_.finish(end);
    if (!records_.has_more()) return;
    if (from_plugin()) throw records_.error("bytes follow the end record");
    trace_.losses.add(kTrailingBytes, records_.place());
  }

  void add_loss(const Wire& in) {
    using L = ir::Loss;
    constexpr Severity kSeverities[] = {Severity::kLoss, Severity::kNote, Severity::kDamage};
    constexpr size_t kMaxKinds = 100;
    constexpr size_t kMaxText = 1000;
    Loss loss{
        .id = fmt::format("{}.{}", from_plugin() ? plugin_name_ : "ir",
                          cut_utf8(in.text(L::kIdFieldNumber, "a loss's id"), kMaxText)),
        .message = std::string(cut_utf8(in.text(L::kMessageFieldNumber, "a loss's message"), kMaxText)),
        .severity = kSeverities[in.up_to(L::kSeverityFieldNumber, L::Severity_MAX, "a loss's severity")],
        .count = in.has(L::kCountFieldNumber) ? in.number(L::kCountFieldNumber) : 1,
    };
    if (in.has(L::kOffsetFieldNumber)) loss.first_offset = in.number(L::kOffsetFieldNumber);
    loss_ids_.insert(loss.id);
    if (loss_ids_.size() > kMaxKinds) in.fail(fmt::format("the stream has more than {} kinds of loss", kMaxKinds));
    trace_.losses.add(loss);
  }

  void decode(EventJob& job) const {
    EventDecoder decoder(trace_.catalog, definitions_, trace_.wants_args);
    job.chunk = Chunk::create();
    const char* body = job.bodies.data();
    for (const EventJob::Item& item : job.items) {
      try {
        decoder.decode(Wire({body, item.size}, input_.place(item.offset)), item.limits, *job.chunk);
      } catch (const InputError& error) {
        if (from_plugin()) throw;
        trace_.losses.add(kBadEvent, input_.place(item.offset), 1, error.cause());
      }
      body += item.size;
    }
  }

  // A plugin need not say which samples a CPU profile shows. Writers must know by the first watermark.
  void choose_main() {
    if (!std::exchange(may_choose_main_, false)) return;
    for (const TypeId type : sample_types_) definitions_.offer_main(type);
  }

  void note_sample_types(const Chunk& chunk) {
    for (const Event& event : chunk.events) {
      if (event.kind == Kind::kSample) sample_types_.insert(event.type);
    }
  }

  void commit(EventJob& job) {
    if (may_choose_main_) note_sample_types(*job.chunk);
    if (job.watermark_ns != kInt64Min) choose_main();
    trace_.emit(std::move(job.chunk));
    trace_.watermark(std::exchange(job.watermark_ns, kInt64Min));
  }

  Input& input_;
  TraceBuilder& trace_;
  std::string_view plugin_name_;
  RecordStream records_;
  Definitions definitions_;
  bool info_allowed_ = true;
  bool may_choose_main_ = from_plugin();
  std::set<TypeId> sample_types_;
  std::set<std::string> loss_ids_;
  OrderedJobs<EventJob> jobs_;
};

}  // namespace

void read_plugin_stream(Input& stream, TraceBuilder& trace, std::string_view plugin_name) {
  StreamReader(stream, trace, plugin_name).read();
}

ReaderFormat reader_format() {
  return {
      .name = "ir",
      .aliases = {"tcir"},
      .summary = "traceconv's own IR, which keeps everything, names included",
      .sniff = [](const Input& input,
                  const FormatOptions&) { return starts_like_stream(input.head()) ? Match::kSure : Match::kNo; },
      .read = [](Input& input, TraceBuilder& trace) { StreamReader(input, trace, {}).read(); },
  };
}

}  // namespace traceconv::ir_reader
