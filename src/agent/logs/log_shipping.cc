#include "agent/logs/log_shipping.h"

#include "base/counters.h"
#include "base/system.h"

namespace rayscope {
namespace {

constexpr auto kRound = 2s;
// A round that sent this much is followed by a short pause, so that little is unsent at shutdown.
constexpr std::int64_t kFloodBytes = 1 << 20;
constexpr Millis kFloodPause = 100ms;
constexpr Millis kCallTime = 10s;
// The agent has 2 s to stop, and must also flush its task events in that time.
constexpr Millis kLastRoundTime = 1500ms;

Counter shipped("log_bytes_shipped",
                "Bytes of logs that the server has recorded, before compression.");

}  // namespace

LogShipping::LogShipping(const AgentOptions& options, const GcsClient& gcs, AgentHello hello)
    : hello_(std::move(hello)), lock_(options.log_dir), collector_(options.log_dir), server_(gcs) {
  const auto rate = size_setting("RAYSCOPE_LOG_RATE", kUnlimitedBytes);
  if (!rate) log_warning("{}", rate.error().message);
  if (rate && *rate != kUnlimitedBytes) bytes_per_round_ = *rate * kRound.count();
  thread_.emplace([this]() -> Clock::duration {
    const Result<Millis> pause = round([this] { return !stopping_; });
    return outage_.note(pause ? Status() : pause.error()) ? *pause : Millis(kRound) / 2;
  });
}

LogShipping::~LogShipping() {
  stopping_ = true;
  thread_.reset();
  try {
    std::ignore = round([end = after(kLastRoundTime)] { return Clock::now() < end; });
  } catch (const std::exception& error) {
    log_line(LogLevel::Error, error.what());
  }
}

Result<Millis> LogShipping::round(const std::function<bool()>& should_continue) {
  if (!lock_.try_take()) return Millis(kRound);
  if (!server_.is_connected()) {
    TRY(server_.hello(hello_, after(kCallTime)));
    collector_.recheck_recording();
  }
  bool is_busy = false;
  const auto send = [&](const std::vector<LogChunk>& chunks) -> Result<LogReceipt> {
    TRY_ASSIGN(LogReceipt receipt, server_.push_logs(hello_.log_folder, chunks, after(kCallTime)));
    for (const LogChunk& chunk : chunks) shipped.add(chunk.size);
    is_busy = is_busy || receipt.is_busy;
    return receipt;
  };
  TRY_ASSIGN(const std::int64_t sent, collector_.ship(send, bytes_per_round_, should_continue));
  const bool is_catching_up =
      sent >= kFloodBytes && !is_busy && bytes_per_round_ == kUnlimitedBytes;
  return is_catching_up ? kFloodPause : Millis(kRound);
}

}  // namespace rayscope
