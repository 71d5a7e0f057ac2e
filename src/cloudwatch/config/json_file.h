#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/json.h"
#include "net/http/http.h"

// Reads a hand-written JSON file, so that each error or warning names its line and key.
namespace rayscope::cloudwatch {

inline constexpr std::size_t kMaxConfigBytes = 1U << 20U;
inline constexpr std::size_t kMaxConfigDepth = 32;
inline constexpr std::size_t kMaxListItems = 500;

struct ConfigText {
  std::string name;  // of the file or parameter
  std::string bytes;
};

// Pairs of a placeholder and its value. fill_in() replaces them in strings, but not in keys.
using Placeholders = Fields;
void fill_in(Json& value, const Placeholders& placeholders);

Result<Json> parse_config_json(const ConfigText& file);

class JsonFile;

// A value in a file, which may be absent. A value of the wrong type is recorded as the file's
// error, and reads as if it were absent.
class Setting {
 public:
  Setting(JsonFile& file, const Json* value) : file_(&file), value_(value) {}

  explicit operator bool() const { return value_ != nullptr; }
  const Json& json() const;

  Setting operator[](std::string_view key) const;
  Setting required(std::string_view key) const;
  std::vector<Setting> items() const;
  std::vector<std::pair<std::string, Setting>> entries() const;

  std::string text(std::string_view fallback = "") const;
  std::vector<std::string> texts() const;
  std::int64_t integer(std::int64_t fallback, std::int64_t least, std::int64_t most) const;
  bool flag(bool fallback) const;

  // These do nothing if the value is absent. In the message, `problem` follows the key.
  void reject(std::string_view problem) const;
  void warn(std::string_view problem) const;

 private:
  bool expect(bool is_right_kind, std::string_view kind) const;

  JsonFile* file_;
  const Json* value_;
};

class JsonFile {
 public:
  JsonFile(const ConfigText& file, const Placeholders& placeholders);
  JsonFile(const JsonFile&) = delete;
  JsonFile& operator=(const JsonFile&) = delete;

  Setting root() { return {*this, status_ ? &root_ : nullptr}; }
  // Adds a warning for each key that has not been read.
  void warn_of_unread_keys() { warn_of_unread_keys(root_); }

  // The first error.
  Status status() const { return status_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  friend class Setting;

  void warn_of_unread_keys(const Json& value);
  // "FILE:LINE: a.b[0]"
  std::string place_of(const Json* value) const;

  std::string name_;
  std::string text_;
  Json root_;
  Status status_;
  std::set<const Json*> read_;
  std::vector<std::string> warnings_;
};

}  // namespace rayscope::cloudwatch
