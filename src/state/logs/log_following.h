#pragma once

#include "state/logs/log_finder.h"

namespace rayscope {

// Reads the `parts` that were located for `ask`, and goes on until its job, actor, task or worker
// has ended and all that it wrote has come. Waits for a log that is yet to begin, and goes on into
// an actor's later lives. A file that was asked for by name has no end.
Status follow_to_the_end(StateService& state, LogRequest ask, std::vector<LogPart> parts,
                         Millis patience, const ByteSink& sink,
                         const std::function<bool()>& cancelled);

}  // namespace rayscope
