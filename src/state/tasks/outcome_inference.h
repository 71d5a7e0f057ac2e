#pragma once

#include <unordered_map>
#include <unordered_set>

#include "store/query/reader.h"

namespace rayscope {

struct InferredOutcome {
  enum class Kind : std::uint8_t {
    Failed,
    MayStillRun,  // its owner is gone, but its actor lives and may still run it
    Unknown,      // its driver exited before it had sent all its events
  };

  std::int64_t time_ms = 0;
  std::string error_type;
  std::string message;
  Kind kind = Kind::Failed;
};

// Infers what became of an unfinished task from the stored nodes, workers, actors and jobs.
// It caches what it reads, so use one for each view of the store.
class OutcomeInference {
 public:
  // The columns that infer() reads. Tasks that agree in them have the same outcome.
  static const std::vector<std::string_view> kColumns;

  // With `only_jobs`, the deaths of workers and nodes are not outcomes.
  OutcomeInference(Reader& reader, bool only_jobs);

  // Returns nothing if there is no evidence that the task has ended or lost its owner.
  std::optional<InferredOutcome> infer(const Record& task);
  // Returns the outcome of the job's unfinished tasks, or nothing until it is known how it ended.
  std::optional<InferredOutcome> end_of_job(const std::string& job_id);

 private:
  struct Death {
    InferredOutcome outcome;
    std::string worker_id;
  };

  Records by_id(Resource resource, std::string_view column, const std::string& id,
                const std::vector<std::string_view>& names);
  std::optional<InferredOutcome> find_end_of_job(const std::string& job_id);
  std::optional<InferredOutcome> death_of_worker(const std::string& id);
  std::optional<Death> death_of_owner(const std::string& parent_id, int depth = 0);
  bool actor_keeps_running(const std::string& actor_id);

  Reader& reader_;
  const bool only_jobs_;
  std::unordered_map<std::string, InferredOutcome> dead_nodes_;
  std::unordered_set<std::string> detached_;  // the ids of live detached actors and of their jobs
  std::unordered_set<std::string> jobs_without_tail_;
  std::unordered_map<std::string, std::optional<InferredOutcome>> jobs_;
  std::unordered_map<std::string, std::optional<Death>> owners_;
};

}  // namespace rayscope
