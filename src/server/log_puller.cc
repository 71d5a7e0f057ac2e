#include "server/log_puller.h"

#include "base/compression.h"
#include "base/parallel.h"
#include "ray/log_client.h"
#include "store/log_archive.h"

namespace rayscope {
namespace {

constexpr std::int64_t kChunkBytes = 1 << 20;
constexpr std::int64_t kBytesPerRound = 4 << 20;
constexpr std::int64_t kCostOfAsking = kBytesPerRound / 100;
constexpr std::size_t kRemembered = 32;
constexpr int kMostQuietRounds = 12;
constexpr Millis kCallTime = 5s;

}  // namespace

void LogPuller::pull(const std::vector<NodeInfo>& nodes) {
  ++round_;
  std::map<std::string, Files> current;
  for (const NodeInfo& node : nodes) current[node.id] = std::move(nodes_[node.id]);
  nodes_ = std::move(current);
  // A node that fails is asked again in the next round, from where it was.
  in_parallel(nodes.size(),
              [&](std::size_t i) { std::ignore = pull_node(nodes[i], nodes_.at(nodes[i].id)); });
}

Status LogPuller::pull_node(const NodeInfo& node, Files& files) {
  TRY_ASSIGN(const auto agent, LogClient::connect(cluster_.gcs(), node.id, after(kCallTime)));
  TRY_ASSIGN(std::vector<std::string> names, agent->list("**/*", after(kCallTime)));
  if (files.empty()) TRY(LogArchive(cluster_.store()).add_node(node.id, node.id));
  std::erase_if(names, [&](const std::string& name) {
    return name.ends_with('/') || name.starts_with("debug_state") ||
           files[name].due_in_round > round_;
  });
  std::ranges::stable_sort(names, {},
                           [&](const std::string& name) { return files[name].due_in_round; });
  std::int64_t budget = kBytesPerRound;
  for (const std::string& name : names) {
    if (budget <= 0) break;
    File& file = files[name];
    file.quiet_rounds = std::min(file.quiet_rounds + 1, kMostQuietRounds);
    const Status pulled = pull_file(*agent, node, name, file, budget);
    file.due_in_round = round_ + 1 + file.quiet_rounds;
    if (!pulled && pulled.error().kind != ErrorKind::NotFound &&
        pulled.error().kind != ErrorKind::Unsupported)
      return pulled;
  }
  return {};
}

Status LogPuller::pull_file(const LogClient& agent, const NodeInfo& node, const std::string& name,
                            File& file, std::int64_t& budget) {
  const auto store = [&](const LogChunk& chunk) -> Status {
    TRY_ASSIGN(const auto next, LogArchive(cluster_.store()).append(node.id, {chunk}));
    file.next = next.front();
    return {};
  };
  if (!file.next) TRY(store({name, name}));
  budget -= kCostOfAsking;
  const std::int64_t start = *file.next - std::ssize(file.last_bytes);
  TRY_ASSIGN(std::string bytes, agent.read_bytes(name, start, kChunkBytes, after(kCallTime)));
  if (!bytes.starts_with(file.last_bytes)) {
    file = {};
    return store({.stream = name, .name = name, .restarts = true});
  }
  bytes.erase(0, file.last_bytes.size());
  if (bytes.empty()) return {};
  budget -= std::ssize(bytes);
  TRY(store({name, name, *file.next, std::ssize(bytes), compress(bytes)}));
  file.quiet_rounds = 0;
  file.last_bytes = bytes.substr(bytes.size() - std::min(bytes.size(), kRemembered));
  return {};
}

}  // namespace rayscope
