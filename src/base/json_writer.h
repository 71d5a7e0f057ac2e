#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace rayscope {

// Writes one JSON value with RapidJSON, without building a document first. Any bytes are accepted
// as text. The output is always valid UTF-8, and has no character that a terminal would obey.
class JsonWriter {
 public:
  JsonWriter();
  JsonWriter(JsonWriter&&) noexcept;
  JsonWriter& operator=(JsonWriter&&) noexcept;
  ~JsonWriter();

  JsonWriter& begin_object();
  JsonWriter& end_object();
  JsonWriter& begin_array();
  JsonWriter& end_array();
  JsonWriter& key(std::string_view name) { return text(name); }

  JsonWriter& text(std::string_view value);
  JsonWriter& integer(std::int64_t value);
  JsonWriter& number(double value);  // NaN and infinity become null
  JsonWriter& boolean(bool value) { return raw(value ? "true" : "false"); }
  JsonWriter& null() { return raw("null"); }
  // `json` must be one valid JSON value.
  JsonWriter& raw(std::string_view json);

  template <typename Range>
  JsonWriter& texts(const Range& values) {
    begin_array();
    for (const auto& value : values) text(value);
    return end_array();
  }

  // Returns what was written, and leaves the writer empty.
  std::string take();

 private:
  struct Output;
  std::unique_ptr<Output> out_;
};

}  // namespace rayscope
