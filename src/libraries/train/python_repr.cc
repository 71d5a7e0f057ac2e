#include "libraries/train/python_repr.h"

#include <re2/re2.h>

#include "base/text.h"
#include "model/traceback.h"

namespace rayscope {
namespace {

constexpr std::size_t kMaxItems = 200;
constexpr int kMaxDepth = 4;

// Takes the text before the first of `stops` that is outside all quotes and brackets.
std::string_view take_until(std::string_view& text, std::string_view stops) {
  std::size_t end = 0;
  char quote = 0;
  for (int depth = 0; end < text.size(); ++end) {
    const char c = text[end];
    if (quote != 0) {
      if (c == '\\') ++end;
      if (c == quote) quote = 0;
    } else if (depth == 0 && stops.find(c) != std::string_view::npos) {
      break;
    } else if (c == '\'' || c == '"') {
      quote = c;
    } else if (c == '(' || c == '[' || c == '{') {
      ++depth;
    } else if (c == ')' || c == ']' || c == '}') {
      --depth;
    }
  }
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(taken.size());
  return trim(taken);
}

std::string unquoted(std::string_view text) {
  if (text.size() < 2 || (text[0] != '\'' && text[0] != '"') || text.back() != text[0])
    return shortened(text);
  std::string plain;
  for (std::size_t i = 1; i + 1 < text.size(); ++i) {
    const bool is_escape = text[i] == '\\' && (text[i + 1] == '\\' || text[i + 1] == text[0]);
    plain += text[is_escape ? ++i : i];
  }
  return shortened(plain);
}

boost::json::object dict_of(std::string_view text, int depth);

Json value_of_repr(std::string_view text, int depth) {
  static const RE2 kWrapped(R"([\w.]+\(([-+.\de]+)(?:, .*)?\))");
  if (text.starts_with('{') && depth < kMaxDepth) return dict_of(text, depth + 1);
  if (text == "True" || text == "False") return text == "True";
  if (text == "None") return nullptr;
  std::string number(text);
  RE2::FullMatch({text.data(), text.size()}, kWrapped, &number);
  if (const auto integer = parse_int(number)) return *integer;
  if (const auto real = parse_double(number)) return *real;
  return boost::json::string(unquoted(text));
}

boost::json::object dict_of(std::string_view text, int depth) {
  boost::json::object dict;
  for (char opener = '{'; text.starts_with(opener) && dict.size() < kMaxItems; opener = ',') {
    text.remove_prefix(1);
    const std::string_view key = take_until(text, ":}");
    if (!text.starts_with(':')) break;
    text.remove_prefix(1);
    dict[unquoted(key)] = value_of_repr(take_until(text, ",}"), depth);
  }
  return dict;
}

}  // namespace

boost::json::object parse_dict_repr(std::string_view text) {
  return dict_of(text, 1);
}

}  // namespace rayscope
