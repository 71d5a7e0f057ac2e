#pragma once

#include "base/json.h"

namespace rayscope {

// Reads the repr of a dict at the start of the text. A number in a wrapper, as in `tensor(0.5)`,
// becomes that number, and a value that JSON has no form for stays as its repr.
boost::json::object parse_dict_repr(std::string_view text);

}  // namespace rayscope
