#include "base/json.h"

#include <re2/re2.h>

#include <boost/json/value_stack.hpp>
#include <charconv>
#include <cmath>

#include "base/rapidjson.h"
#include "base/text.h"

namespace rayscope {
namespace {

constexpr int kMaxJsonDepth = 256;

// NOLINTBEGIN(*-identifier-naming, *-shadowing-base-method): RapidJSON calls these methods by name

// RapidJSON accepts an unpaired low surrogate, but refuses an unpaired high one such as \ud83d.
// This input lets it read that as \udc3d. Only the reading of an escape peeks at the digit, so
// plain text that looks like one is copied unchanged.
class JsonInput : public rapidjson::MemoryStream {
 public:
  using MemoryStream::MemoryStream;

  char Peek() const { return src_ == unpaired_digit_ ? 'c' : MemoryStream::Peek(); }
  char Take() {
    const char c = MemoryStream::Take();
    if (c == '\\' && Peek() == 'u' && is_at_unpaired_high()) unpaired_digit_ = src_ + 2;
    return c;
  }

 private:
  bool is_at_unpaired_high() const {
    static const RE2 kHigh(R"((?i)ud[89ab]\w\w(\\ud[c-f])?)");
    re2::StringPiece rest(src_, end_ - src_);
    re2::StringPiece low;
    return RE2::Consume(&rest, kHigh, &low) && low.empty();
  }

  const char* unpaired_digit_ = nullptr;
};

// Builds a Json from the events of RapidJSON's reader.
class JsonBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, JsonBuilder> {
 public:
  JsonBuilder() { values_.reset(); }

  bool Null() {
    values_.push_null();
    return true;
  }
  bool Bool(bool value) {
    values_.push_bool(value);
    return true;
  }
  // Numbers come as text, because RapidJSON's own conversion can be off in the last digit.
  bool RawNumber(const char* text, std::size_t size, bool) {
    if (const auto integer = parse_int({text, size})) {
      values_.push_int64(*integer);
    } else if (std::uint64_t large = 0;
               std::from_chars(text, text + size, large) == std::from_chars_result{text + size}) {
      values_.push_uint64(large);
    } else if (const auto number = parse_double({text, size})) {
      values_.push_double(*number);
    } else {
      values_.push_null();
    }
    return true;
  }
  bool String(const char* text, std::size_t size, bool) {
    values_.push_string(valid_utf8({text, size}));
    return true;
  }
  bool Key(const char* text, std::size_t size, bool) {
    values_.push_key(valid_utf8({text, size}));
    return true;
  }
  bool StartObject() { return ++depth_ <= kMaxJsonDepth; }
  bool StartArray() { return ++depth_ <= kMaxJsonDepth; }
  bool EndObject(std::size_t size) {
    values_.push_object(size);
    --depth_;
    return true;
  }
  bool EndArray(std::size_t size) {
    values_.push_array(size);
    --depth_;
    return true;
  }

  Json take() { return values_.release(); }

 private:
  boost::json::value_stack values_;
  int depth_ = 0;
};

// NOLINTEND(*-identifier-naming, *-shadowing-base-method)

}  // namespace

// Boost 1.81 has no option for NaN or for unpaired surrogates, so RapidJSON does the reading.
Result<Json> parse_json(std::string_view text) {
  using Utf8 = rapidjson::UTF8<>;
  constexpr unsigned kFlags =
      rapidjson::kParseNanAndInfFlag | rapidjson::kParseNumbersAsStringsFlag;
  JsonInput input(text.empty() ? "" : text.data(), text.size());
  JsonBuilder builder;
  const rapidjson::ParseResult result =
      rapidjson::GenericReader<Utf8, Utf8, ThrowingAllocator>().Parse<kFlags>(input, builder);
  if (result.Code() == rapidjson::kParseErrorTermination)
    return invalid("not valid JSON (it is nested over {} levels deep)", kMaxJsonDepth);
  if (result.IsError()) {
    return invalid("not valid JSON (at byte {}: {})", result.Offset(),
                   rapidjson::GetParseError_En(result.Code()));
  }
  // RapidJSON takes a zero byte for the end of the text.
  if (input.Tell() != text.size()) return invalid("not valid JSON (it has a zero byte)");
  return {builder.take()};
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
