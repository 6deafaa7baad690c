#include "writers/pprof/format.h"

#include "converter/ir/attributes.h"
#include "schemas/pprof_properties.h"
#include "writers/pprof/code_tables.h"
#include "writers/pprof/samples.h"

namespace traceconv::pprof_writer {
namespace {

// Every sample needs a value for every column, and columns may appear until the last event, so all is written at the
// end.
class PprofWriter final : public Writer {
 public:
  PprofWriter(const Workspace& workspace, Output& output)
      : workspace_(workspace),
        info_(workspace.catalog.info),
        output_(output),
        profile_(workspace, "pprof", /*keeps_details=*/true),
        strings_(workspace.catalog, workspace.budget) {}

  void write(const ChunkPtr& batch) override { profile_.add(batch); }

  void finish() override {
    profile_.finish();
    const std::vector<Column> columns = make_columns(profile_.series(), workspace_.options);
    write_header(columns);
    write_samples(workspace_, profile_, columns, strings_, output_);
    write_code_tables(workspace_, profile_, strings_, output_);
    strings_.write(output_);
    if (!profile_.series().empty())
      shown_ = shown_weight_of(profile_.series()[columns.back().series], columns.back().measure, workspace_.options);
  }

  std::optional<ShownWeight> shown_weight() const override { return shown_; }

 private:
  void write_header(const std::vector<Column>& columns) {
    for (const Column& column : columns) add_column(schema::Profile::kColumnsFieldNumber, column.name, column.unit);
    out_.nonzero(schema::Profile::kDefaultColumnTextFieldNumber, strings_.add(columns.back().name));
    add_times();
    add_period(columns);
    add_texts();
    output_.write(header_.view());
  }

  void add_column(int field, std::string_view name, std::string_view unit) {
    out_.message(field, [&] {
      out_.number(schema::Column::kNameTextFieldNumber, strings_.add(name));
      out_.number(schema::Column::kUnitTextFieldNumber, strings_.add(unit));
    });
  }

  void add_times() {
    if (const std::optional<int64_t> offset_ns = info_.offset_to(Clock::kRealtime)) {
      out_.nonzero(schema::Profile::kUnixTimeNsFieldNumber,
                   saturating_add(profile_.start_ns().value_or(0), *offset_ns));
    }
    out_.nonzero(schema::Profile::kDurationNsFieldNumber, info_.profile_duration_ns.value_or(profile_.duration_ns()));
  }

  // A profile's own period, or else the mean weight of the main samples.
  void add_period(const std::vector<Column>& columns) {
    if (info_.is_profile) {
      const std::string_view type = property(pprof_property::kPeriodType).bytes;
      const std::string_view unit = property(pprof_property::kPeriodUnit).bytes;
      if (!type.empty() || !unit.empty()) add_column(schema::Profile::kPeriodColumnFieldNumber, type, unit);
      return out_.nonzero(schema::Profile::kPeriodFieldNumber, property(pprof_property::kPeriod).bits);
    }
    for (const Column& column : columns) {
      if (column.measure != Measure::kWeight) continue;
      const Series& series = profile_.series()[column.series];
      if (!series.is_main || series.events == 0) continue;
      add_column(schema::Profile::kPeriodColumnFieldNumber, column.name, column.unit);
      return out_.nonzero(schema::Profile::kPeriodFieldNumber,
                          series.total_weight / static_cast<int64_t>(series.events));
    }
  }

  void add_texts() {
    for (AttributeReader reader(info_.attributes); reader.more();) {
      const Attribute attribute = reader.next();
      if (attribute.kind != AttributeKind::kProperty || attribute.key != pprof_property::kComment) continue;
      out_.number(schema::Profile::kCommentsTextFieldNumber, strings_.add(attribute.value.bytes));
    }
    const auto add_text = [&](int field, std::string_view key) {
      out_.nonzero(field, strings_.add(property(key).bytes));
    };
    add_text(schema::Profile::kDropFramesTextFieldNumber, pprof_property::kDropFrames);
    add_text(schema::Profile::kKeepFramesTextFieldNumber, pprof_property::kKeepFrames);
    add_text(schema::Profile::kDocUrlTextFieldNumber, pprof_property::kDocUrl);
  }

  Value property(std::string_view key) const {
    return find_attribute(info_.attributes, AttributeKind::kProperty, key).value_or(Value());
  }

  Workspace workspace_;
  const TraceInfo& info_;
  Output& output_;
  Profile profile_;
  StringTable strings_;
  Buffer header_;
  ProtoWriter out_{header_};
  std::optional<ShownWeight> shown_;
};

}  // namespace

WriterFormat writer_format() {
  return {
      .name = "pprof",
      .summary = "a profile for go tool pprof, with columns for every event",
      .viewer = "go tool pprof",
      .extensions = {".pprof", ".pb.gz", ".prof"},
      .carries = Profile::kCarries,
      .gzipped = true,
      .inlines_by_default = true,
      .keeps_frame_patterns = true,
      .needs = Profile::needs,
      .open = [](const Workspace& workspace,
                 Output& output) { return std::make_unique<PprofWriter>(workspace, output); },
  };
}

}  // namespace traceconv::pprof_writer
