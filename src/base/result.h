#pragma once

#include <boost/system/result.hpp>
#include <cstdint>
#include <string>
#include <utility>

#include "base/format.h"

namespace rayscope {

enum class ErrorKind : std::uint8_t {
  InvalidArgument,
  NotFound,
  Unauthenticated,
  Unavailable,  // the connection was refused or lost, or the host is unknown
  Timeout,
  Overloaded,
  Unsupported,
  Internal,
};

// `message` is one line for a person: the cause and, where there is one, the fix.
struct Error {
  ErrorKind kind = ErrorKind::Internal;
  std::string message;
};

template <typename... Args>
Error fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  return {kind, fmt::format(format, std::forward<Args>(args)...)};
}

template <typename... Args>
Error invalid(fmt::format_string<Args...> format, Args&&... args) {
  return fail(ErrorKind::InvalidArgument, format, std::forward<Args>(args)...);
}

// A value or an Error. This is not an alias, because Boost's type may be dropped without a warning.
template <typename T>
struct [[nodiscard]] Result : boost::system::result<T, Error> {
  using boost::system::result<T, Error>::result;
  // Boost would refuse an Error if T could be made from one too, as a YAML node can.
  Result(Error error)  // NOLINT(google-explicit-constructor)
      : boost::system::result<T, Error>(boost::system::in_place_error, std::move(error)) {}
};

// `return {};` is success.
using Status = Result<void>;

}  // namespace rayscope

#define RAYSCOPE_JOIN_(a, b) a##b
#define RAYSCOPE_JOIN(a, b) RAYSCOPE_JOIN_(a, b)

// Returns the error of `expression`, if it has one.
#define TRY(expression)                                                         \
  do {                                                                          \
    if (auto try_result = (expression); !try_result) return try_result.error(); \
  } while (false)

// As TRY, and otherwise moves the value into `target`, which may be a declaration.
#define TRY_ASSIGN(target, expression)                                                    \
  auto RAYSCOPE_JOIN(result_, __LINE__) = (expression);                                   \
  if (!RAYSCOPE_JOIN(result_, __LINE__)) return RAYSCOPE_JOIN(result_, __LINE__).error(); \
  target = *std::move(RAYSCOPE_JOIN(result_, __LINE__))
