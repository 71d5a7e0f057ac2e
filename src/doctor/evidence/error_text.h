#pragma once

#include <string>
#include <string_view>
#include <vector>

// Picks the lines that explain a failure out of crash output, errors and installers' logs.

namespace rayscope {

struct CrashOutput {
  std::string signal;              // "SIGSEGV"; empty if the output names no signal
  std::vector<std::string> lines;  // the fatal error and its Python stack, or else the last lines
};

CrashOutput parse_crash(std::string_view output);

// The first fatal lines in the output of one of Ray's own processes, or else its last lines.
std::vector<std::string> fatal_lines(std::string_view output);

struct LostObject {
  std::string id;
  std::string owner_id;
};

// Finds the ids of a lost object and of its dead owner in one of Ray's errors. Either may be empty.
LostObject parse_loss(std::string_view error);

// The line of pip's, uv's or conda's output that best says why it failed.
std::string installer_complaint(std::string_view log);

// Skips blank lines and Ray's marker lines, such as :task_name:, and shortens long lines.
std::vector<std::string> last_lines(std::string_view text, std::size_t count);
std::string first_sentence(std::string_view text);

}  // namespace rayscope
