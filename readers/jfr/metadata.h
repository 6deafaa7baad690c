// The classes that a chunk declares: of its events, and of the values in its pools.
#pragma once

#include <tsl/robin_map.h>

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "converter/base/byte_cursor.h"
#include "converter/base/hash.h"
#include "readers/jfr/container.h"

namespace traceconv::jfr {

constexpr unsigned kDeepestValue = 16;

enum class Base : uint8_t { kStruct, kString, kBool, kByte, kFloat, kDouble, kChar, kShort, kInt, kLong };
enum class TimeUnit : uint8_t { kNone, kTickSpan, kTickTime, kScaled };

struct Class;

struct Member {
  std::string_view name;
  const Class* type = nullptr;
  bool is_key = false;  // Into the pool of its type.
  bool is_array = false;
  bool is_unsigned = false;
  bool is_address = false;
  TimeUnit unit = TimeUnit::kNone;
  int64_t scale_ns = 1;
};

struct Class {
  uint32_t index = 0;
  std::string_view name;
  std::string_view plain_name;  // Without the "com.oracle." of JDK 9 and 10.
  std::string category;
  Base base = Base::kStruct;
  std::vector<Member> members;
  uint32_t numbers = 0;  // If a value is so many numbers and nothing else.

  const Member* member(std::string_view wanted) const;
};

// Whether one item of the member is one number in the file.
inline bool is_number(const Member& member) { return member.is_key || member.type->base >= Base::kChar; }
// Of a member whose base is an integer: cut to its width, and times in nanoseconds.
int64_t read_integer(const Member& member, ByteCursor& in, const TickClock& clock);
void skip_value(const Class& type, ByteCursor& in, unsigned depth = 0);
void skip_member(const Member& member, ByteCursor& in, unsigned depth = 0);

class Metadata {
 public:
  // `in` starts at the record's list of strings.
  explicit Metadata(ByteCursor in);
  Metadata(const Metadata&) = delete;

  const Class* find(uint64_t id) const {
    const auto found = by_id_.find(id);
    return found == by_id_.end() ? nullptr : &classes_[found->second];
  }
  size_t class_count() const { return classes_.size(); }
  const Class& operator[](uint32_t index) const { return classes_[index]; }

  // Null if the chunk does not declare them.
  const Class* string_class = nullptr;
  const Class* thread_class = nullptr;
  const Class* stack_class = nullptr;

 private:
  class Parser;

  std::string text_;
  std::vector<Class> classes_;  // The first stands for all that are not declared.
  tsl::robin_map<uint64_t, uint32_t, NumberHash> by_id_;
};

// The chunks of one recorder mostly have the same metadata. Safe on any thread.
class MetadataCache {
 public:
  std::shared_ptr<const Metadata> read(const Input& input, Extent record);

 private:
  std::mutex mutex_;
  std::string latest_bytes_;
  std::shared_ptr<const Metadata> latest_;
};

}  // namespace traceconv::jfr
