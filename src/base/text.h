#pragma once

#include <absl/strings/str_join.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <ranges>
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
  // Abseil needs a begin and an end of one type, which some views do not have.
  return absl::StrJoin(std::views::common(std::ranges::ref_view(parts)),
                       {separator.data(), separator.size()},
                       [](std::string* joined, const auto& part) { *joined += part; });
}

// These return nothing unless the whole text is one value. parse_double refuses NaN and infinity.
std::optional<std::int64_t> parse_int(std::string_view text);
std::optional<double> parse_double(std::string_view text);
std::optional<bool> parse_bool(std::string_view text);

std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view hex);
bool is_hex(std::string_view text);
std::string to_base64(std::string_view bytes);
std::string random_hex(std::size_t bytes);

// FNV-1a. Recordings contain these hashes, so the function must never change.
std::uint64_t stable_hash(std::string_view bytes);

// Replaces each invalid UTF-8 sequence with U+FFFD.
std::string valid_utf8(std::string_view bytes);

// Does the same, and calls `escape` with each character that is not printable ASCII. Its result
// replaces the character, unless it is empty.
std::string escape_characters(std::string_view bytes,
                              const std::function<std::string(char32_t)>& escape);

// The candidate that `word` is most likely a misspelling of, if any is close.
std::optional<std::string_view> nearest(std::string_view word,
                                        std::span<const std::string_view> candidates);

// "Did you mean 'x'?" when a candidate is close, else "Choose from: a, b, c."
std::string suggest(std::string_view word, std::span<const std::string_view> candidates);

// The user's own text in single quotes, cut short enough for a one-line message.
std::string quote(std::string_view text);

// Converts a file that starts with a byte-order mark to UTF-8 without one. Other files are
// returned as they are.
std::string decode_saved_text(std::string_view bytes);

// For UTF-8 that arrives in pieces. If `bytes` ends inside a character, that character's start is
// kept in `held`, and returned by the next call.
std::string whole_characters(std::string& held, std::string_view bytes);

// The text as one word of a shell command.
std::string shell_word(std::string_view text);

}  // namespace rayscope
