#pragma once

#include <optional>
#include <protozero/pbf_writer.hpp>
#include <string_view>

namespace traceconv::ir_writer {

// A protobuf message being written. Zeros and empty strings are left out; the `always` forms keep them.
class Message {
 public:
  explicit Message(std::string& to) : out_(to), to_(to) {}

  template <typename T>
  void number(int field, T value) {
    if (value != T{}) number_always(field, value);
  }
  template <typename T>
  void number_always(int field, T value) {
    out_.add_uint64(field, static_cast<uint64_t>(value));
  }
  template <typename T>
  void number(int field, const std::optional<T>& value) {
    if (value) number_always(field, *value);
  }

  void signed_number(int field, int64_t value) {
    if (value != 0) out_.add_sint64(field, value);
  }
  void signed_number(int field, const std::optional<int64_t>& value) {
    if (value) out_.add_sint64(field, *value);
  }
  void real_bits(int field, uint64_t bits) { out_.add_fixed64(field, bits); }

  void bytes(int field, std::string_view value) {
    if (!value.empty()) bytes_always(field, value);
  }
  void bytes_always(int field, std::string_view value) { out_.add_bytes(field, value.data(), value.size()); }

  // `fill` is given the nested message.
  template <typename Fill>
  void message(int field, Fill fill) {
    bool is_empty = false;
    {
      Message nested(*this, field);
      const size_t before = to_.size();
      fill(nested);
      is_empty = to_.size() == before;
    }
    if (is_empty) bytes_always(field, "");  // protozero drops an empty one.
  }

 private:
  Message(Message& parent, int field) : out_(parent.out_, field), to_(parent.to_) {}

  protozero::pbf_writer out_;
  const std::string& to_;
};

// Adds packed attributes as a repeated Attribute field.
void add_attributes(Message& message, int field, std::string_view packed);

}  // namespace traceconv::ir_writer
