#include <filesystem>
#include <fstream>

#include "base/system.h"
#include "cloudwatch/setup/setup.h"

namespace rayscope::cloudwatch {

Status write_starter_files(const std::string& folder, const Progress& progress) {
  const std::vector<std::pair<const char*, const char*>> files{{
                                                                   "cluster.yaml",
#include "starter_cluster.inc"
                                                               },
                                                               {
                                                                   "monitoring/agent.json",
#include "starter_agent.inc"
                                                               },
                                                               {
                                                                   "monitoring/dashboard.json",
#include "starter_dashboard.inc"
                                                               },
                                                               {
                                                                   "monitoring/alarms.json",
#include "starter_alarms.inc"
                                                               }};
  for (const auto& [name, text] : files) {
    const std::filesystem::path path = std::filesystem::path(folder) / name;
    std::error_code ignored;
    const bool exists = std::filesystem::exists(path, ignored);
    if (!exists && !progress.dry_run) {
      std::filesystem::create_directories(path.parent_path(), ignored);
      if (!(std::ofstream(path) << text).flush()) {
        return invalid("cannot write {}: {}", path.native(), errno_text());
      }
    }
    progress.item({"file", path, exists ? "keep" : "create"});
  }
  return {};
}

}  // namespace rayscope::cloudwatch
