#pragma once

#include "state/logs/node_logs.h"
#include "state/state_service.h"

namespace rayscope {

// Names one log: by one of actor, task, job, worker, pid, file or name. Ids may be short, or names.
struct LogRequest {
  std::string node;  // an id, a name or an address; the head by default
  std::string actor;
  std::string task;
  std::optional<std::int64_t> attempt;  // the latest by default
  std::string job;
  std::string worker;
  std::optional<std::int64_t> pid;
  std::string file;
  std::string kind;  // one of a library's resources, of which `name` names one
  std::string name;
  bool err = false;
  std::int32_t tail = -1;
  std::int64_t since_ms = 0;
  bool follow = false;
  bool with_backups = true;       // includes the older files of a rotated log
  bool suggests_commands = true;  // whether a warning may give a whole command to run
};

// Finds the files that answer a question about logs, and collects the warnings about them.
class LogFinder {
 public:
  LogFinder(StateService& state, Deadline deadline)
      : state_(state), logs_(state.logs()), deadline_(deadline) {}

  // Returns the parts in the order in which they were written. Each has been seen to exist.
  Result<std::vector<LogPart>> locate(const LogRequest& request);
  // An empty `node` lists every node.
  Result<std::vector<NodeFiles>> list(const std::string& node, std::string_view glob);
  // `where` may name a node, and an actor or a job.
  Result<LogMatches> search(const LogRequest& where, LogSearch search);

  Result<LogMatches> search_head(const LogSearch& search);

  struct Worker {
    std::string node_id;
    std::string id;
  };
  // Returns the worker of each of the actor's lives, oldest first. Each restart begins a new life.
  Result<std::vector<Worker>> lives_of_actor(const std::string& typed);

  const Notes& notes() const { return notes_; }

 private:
  Result<std::vector<NodeInfo>> nodes(const std::string& typed);
  Result<NodeInfo> node_or_head(const std::string& typed);
  Result<std::vector<LogPart>> find_parts(const LogRequest& request);
  Result<std::vector<LogPart>> files(const NodeInfo& node, const std::string& glob);
  Result<std::vector<LogPart>> of_workers(const std::vector<Worker>& workers, bool err);
  Result<std::vector<LogPart>> of_task(const LogRequest& request);
  // This one is in library_logs.cc.
  Result<std::vector<LogPart>> of_library_thing(const LogRequest& request);
  Result<std::vector<LogPart>> of_job(const LogRequest& request);
  Result<std::vector<Worker>> workers_with_pid(const LogRequest& request);
  Result<std::vector<std::string>> prestarted_workers_of(const std::string& job_id,
                                                         const std::string& node);

  Worker current_life(const Record& actor);
  Result<std::vector<Worker>> lives_in_gcs_log(const std::string& actor_id);

  StateService& state_;
  NodeLogs logs_;
  Deadline deadline_;
  Notes notes_;
  std::optional<std::vector<NodeInfo>> nodes_;
};

}  // namespace rayscope
