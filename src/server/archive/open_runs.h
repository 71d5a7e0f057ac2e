#pragma once

#include <list>

#include "archive/runs/archive.h"
#include "base/mutex.h"
#include "net/http/admission.h"

namespace rayscope {

struct OpenRunLimits {
  std::size_t open = 8;
  // Runs that are being fetched and opened for the first time, and requests that wait to do so.
  std::size_t opening = 4;
  std::size_t waiting_to_open = 32;
  Millis idle = 5min;
};

// The few runs of an archive that were asked about last. No lock is held while a run is fetched,
// and only so many requests may wait for one, so a slow run does not hold up the others. Safe to
// use from any thread.
class OpenRuns {
 public:
  explicit OpenRuns(Archive& archive, OpenRunLimits limits = {});

  Result<std::shared_ptr<StateService>> state(const std::string& name, Deadline deadline);
  // An open run keeps its file in the cache, and stays readable after it was pruned.
  void close_idle();
  std::size_t count() const;

 private:
  struct Entry;
  using Entries = std::list<std::shared_ptr<Entry>>;

  std::shared_ptr<Entry> entry_for(const std::string& name);
  Result<std::shared_ptr<StateService>> state_of(Entry& entry, Deadline deadline);
  Result<std::shared_ptr<StateService>> open(Entry& entry, Deadline deadline);
  std::shared_ptr<Run> run_of(const Entry& entry) const;
  // Returns the entries that it dropped, so that they are closed outside the lock.
  Entries release(const std::shared_ptr<Entry>& entry, bool has_failed);

  Archive& archive_;
  const OpenRunLimits limits_;
  AdmissionGate unopened_;  // requests for runs that are not open
  AdmissionGate opening_;
  mutable Mutex mutex_;
  Entries entries_ ABSL_GUARDED_BY(mutex_);  // the most recently used comes first
};

}  // namespace rayscope
