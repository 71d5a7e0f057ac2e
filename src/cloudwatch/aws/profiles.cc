#include "cloudwatch/aws/profiles.h"

#include <unistd.h>

#include "base/system.h"
#include "base/text.h"

namespace rayscope::cloudwatch {

void parse_profiles(std::string_view bytes, bool is_config_file, Profiles& profiles) {
  const std::string text = decode_saved_text(bytes);
  Profile* profile = nullptr;
  std::size_t key_indent = std::string::npos;
  for (const std::string_view raw : split(text, '\n')) {
    const std::string_view line = trim(raw);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    if (line.starts_with('[')) {
      std::string_view name = trim(line.substr(1, line.find(']') - 1));
      const bool is_profile = !is_config_file || name == "default" || name.starts_with("profile ");
      if (is_config_file && name.starts_with("profile ")) name = trim(name.substr(name.find(' ')));
      profile = is_profile ? &profiles[std::string(name)] : nullptr;
      key_indent = std::string::npos;
      continue;
    }
    // A line that is indented further belongs to the key above it.
    const std::size_t indent = raw.find_first_not_of(" \t");
    const std::size_t equals = line.find('=');
    if (profile == nullptr || equals == std::string::npos || indent > key_indent) continue;
    key_indent = indent;
    (*profile)[to_lower(trim(line.substr(0, equals)))] = trim(line.substr(equals + 1));
  }
}

Result<Profiles> load_profiles() {
  Profiles profiles;
  for (const bool is_config_file : {true, false}) {
    const std::string path = expand_home(
        is_config_file ? env("AWS_CONFIG_FILE").value_or("~/.aws/config")
                       : env("AWS_SHARED_CREDENTIALS_FILE").value_or("~/.aws/credentials"));
    // In a container, the home may be another user's, or no folder at all.
    if (access(path.c_str(), F_OK) != 0) continue;
    TRY_ASSIGN(const std::string text, read_file(path));
    parse_profiles(text, is_config_file, profiles);
  }
  return profiles;
}

std::string selected_profile() {
  return env("AWS_PROFILE").value_or(env("AWS_DEFAULT_PROFILE").value_or("default"));
}

std::string expand_home(const std::string& path) {
  return path.starts_with("~/") ? env("HOME").value_or("~") + path.substr(1) : path;
}

}  // namespace rayscope::cloudwatch
