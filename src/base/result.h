#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <variant>

#include "base/format.h"

namespace rayscope {

enum class ErrorKind : std::uint8_t {
  InvalidArgument,
  NotFound,
  Unauthenticated,
  Unavailable,  // refused, unresolved or cut off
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

template <typename T>
class [[nodiscard]] Result {
 public:
  Result() = default;
  Result(T value) : state_(std::in_place_index<0>, std::move(value)) {}
  Result(Error error) : state_(std::in_place_index<1>, std::move(error)) {}

  bool ok() const { return state_.index() == 0; }
  explicit operator bool() const { return ok(); }

  T& operator*() & { return std::get<0>(state_); }
  const T& operator*() const& { return std::get<0>(state_); }
  T&& operator*() && { return std::get<0>(std::move(state_)); }
  T* operator->() { return &std::get<0>(state_); }
  const T* operator->() const { return &std::get<0>(state_); }
  const Error& error() const { return std::get<1>(state_); }

 private:
  std::variant<T, Error> state_;
};

// `return {};` is success.
using Status = Result<std::monostate>;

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
