#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Reading /proc and /sys. A file that is missing or malformed reads as empty.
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
// A file that holds one number. cgroup v2 writes "max" for no limit, which gives nothing.
std::optional<double> read_host_number(const std::string& path);

std::vector<std::string_view> words_of(std::string_view line);
// 0 if there is no such word, or it is not a number.
double number_at(const std::vector<std::string_view>& words, std::size_t index);
// The number that follows `key` on the line that starts with it.
std::optional<double> keyed_number(std::string_view text, std::string_view key);

double clock_ticks_per_second();

}  // namespace rayscope
