#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/resource.h"

namespace rayscope {

inline constexpr std::int64_t kDefaultPageRows = 100;
inline constexpr std::int64_t kMaxPageRows = 10'000;

enum class Operator : std::uint8_t {
  Equal,
  NotEqual,
  Less,
  LessOrEqual,
  Greater,
  GreaterOrEqual,
  Matches,
  NotMatches,
};

std::string_view symbol_of(Operator op);

struct Filter {
  const Column* column = nullptr;
  Operator op = Operator::Equal;
  // = matches any of the values and != matches none of them. Other operators have one value.
  // Null stands for "null or empty".
  std::vector<Value> values;
  std::string member;  // a key inside an Object column
};

struct SortKey {
  const Column* column = nullptr;
  bool descending = false;
};

// The rows that an answer is about.
struct Selection {
  const ResourceSpec* spec = nullptr;
  std::vector<Filter> filters;  // all must hold

  // Adds a filter. The value is not parsed.
  Selection& where(std::string_view column, Operator op, Value value);
  bool mentions(std::string_view column) const;
};

// Selects the rows that are live, or those that have ended.
Selection with_liveness(Resource resource, bool live);

struct Query {
  Selection selection;
  std::vector<const Column*> columns;
  std::vector<SortKey> sort;  // ties, and no sort at all, go newest first
  std::int64_t limit = kDefaultPageRows;
};

// "state=FAILED,RUNNING", "duration>30s", "name~^train", "labels.zone=a".
Result<Filter> parse_filter(const ResourceSpec& spec, std::string_view expression);

// With `lists` off, a comma in `value` is part of the value and does not separate values.
Result<Filter> make_filter(const ResourceSpec& spec, std::string_view key, Operator op,
                           std::string_view value, bool lists = true);

// Whether its value is a time such as "03:12", which stays a text until the day is known.
bool has_time_of_day(const Filter& filter);
// Checks a filter, and adds this process's zone to its time, for a server whose own may differ.
Result<std::string> with_local_times(const ResourceSpec& spec, const std::string& expression);

// "name,-duration" or "duration:desc".
Result<std::vector<SortKey>> parse_sort(const ResourceSpec& spec, std::string_view text);
Result<std::vector<const Column*>> parse_columns(const ResourceSpec& spec, std::string_view text);

// Every column that has none of `excluded_flags`.
std::vector<const Column*> columns_without(const ResourceSpec& spec, unsigned excluded_flags);
std::vector<const Column*> columns_named(const ResourceSpec& spec,
                                         const std::vector<std::string_view>& names);

}  // namespace rayscope
