// pprof files are read twice, because the tables that samples refer to mostly come after them.
#include "readers/pprof/format.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/ir/attributes.h"
#include "converter/ir/conventions.h"
#include "readers/pprof/header.h"
#include "readers/pprof/sniff.h"

namespace traceconv::pprof {
namespace {

constexpr LossKind kCutShort{"pprof.cut_short", "the profile is cut short or damaged; skipped the rest",
                             Severity::kDamage};
constexpr LossKind kBadEntry{"pprof.bad_entry", "skipped damaged samples or table entries", Severity::kDamage};

class ProfileReader {
 public:
  ProfileReader(Input& input, TraceBuilder& trace) : input_(input), trace_(trace), tables_(trace) {}

  void read() {
    input_.make_seekable();
    read_tables();
    std::vector<RecordType> columns = header_.column_types(tables_);
    main_column_ = choose_main_column(columns);
    columns[main_column_].is_main = true;
    TraceInfo& info = trace_.catalog.info;
    for (const RecordType& column : columns) info.list_sample_type(types_.emplace_back(trace_.catalog.intern(column)));
    header_.describe(tables_, info, trace_.losses);
    track_ = trace_.threads.global_track();
    read_samples();
  }

 private:
  void read_tables() {
    FieldStream fields(input_);
    for (uint64_t offset = 0; const std::optional<ProfileField> field = fields.next(); offset = fields.offset()) {
      if (field->number == schema::Profile::kSamplesFieldNumber) continue;
      const bool is_table = field->number >= schema::Profile::kMappingsFieldNumber &&
                            field->number <= schema::Profile::kStringsFieldNumber;
      bool is_new = true;
      try {
        if (is_table) {
          is_new = tables_.add(*field);
        } else {
          header_.add(*field, trace_.losses);
        }
      } catch (const InputError& error) {
        trace_.losses.add(kBadEntry, input_.place(offset), 1, error.cause());
      }
      if (!is_new) {
        throw InputError(input_.place(offset),
                         "an id is used twice; if profiles were joined into this file, give them as separate inputs");
      }
    }
    if (header_.column_count() == 0) {
      throw InputError(input_.place(fields.offset()),
                       "not a pprof profile: " + (fields.fault().empty() ? "it has no sample types" : fields.fault()));
    }
    if (!fields.fault().empty()) trace_.losses.add(kCutShort, input_.place(fields.offset()), 1, fields.fault());
  }

  void read_samples() {
    FieldStream fields(input_);
    for (uint64_t offset = 0; const std::optional<ProfileField> field = fields.next(); offset = fields.offset()) {
      if (field->number != schema::Profile::kSamplesFieldNumber) continue;
      input_.set_progress(offset);
      try {
        parse_sample(field->bytes());
      } catch (const InputError& error) {
        trace_.losses.add(kBadEntry, input_.place(offset), 1, error.cause());
        continue;
      }
      add_rows();
    }
  }

  void parse_sample(ByteCursor in) {
    stack_.clear();
    values_.clear();
    labels_.clear();
    while (!in.empty()) {
      const ProfileField field = read_field(in);
      if (field.number == schema::Sample::kLocationIdsFieldNumber) {
        field.for_each_integer([this](uint64_t id) {
          if (stack_.size() <= kMaxStackDepth) stack_.push_back(tables_.frame(id));  // The chunk counts a cut.
        });
      } else if (field.number == schema::Sample::kValuesFieldNumber) {
        field.for_each_integer([&](uint64_t value) {
          if (values_.size() == types_.size()) in.fail("a sample has more values than there are sample types");
          values_.push_back(value);
        });
      } else if (field.number == schema::Sample::kLabelsFieldNumber) {
        parse_label(field.bytes());
      } else {
        trace_.losses.add(kUnknownField, field.body.place());
      }
    }
    if (values_.size() != types_.size()) {
      in.fail(fmt::format("a sample has {} values for {} sample types", values_.size(), types_.size()));
    }
  }

