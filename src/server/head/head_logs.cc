#include "server/head/head_logs.h"

#include <thread>

#include "logs/log_collector.h"
#include "store/logs/log_archive.h"

namespace rayscope {

Status HeadLogs::record(Deadline deadline, bool is_last_chance) const {
  const CollectorLock lock(path_);
  // The lock's holder, an agent that is stopping or a round that is under way, will release it
  // soon.
  while (!lock.try_take()) {
    if (!is_last_chance || time_left(deadline) < 1s) return {};
    std::this_thread::sleep_for(20ms);
  }
  std::vector<NodeInfo> heads = cluster_.sources().nodes();
  std::erase_if(heads, [](const NodeInfo& node) { return !node.is_head; });
  const auto head = std::ranges::max_element(heads, {}, &NodeInfo::alive);
  const std::string node_id = head == heads.end() ? std::string(kUnregisteredHead) : head->id;

  LogArchive archive(cluster_.store());
  const std::string folder = log_folder_id(path_);
  TRY_ASSIGN(const std::string known, archive.folder_of(node_id, deadline));
  // Another folder means that the logs are pulled from Ray's own agent, or that the node was an
  // earlier head.
  if (!known.empty() && known != folder) return {};
  if (known.empty()) TRY(archive.add_node(node_id, folder));
  if (head != heads.end()) receiver_.name_log_folder(folder, node_id);

  // Use a new collector each time, because an agent may have recorded more since the last round.
  LogCollector collector(path_);
  // An event is stored once, with its node, so it waits for the node to have an id.
  if (head == heads.end() && !is_last_chance) collector.leave_out_events();
  TRY(collector.ship([&](const auto& chunks) { return receiver_.take_logs(folder, chunks); },
                     kUnlimitedBytes, [&] { return Clock::now() < deadline; }));
  return {};
}

}  // namespace rayscope
