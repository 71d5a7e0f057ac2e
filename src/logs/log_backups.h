#pragma once

#include <string>
#include <string_view>

namespace rayscope {

// Ray rotates NAME to NAME.1, that to NAME.2, and so on.
struct LogGeneration {
  std::string_view log;
  int age = 0;  // 0 for the file that is being written
};

LogGeneration generation_of(std::string_view file);
std::string generation_name(const std::string& log, int age);

}  // namespace rayscope
