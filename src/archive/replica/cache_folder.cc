#include "archive/replica/cache_folder.h"

#include "archive/history_folder.h"
#include "base/system.h"
#include "store/file/network_disk.h"

namespace rayscope {

Result<std::string> archive_cache_folder() {
  const auto in_private_part_of = [](const std::string& parent) -> Result<std::string> {
    std::string folder = fmt::format("{}/rayscope-archive-{}", parent, geteuid());
    TRY(make_live_folder(folder));
    return folder;
  };
  if (const auto chosen = env("RAYSCOPE_ARCHIVE_CACHE_DIR")) {
    if (is_on_network_disk(*chosen))
      return invalid("RAYSCOPE_ARCHIVE_CACHE_DIR must be on a local disk, and {} is not.", *chosen);
    return in_private_part_of(*chosen);
  }
  const auto home = env("HOME");
  const std::string usual = env("XDG_CACHE_HOME").value_or(home ? *home + "/.cache" : "");
  // A home folder may be shared between hosts, and in a container it is often read-only.
  if (usual.starts_with('/')) {
    if (auto folder = in_private_part_of(usual)) return folder;
  }
  return in_private_part_of(local_temp_folder("/var/tmp"));
}

}  // namespace rayscope
