#pragma once

#include "base/text.h"

namespace rayscope {

// For the text between tags. It is not enough for the value of an attribute.
inline std::string escape_markup(std::string_view text) {
  return replace_all(replace_all(replace_all(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

}  // namespace rayscope
