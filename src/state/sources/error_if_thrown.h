#pragma once

#include <exception>

#include "base/result.h"

namespace rayscope {

// Calls `work`, which returns a Result, and turns an exception into an Internal error. Background
// work uses this so that the code that records its end always runs.
template <typename Work>
auto error_if_thrown(const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::exception& exception) {
    return fail(ErrorKind::Internal, "an internal error occurred: {}", exception.what());
  }
}

}  // namespace rayscope
