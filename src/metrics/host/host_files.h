#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Helpers for reading /proc and /sys. A file that is missing or malformed reads as empty.
namespace rayscope {

struct HostRoots {
  std::string proc = "/proc";
  std::string sys = "/sys";

  // In a container, the root of the cgroup file system is the container's own group.
  std::string cgroup(std::string_view file) const {
    return sys + "/fs/cgroup/" + std::string(file);
  }
};

std::string read_host_file(const std::string& path);
// Reads a file that holds one number. The "max" that cgroup v2 writes for no limit gives nullopt.
std::optional<double> read_host_number(const std::string& path);

// Splits at runs of whitespace.
std::vector<std::string_view> words_of(std::string_view line);
// Returns 0 if there is no such word, or if it is not a number.
double number_at(const std::vector<std::string_view>& words, std::size_t index);
// The number that follows `key` on the line that starts with it.
std::optional<double> keyed_number(std::string_view text, std::string_view key);

double clock_ticks_per_second();

}  // namespace rayscope
