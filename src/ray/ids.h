#pragma once

#include <string_view>

namespace rayscope {

// Ray's nil id is all ones. An absent id counts as nil too.
inline bool is_nil(std::string_view id) {
  return id.find_first_not_of('\xff') == std::string_view::npos;
}

}  // namespace rayscope
