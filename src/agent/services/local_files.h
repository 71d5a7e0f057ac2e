#pragma once

#include "agent/agent_options.h"
#include "libraries/session_files.h"

namespace rayscope {

// The files of Ray's libraries on this node's disk.
class LocalFiles final : public SessionFiles {
 public:
  using WorkerPids = std::function<std::set<int>()>;

  LocalFiles(const AgentOptions& options, WorkerPids worker_pids)
      : log_dir_(options.log_dir),
        artifacts_(options.session_dir + "/artifacts"),
        worker_pids_(std::move(worker_pids)) {}

  Result<std::vector<SessionFile>> list(SessionFolder folder, std::string_view glob) override;
  Result<std::string> read(const SessionFile& file, std::int64_t offset,
                           std::int64_t count) override;
  Result<std::int64_t> measure(const SessionFile& file) override { return file.size.value_or(0); }
  std::map<std::string, std::int64_t> working_folders() override;

 private:
  std::string path_of(SessionFolder folder) const;

  const std::string log_dir_;
  const std::string artifacts_;
  const WorkerPids worker_pids_;
};

}  // namespace rayscope
