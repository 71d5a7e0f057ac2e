#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// The secrets of a URL are its password, a token in the user's place, and a signature or token in
// its query. `env_vars` mappings are read as JSON, JSON escaped inside JSON, and Python's repr or
// source, because Ray also quotes runtime environments in errors, events and logs.
namespace rayscope {

inline constexpr std::string_view kMask = "<hidden>";

// Hides the secrets of URLs, every value of an `env_vars` mapping, and the given values.
std::string mask_secrets(std::string_view text, std::span<const std::string> secrets = {});

// Masks a text whose start was cut off, perhaps in the middle of a secret. It hides what may be the
// rest of a password, of an `env_vars` mapping or of one of the given values.
std::string mask_cut_start(std::string_view text, std::span<const std::string> secrets);

// Overwrites with `*`, so that offsets stay valid: the secrets of URLs, the given values, and those
// values of an `env_vars` mapping whose names mark them as secrets. Pass whole lines.
void mask_log_text(std::string& text, std::span<const std::string> secrets);

// Whether an environment variable of this name holds a secret: HF_TOKEN, but not MAX_TOKENS.
bool names_a_secret(std::string_view name);
// The secrets of the URLs in a text. Short user names are left out, as they are seldom tokens.
std::vector<std::string_view> secrets_of_urls(std::string_view text);

}  // namespace rayscope
