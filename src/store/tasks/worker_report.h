#pragma once

#include <string>
#include <vector>

#include "store/tasks/packing.h"

namespace rayscope {

class Connection;

// A task's owner reports its definition and its end. Its worker reports only timed spans, but
// those have the task's name, and any exception with all of its traceback.
struct WorkerReport {
  std::int64_t end_ms = 0;    // 0 unless the task ran to its end or raised
  bool has_returned = false;  // with neither this nor a traceback, it is not known how it ended
  std::string name;
  std::string function;  // with its module; only the method's name for an actor's call
  std::string traceback;
};

WorkerReport read_worker_report(Connection& connection, const std::vector<StoredSpan>& spans);

}  // namespace rayscope
