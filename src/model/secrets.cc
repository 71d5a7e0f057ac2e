#include "model/secrets.h"

#include <optional>

namespace rayscope {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

// Reads one mapping. Each level of escaping puts more backslashes before a quote.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  std::string_view rest() const { return rest_; }

  bool take(std::string_view any_of) {
    skip_space();
    if (rest_.empty() || any_of.find(rest_.front()) == kNone) return false;
    rest_.remove_prefix(1);
    return true;
  }

  // A quote with its backslashes, or nothing.
  std::string_view take_quote() {
    const std::size_t at = rest_.find_first_not_of('\\');
    if (at == kNone || (rest_[at] != '"' && rest_[at] != '\'')) return {};
    const std::string_view quote = rest_.substr(0, at + 1);
    rest_.remove_prefix(quote.size());
    return quote;
  }

  // A string or a bare word. Returns its quote, which is empty for a word.
  std::optional<std::string_view> take_scalar() {
    skip_space();
    const std::string_view quote = take_quote();
    if (quote.empty()) {
      const std::size_t end = rest_.find_first_of(",:{}[]\"'");
      if (end == 0 || end == kNone) return std::nullopt;
      rest_.remove_prefix(end);
      return quote;
    }
    std::size_t backslashes = 0;
    for (std::size_t at = 0; at < rest_.size(); ++at) {
      if (rest_[at] == quote.back() && backslashes % (2 * quote.size()) == quote.size() - 1) {
        rest_.remove_prefix(at + 1);
        return quote;
      }
      backslashes = rest_[at] == '\\' ? backslashes + 1 : 0;
    }
    return std::nullopt;
  }

  void skip_space() {
    while (true) {
      const std::size_t at = rest_.find_first_not_of('\\');
      if (at == kNone) return;
      const std::string_view space = at == 0 ? " \t\r\n" : "trn";
      if (space.find(rest_[at]) == kNone) return;
      rest_.remove_prefix(at + 1);
    }
  }

 private:
  std::string_view rest_;
};

}  // namespace

std::string mask_env_vars(std::string_view text) {
  constexpr std::string_view kKey = "env_vars";
  std::string masked;
  const auto copy_until = [&](std::string_view rest) {
    masked += text.substr(0, text.size() - rest.size());
    text = rest;
  };
  for (std::size_t at = text.find(kKey); at != kNone; at = text.find(kKey)) {
    Scanner scanner(text.substr(at + kKey.size()));
    scanner.take_quote();
    const bool is_mapping = scanner.take(":=") && scanner.take("{");
    copy_until(scanner.rest());
    while (is_mapping && !scanner.take("}")) {
      const auto key_quote = scanner.take_scalar();
      if (!key_quote || !scanner.take(":")) return masked.append(kMask);
      scanner.skip_space();
      copy_until(scanner.rest());
      const auto value_quote = scanner.take_scalar();
      if (!value_quote) return masked.append(kMask);
      const std::string_view quote = value_quote->empty() ? *key_quote : *value_quote;
      masked.append(quote).append(kMask).append(quote);
      text = scanner.rest();
      scanner.take(",");
    }
  }
  return masked.append(text);
}

}  // namespace rayscope
