#include "state/cluster_ending.h"

#include <array>
#include <fstream>

#include "net/socket.h"
#include "store/file/store_file.h"

namespace rayscope {
namespace {

// As recordings have them, in the enum's order.
constexpr std::array<std::string_view, 4> kNames = {"unknown", "stopped", "gcs_died", "cut_off"};
constexpr std::streamoff kLastWords = 1 << 20;

std::optional<std::string> end_of_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file || file.tellg() <= 0) return std::nullopt;
  std::string text(std::min<std::streamoff>(file.tellg(), kLastWords), '\0');
  file.seekg(-std::ssize(text), std::ios::cur).read(text.data(), std::ssize(text));
  return text;
}

}  // namespace

Status store_ending(Store& store, ClusterEnding ending) {
  return store.set_facts({{kEndingFact, std::string(kNames.at(static_cast<std::size_t>(ending)))}});
}

// Every orderly way to stop Ray sends the GCS a SIGTERM, and it logs that.
ClusterEnding observe_ending(const GcsClient& gcs, const std::string& session_dir) {
  const auto log = end_of_file(session_dir + "/logs/gcs_server.out");
  if (!log) return ClusterEnding::Unknown;
  if (log->find("GCS server received SIGTERM") != std::string::npos) return ClusterEnding::Stopped;
  return Socket::connect(gcs.address(), after(200ms)) ? ClusterEnding::Unknown
                                                      : ClusterEnding::GcsDied;
}

Result<ClusterEnding> stored_ending(Store& store) {
  if (!store.has_ended()) return ClusterEnding::Unknown;
  TRY_ASSIGN(Facts facts, store.facts());
  // The original of a copy may still be written, on another host.
  if (!text_in(facts["copy_of"]).empty()) return ClusterEnding::Unknown;
  const auto* const name = std::ranges::find(kNames, text_in(facts[kEndingFact]));
  return name == kNames.end() ? ClusterEnding::Unknown
                              : static_cast<ClusterEnding>(name - kNames.begin());
}

}  // namespace rayscope
