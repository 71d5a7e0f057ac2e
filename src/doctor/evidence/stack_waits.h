#pragma once

#include "doctor/snapshot.h"

namespace rayscope {

// Reads from a worker's stack whether `function`, such as "Class.method", waits for a result.
// Returns nothing if the stack shows neither that function nor an idle event loop.
std::optional<Wait> wait_shown_by(const ProcessStack& stack, std::string_view function);

}  // namespace rayscope
