#include "agent/log_shipping.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/counters.h"
#include "base/system.h"

namespace rayscope {
namespace {

constexpr auto kRound = 2s;
constexpr int kRoundsPerQuestion = 3;
constexpr Millis kCallTime = 10s;
constexpr std::int64_t kDefaultRate = 4 << 20;
constexpr std::int64_t kBytesPerCall = 2 << 20;

Counter shipped("log_bytes_shipped",
                "Bytes of logs that the server has recorded, before compression.");

}  // namespace

std::string log_folder_id(const std::string& path) {
  struct stat status{};
  stat(path.c_str(), &status);
  const auto boot = read_file("/proc/sys/kernel/random/boot_id");
  return fmt::format("{}.{}.{}", boot ? boot->substr(0, 18) : "", status.st_dev, status.st_ino);
}

LogShipping::LogShipping(const AgentOptions& options, const GcsClient& gcs, AgentHello hello)
    : hello_(std::move(hello)),
      folder_lock_(open(options.log_dir.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)),
      harvester_(options.log_dir),
      server_(gcs) {
  const auto rate = size_setting("RAYSCOPE_LOG_RATE", kDefaultRate);
  if (!rate) log_warning("{}", rate.error().message);
  bytes_per_round_ = (rate ? *rate : kDefaultRate) * kRound.count();
  thread_.emplace(
      [this]() -> Clock::duration { return outage_.note(ship()) ? kRound : kRound / 2; });
}

LogShipping::~LogShipping() {
  thread_.reset();
  try {
    std::ignore = ship();
  } catch (const std::exception& error) {
    log_line(LogLevel::Error, error.what());
  }
}

Status LogShipping::ship() {
  if (flock(folder_lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return {};
  // After a new connection even an empty call is made, to learn whether the store is another.
  bool must_ask = !server_.is_connected();
  if (must_ask) TRY(server_.hello(hello_, after(kCallTime)));
  // Only a receipt tells that a paused recording has resumed.
  if (harvester_.gathers_only_events() && ++rounds_unrecorded_ % kRoundsPerQuestion == 0)
    must_ask = true;
  for (std::int64_t budget = bytes_per_round_; budget > 0;) {
    const std::vector<LogChunk> chunks = harvester_.gather(std::min(budget, kBytesPerCall));
    if (chunks.empty() && !std::exchange(must_ask, false)) break;
    TRY_ASSIGN(const LogReceipt receipt,
               server_.push_logs(hello_.log_folder, chunks, after(kCallTime)));
    harvester_.acknowledge(chunks, receipt);
    std::int64_t bytes = 0;
    bool opens_a_file = chunks.empty();
    for (const LogChunk& chunk : chunks) {
      bytes += chunk.size;
      opens_a_file = opens_a_file || chunk.size == 0;
    }
    shipped.add(bytes);
    if (bytes < kBytesPerCall / 2 && !opens_a_file) break;
    budget -= std::max(bytes, kBytesPerCall / 16);
  }
  return {};
}

}  // namespace rayscope