  // A label without text, number or unit is none to pprof.
  void parse_label(const ByteCursor& in) {
    constexpr size_t kMaxLabelBytes = size_t{64} << 10;
    const Numbers label = read_numbers(in, schema::Label::kUnitTextFieldNumber, trace_.losses);
    const std::string_view key = tables_.text(label[schema::Label::kKeyTextFieldNumber]);
    const std::string_view text = tables_.text(label[schema::Label::kValueTextFieldNumber]);
    const std::string_view unit = tables_.text(label[schema::Label::kUnitTextFieldNumber]);
    const auto number = static_cast<int64_t>(label[schema::Label::kNumberFieldNumber]);
    if (labels_.size() + key.size() + text.size() + unit.size() > kMaxLabelBytes)
      in.fail("a sample has more than 64 KiB of labels");
    if (!text.empty()) {
      add_attribute(labels_, AttributeKind::kLabel, key).string(text);
    } else if (number != 0 || !unit.empty()) {
      add_attribute(labels_, AttributeKind::kLabel, key).integer(number);
      if (!unit.empty()) add_attribute(labels_, AttributeKind::kProperty, kLabelUnit).string(unit);
    }
  }

  // The column that --event or --weight names, or else the default one. If that is all zeros, the first that is not.
  size_t choose_main_column(const std::vector<RecordType>& columns) {
    const FormatOptions& options = trace_.options;
    const auto rank = [&](size_t column) {
      const std::string& name = columns[column].name;
      return std::pair(std::count(options.events.begin(), options.events.end(), name) != 0, name == options.weight);
    };
    size_t best = header_.default_column(tables_);
    for (size_t column = 0; column < columns.size(); ++column) {
      if (rank(column) > rank(best)) best = column;
    }
    return rank(best) == std::pair(false, false) ? column_with_values(best) : best;
  }

  // Stops at the first value in the `preferred` column, which is nearly always in the first sample.
  size_t column_with_values(size_t preferred) {
    size_t first = header_.column_count();
    bool is_found = false;
    FieldStream fields(input_);
    for (std::optional<ProfileField> field; !is_found && (field = fields.next());) {
      if (field->number != schema::Profile::kSamplesFieldNumber) continue;
      try {
        size_t column = 0;
        for (ByteCursor in = field->bytes(); !in.empty();) {
          const ProfileField part = read_field(in);
          if (part.number != schema::Sample::kValuesFieldNumber) continue;
          part.for_each_integer([&](uint64_t value) {
            if (value != 0) first = std::min(first, column);
            is_found |= value != 0 && column == preferred;
            ++column;
          });
        }
      } catch (const InputError&) {
        continue;  // read_samples() counts it.
      }
    }
    return is_found || first == header_.column_count() ? preferred : first;
  }

  // The main column's row stands for the sample. The others have a row only where they are not 0.
  void add_rows() {
    for (size_t column = 0; column < types_.size(); ++column) {
      const bool is_counted = column == main_column_;
      if (!is_counted && values_[column] == 0) continue;
      const auto flags = static_cast<uint8_t>(Event::kHasValue | (is_counted ? 0 : Event::kDerived));
      trace_.add(
          {.value = values_[column], .type = types_[column], .track = track_, .kind = Kind::kSample, .flags = flags},
          {.stack = stack_, .attributes = labels_.view()});
    }
  }

  Input& input_;
  TraceBuilder& trace_;
  Tables tables_;
  Header header_;
  std::vector<TypeId> types_;
  size_t main_column_ = 0;
  TrackId track_ = TrackId::kNone;

  std::vector<FrameId> stack_;
  std::vector<uint64_t> values_;
  Buffer labels_;
};

void read_pprof(Input& input, TraceBuilder& trace) {
  if (const std::string_view legacy = legacy_format_of(input.head()); !legacy.empty()) {
    throw InputError(
        input.name(),
        fmt::format("this is a legacy {}, not pprof's protobuf format; `go tool pprof -proto` converts it", legacy));
  }
  ProfileReader(input, trace).read();
}

Match sniff_pprof(const Input& input, const FormatOptions& /*options*/) {
  return legacy_format_of(input.head()).empty() ? sniff_profile(input.head()) : Match::kSure;
}

}  // namespace

ReaderFormat reader_format() {
  return {.name = "pprof", .summary = "profiles in pprof's protobuf format", .sniff = sniff_pprof, .read = read_pprof};
}

}  // namespace traceconv::pprof
