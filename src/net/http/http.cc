#include "net/http/http.h"

#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "base/text.h"

namespace rayscope {
namespace {

// Lenient, as browsers and curl send `>`, `|` and spaces in a query unescaped.
Result<std::string> percent_decode(std::string_view text, bool plus_is_space) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      decoded += plus_is_space && text[at] == '+' ? ' ' : text[at];
      continue;
    }
    const auto byte = from_hex(text.substr(at + 1, 2));
    if (!byte || byte->size() != 1) {
      return invalid("{} has a broken percent escape. Write a literal % as %25.", quote(text));
    }
    decoded += *byte;
    at += 2;
  }
  return decoded;
}

}  // namespace

std::optional<std::string_view> find_field(const Fields& fields, std::string_view name) {
  for (const auto& [key, value] : fields) {
    if (equals_ignoring_case(key, name)) return value;
  }
  return std::nullopt;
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
