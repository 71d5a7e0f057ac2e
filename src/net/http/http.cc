#include "net/http/http.h"

#include <algorithm>
#include <boost/url/encode.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "base/text.h"

namespace rayscope {
namespace {

// The target is not parsed as a strict URL, because browsers and curl leave `>` and `|` unescaped.
Result<std::string> percent_decode(std::string_view text, bool plus_is_space) {
  const auto escaped = boost::urls::make_pct_string_view(text);
  if (!escaped) {
    return invalid("{} has a broken percent escape. Write a literal % as %25.", quote(text));
  }
  boost::urls::encoding_opts options;
  options.space_as_plus = plus_is_space;
  return escaped->decode(options);
}

}  // namespace

std::optional<std::string_view> find_field(const Fields& fields, std::string_view name) {
  for (const auto& [key, value] : fields) {
    if (equals_ignoring_case(key, name)) return value;
  }
  return std::nullopt;
}

std::string header_line(std::string_view name, std::string_view value) {
  std::string line = fmt::format("{}: {}", name, value);
  std::ranges::replace_if(line, [](char c) { return c == '\r' || c == '\n'; }, ' ');
  return line;
}

HttpResponse text_response(int status, std::string text) {
  return {.status = status, .content_type = "text/plain; charset=utf-8", .body = std::move(text)};
}

std::string RequestTarget::path() const {
  return "/" + join(segments, "/");
}

Result<RequestTarget> parse_target(std::string_view target) {
  RequestTarget parsed;
  const std::size_t mark = target.find('?');
  for (const std::string_view segment : split(target.substr(0, mark), '/')) {
    if (segment.empty()) continue;
    TRY_ASSIGN(parsed.segments.emplace_back(), percent_decode(segment, false));
  }
  if (mark == std::string_view::npos) return parsed;
  for (const std::string_view pair : split(target.substr(mark + 1), '&')) {
    if (pair.empty()) continue;
    const std::size_t equals = pair.find('=');
    auto& [key, value] = parsed.query.emplace_back();
    TRY_ASSIGN(key, percent_decode(pair.substr(0, equals), true));
    if (equals == std::string_view::npos) continue;
    TRY_ASSIGN(value, percent_decode(pair.substr(equals + 1), true));
  }
  return parsed;
}

std::string percent_encode(std::string_view text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

std::string make_target(std::string_view path, const Fields& query) {
  std::string target(path);
  char separator = path.find('?') == std::string_view::npos ? '?' : '&';
  for (const auto& [key, value] : query) {
    target += fmt::format("{}{}={}", separator, percent_encode(key), percent_encode(value));
    separator = '&';
  }
  return target;
}

}  // namespace rayscope
