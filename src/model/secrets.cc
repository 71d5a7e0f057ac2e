#include "model/secrets.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/text.h"

namespace rayscope {
namespace {

constexpr std::size_t kNone = std::string_view::npos;
constexpr std::string_view kEnvVars = "env_vars";
constexpr std::string_view kDigits = "0123456789";
constexpr std::size_t kLongestUserInfo = 8192;
constexpr std::size_t kShortestToken = 16;

struct Secret {
  std::string_view value;  // a view of the text that was searched
  std::string_view quote;  // for the mask of a bare number, so that JSON stays JSON
  bool is_certain = true;
};
using Secrets = std::vector<Secret>;

bool is_one_of(char c, std::string_view set) {
  return set.find(c) != kNone;
}

std::size_t first_of(std::string_view text, std::string_view set, std::size_t from = 0) {
  return std::min(text.find_first_of(set, from), text.size());
}

std::size_t first_not_of(std::string_view text, std::string_view set, std::size_t from = 0) {
  return std::min(text.find_first_not_of(set, from), text.size());
}

// Many times faster than find() on a log, as it skips ahead.
std::size_t find_in(std::string_view text, std::string_view wanted, std::size_t from) {
  if (wanted.empty() || from + wanted.size() > text.size()) return kNone;
  const void* hit = memmem(text.data() + from, text.size() - from, wanted.data(), wanted.size());
  return hit == nullptr ? kNone : static_cast<const char*>(hit) - text.data();
}

// Returns the part of a URL before its "@", if it has one. `rest` is the text after "://".
std::string_view user_info(std::string_view rest) {
  rest = rest.substr(0, kLongestUserInfo);
  std::size_t end = 0;
  while (end < rest.size() && static_cast<unsigned char>(rest[end]) > ' ' && rest[end] != '"' &&
         !rest.substr(end).starts_with("://")) {
    ++end;
  }
  rest = rest.substr(0, end);
  const std::size_t path = first_of(rest, "/?#");
  const std::size_t colon = rest.substr(0, path).find(':');
  if (colon == kNone) {
    const std::size_t at = rest.substr(0, first_of(rest, "/?#\\',")).rfind('@');
    return rest.substr(0, at == kNone ? 0 : at);
  }
  const std::size_t after_port = first_not_of(rest, kDigits, colon + 1);
  const bool is_port =
      after_port > colon + 1 && after_port < rest.size() && is_one_of(rest[after_port], "/?#\\'");
  std::size_t at = rest.substr(0, is_port ? colon : path).rfind('@');
  // People leave a password's "/" or "#" unescaped, and the error that follows quotes the URL.
  if (at == kNone && !is_port && !rest.starts_with('[') && colon + 1 < path) at = rest.find('@');
  return rest.substr(0, at == kNone ? 0 : at);
}

void find_passwords(std::string_view text, Secrets& found) {
  for (std::size_t at = find_in(text, "://", 0); at != kNone; at = find_in(text, "://", at + 3)) {
    const std::string_view info = user_info(text.substr(at + 3));
    const std::string_view user = info.substr(0, info.find(':'));
    const std::string_view password = info.substr(std::min(user.size() + 1, info.size()));
    if (!password.empty()) found.push_back({password});
    // Other schemes have harmless names there: ssh://git@, abfss://container@.
    const bool is_web =
        text.substr(0, at).ends_with("http") || text.substr(0, at).ends_with("https");
    if (is_web && !user.empty() && (password.empty() || password == "x-oauth-basic"))
      found.push_back({.value = user, .is_certain = user.size() >= kShortestToken});
  }
}

// This does not require a scheme, because HTTP clients quote only the path in their errors.
void find_query_secrets(std::string_view text, Secrets& found) {
  constexpr std::size_t kLongestName = 32;
  for (const char lead : {'?', '&'}) {
    for (std::size_t at = text.find(lead); at != kNone; at = text.find(lead, at + 1)) {
      const std::string_view ahead = text.substr(at + 1, kLongestName);
      const std::string_view name = ahead.substr(0, first_of(ahead, "=?& \n"));
      if (!ahead.substr(name.size()).starts_with('=')) continue;
      const std::string lower = to_lower(name);
      if (lower != "sig" && !lower.ends_with("signature") && !names_a_secret(name)) continue;
      const std::string_view rest = text.substr(at + name.size() + 2);
      const std::string_view value = rest.substr(0, first_of(rest, "?&#\"'\\), \t\r\n"));
      if (!value.empty()) found.push_back({value});
    }
  }
}

// Reads one mapping. Each level of escaping puts more backslashes before a quote. A traceback
// quotes source, so there may be any expression in it, and its end may be missing.
class MappingScanner {
 public:
  explicit MappingScanner(std::string_view text) : rest_(text) {}

