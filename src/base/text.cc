#include "base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>
#include <utf8.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>

#include "base/format.h"
#include "base/rapidjson.h"

namespace rayscope {
namespace {

// Debian builds Abseil with a string_view of its own.
absl::string_view to_absl(std::string_view text) {
  return {text.data(), text.size()};
}

std::string_view from_absl(absl::string_view text) {
  return {text.data(), text.size()};
}

template <typename Number>
std::optional<Number> parse_whole(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (c == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string to_lower(std::string_view text) {
  return absl::AsciiStrToLower(to_absl(text));
}

std::string to_upper(std::string_view text) {
  return absl::AsciiStrToUpper(to_absl(text));
}

bool equals_ignoring_case(std::string_view a, std::string_view b) {
  return absl::EqualsIgnoreCase(to_absl(a), to_absl(b));
}

std::string_view trim(std::string_view text) {
  return from_absl(absl::StripAsciiWhitespace(to_absl(text)));
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  // Abseil would give no part at all for a view whose pointer is null.
  for (const absl::string_view part : absl::StrSplit(text.empty() ? "" : to_absl(text), separator))
    parts.push_back(from_absl(part));
  return parts;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  return absl::StrReplaceAll(to_absl(text), {{to_absl(from), to_absl(to)}});
}

std::optional<std::int64_t> parse_int(std::string_view text) {
  return parse_whole<std::int64_t>(text);
}

std::optional<double> parse_double(std::string_view text) {
  const auto number = parse_whole<double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::optional<bool> parse_bool(std::string_view text) {
  const std::string word = to_lower(text);
  if (word == "true" || word == "1" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "0" || word == "no" || word == "off") return false;
  return std::nullopt;
}

std::string to_hex(std::string_view bytes) {
  return absl::BytesToHexString(to_absl(bytes));
}

std::optional<std::string> from_hex(std::string_view hex) {
  if (hex.size() % 2 != 0 || !is_hex(hex)) return std::nullopt;
  return absl::HexStringToBytes(to_absl(hex));
}

bool is_hex(std::string_view text) {
  return std::ranges::all_of(text, absl::ascii_isxdigit);
}

std::string to_base64(std::string_view bytes) {
  return absl::Base64Escape(to_absl(bytes));
}

std::string random_hex(std::size_t bytes) {
  std::random_device source;
  std::string random(bytes, '\0');
  for (char& byte : random) byte = static_cast<char>(source());
  return to_hex(random);
}

std::uint64_t stable_hash(std::string_view bytes) {
  std::uint64_t hash = 14695981039346656037ULL;
  for (const char c : bytes) hash = (hash ^ static_cast<unsigned char>(c)) * 1099511628211ULL;
  return hash;
}

// The store passes every text through here, and the test for ASCII makes that 4 times as fast.
std::string valid_utf8(std::string_view bytes) {
  const bool is_ascii = std::ranges::all_of(bytes, [](unsigned char c) { return c < 0x80; });
  return is_ascii ? std::string(bytes) : utf8::replace_invalid(bytes);
}

// Runs of printable ASCII are copied undecoded. Decoding all of a page of 10,000 rows would take
// twice as long as writing it.
std::string escape_characters(std::string_view bytes,
                              const std::function<std::string(char32_t)>& escape) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~'; };
  std::string text;
  text.reserve(bytes.size());
  for (auto at = bytes.begin(); at != bytes.end();) {
    const auto others = std::find_if_not(at, bytes.end(), is_plain);
    text.append(at, others);
    at = std::find_if(others, bytes.end(), is_plain);
    for (const char32_t c : utf8::utf8to32(valid_utf8({others, at}))) {
      const std::string escaped = escape(c);
      text += escaped;
      if (escaped.empty()) utf8::append(c, text);
    }
  }
  return text;
}

std::optional<std::string_view> nearest(std::string_view word,
                                        std::span<const std::string_view> candidates) {
  constexpr std::size_t kLongestWord = 64;
  if (word.size() > kLongestWord) return std::nullopt;
  constexpr std::size_t kShortestBeginning = 3;
  const std::string typed = to_lower(word);
  std::optional<std::string_view> best;
  std::size_t best_distance = std::max<std::size_t>(2, word.size() / 3) + 1;
  // A word that was cut short is nearer than any that is misspelled.
  for (const std::string_view candidate : candidates) {
    if (typed.size() >= kShortestBeginning && to_lower(candidate).starts_with(typed) &&
        (!best || candidate.size() < best->size()))
      best = candidate;
  }
  if (best) return best;
  for (const std::string_view candidate : candidates) {
    const std::size_t distance = edit_distance(typed, to_lower(candidate));
    if (distance < best_distance && distance < candidate.size()) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best;
}

std::string suggest(std::string_view word, std::span<const std::string_view> candidates) {
  if (const auto match = nearest(word, candidates)) {
    return fmt::format("Did you mean '{}'?", *match);
  }
  return fmt::format("Choose from: {}.", join(candidates, ", "));
}

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  return fmt::format("'{}{}'", valid_utf8(text.substr(0, kLongest)),
                     text.size() > kLongest ? "..." : "");
}

std::string decode_saved_text(std::string_view bytes) {
  std::string padded(bytes);
  padded.resize(std::max<std::size_t>(bytes.size(), 4));  // RapidJSON looks at four bytes
  rapidjson::MemoryStream memory(padded.data(), padded.size());
  rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> input(memory);
  // Its UTF-8 decoder would drop the characters that follow an invalid byte.
  if (!input.HasBOM()) return std::string(bytes);
  if (input.GetType() == rapidjson::kUTF8) return std::string(bytes.substr(3));
  std::string text;
  while (input.Peek() != 0 || memory.Tell() < padded.size()) {
    unsigned c = 0;
    utf8::unchecked::append(rapidjson::AutoUTF<unsigned>::Decode(input, &c) ? c : 0xFFFD,
                            std::back_inserter(text));
  }
  return text;
}

std::string whole_characters(std::string& held, std::string_view bytes) {
  static const RE2 kUnfinished(
      R"(([\xC0-\xDF]|[\xE0-\xEF][\x80-\xBF]?|[\xF0-\xF7][\x80-\xBF]{0,2})$)", RE2::Latin1);
  std::string text = std::exchange(held, "").append(bytes);
  RE2::PartialMatch(text, kUnfinished, &held);
  text.resize(text.size() - held.size());
  return text;
}

std::string shell_word(std::string_view text) {
  const bool is_plain = !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-./:@").find(static_cast<char>(c)) != std::string_view::npos;
  });
  return is_plain ? std::string(text) : "'" + replace_all(text, "'", R"('\'')") + "'";
}

}  // namespace rayscope
