#pragma once

#include <array>
#include <span>
#include <vector>

#include "base/json.h"

namespace rayscope {

enum class Format : std::uint8_t { Table, Json, Yaml, Csv, Jsonl };

inline constexpr std::array<std::string_view, 5> kFormatNames = {"table", "json", "yaml", "csv",
                                                                 "jsonl"};

// An empty text gives `fallback`, and so does "default", which Ray's CLI accepts.
Result<Format> parse_format(std::string_view text, Format fallback);

// These escape every character that a terminal would act on.
std::string json_line(const Json& value);
std::string pretty_json(const Json& value);
std::string to_yaml(const Json& value);

// From now on, tables and CSV have no line of column names.
void leave_out_headers();
bool has_headers();
// Empty if headers are left out.
std::string csv_header(const boost::json::array& names);

// Text that a spreadsheet would run as a formula gets a ' in front.
std::string csv_line(const boost::json::array& cells);

// Returns YAML for Format::Yaml, and otherwise indented JSON.
std::string document_in(Format format, const Json& value);
// `format` must not be Format::Table. `keys` are the columns for CSV.
std::string objects_in(Format format, const boost::json::array& objects,
                       const std::vector<std::string>& keys);

}  // namespace rayscope
