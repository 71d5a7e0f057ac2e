#include "base/json.h"

#include <boost/json/parse.hpp>
#include <cmath>

#include "base/text.h"

namespace rayscope {
namespace {

enum class Surrogate : std::uint8_t { None, High, Low };

Surrogate surrogate_at(std::string_view text, std::size_t at) {
  if (at + 6 > text.size() || !equals_ignoring_case(text.substr(at, 3), "\\ud")) {
    return Surrogate::None;
  }
  if (std::string_view("89abAB").find(text[at + 3]) != std::string_view::npos) {
    return Surrogate::High;
  }
  return text[at + 3] > '7' ? Surrogate::Low : Surrogate::None;
}

std::string repair(std::string_view json) {
  std::string text = valid_utf8(json);
  for (std::size_t at = text.find('\\'); at != std::string::npos; at = text.find('\\', at + 2)) {
    const Surrogate kind = surrogate_at(text, at);
    if (kind == Surrogate::High && surrogate_at(text, at + 6) == Surrogate::Low) {
      at += 6;
    } else if (kind != Surrogate::None) {
      text.replace(at, 6, "\\ufffd");
    }
  }
  return text;
}

}  // namespace

Result<Json> parse_json(std::string_view text) {
  boost::json::parse_options options;
  options.max_depth = 256;
  boost::json::error_code error;
  Json value = boost::json::parse(text, error, {}, options);
  if (error) value = boost::json::parse(repair(text), error, {}, options);
  if (error) return invalid("not valid JSON ({})", error.message());
  return {std::move(value)};
}

void write_json(JsonWriter& out, const Json& value) {
  switch (value.kind()) {
    case boost::json::kind::null:
      out.null();
      break;
    case boost::json::kind::bool_:
      out.boolean(value.get_bool());
      break;
    case boost::json::kind::int64:
      out.integer(value.get_int64());
      break;
    case boost::json::kind::uint64:
      out.raw(std::to_string(value.get_uint64()));
      break;
    case boost::json::kind::double_:
      out.number(value.get_double());
      break;
    case boost::json::kind::string:
      out.text(text_of(value));
      break;
    case boost::json::kind::array:
      out.begin_array();
      for (const Json& element : value.get_array()) write_json(out, element);
      out.end_array();
      break;
    case boost::json::kind::object:
      out.begin_object();
      for (const auto& entry : value.get_object()) write_json(out.key(entry.key()), entry.value());
      out.end_object();
      break;
  }
}

std::string to_json(const Json& value) {
  JsonWriter out;
  write_json(out, value);
  return out.take();
}

const Json& member(const Json& object, std::string_view key) {
  static const Json kNull;
  const Json* found = members(object).if_contains(key);
  return found != nullptr ? *found : kNull;
}

const boost::json::array& elements(const Json& array) {
  static const boost::json::array kEmpty;
  return array.is_array() ? array.get_array() : kEmpty;
}

const boost::json::object& members(const Json& object) {
  static const boost::json::object kEmpty;
  return object.is_object() ? object.get_object() : kEmpty;
}

std::string_view text_of(const Json& value) {
  if (!value.is_string()) return {};
  return {value.get_string().data(), value.get_string().size()};
}

std::optional<double> number_of(const Json& value) {
  if (!value.is_number()) return std::nullopt;
  return value.to_number<double>();
}

std::optional<std::int64_t> integer_of(const Json& value) {
  if (value.is_int64()) return value.get_int64();
  constexpr double kLargest = 9e18;
  if (value.is_double() && std::abs(value.get_double()) < kLargest) {
    return static_cast<std::int64_t>(value.get_double());
  }
  return std::nullopt;
}

}  // namespace rayscope
