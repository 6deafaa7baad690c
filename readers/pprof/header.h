#pragma once

#include <vector>

#include "readers/pprof/tables.h"

namespace traceconv::pprof {

// What a profile says about itself: its columns, period, time and comments.
class Header {
 public:
  static constexpr size_t kMaxColumns = 1024;

  // Takes a top-level field that is neither a sample nor part of Tables.
  void add(const ProfileField& field, Losses& losses);

  size_t column_count() const { return columns_.size(); }
  size_t default_column(Tables& tables) const;
  // A type for each column. None is the main one yet.
  std::vector<RecordType> column_types(Tables& tables) const;
  void describe(Tables& tables, TraceInfo& info, Losses& losses) const;

 private:
  std::vector<Numbers> columns_;
  Numbers period_column_{};
  std::vector<uint64_t> comments_;
  std::array<uint64_t, schema::Profile::kDocUrlTextFieldNumber + 1> numbers_{};  // By field.
};

}  // namespace traceconv::pprof
