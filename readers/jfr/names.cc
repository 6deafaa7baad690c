#include "readers/jfr/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "readers/jfr/wire.h"

namespace traceconv::jfr {
namespace {

// Values refer to one another in circles. A name is at most this many steps away.
constexpr unsigned kDeepestName = 8;
constexpr size_t kLongestListing = 2000;

// "[[I" is int[][], and "[Ljava/lang/String;" is java.lang.String[].
std::string as_in_source(std::string name) {
  constexpr std::pair<std::string_view, std::string_view> kPrimitives[] = {
      {"Z", "boolean"}, {"B", "byte"}, {"C", "char"},  {"S", "short"},
      {"I", "int"},     {"J", "long"}, {"F", "float"}, {"D", "double"}};
  std::ranges::replace(name, '/', '.');
  const size_t dimensions = name.find_first_not_of('[');
  if (dimensions == 0 || dimensions == std::string::npos) return name;
  const std::string_view item = std::string_view(name).substr(dimensions);
  std::string array(item.starts_with('L') && item.ends_with(';') ? item.substr(1, item.size() - 2) : "");
  for (const auto& [letter, primitive] : kPrimitives) {
    if (item == letter) array = primitive;
  }
  if (array.empty()) return name;
  for (size_t i = 0; i < dimensions; ++i) array += "[]";
  return array;
}

// Moves `in` to the member.
const Member* seek_member(const Class& type, ByteCursor& in, std::string_view name) {
  const Member* wanted = type.member(name);
  if (wanted == nullptr || wanted->is_array) return nullptr;
  for (const Member* before = type.members.data(); before != wanted; ++before) skip_member(*before, in);
  return wanted;
}

}  // namespace

void Names::append_item(const Member& member, ByteCursor& in, std::string& to, unsigned depth) const {
  if (!member.is_key) return append_value(*member.type, member, in, to, depth);
  append_entry(*member.type, pools_.find(*member.type, read_number(in, "a key")), to, depth);
}

void Names::append_entry(const Class& type, uint32_t entry, std::string& to, unsigned depth) const {
  if (entry == Pools::kNull) return;
  if (depth >= kDeepestName) return void(to += "...");
  Buffer scratch;
  ByteCursor in = pools_.value(entry, scratch);
  if (type.base == Base::kStruct) return append_struct(type, in, to, depth + 1);
  append_value(type, {.name = {}, .type = &type}, in, to, depth + 1);
}

void Names::append_value(const Class& type, const Member& member, ByteCursor& in, std::string& to,
                         unsigned depth) const {
  switch (type.base) {
    case Base::kStruct: {
      const ByteCursor value = in;
      skip_value(type, in);
      return depth >= kDeepestName ? void(to += "...") : append_struct(type, value, to, depth + 1);
    }
    case Base::kString:
      if (const std::optional<uint64_t> key = read_string(in, to))
        append_entry(type, pools_.find(type, *key), to, depth);
      return;
    case Base::kBool:
      return void(to += in.read<uint8_t>("a field") != 0 ? "true" : "false");
    case Base::kFloat:
      return void(to += fmt::to_string(byte_swap(in.read<float>("a field"))));
    case Base::kDouble:
      return void(to += fmt::to_string(byte_swap(in.read<double>("a field"))));
    default:
      const int64_t value = read_integer(member, in, clock_);
      to += member.is_address ? fmt::format("{:#x}", static_cast<uint64_t>(value)) : fmt::to_string(value);
  }
}

void Names::append_struct(const Class& type, ByteCursor in, std::string& to, unsigned depth) const {
  if (type.name == "java.lang.Class") return void(to += as_in_source(text_of(type, in, "name", depth)));
  if (type.members.size() == 1 && !type.members[0].is_array) return append_item(type.members[0], in, to, depth);
  if (&type == metadata_.thread_class) return void(to += thread(type, in, depth).name);
  if (type.name.ends_with(".types.Method")) return void(to += method(type, in, depth).function);
  if (type.member("name") != nullptr) {
    const std::string name = text_of(type, in, "name", depth);
    return void(to += name.empty() ? text_of(type, in, "type", depth) : name);  // A class loader may have only that.
  }
  to += '{';
  for (const Member& member : type.members) {
    if (to.size() > kLongestListing) return void(to += "...}");
    to.append(&member == type.members.data() ? "" : ", ").append(member.name).append("=");
    for (uint64_t left = member.is_array ? read_count(in, "an array") : 1; left != 0; --left) {
      if (to.size() > kLongestListing) return void(to += "...}");
      append_item(member, in, to, depth);
      if (left != 1) to += ' ';
    }
  }
  to += '}';
}

std::string Names::text_of(const Class& type, ByteCursor in, std::string_view member, unsigned depth) const {
  std::string text;
  if (const Member* found = seek_member(type, in, member)) append_item(*found, in, text, depth);
  return text;
}

int64_t Names::integer_of(const Class& type, ByteCursor in, std::string_view member) const {
  const Member* found = seek_member(type, in, member);
  return found != nullptr && !found->is_key && is_number(*found) ? read_integer(*found, in, clock_) : 0;
}

MethodName Names::method(const Class& type, ByteCursor in, unsigned depth) const {
  MethodName method{text_of(type, in, "name", depth), text_of(type, in, "descriptor", depth), {}};
  const std::string owner = text_of(type, in, "type", depth);
  // async-profiler gives native and kernel functions a descriptor that Java has not, and their library as the class.
  if (method.descriptor.ends_with(")L;") || owner.empty()) {
    method.descriptor.clear();
    method.library = owner;
  } else {
    method.function.insert(0, owner + '.');
  }
  return method;
}

ThreadName Names::thread(const Class& type, ByteCursor in, unsigned depth) const {
  ThreadName thread{integer_of(type, in, "osThreadId"), integer_of(type, in, "javaThreadId"),
                    text_of(type, in, "javaName", depth)};
  if (thread.name.empty()) thread.name = text_of(type, in, "osName", depth);
  if (thread.name.empty() && thread.os_id == 0 && thread.java_id != 0)
    thread.name = fmt::format("virtual thread {}", thread.java_id);
  return thread;
}

}  // namespace traceconv::jfr