  std::string_view rest() const { return rest_; }

  // The text follows the word "env_vars".
  bool take_opening() {
    take_quote();
    return take(":=") && take("{");
  }

  void find_values(Secrets& found) {
    Literal key;
    bool in_value = false;
    for (int depth = 1; depth > 0 && skip_to_token();) {
      if (const std::string_view quote = take_quote(); !quote.empty()) {
        const Literal literal{take_string(quote), quote};
        if (in_value) found.push_back({literal.text, {}, names_a_secret(key.text)});
        if (!in_value) key = literal;
        continue;
      }
      const char c = rest_.front();
      std::size_t length = c == '#' ? first_of(rest_, "\n") : 1;
      if (in_value && last_ == ':' && is_one_of(c, kDigits)) {
        length = first_of(rest_, ",}])\\\"' \n");
        found.push_back({rest_.substr(0, length), key.quote, names_a_secret(key.text)});
      }
      depth += static_cast<int>(is_one_of(c, "{[(")) - static_cast<int>(is_one_of(c, "}])"));
      if (c == ':') in_value = true;
      if (c == ',' && depth == 1) in_value = false;
      last_ = c;
      rest_.remove_prefix(length);
    }
  }

 private:
  struct Literal {
    std::string_view text;
    std::string_view quote;
  };

