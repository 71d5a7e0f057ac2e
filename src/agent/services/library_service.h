#pragma once

#include "agent/services/local_files.h"
#include "libraries/library_reader.h"
#include "metrics/registry.h"
#include "ray/agent/library_calls.h"

namespace rayscope {

// Answers the call for what Ray's libraries have reported and written on this node. It does nothing
// between calls.
class LibraryService {
 public:
  // Registers its method on `server`, which must not have started. `registry` may be null.
  LibraryService(const AgentOptions& options, std::string incarnation, const Registry* registry,
                 LocalFiles::WorkerPids worker_pids, RpcServer& server);

 private:
  Status answer(LibraryCursor since, bool only_facts, const LibraryChangeSink& send);

  const std::string incarnation_;
  const Registry* const registry_;
  Mutex mutex_;
  LocalFiles files_ ABSL_GUARDED_BY(mutex_);
  LibraryReader reader_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rayscope
