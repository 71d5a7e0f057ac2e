#pragma once

#include <cstdint>

namespace rayscope {

// Unix milliseconds.
struct Period {
  std::int64_t from = 0;
  std::int64_t to = 0;

  std::int64_t length() const { return to - from; }
};

}  // namespace rayscope
