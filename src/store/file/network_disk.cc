#include "store/file/network_disk.h"

#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>

#include "base/system.h"

namespace rayscope {
namespace {

namespace fs = std::filesystem;

// As statfs(2) reports them.
constexpr std::array<std::uint32_t, 16> kNetworkFileSystems = {
    0x6969,      // NFS, and so EFS and Filestore
    0x517B,      // SMB
    0xFF534D42,  // CIFS
    0xFE534D42,  // SMB2
    0x00C36400,  // Ceph
    0x0BD00BD0,  // Lustre
    0x47504653,  // GPFS
    0x19830326,  // BeeGFS
    0x18031977,  // WekaFS
    0xAAD7AAEA,  // PanFS
    0x5346414F,  // OpenAFS
    0x6B414653,  // the kernel's AFS
    0x01161970,  // GFS2
    0x7461636F,  // OCFS2
    0x01021997,  // 9P
    0x65735546,  // FUSE: sshfs, GlusterFS, JuiceFS, buckets
};

}  // namespace

bool is_on_network_disk(const std::string& path) {
  std::error_code ignored;
  fs::path nearest = fs::absolute(path, ignored);
  while (!fs::exists(nearest, ignored) && nearest.has_relative_path())
    nearest = nearest.parent_path();
  struct statfs disk{};
  struct stat place{};
  struct stat root{};
  if (statfs(nearest.c_str(), &disk) != 0 || stat(nearest.c_str(), &place) != 0 ||
      stat("/", &root) != 0) {
    return false;
  }
  // A container's own root may be FUSE or 9P, and no other host has that.
  return std::ranges::count(kNetworkFileSystems, static_cast<std::uint32_t>(disk.f_type)) > 0 &&
         place.st_dev != root.st_dev;
}

std::string local_temp_folder(const std::string& otherwise) {
  const auto chosen = env("TMPDIR");
  return chosen && !is_on_network_disk(*chosen) ? *chosen : otherwise;
}

}  // namespace rayscope
