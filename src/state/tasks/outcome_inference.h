#pragma once

#include <unordered_map>
#include <unordered_set>

#include "store/query/reader.h"

namespace rayscope {

struct InferredOutcome {
  enum class Kind : std::uint8_t {
    Failed,
    GoesOn,   // its owner is gone, but its actor works on
    Unknown,  // its driver exited before it had sent all its events
  };

  std::int64_t time_ms = 0;
  std::string error_type;
  std::string message;
  Kind kind = Kind::Failed;
};

// Concludes from the stored nodes, workers, actors and jobs what became of an unfinished task.
class OutcomeInference {
 public:
  // What a verdict depends on.
  static const std::vector<std::string_view> kColumns;

  OutcomeInference(Reader& reader, bool only_jobs);

  // Nothing if its owner will report its end.
  std::optional<InferredOutcome> judge(const Record& task);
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
  bool works_on(const std::string& actor_id);

  Reader& reader_;
  const bool only_jobs_;
  std::unordered_map<std::string, InferredOutcome> dead_nodes_;
  std::unordered_set<std::string> detached_;  // live detached actors, and their jobs
  std::unordered_set<std::string> jobs_without_tail_;
  std::unordered_map<std::string, std::optional<InferredOutcome>> jobs_;
  std::unordered_map<std::string, std::optional<Death>> owners_;
};

}  // namespace rayscope
