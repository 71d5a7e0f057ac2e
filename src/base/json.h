#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/json_writer.h"
#include "base/result.h"

namespace rayscope {

using Json = boost::json::value;

// Also reads what Python writes and strict parsers refuse: invalid UTF-8 and unpaired surrogates
// become U+FFFD, and NaN and Infinity become null. Nesting is limited to 256 levels.
Result<Json> parse_json(std::string_view text);

void write_json(JsonWriter& out, const Json& value);
std::string to_json(const Json& value);

// These accept a value of any type. What is missing or has another type reads as null or empty.
const Json& member(const Json& object, std::string_view key);
const boost::json::array& elements(const Json& array);
const boost::json::object& members(const Json& object);
std::string_view text_of(const Json& value);
std::optional<double> number_of(const Json& value);
std::optional<std::int64_t> integer_of(const Json& value);

}  // namespace rayscope
