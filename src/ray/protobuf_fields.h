#pragma once

#include <cstdint>
#include <string_view>

// Include protozero only through this file, so that every file agrees on this setting.
#define PROTOZERO_USE_VIEW std::string_view
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

// Reads protobuf messages in place with protozero, where generated code would copy too much.
//
// The bytes come from the network, which gives three rules:
// - Match a field by tag_and_type() before reading it. protozero does not check the wire type.
// - Catch protozero::exception, which it throws on malformed bytes. The functions here do.
// - Read a bool with get_uint64(). In protozero 1.7, get_bool() reads past a truncated message.
namespace rayscope {

using protozero::pbf_reader;
using protozero::pbf_writer;

// Values to compare with pbf_reader::tag_and_type().
constexpr std::uint32_t varint_field(std::uint32_t number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::varint);
}
constexpr std::uint32_t fixed64_field(std::uint32_t number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::fixed64);
}
constexpr std::uint32_t bytes_field(std::uint32_t number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::length_delimited);
}

// Calls `visit` with the reader at each field, and skips the field if `visit` did not read it.
// Returns false if the message is malformed; the fields before the fault have then been visited.
template <typename Visit>
bool for_each_field(std::string_view message, const Visit& visit) try {
  for (pbf_reader field(message); field.next();) {
    const std::size_t unread = field.length();
    visit(field);
    if (field.length() == unread) field.skip();
  }
  return true;
} catch (const protozero::exception&) {
  return false;
}

// The value of the first field with this number. It is empty if none comes before a fault.
inline std::string_view find_bytes(std::string_view message, std::uint32_t number) try {
  pbf_reader field(message);
  return field.next(number, protozero::pbf_wire_type::length_delimited) ? field.get_view() : "";
} catch (const protozero::exception&) {
  return "";
}

// The value of the first field with this number. It is 0 if none comes before a fault.
inline std::uint64_t find_varint(std::string_view message, std::uint32_t number) try {
  pbf_reader field(message);
  return field.next(number, protozero::pbf_wire_type::varint) ? field.get_uint64() : 0;
} catch (const protozero::exception&) {
  return 0;
}

}  // namespace rayscope
