#pragma once

#include "archive/objects/object_store.h"
#include "state/state_service.h"

namespace rayscope {

// One run of one cluster, wherever it is kept. Safe to use from any thread.
class Run {
 public:
  virtual ~Run() = default;

  // Call this for each question, as it fetches what a live run has added. While the result is
  // held, the run's file is not deleted, and goes on following a live run.
  virtual Result<std::shared_ptr<StateService>> state(Deadline deadline) = 0;
};

// These two do no I/O.

std::shared_ptr<Run> run_in_file(std::string path);
// Its state() copies the run into a cache on the local disk, which all of the user's processes
// share and which is bounded. It fails with NotFound if the archive has no such run.
std::shared_ptr<Run> run_in_archive(Objects objects, std::string name);

}  // namespace rayscope
