#include "base/json_writer.h"

#include <cmath>

#include "base/format.h"
#include "base/rapidjson.h"
#include "base/text.h"

namespace rayscope {

struct JsonWriter::Output {
  using Utf8 = rapidjson::UTF8<>;
  using Buffer = rapidjson::GenericStringBuffer<Utf8, ThrowingAllocator>;

  ThrowingAllocator allocator;
  Buffer buffer{&allocator};
  rapidjson::Writer<Buffer, Utf8, Utf8, ThrowingAllocator> writer{buffer, &allocator};
};

JsonWriter::JsonWriter() : out_(std::make_unique<Output>()) {}
JsonWriter::JsonWriter(JsonWriter&&) noexcept = default;
JsonWriter& JsonWriter::operator=(JsonWriter&&) noexcept = default;
JsonWriter::~JsonWriter() = default;

JsonWriter& JsonWriter::begin_object() {
  out_->writer.StartObject();
  return *this;
}

JsonWriter& JsonWriter::end_object() {
  out_->writer.EndObject();
  return *this;
}

JsonWriter& JsonWriter::begin_array() {
  out_->writer.StartArray();
  return *this;
}

JsonWriter& JsonWriter::end_array() {
  out_->writer.EndArray();
  return *this;
}

JsonWriter& JsonWriter::text(std::string_view value) {
  out_->writer.String(value.empty() ? "" : value.data(), value.size());
  return *this;
}

JsonWriter& JsonWriter::integer(std::int64_t value) {
  out_->writer.Int64(value);
  return *this;
}

// fmt spells a number as Python, and so Ray, does: 1e+20 and 1e-07. RapidJSON does not.
JsonWriter& JsonWriter::number(double value) {
  if (!std::isfinite(value)) return null();
  const std::string digits = fmt::format("{}", value);
  return raw(digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits);
}

JsonWriter& JsonWriter::raw(std::string_view json) {
  out_->writer.RawValue(json.data(), json.size(), rapidjson::kObjectType);
  return *this;
}

std::string JsonWriter::take() {
  // RapidJSON escapes only the controls below U+0020, and passes invalid UTF-8 through.
  std::string json =
      escape_characters({out_->buffer.GetString(), out_->buffer.GetSize()}, [](char32_t c) {
        return c >= 0x7F && c < 0xA0 ? fmt::format("\\u{:04x}", std::uint32_t{c}) : "";
      });
  out_->buffer.Clear();
  out_->writer.Reset(out_->buffer);
  return json;
}

}  // namespace rayscope
