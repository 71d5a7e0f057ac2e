#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace rayscope {

// Each one has a spec in catalog.cc. The order here means nothing, and the values are not stored.
enum class Resource : std::uint8_t {
  Actors,
  Tasks,
  Objects,
  Nodes,
  Workers,
  PlacementGroups,
  Jobs,
  RuntimeEnvs,
  ClusterEvents,
  Processes,
  Findings,
  Datasets,
  Operators,
  Applications,
  Deployments,
  Replicas,
  TrainRuns,
  Ranks,
  Trials,
  Metrics,
  Stacks,  // those that the server's latest check used
  FindingReports,
  Checks,
  Drivers,  // every GCS job, for joins
  NodeUsage,
  NodeHealth,
  NodeVitals,
  Autoscaler,
};

enum class ColumnType : std::uint8_t {
  Text,
  Id,  // lower-case hex
  Enum,
  Bool,
  Int,
  Real,
  Bytes,
  Time,      // Unix milliseconds
  Duration,  // milliseconds
  Object,    // JSON text
  Array,     // JSON text
};

namespace column_flags {
// Shown only with --detail or --columns.
inline constexpr unsigned kDetail = 1U << 0U;
// Ray's own API does not have it.
inline constexpr unsigned kNotInRay = 1U << 1U;
// Computed by each query instead of stored.
inline constexpr unsigned kComputed = 1U << 2U;
// How Ray's own API spells the value.
inline constexpr unsigned kRayQuotes = 1U << 3U;
inline constexpr unsigned kRayFloat = 1U << 4U;
inline constexpr unsigned kRayZeroIfUnset = 1U << 5U;
inline constexpr unsigned kRayMaxIfUnset = 1U << 6U;
// A task column that is stored only as the input of others. It is left out of the catalog.
inline constexpr unsigned kInternal = 1U << 7U;
// Computed from the column of the same name in Resource::Processes.
inline constexpr unsigned kOfProcess = 1U << 8U;
// An Array of texts, where others have objects.
inline constexpr unsigned kOfTexts = 1U << 9U;

inline constexpr unsigned kExtra = kDetail | kNotInRay;
}  // namespace column_flags

// In a recording, the state of what was live when the cluster was last seen.
inline constexpr std::string_view kInterrupted = "INTERRUPTED";

struct Column {
  std::string_view name;
  ColumnType type;
  std::string_view help;
  unsigned flags = 0;
  std::vector<std::string_view> values;  // the values that an Enum may have
  std::optional<Resource> refers_to;     // the resource that an Id identifies

  bool has(unsigned flag) const { return (flags & flag) != 0; }
  bool is_json() const { return type == ColumnType::Object || type == ColumnType::Array; }
  bool is_number() const {
    return type == ColumnType::Int || type == ColumnType::Bytes || type == ColumnType::Time ||
           type == ColumnType::Duration || type == ColumnType::Real;
  }
};

std::string_view type_name(ColumnType type);

// Bools are 0 and 1. Doubles occur in Real columns, in filters and in what users' SQL gives.
using Value = std::variant<std::monostate, std::int64_t, double, std::string>;
using Row = std::vector<Value>;

inline std::string_view text_in(const Value& value) {
  const auto* text = std::get_if<std::string>(&value);
  return text != nullptr ? std::string_view(*text) : std::string_view();
}

inline std::optional<double> number_in(const Value& value) {
  if (const auto* real = std::get_if<double>(&value)) return *real;
  const auto* integer = std::get_if<std::int64_t>(&value);
  return integer != nullptr ? std::optional(static_cast<double>(*integer)) : std::nullopt;
}

inline std::optional<std::int64_t> integer_in(const Value& value) {
  const auto* integer = std::get_if<std::int64_t>(&value);
  return integer != nullptr ? std::optional(*integer) : std::nullopt;
}

}  // namespace rayscope
