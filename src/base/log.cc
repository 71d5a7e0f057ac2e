#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>

namespace rayscope {
namespace {

spdlog::logger& logger() {
  // Never destroyed: detached threads may log while the process exits.
  static spdlog::logger* const instance = [] {
    auto* made = new spdlog::logger("rayscope", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_pattern("%Y-%m-%d %H:%M:%S.%e %l %v");
    made->set_error_handler([](const std::string&) {});
    return made;
  }();
  return *instance;
}

}  // namespace

void log_line(LogLevel level, std::string_view message) {
  constexpr std::array kLevels = {spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  logger().log(kLevels[static_cast<std::size_t>(level)], message);
}

void silence_log() {
  logger().set_level(spdlog::level::off);
}

}  // namespace rayscope
