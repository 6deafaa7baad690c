// The text for a value in a pool: a class, a method, a thread, or anything else.
#pragma once

#include <string>
#include <string_view>

#include "readers/jfr/pools.h"

namespace traceconv::jfr {

struct MethodName {
  std::string function;    // "java.util.HashMap.get"
  std::string descriptor;  // Of Java methods only.
  std::string library;     // Of native functions only.
};

struct ThreadName {
  int64_t os_id = 0;
  int64_t java_id = 0;
  std::string name;
};

// Holds no state, so any thread may use it. All text is valid UTF-8.
class Names {
 public:
  Names(const Metadata& metadata, const Pools& pools, const TickClock& clock)
      : metadata_(metadata), pools_(pools), clock_(clock) {}

  // One item of the member.
  void append_item(const Member& member, ByteCursor& in, std::string& to, unsigned depth = 0) const;
  // Nothing for Pools::kNull.
  void append_entry(const Class& type, uint32_t entry, std::string& to, unsigned depth = 0) const;

  // Of the struct at `in`. Empty or 0 if it has no such member.
  std::string text_of(const Class& type, ByteCursor in, std::string_view member, unsigned depth = 0) const;
  int64_t integer_of(const Class& type, ByteCursor in, std::string_view member) const;

  MethodName method(const Class& type, ByteCursor in, unsigned depth = 0) const;
  ThreadName thread(const Class& type, ByteCursor in, unsigned depth = 0) const;

 private:
  void append_value(const Class& type, const Member& member, ByteCursor& in, std::string& to, unsigned depth) const;
  void append_struct(const Class& type, ByteCursor in, std::string& to, unsigned depth) const;

  const Metadata& metadata_;
  const Pools& pools_;
  const TickClock& clock_;
};

}  // namespace traceconv::jfr
