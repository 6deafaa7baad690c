#include "readers/pprof/sniff.h"

#include <array>

#include "readers/pprof/fields.h"

namespace traceconv::pprof {
namespace {

// For each field of a profile that is a message, how many fields that has.
int fields_in(int profile_field) {
  switch (profile_field) {
    case schema::Profile::kColumnsFieldNumber:
    case schema::Profile::kPeriodColumnFieldNumber:
      return schema::Column::kUnitTextFieldNumber;
    case schema::Profile::kSamplesFieldNumber:
      return schema::Sample::kLabelsFieldNumber;
    case schema::Profile::kMappingsFieldNumber:
      return schema::Mapping::kHasInlinesFieldNumber;
    case schema::Profile::kLocationsFieldNumber:
      return schema::Location::kIsSharedFieldNumber;
    case schema::Profile::kFunctionsFieldNumber:
      return schema::Function::kStartLineFieldNumber;
    default:
      return 0;
  }
}

// Whether the field is a message of a profile, with nothing in it that such a message lacks.
bool is_profile_message(const ProfileField& field) {
  const int highest = fields_in(field.number);
  if (highest == 0 || field.type != WireType::kSized || field.body.empty()) return false;
  const bool has_only_numbers =
      field.number != schema::Profile::kSamplesFieldNumber && field.number != schema::Profile::kLocationsFieldNumber;
  for (ByteCursor in = field.body; !in.empty();) {
    const ProfileField inner = read_field(in);
    if (inner.number > highest || (has_only_numbers && inner.type != WireType::kVarint)) return false;
  }
  return true;
}

bool has_gperftools_header(std::string_view head, size_t word_size, ByteOrder order) {
  if (head.size() < 3 * word_size) return false;
  ByteCursor in(head, {}, order);
  return in.word(word_size, "count") == 0 && in.word(word_size, "header size") == 3 &&
         in.word(word_size, "version") <= 1;
}

}  // namespace

Match sniff_profile(std::string_view head) {
  size_t messages = 0;
  size_t others = 0;
  bool only_columns = true;  // A Perfetto trace is nothing but field 1 too.
  bool has_strings = false;
  try {
    for (ByteCursor in(head, {}); !in.empty();) {
      const ProfileField field = read_field(in);
      only_columns &= field.number == schema::Profile::kColumnsFieldNumber;
      if (field.number == schema::Profile::kStringsFieldNumber) {
        if (!std::exchange(has_strings, true) && field.bytes().empty()) ++messages;
      } else if (is_profile_message(field)) {
        ++messages;
      } else if (fields_in(field.number) != 0 || field.number > schema::Profile::kDocUrlTextFieldNumber) {
        ++others;
      }
    }
  } catch (const InputError&) {
    ++others;  // The head may end inside a field.
  }
  return only_columns || messages < others || messages == 0 ? Match::kNo : Match::kLikely;
}

std::string_view legacy_format_of(std::string_view head) {
  for (const ByteOrder order : {ByteOrder::kLittle, ByteOrder::kBig}) {
    if (has_gperftools_header(head, 8, order) || has_gperftools_header(head, 4, order)) return "gperftools CPU profile";
  }
  if (head.starts_with("heap profile:") || head.starts_with("heap_v2/")) return "gperftools-style text heap profile";
  constexpr std::array<std::string_view, 6> kStarts{"--- contention",
                                                    "--- mutex:",
                                                    "--- heapz",
                                                    "--- threadz",
                                                    "goroutine profile: total",
                                                    "threadcreate profile: total"};
  for (const std::string_view start : kStarts) {
    if (head.starts_with(start)) return "text profile";
  }
  return {};
}

}  // namespace traceconv::pprof
