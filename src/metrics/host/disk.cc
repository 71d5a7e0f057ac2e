#include "metrics/host/disk.h"

#include <sys/statvfs.h>
#include <unistd.h>

#include "base/text.h"

namespace rayscope {

std::optional<DiskSpace> collect_disk_space(const std::string& path) {
  struct statvfs disk{};
  if (::statvfs(path.c_str(), &disk) != 0) return {};
  const auto bytes = [&](fsblkcnt_t blocks) {
    return static_cast<double>(blocks) * static_cast<double>(disk.f_frsize);
  };
  return DiskSpace{bytes(disk.f_blocks), bytes(disk.f_blocks - disk.f_bfree), bytes(disk.f_bavail)};
}

DiskTraffic DiskTrafficCollector::collect(Clock::time_point now) {
  enum Column : std::uint8_t {
    kName = 2,
    kReads = 3,
    kSectorsRead = 5,
    kWrites = 7,
    kSectorsWritten = 9
  };
  constexpr double kSectorBytes = 512;  // /proc/diskstats always counts 512-byte sectors
  DiskTraffic sum;
  const std::string table = read_host_file(roots_.proc + "/diskstats");
  for (const std::string_view line : split(table, '\n')) {
    const auto words = words_of(line);
    if (number_at(words, kReads) + number_at(words, kWrites) == 0) continue;
    const std::string device = roots_.sys + "/block/" + replace_all(words[kName], "/", "!");
    if (::access(device.c_str(), F_OK) != 0) continue;
    sum.reads.total += number_at(words, kReads);
    sum.writes.total += number_at(words, kWrites);
    sum.read_bytes.total += number_at(words, kSectorsRead) * kSectorBytes;
    sum.written_bytes.total += number_at(words, kSectorsWritten) * kSectorBytes;
  }
  return {read_bytes_.update(now, sum.read_bytes.total),
          written_bytes_.update(now, sum.written_bytes.total), reads_.update(now, sum.reads.total),
          writes_.update(now, sum.writes.total)};
}

}  // namespace rayscope
