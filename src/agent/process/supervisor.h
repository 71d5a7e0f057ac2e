#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/clock.h"
#include "base/result.h"

// A raylet exits when its agent does, so a crash in the agent would take the node down. The process
// that Ray starts therefore only supervises, and the work runs in a child that it can restart.
namespace rayscope {

struct Supervision {
  std::string name;  // of the child, for log lines
  std::string program;
  std::vector<std::string> words;  // the child's argv
  pid_t owner = 0;                 // if set, supervision ends when this process does
  Millis stop_time = 5s;           // a child that takes longer to stop is killed
  bool may_give_up = false;        // fail if the first few starts all fail at once
};

// Runs the child, and runs it again whenever it fails, until it exits with 0, the owner ends or a
// stop signal comes. The child inherits stdin, stdout and stderr, and must call
// follow_supervisor(). Call before any thread has started.
Status supervise(const Supervision& supervision);

// Call this in the child. Once the supervisor wants it to stop, or is gone (Ray ends it with
// SIGKILL), this process gets SIGTERM after `linger`, and SIGKILL `stop_time` later.
Status follow_supervisor(Millis linger, Millis stop_time);

// The pause before the next start, after `failures` short runs in a row.
Millis restart_pause(int failures);

}  // namespace rayscope
