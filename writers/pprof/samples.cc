#include "writers/pprof/samples.h"

#include "converter/analysis/names.h"
#include "converter/ir/attributes.h"

namespace traceconv::pprof_writer {
namespace {

// The labels of every context, as fields of a sample.
class ContextLabels {
 public:
  ContextLabels(const Workspace& workspace, const Profile& profile, StringTable& strings) : strings_(strings) {
    for (uint32_t index = 0; index < profile.context_count(); ++index) {
      const Profile::Context context = profile.context(index);
      add_track(workspace.catalog, workspace.catalog[context.track]);
      add_attributes(context.labels);
      labels_.push_back(PagedString(bytes_.view()));
      bytes_.clear();
    }
  }

  std::string_view operator[](uint32_t context) const { return labels_[context]; }

 private:
  void add_track(const Catalog& catalog, const Track& track) {
    if (track.process != ProcessId::kNone) {
      add_integer("pid", catalog[track.process].pid, {});
      const Process& process = catalog[track.process];
      add_text("process", process_title(process).empty() ? "" : process_name(catalog, track.process));
    }
    if (track.tid) add_integer("tid", *track.tid, {});
    add_text(track.kind == TrackKind::kThread ? "thread" : "track", track.kind == TrackKind::kGlobal ? "" : track.name);
  }

  void add_attributes(std::string_view packed) {
    for (AttributeReader reader(packed); reader.more();) {
      const Attribute label = reader.next();
      if (label.kind != AttributeKind::kLabel) continue;
      if (label.value.kind == ValueKind::kString) {
        add_text(label.key, label.value.bytes);
        continue;
      }
      const std::optional<Attribute> next =
          reader.more() ? std::optional(AttributeReader(reader).next()) : std::nullopt;
      add_integer(label.key, label.value.as_int(),
                  next && next->kind == AttributeKind::kProperty ? next->value.bytes : "");
    }
  }

  void add_text(std::string_view key, std::string_view text) {
    if (text.empty()) return;
    out_.message(schema::Sample::kLabelsFieldNumber, [&] {
      out_.nonzero(schema::Label::kKeyTextFieldNumber, strings_.add(key));
      out_.nonzero(schema::Label::kValueTextFieldNumber, strings_.add(text));
    });
  }

  // pprof drops a 0 that has no unit. The key is the unit that it would assume.
  void add_integer(std::string_view key, int64_t number, std::string_view unit) {
    if (key.empty() && number == 0 && unit.empty()) return;
    out_.message(schema::Sample::kLabelsFieldNumber, [&] {
      out_.nonzero(schema::Label::kKeyTextFieldNumber, strings_.add(key));
      out_.nonzero(schema::Label::kNumberFieldNumber, number);
      out_.nonzero(schema::Label::kUnitTextFieldNumber, strings_.add(unit.empty() && number == 0 ? key : unit));
    });
  }

  StringTable& strings_;
  Buffer bytes_;
  ProtoWriter out_{bytes_};
  PagedArray<PagedString> labels_;
};

struct SampleJob {
  size_t block = 0;
  Buffer scratch;
  Buffer values;
  Buffer encoded;
  std::vector<Totals> by_series;
};

void encode_sample(const StackTotals::Row& row, const std::vector<Column>& columns, std::string_view labels,
                   SampleJob& job) {
  for (const Totals& totals : row.totals) job.by_series[totals.series] = totals;
  job.values.clear();
  for (const Column& column : columns) job.values.put_varint(job.by_series[column.series].of(column.measure));
  for (const Totals& totals : row.totals) job.by_series[totals.series] = {};

  ProtoWriter out(job.encoded);
  out.message(schema::Profile::kSamplesFieldNumber, [&] {
    out.bytes(schema::Sample::kLocationIdsFieldNumber, row.stack);
    out.bytes(schema::Sample::kValuesFieldNumber, job.values.view());
    job.encoded.append(labels);
  });
}

}  // namespace

void write_samples(const Workspace& workspace, const Profile& profile, const std::vector<Column>& columns,
                   StringTable& strings, Output& output) {
  const ContextLabels labels(workspace, profile, strings);
  const auto encode = [&](SampleJob& job) {
    job.encoded.clear();
    job.by_series.resize(profile.series().size());
    profile.totals().for_each_row(job.block, job.scratch, [&](const StackTotals::Row& row) {
      encode_sample(row, columns, labels[row.context], job);
    });
  };
  OrderedJobs<SampleJob> jobs(workspace.pool, workspace.budget, encode,
                              [&](SampleJob& job) { output.write(job.encoded.view()); });
  for (size_t block = 0; block < profile.totals().block_count(); ++block) {
    jobs.next().block = block;
    jobs.submit();
  }
  jobs.drain();
}

}  // namespace traceconv::pprof_writer
