#pragma once

#include <string_view>

#include "base/result.h"

namespace rayscope {

// Whether `key` stays below its archive when it is used as a path or in a URL: it has no empty
// part, no part that is "." or "..", and no control character.
bool is_object_key(std::string_view key);
Status check_object_key(std::string_view key);

// The part of a key or prefix before its last slash, and the part after it.
std::string_view folder_of_key(std::string_view key);
std::string_view name_of_key(std::string_view key);

}  // namespace rayscope
