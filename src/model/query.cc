#include "model/query.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

namespace rayscope {
namespace {

constexpr std::size_t kMaxFilterBytes = 32768;
constexpr std::size_t kMaxFilterValues = 500;
constexpr std::size_t kMaxListedColumns = 64;

// The first match wins, so longer spellings come first.
constexpr std::array<std::pair<std::string_view, Operator>, 11> kSpellings = {{
    {"!=", Operator::NotEqual},
    {"!~", Operator::NotMatches},
    {"<=", Operator::LessOrEqual},
    {">=", Operator::GreaterOrEqual},
    {"=~", Operator::Matches},
    {"==", Operator::Equal},
    {"<>", Operator::NotEqual},
    {"=", Operator::Equal},
    {"<", Operator::Less},
    {">", Operator::Greater},
    {"~", Operator::Matches},
}};

std::string_view strip_pair(std::string_view text, std::string_view pairs) {
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    if (text.size() >= 2 && text.front() == pairs[i] && text.back() == pairs[i + 1]) {
      return text.substr(1, text.size() - 2);
    }
  }
  return text;
}

std::string_view unquote(std::string_view text) {
  return strip_pair(trim(text), "\"\"''");
}

Result<Value> parse_enum(const Column& column, std::string_view text) {
  for (const std::string_view known : column.values) {
    if (equals_ignoring_case(known, text)) return Value(std::string(known));
  }
  return invalid("{} is not a value of {}. {}", quote(text), column.name,
                 suggest(text, column.values));
}

// `key` is the column as typed: "duration_ms>500" names its unit, "duration>500" does not.
Result<Value> parse_value(const Column& column, std::string_view key, std::string_view text) {
  const auto expected = [&](std::string_view what) {
    return invalid("{} takes {}, not {}.", column.name, what, quote(text));
  };
  switch (column.type) {
    case ColumnType::Enum:
      return parse_enum(column, text);
    case ColumnType::Bool:
      if (const auto flag = parse_bool(text)) return Value(std::int64_t{*flag});
      if (column.name == "is_alive" && (to_lower(text) == "alive" || to_lower(text) == "dead")) {
        return Value(std::int64_t{to_lower(text) == "alive"});
      }
      return expected("true or false");
    case ColumnType::Int:
      if (const auto number = parse_int(text)) return Value(*number);
      return expected("a whole number");
    case ColumnType::Real:
      if (const auto number = parse_double(text)) return Value(*number);
      return expected("a number");
    case ColumnType::Bytes:
      if (const auto bytes = parse_size_bytes(text)) return Value(*bytes);
      return expected("a size such as 512, 10MB or 1.5GiB");
    case ColumnType::Duration:
      if (const auto ms = parse_duration_ms(text)) return Value(*ms);
      if (const auto ms = parse_double(text); ms && (*ms == 0 || to_lower(key).ends_with("ms"))) {
        return Value(*ms);
      }
      return expected("a duration with a unit, such as 500ms, 30s or 1h30m");
    case ColumnType::Time:
      if (const auto ms = parse_double(text)) return Value(*ms);
      if (const auto ms = parse_time_ms(text, unix_ms())) return Value(*ms);
      // Only the cluster knows which day is meant.
      if (parse_time_span(text, unix_ms(), unix_ms())) return Value(std::string(text));
      return expected("a time such as 08:30, '2026-01-31 08:30', '5m ago' or Unix milliseconds");
    default:
      return Value(std::string(text));
  }
}

// Inside an object the type is unknown, so the text is tried as a number and as text.
std::vector<Value> member_values(std::string_view text, bool ordered) {
  std::vector<Value> values;
  if (const auto number = parse_size_bytes(text)) values.emplace_back(*number);
  if (text == "true" || text == "false") values.emplace_back(std::int64_t{text == "true"});
  if (!ordered || values.empty()) values.emplace_back(std::string(text));
  return values;
}

// "a,b","say ""hi""" as in CSV: each value is taken exactly.
std::optional<std::vector<std::string>> quoted_list(std::string_view text) {
  static const RE2 kItem(R"re(\s*"((?:[^"]|"")*)"\s*(?:,|$))re", RE2::Latin1);
  re2::StringPiece rest(text.data(), text.size());
  std::vector<std::string> values;
  for (std::string value; !rest.empty() && RE2::Consume(&rest, kItem, &value);)
    values.push_back(replace_all(value, "\"\"", "\""));
  return rest.empty() && !values.empty() ? std::optional(values) : std::nullopt;
}

std::vector<std::string> alternatives(const Column& column, std::string_view text) {
  if (auto exact = quoted_list(strip_pair(trim(text), "()[]"))) return *std::move(exact);
  std::vector<std::string_view> parts = split(strip_pair(trim(text), "()[]"), ',');
  std::ranges::transform(parts, parts.begin(), unquote);
  if (parts.size() > 1) std::erase(parts, "");
  // Free text may hold commas, quotes or brackets of its own.
  if (column.type == ColumnType::Text || column.is_json() || parts.empty()) {
    if (std::ranges::count(parts, text) == 0) parts.push_back(text);
  }
  return {parts.begin(), parts.end()};
}

Status check_pattern(std::string_view pattern) {
  const RE2 compiled({pattern.data(), pattern.size()}, RE2::Quiet);
  if (compiled.ok()) return {};
  return invalid("{} is not a regular expression ({}).", quote(pattern), quote(compiled.error()));
}

template <typename Item, typename Parse>
Result<std::vector<Item>> parse_list(std::string_view text, Parse parse) {
  std::vector<Item> items;
  for (const std::string_view part : split(text, ',')) {
    if (trim(part).empty()) continue;
    TRY_ASSIGN(items.emplace_back(), parse(trim(part)));
    if (items.size() > kMaxListedColumns)
      return invalid("name at most {} columns.", kMaxListedColumns);
  }
  return items;
}

}  // namespace

std::string_view symbol_of(Operator op) {
  switch (op) {
    case Operator::Equal:
      return "=";
    case Operator::NotEqual:
      return "!=";
    case Operator::Less:
      return "<";
    case Operator::LessOrEqual:
      return "<=";
    case Operator::Greater:
      return ">";
    case Operator::GreaterOrEqual:
      return ">=";
    case Operator::Matches:
      return "~";
    case Operator::NotMatches:
      return "!~";
  }
  throw std::logic_error("not an operator");
}

Selection& Selection::where(std::string_view column, Operator op, Value value) {
  filters.push_back({&spec->column(column), op, {std::move(value)}});
  return *this;
}

Selection with_liveness(Resource resource, bool live) {
  return Selection{&spec_of(resource)}.where("live", Operator::Equal, std::int64_t{live});
}

bool Selection::mentions(std::string_view column) const {
  return std::ranges::any_of(filters,
                             [&](const Filter& filter) { return filter.column->name == column; });
}

Result<Filter> parse_filter(const ResourceSpec& spec, std::string_view expression) {
  static const RE2 kIn(R"((?is)\s*([^\s=<>!~]+)\s+(not\s+)?in\s+(.*))");
  std::string key;
  std::string negated;
  std::string list;
  if (RE2::FullMatch({expression.data(), expression.size()}, kIn, &key, &negated, &list)) {
    return make_filter(spec, key, negated.empty() ? Operator::Equal : Operator::NotEqual, list);
  }
  const std::size_t at = expression.find_first_of("=<>!~");
  for (const auto& [spelling, op] : kSpellings) {
    if (at == 0 || at == std::string_view::npos || !expression.substr(at).starts_with(spelling))
      continue;
    std::string_view value = expression.substr(at + spelling.size());
    if (expression[at - 1] == ' ') value = trim(value);
    return make_filter(spec, expression.substr(0, at), op, value);
  }
  return invalid(
      "{} is not a filter. Write COLUMN, one of = != < <= > >= ~ !~, and a value, in quotes for "
      "the shell: 'duration>30s'.",
      quote(expression));
}

Result<Filter> make_filter(const ResourceSpec& spec, std::string_view key, Operator op,
                           std::string_view value, bool lists) {
  if (value.size() > kMaxFilterBytes)
    return invalid("a filter may have {} bytes.", kMaxFilterBytes);
  Filter filter{.op = op};
  key = trim(key);
  const std::size_t dot = key.find('.');
  TRY_ASSIGN(filter.column, spec.resolve(key.substr(0, dot)));
  if (dot != std::string_view::npos) {
    filter.member = key.substr(dot + 1);
    if (filter.column->type != ColumnType::Object || filter.member.empty() ||
        filter.member.find('"') != std::string::npos) {
      return invalid("{} is not a key inside an object column.", quote(key));
    }
  }
  if (op == Operator::Matches || op == Operator::NotMatches) {
    TRY(check_pattern(value));
    filter.values.emplace_back(std::string(value));
    return filter;
  }
  const bool ordered = op != Operator::Equal && op != Operator::NotEqual;
  const std::vector<std::string> texts =
      lists && !ordered ? alternatives(*filter.column, value)
                        : std::vector{std::string(ordered ? unquote(value) : value)};
  if (texts.size() > kMaxFilterValues)
    return invalid("a filter may list {} values.", kMaxFilterValues);
  for (const std::string_view text : texts) {
    if (text.empty() && !ordered) {
      filter.values.emplace_back();
    } else if (!filter.member.empty()) {
      std::ranges::move(member_values(text, ordered), std::back_inserter(filter.values));
    } else {
      TRY_ASSIGN(filter.values.emplace_back(), parse_value(*filter.column, key, text));
    }
  }
  if (has_time_of_day(filter) && (op == Operator::NotEqual || filter.values.size() > 1))
    return invalid("a time of day goes with one of = < <= > >=, and not in a list.");
  return filter;
}

bool has_time_of_day(const Filter& filter) {
  return filter.column->type == ColumnType::Time && filter.op != Operator::Matches &&
         filter.op != Operator::NotMatches &&
         std::ranges::any_of(filter.values,
                             [](const Value& value) { return !text_in(value).empty(); });
}

Result<std::string> with_local_times(const ResourceSpec& spec, const std::string& expression) {
  TRY_ASSIGN(const Filter filter, parse_filter(spec, expression));
  if (filter.column->type != ColumnType::Time || filter.op == Operator::Matches ||
      filter.op == Operator::NotMatches)
    return expression;
  const std::size_t value_at = expression.find_last_of("=<>") + 1;
  return expression.substr(0, value_at) +
         with_local_zone(unquote(std::string_view(expression).substr(value_at)));
}

Result<std::vector<SortKey>> parse_sort(const ResourceSpec& spec, std::string_view text) {
  return parse_list<SortKey>(text, [&](std::string_view part) -> Result<SortKey> {
    SortKey key{.descending = part.starts_with('-')};
    if (part.starts_with('-') || part.starts_with('+')) part.remove_prefix(1);
    const std::size_t mark = part.find_first_of(": ");
    if (mark != std::string_view::npos) {
      const std::string direction = to_lower(trim(part.substr(mark + 1)));
      if (direction != "asc" && direction != "desc") {
        return invalid("{} is not a direction. Write COLUMN:asc or COLUMN:desc.", quote(direction));
      }
      key.descending = direction == "desc";
    }
    TRY_ASSIGN(key.column, spec.resolve(part.substr(0, mark)));
    return key;
  });
}

Result<std::vector<const Column*>> parse_columns(const ResourceSpec& spec, std::string_view text) {
  TRY_ASSIGN(const auto named, parse_list<const Column*>(text, [&](std::string_view part) {
               return spec.resolve(part);
             }));
  std::vector<const Column*> columns;
  for (const Column* column : named) {
    if (std::ranges::count(columns, column) == 0) columns.push_back(column);
  }
  if (columns.empty()) return invalid("name at least one column.");
  return columns;
}

std::vector<const Column*> columns_without(const ResourceSpec& spec, unsigned excluded_flags) {
  std::vector<const Column*> columns;
  for (const Column& column : spec.columns) {
    if (!column.has(excluded_flags)) columns.push_back(&column);
  }
  return columns;
}

std::vector<const Column*> columns_named(const ResourceSpec& spec,
                                         const std::vector<std::string_view>& names) {
  std::vector<const Column*> columns;
  columns.reserve(names.size());
  for (const std::string_view name : names) columns.push_back(&spec.column(name));
  return columns;
}

}  // namespace rayscope
