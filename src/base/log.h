#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "base/format.h"

namespace rayscope {

enum class LogLevel : std::uint8_t { Info, Warning, Error };

// Lines go to stderr. Logging never fails the caller, not even on a full disk.
void log_line(LogLevel level, std::string_view message);

// Turns logging off. The CLI's commands call this, so that stderr has only notes for the user.
void silence_log();

template <typename... Args>
void log_info(fmt::format_string<Args...> format, Args&&... args) {
  log_line(LogLevel::Info, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void log_warning(fmt::format_string<Args...> format, Args&&... args) {
  log_line(LogLevel::Warning, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void log_error(fmt::format_string<Args...> format, Args&&... args) {
  log_line(LogLevel::Error, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace rayscope
