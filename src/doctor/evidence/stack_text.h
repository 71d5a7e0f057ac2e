#pragma once

#include "doctor/snapshot.h"

namespace rayscope {

// Reads from py-spy's dump of a worker whether `function`, such as "Class.method", is blocked.
// Returns nothing if the dump shows neither that function nor an idle event loop.
std::optional<Wait> wait_shown_by(std::string_view dump, std::string_view function);

}  // namespace rayscope
