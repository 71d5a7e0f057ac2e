#pragma once

#include <string>
#include <string_view>
#include <vector>

// The lines that matter, out of crash output and installers' logs.

namespace rayscope {

struct CrashOutput {
  std::string signal;              // "SIGSEGV"; empty if the process left no word of one
  std::vector<std::string> lines;  // the fatal error and its Python stack, or else the last lines
};

CrashOutput parse_crash(std::string_view output);

// Of the output of one of Ray's own processes: its first fatal error, or else its last lines.
std::vector<std::string> fatal_lines(std::string_view output);

struct LostObject {
  std::string id;
  std::string owner_id;
};

// What one of Ray's errors names of an object that is gone, or of a dead owner. Either may be
// empty.
LostObject parse_loss(std::string_view error);

std::string installer_complaint(std::string_view log);

// Without blank lines and Ray's own marks. Long lines are cut.
std::vector<std::string> last_lines(std::string_view text, std::size_t count);
std::string first_sentence(std::string_view text);

}  // namespace rayscope
