#pragma once

#include "state/logs/log_finder.h"

namespace rayscope {

// Reads the `parts` that were located for `request`, and follows the log until its job, actor, task
// or worker has ended and all its output has arrived. It waits for a log that does not exist yet,
// and continues into an actor's later lives. A file that was asked for by name is followed until
// `cancelled`.
Status follow_to_the_end(StateService& state, LogRequest request, std::vector<LogPart> parts,
                         Millis patience, const ByteSink& sink,
                         const std::function<bool()>& cancelled);

}  // namespace rayscope
