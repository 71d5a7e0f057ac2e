#pragma once

#include <string>
#include <string_view>
#include <vector>

// The lines that matter, out of tracebacks, crash output and installers' logs.

namespace rayscope {

struct RaisedException {
  std::string type;   // "KeyError"
  std::string line;   // "KeyError: 'shard'"
  std::string place;  // "train.py:12 in parse": the innermost frame that is not Ray's
  std::string code;   // the line at that place
};

// Of the last traceback in the text, which is the one that was raised.
RaisedException parse_exception(std::string_view text);

struct CrashOutput {
  std::string signal;              // "SIGSEGV"; empty if the process left no word of one
  std::vector<std::string> lines;  // the fatal error and its Python stack, or else the last lines
};

CrashOutput parse_crash(std::string_view output);

std::string installer_complaint(std::string_view log);

// Without blank lines and Ray's own marks. Long lines are cut.
std::vector<std::string> last_lines(std::string_view text, std::size_t count);
std::string first_sentence(std::string_view text);

}  // namespace rayscope
