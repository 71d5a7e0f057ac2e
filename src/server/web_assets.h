#pragma once

#include <span>
#include <string_view>

namespace rayscope {

struct WebAsset {
  std::string_view path;  // as in a request: "/index.html"
  std::string_view bytes;
};

// The built UI. Its definition is generated: see cmake/web.cmake.
std::span<const WebAsset> web_assets();

}  // namespace rayscope
