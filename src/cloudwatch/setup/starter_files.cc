#include <filesystem>
#include <fstream>

#include "base/system.h"
#include "cloudwatch/setup/setup.h"

namespace rayscope::cloudwatch {
namespace {

constexpr const char* kStarterCluster =
#include "starter_cluster.inc"
    ;
constexpr const char* kStarterAgent =
#include "starter_agent.inc"
    ;
constexpr const char* kStarterDashboard =
#include "starter_dashboard.inc"
    ;
constexpr const char* kStarterAlarms =
#include "starter_alarms.inc"
    ;

}  // namespace

Status write_starter_files(const std::string& folder, const Progress& progress) {
  const auto files = {std::pair{"cluster.yaml", kStarterCluster},
                      std::pair{"monitoring/agent.json", kStarterAgent},
                      std::pair{"monitoring/dashboard.json", kStarterDashboard},
                      std::pair{"monitoring/alarms.json", kStarterAlarms}};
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
