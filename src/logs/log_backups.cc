#include "logs/log_backups.h"

#include "base/format.h"
#include "base/text.h"

namespace rayscope {

LogGeneration generation_of(std::string_view file) {
  constexpr std::int64_t kOldest = 100'000;
  const std::string_view log = file.substr(0, file.rfind('.'));
  if (log == file || !(log.ends_with(".log") || log.ends_with(".out") || log.ends_with(".err")))
    return {file};
  const std::int64_t age = parse_int(file.substr(log.size() + 1)).value_or(0);
  if (age < 1 || age > kOldest) return {file};
  return {log, static_cast<int>(age)};
}

std::string generation_name(const std::string& log, int age) {
  return age == 0 ? log : fmt::format("{}.{}", log, age);
}

}  // namespace rayscope
