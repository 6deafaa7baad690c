// The fields of an event that the kernel, trace-cmd or perf has printed.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "converter/base/string_index.h"
#include "converter/ir/catalog.h"
#include "readers/common/linux/sched.h"

namespace traceconv {

class TextFields {
 public:
  void clear() { fields_.clear(); }
  void add_text(std::string_view key, std::string_view text) { fields_.push_back({key, text}); }
  // A number if it looks like one, unless the key says that it is a name.
  void add(std::string_view key, std::string_view text);

  // "a=1 b=two words [c=3]". Text before the first key becomes the field `text`.
  void add_pairs(std::string_view body) { add_pairs(body, false); }
  // "fd: 3, buf: 7ffe0b", where all numbers are hex.
  void add_syscall_arguments(std::string_view body);
  void add_syscall_result(std::string_view body);
  // Whichever form the event of that name has. For switches and wakeups, see below.
  void add_payload(std::string_view event_name, std::string_view body);
  // Both take the kernel's spelling and trace-cmd's. With nothing as the result, the fields are still there.
  std::optional<SchedSwitch> add_switch(std::string_view body);
  std::optional<SchedWakeup> add_wakeup(std::string_view body);

  std::optional<int64_t> number(std::string_view key) const;
  std::string_view text(std::string_view key) const;

  // Appends the packed values, and returns the type of an event with that name and these fields.
  TypeId pack(std::string_view event_name, Catalog& catalog, Buffer& to);
  // The same, where all but the fields of the type is known. Its source name must tell it from others.
  TypeId pack(const RecordType& type, Catalog& catalog, Buffer& to);

 private:
  struct TextField {
    std::string_view key;
    std::string_view text;
    FieldKind kind = FieldKind::kString;
    uint64_t bits = 0;
  };

  // "0 (3, 7ffe0b, 200, 0, 0, 0)" or "0 = 512".
  void add_numbered_syscall(std::string_view body);
  template <typename MakeType>
  TypeId pack_as(std::string_view key, const MakeType& make_type, Catalog& catalog, Buffer& to);
  void add_pairs(std::string_view body, bool pid_follows_comm);
  bool add_short_task(std::string_view& text, const std::string_view (&keys)[3]);
  std::optional<SchedTask> task(const std::string_view (&keys)[3]) const;
  const TextField* find(std::string_view key) const;

  std::vector<TextField> fields_;
  Buffer shape_;
  StringIndex shapes_;
  std::vector<TypeId> types_;  // By index in shapes_.
};

}  // namespace traceconv
