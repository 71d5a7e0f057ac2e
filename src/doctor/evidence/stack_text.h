#pragma once

#include "doctor/snapshot.h"

namespace rayscope {

// What py-spy's dump of a worker says of the task that runs `function`, as in "Class.method".
// Nothing if it shows neither that function nor an event loop that is at rest.
std::optional<Wait> wait_shown_by(std::string_view dump, std::string_view function);

}  // namespace rayscope
