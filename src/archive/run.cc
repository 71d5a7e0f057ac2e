#include "archive/run.h"

#include "base/mutex.h"
#include "state/recorded_cluster.h"

namespace rayscope {
namespace {

class RunInFile final : public Run {
 public:
  explicit RunInFile(std::string path) : path_(std::move(path)) {}

  Result<std::shared_ptr<StateService>> state(Deadline) override {
    const MutexLock lock(mutex_);
    if (!state_) {
      TRY_ASSIGN(state_, open_recording(path_));
    }
    return state_;
  }

 private:
  const std::string path_;
  Mutex mutex_;
  std::shared_ptr<StateService> state_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::shared_ptr<Run> run_in_file(std::string path) {
  return std::make_shared<RunInFile>(std::move(path));
}

}  // namespace rayscope
