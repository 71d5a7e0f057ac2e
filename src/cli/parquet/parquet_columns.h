#pragma once

#include <span>

#include "base/json_writer.h"
#include "model/column.h"

namespace rayscope {

// python/rayscope/_parquet/tables.py has the Arrow type of each.
enum class ParquetType : std::uint8_t {
  Text,
  Bool,
  Integer,
  Real,
  Timestamp,
  JsonText,
  TextList,
  RealList,
  TextMap,
  RealMap,
  IntegerMap,
};

struct ParquetColumn {
  std::string_view name;
  ParquetType type;
};

// The types follow from the columns alone, and never from values, so all runs have one schema.
std::vector<ParquetColumn> parquet_columns(std::span<const Column> columns);

// Writes an object from each column's name to that of its type.
void write_parquet_schema(JsonWriter& out, std::span<const ParquetColumn> columns);

// Writes a row as the object that Arrow's JSON reader takes for it. Lists and maps are JSON text in
// `row`.
void write_parquet_row(JsonWriter& out, std::span<const ParquetColumn> columns, const Row& row);

}  // namespace rayscope
