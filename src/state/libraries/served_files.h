#pragma once

#include "libraries/session_files.h"
#include "ray/nodes/log_client.h"

namespace rayscope {

// A node's files as far as Ray's own agent serves them, which is only the logs.
class ServedFiles final : public SessionFiles {
 public:
  ServedFiles(const LogClient& agent, Deadline deadline) : agent_(agent), deadline_(deadline) {}

  Result<std::vector<SessionFile>> list(SessionFolder folder, std::string_view glob) override {
    std::vector<SessionFile> files;
    if (folder == SessionFolder::Artifacts) return files;
    TRY_ASSIGN(const auto names, agent_.list(path_of({folder, std::string(glob)}), deadline_));
    for (const std::string& name : names)
      files.push_back({folder, name.substr(name.find('/') + 1)});
    std::ranges::sort(files, {}, &SessionFile::name);
    return files;
  }

  Result<std::string> read(const SessionFile& file, std::int64_t offset,
                           std::int64_t count) override {
    return agent_.read_bytes(path_of(file), offset, count, deadline_);
  }

  Result<std::int64_t> measure(const SessionFile& file) override {
    return agent_.size_of(path_of(file), time_left(deadline_));
  }

  std::map<std::string, std::int64_t> working_folders() override { return {}; }

 private:
  static std::string path_of(const SessionFile& file) {
    return fmt::format("{}/{}", log_subfolder(file.folder), file.name);
  }

  const LogClient& agent_;
  const Deadline deadline_;
};

}  // namespace rayscope