  bool take(std::string_view any_of) {
    skip_space();
    if (rest_.empty() || !is_one_of(rest_.front(), any_of)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  // Consumes a quote with the backslashes before it. Returns empty if there is none.
  std::string_view take_quote() {
    const std::size_t at = rest_.find_first_not_of('\\');
    if (at == kNone || !is_one_of(rest_[at], "\"'")) return {};
    const std::string_view quote = rest_.substr(0, at + 1);
    rest_.remove_prefix(quote.size());
    last_ = quote.back();
    return quote;
  }

  // A string that was cut short ends with its line, or with the outer string that contains it.
  std::string_view take_string(std::string_view quote) {
    const std::string_view all = rest_;
    const std::size_t level = quote.size();
    std::size_t backslashes = 0;
    for (std::size_t at = 0; at < all.size(); ++at) {
      if (all[at] == quote.back() && backslashes % (2 * level) == level - 1) {
        rest_.remove_prefix(at + 1);
        return all.substr(0, at + 1 - level);
      }
      const bool is_outer_quote = all[at] == quote.back() && backslashes % level != level - 1;
      if (all[at] == '\n' || is_outer_quote || (all[at] == 'n' && backslashes % level != 0)) {
        rest_.remove_prefix(at - backslashes % level);
        return all.substr(0, at - backslashes % level);
      }
      backslashes = all[at] == '\\' ? backslashes + 1 : 0;
    }
    rest_.remove_prefix(all.size());
    return all;
  }

  // Returns whether it passed a line break.
  bool skip_space() {
    bool passed = false;
    while (true) {
      const std::size_t at = rest_.find_first_not_of('\\');
      if (at == kNone || !is_one_of(rest_[at], at == 0 ? " \t\r\n" : "trn")) return passed;
      passed = passed || is_one_of(rest_[at], "\nn");
      rest_.remove_prefix(at + 1);
    }
  }

  // Returns false at a line that cannot continue the mapping. Lines of ^ and ~ do not end it,
  // because Python puts such markers between the source lines of a traceback.
  bool skip_to_token() {
    const bool on_new_line = skip_space();
    const std::size_t at = rest_.find_first_not_of('\\');
    if (at == kNone) return false;
    if (!is_one_of(rest_[at], "\"'")) rest_.remove_prefix(at);
    return !on_new_line || is_one_of(rest_.front(), "\\\"'})*#~^.");
  }

  std::string_view rest_;
  char last_ = 0;
};

void find_env_values(std::string_view text, Secrets& found) {
  for (std::size_t at = find_in(text, kEnvVars, 0); at != kNone;) {
    MappingScanner scanner(text.substr(at + kEnvVars.size()));
    if (scanner.take_opening()) scanner.find_values(found);
    at = find_in(text, kEnvVars, text.size() - scanner.rest().size());
  }
}

void find_urls_and_values(std::string_view text, std::span<const std::string> values,
                          Secrets& found) {
  find_passwords(text, found);
  find_query_secrets(text, found);
  for (const std::string& value : values) {
    for (auto at = find_in(text, value, 0); at != kNone;
         at = find_in(text, value, at + value.size()))
      found.push_back({text.substr(at, value.size())});
  }
}

std::string hide(std::string_view text, Secrets found) {
  std::ranges::stable_sort(found, {}, [](const Secret& secret) { return secret.value.data(); });
  std::string masked;
  std::size_t done = 0;
  for (const Secret& secret : found) {
    const std::size_t start = secret.value.data() - text.data();
    if (start >= done) {
      masked.append(text.substr(done, start - done));
      masked.append(secret.quote).append(kMask).append(secret.quote);
    }
    done = std::max(done, start + secret.value.size());
  }
  return masked.append(text.substr(done));
}

// The length of the start of `text` that may be the inside of a mapping of strings.
std::size_t rest_of_a_mapping(std::string_view text) {
  std::size_t length = 0;
  std::size_t last_quote_end = 0;
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t next = first_not_of(text.substr(0, at + 80), " \n", at + 1);
    if (text[at] == '\n' && (next == text.size() || !is_one_of(text[next], "\"'}"))) break;
    if (text[at] == '{') ++depth;
    if (text[at] == '}' && depth-- == 0) {
      depth = 0;
      length = std::max(length, last_quote_end);
    }
    if (!is_one_of(text[at], " \n")) last_quote_end = is_one_of(text[at], "\"'") ? at + 1 : 0;
  }
  return length;
}

}  // namespace

bool names_a_secret(std::string_view name) {
  constexpr std::array<std::string_view, 10> kEndings = {
      "TOKEN",      "SECRET", "SECRETS",    "PASSWORD",    "PASSWD",
      "PASSPHRASE", "APIKEY", "CREDENTIAL", "CREDENTIALS", "AUTHORIZATION"};
  constexpr std::array<std::string_view, 6> kWords = {"KEY", "KEYS", "PASS", "PWD", "PAT", "AUTH"};
  // These say where a secret is, or how it is used.
  constexpr std::array<std::string_view, 11> kHarmlessLastWords = {
      "MODE", "PATH",   "FILE",    "DIR",  "SOCK",    "NAME",
      "TYPE", "METHOD", "ENABLED", "USER", "USERNAME"};
  const std::string upper = replace_all(to_upper(name), "-", "_");
  const std::vector<std::string_view> words = split(upper, '_');
  if (words.empty() || upper == "PWD" || std::ranges::count(kHarmlessLastWords, words.back()) > 0)
    return false;
  return std::ranges::any_of(words, [&](std::string_view word) {
    return std::ranges::count(kWords, word) > 0 ||
           std::ranges::any_of(kEndings, [&](auto ending) { return word.ends_with(ending); });
  });
}

std::vector<std::string_view> secrets_of_urls(std::string_view text) {
  Secrets found;
  find_urls_and_values(text, {}, found);
  std::vector<std::string_view> values;
  for (const Secret& secret : found) {
    if (secret.is_certain) values.push_back(secret.value);
  }
  return values;
}

std::string mask_secrets(std::string_view text, std::span<const std::string> secrets) {
  Secrets found;
  find_env_values(text, found);
  find_urls_and_values(text, secrets, found);
  return hide(text, std::move(found));
}

std::string mask_cut_start(std::string_view text, std::span<const std::string> secrets) {
  constexpr std::size_t kTellingLength = 4;
  Secrets found;
  const auto hide_start = [&](std::size_t length) {
    if (length > 0 && length != kNone) found.push_back({text.substr(0, length)});
  };
  hide_start(rest_of_a_mapping(text));

  const std::string_view word = text.substr(0, first_of(text, " \t\n\""));
  const std::size_t authority = first_not_of(word, ":/");
  if (!word.starts_with("://"))
    hide_start(word.substr(0, first_of(word, "/", authority)).rfind('@'));

  const std::size_t key_end = first_of(text, "\\\"':= {");
  const std::size_t brace = first_not_of(text, "\\\"':= ", key_end);
  if (kEnvVars.ends_with(text.substr(0, key_end)) && text.substr(brace).starts_with('{'))
    MappingScanner(text.substr(brace + 1)).find_values(found);

  for (const std::string_view secret : secrets) {
    for (std::size_t cut = 1; cut + kTellingLength <= secret.size(); ++cut) {
      if (text.starts_with(secret.substr(cut))) hide_start(secret.size() - cut);
    }
  }
  return hide(text, std::move(found));
}

void mask_log_text(std::string& text, std::span<const std::string> secrets) {
  Secrets found;
  find_env_values(text, found);
  std::erase_if(found, [](const Secret& secret) { return !secret.is_certain; });
  find_urls_and_values(text, secrets, found);
  for (const Secret& secret : found)
    std::fill_n(text.begin() + (secret.value.data() - text.data()), secret.value.size(), '*');
}

}  // namespace rayscope
