#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rayscope {

// Case is folded for ASCII letters only.
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
bool equals_ignoring_case(std::string_view a, std::string_view b);

std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

template <typename Range>
std::string join(const Range& parts, std::string_view separator) {
  std::string joined;
  bool first = true;
  for (const auto& part : parts) {
    if (!first) joined += separator;
    joined += part;
    first = false;
  }
  return joined;
}

// These accept the whole text or nothing.
std::optional<std::int64_t> parse_int(std::string_view text);
std::optional<double> parse_double(std::string_view text);
std::optional<bool> parse_bool(std::string_view text);

std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view hex);
bool is_hex(std::string_view text);
std::string to_base64(std::string_view bytes);
std::string random_hex(std::size_t bytes);

// FNV-1a. Stores keep these values, so the function may never change.
std::uint64_t stable_hash(std::string_view bytes);

// Replaces each byte that is not part of valid UTF-8 with U+FFFD.
std::string valid_utf8(std::string_view bytes);

// The candidate that `word` is most likely a misspelling of, if any is close.
std::optional<std::string_view> nearest(std::string_view word,
                                        std::span<const std::string_view> candidates);

// "Did you mean 'x'?" when a candidate is close, else "Choose from: a, b, c."
std::string suggest(std::string_view word, std::span<const std::string_view> candidates);

// The user's own text in single quotes, cut short enough for a one-line message.
std::string quote(std::string_view text);

// A text file's bytes as UTF-8: without a byte order mark, and converted if that says UTF-16.
std::string decode_saved_text(std::string_view bytes);

// For text that comes in pieces. The start of a character that a piece ends in waits in `held`.
std::string whole_characters(std::string& held, std::string_view bytes);

}  // namespace rayscope
