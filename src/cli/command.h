#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// Commands are declared as data, which parsing, help and shell completion all read.
// That also keeps CLI11, which is slow to compile, in one file.
namespace rayscope {

struct Option {
  // An Optional one may be given without a value, which is then empty.
  enum class Kind : std::uint8_t { Flag, Single, Optional, Repeated };

  std::string names;  // "--filter,-f", or "resource" for a positional argument
  std::string help;   // empty hides the option
  Kind kind = Kind::Single;
  bool required = false;
  std::vector<std::string> suggestions;  // for completing a command's first argument
};

inline const Option kNoHeader{"--no-header", "Leave out the column names of a table or CSV.",
                              Option::Kind::Flag};

// What the user typed, by each option's first name.
class Arguments {
 public:
  void add(std::string name, std::string value);

  bool has(std::string_view name) const;
  std::string get(std::string_view name, std::string_view fallback = "") const;
  std::vector<std::string> all(std::string_view name) const;

 private:
  std::vector<std::pair<std::string, std::string>> values_;
};

struct Command {
  std::string name;
  std::string help;  // empty hides the command
  std::vector<Option> options;
  // Returns the exit code. An error is printed in one line and becomes the exit code of its kind.
  std::function<Result<int>(const Arguments&)> run;
  // If set, all words after the command's name go unparsed to Arguments::all("words").
  bool takes_raw_words = false;
  std::vector<std::string> aliases;
};

}  // namespace rayscope
