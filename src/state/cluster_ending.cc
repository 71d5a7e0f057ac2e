#include "state/cluster_ending.h"

#include <array>
#include <fstream>

#include "net/socket.h"
#include "store/file/store_file.h"
#include "store/replica/archive_facts.h"

namespace rayscope {
namespace {

struct EndingName {
  ClusterEnding ending;
  std::string_view name;  // as recordings store it
};
constexpr std::array<EndingName, 4> kEndingNames = {{{ClusterEnding::Unknown, "unknown"},
                                                     {ClusterEnding::Stopped, "stopped"},
                                                     {ClusterEnding::GcsDied, "gcs_died"},
                                                     {ClusterEnding::CutOff, "cut_off"}}};
constexpr std::streamoff kLogTailBytes = 1 << 20;

std::optional<std::string> end_of_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file || file.tellg() <= 0) return std::nullopt;
  std::string text(std::min<std::streamoff>(file.tellg(), kLogTailBytes), '\0');
  file.seekg(-std::ssize(text), std::ios::cur).read(text.data(), std::ssize(text));
  return text;
}

}  // namespace

Status store_ending(Store& store, ClusterEnding ending) {
  const std::string_view name = std::ranges::find(kEndingNames, ending, &EndingName::ending)->name;
  return store.set_facts({{kEndingFact, std::string(name)}});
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
  // Another host may still be writing the original of a copy.
  if (!text_in(facts["copy_of"]).empty()) return ClusterEnding::Unknown;
  const auto* const known =
      std::ranges::find(kEndingNames, text_in(facts[kEndingFact]), &EndingName::name);
  if (known == kEndingNames.end()) return ClusterEnding::Unknown;
  const std::string_view gap = text_in(facts[kCopyGapFact]);
  if (known->ending != ClusterEnding::CutOff || gap.empty()) return known->ending;
  return gap == kGapOfSilence ? ClusterEnding::UploadStopped : ClusterEnding::Unknown;
}

}  // namespace rayscope
