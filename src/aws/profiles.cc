#include "aws/profiles.h"

#include <ini.h>
#include <unistd.h>

#include <mutex>

#include "base/system.h"
#include "base/text.h"

namespace rayscope::aws {
namespace {

// inih's default of 200 bytes is too short for a session token.
constexpr int kMaxIniLineBytes = 64 << 10;

// Feeds inih one line at a time, to cover two points where it differs from AWS's tools. It cuts
// section names at 49 bytes, and it takes any indented key for a continuation of the line above.
struct ProfileReader {
  static char* next_line(char* buffer, int size, void* reader) {
    auto& self = *static_cast<ProfileReader*>(reader);
    if (self.line_count == self.lines.size()) return nullptr;
    const std::string_view raw = self.lines[self.line_count++];
    const std::size_t indent = raw.find_first_not_of(" \t");
    // A line that is indented further than the key above it is a nested setting, as under `s3 =`.
    const std::string_view line = indent > self.key_indent ? "" : trim(raw);
    if (line.starts_with('[')) {
      self.start_section(trim(line.substr(1, line.find(']') - 1)));
    } else if (line.find_first_of("#;") != 0 && !line.empty()) {
      self.key_indent = indent;
    }
    buffer[line.copy(buffer, size - 1)] = '\0';
    self.is_line_cut = std::ssize(line) >= size;
    return buffer;
  }

  static int on_setting(void* reader, const char*, const char* key, const char* value) {
    auto& self = *static_cast<ProfileReader*>(reader);
    if (self.profile != nullptr) (*self.profile)[to_lower(key)] = value;
    return self.is_line_cut ? 0 : 1;
  }

  void start_section(std::string_view name) {
    const bool has_prefix = is_config_file && name.starts_with("profile ");
    if (has_prefix) name = trim(name.substr(name.find(' ')));
    const bool is_profile = has_prefix || !is_config_file || name == "default";
    profile = is_profile ? &profiles[std::string(name)] : nullptr;
    key_indent = std::string::npos;
  }

  std::vector<std::string_view> lines;
  bool is_config_file;
  Profiles& profiles;
  Profile* profile = nullptr;
  std::size_t line_count = 0;
  std::size_t key_indent = std::string::npos;
  bool is_line_cut = false;
};

}  // namespace

Status parse_profiles(std::string_view path, std::string_view bytes, bool is_config_file,
                      Profiles& profiles) {
  static std::once_flag is_configured;
  std::call_once(is_configured, [] {
    ini_use_stack = false;
    ini_initial_alloc = ini_max_line = kMaxIniLineBytes;
    ini_allow_inline_comments = false;  // a credential_process may hold a semicolon
  });
  const std::string text = decode_saved_text(bytes);
  ProfileReader reader{split(text, '\n'), is_config_file, profiles};
  const int bad_line =
      ini_parse_stream(ProfileReader::next_line, &reader, ProfileReader::on_setting, &reader);
  if (bad_line == 0) return {};
  // The line is not quoted, because it may hold a key.
  return fail(ErrorKind::Unsupported,
              "{}:{}: expected [section], key = value or a comment, in less than 64 KiB", path,
              bad_line);
}

Result<Profiles> load_profiles() {
  Profiles profiles;
  for (const bool is_config_file : {true, false}) {
    const std::string path = expand_home(
        is_config_file ? env("AWS_CONFIG_FILE").value_or("~/.aws/config")
                       : env("AWS_SHARED_CREDENTIALS_FILE").value_or("~/.aws/credentials"));
    // In a container, HOME may belong to another user, or may not be a directory.
    if (access(path.c_str(), F_OK) != 0) continue;
    TRY_ASSIGN(const std::string text, read_file(path));
    TRY(parse_profiles(path, text, is_config_file, profiles));
  }
  return profiles;
}

std::string selected_profile() {
  return env("AWS_PROFILE").value_or(env("AWS_DEFAULT_PROFILE").value_or("default"));
}

std::string expand_home(const std::string& path) {
  return path.starts_with("~/") ? env("HOME").value_or("~") + path.substr(1) : path;
}

}  // namespace rayscope::aws
