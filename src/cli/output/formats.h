#pragma once

#include <array>
#include <span>
#include <vector>

#include "base/json.h"

namespace rayscope {

enum class Format : std::uint8_t { Table, Json, Yaml, Csv, Jsonl };

inline constexpr std::array<std::string_view, 5> kFormatNames = {"table", "json", "yaml", "csv",
                                                                 "jsonl"};

// Empty, and Ray's "default", give `fallback`.
Result<Format> parse_format(std::string_view text, Format fallback);

// None of these leaves a character in that a terminal would act on.
std::string json_line(const Json& value);
std::string pretty_json(const Json& value, std::size_t indent = 0);
std::string to_yaml(const Json& value);

// One line. Text that a spreadsheet would run as a formula gets a ' in front.
std::string csv_line(const boost::json::array& cells);

// As JSON, or as YAML.
std::string document_in(Format format, const Json& value);
// In any format but a table. `keys` are the columns of CSV.
std::string objects_in(Format format, const boost::json::array& objects,
                       const std::vector<std::string>& keys);

}  // namespace rayscope
