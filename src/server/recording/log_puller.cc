#include "server/recording/log_puller.h"

#include "base/compression.h"
#include "base/parallel.h"
#include "logs/log_backups.h"
#include "store/logs/log_archive.h"

namespace rayscope {
namespace {

constexpr std::int64_t kBlockBytes = LogCursor::kBlockBytes;
// Ray's agent is one Python thread, with the node's metrics to serve as well.
constexpr std::int64_t kBytesPerRound = 32 << 20;
constexpr std::int64_t kCostOfAsking = kBytesPerRound / 100;
constexpr std::size_t kMaxGaps = 1000;
constexpr int kMostQuietRounds = 12;
constexpr Millis kCallTime = 5s;

bool concerns_one_file(const Error& error) {
  return error.kind == ErrorKind::NotFound || error.kind == ErrorKind::Unsupported;
}

}  // namespace

// The work of one round on one node, within a budget of bytes.
class LogPuller::Visit {
 public:
  Visit(const LogPuller& puller, const LogClient& agent, std::string node_id)
      : puller_(puller), agent_(agent), node_id_(std::move(node_id)) {}

  bool has_room() const { return budget_ > 0; }

  Status pull_new_bytes(const std::string& name, Log& log) {
    if (!log.cursor) TRY(resume(name, log));
    budget_ -= kCostOfAsking;
    for (bool has_more = true, may_skip = true; has_more && has_room();) {
      LogCursor moved = *log.cursor;
      TRY_ASSIGN(const std::string bytes,
                 moved.offset() == 0 && log.backups > 0
                     ? moved.start_of(agent_, generation_name(name, log.backups))
                     : moved.next(agent_));
      if (bytes.empty()) break;
      const std::int64_t offset = moved.offset() - std::ssize(bytes);
      const bool restarts = offset != log.cursor->offset();
      if (restarts) log.gaps.clear();
      TRY(store({.name = name, .offset = offset, .restarts = restarts}, bytes));
      log.cursor = moved;
      log.quiet_rounds = 0;
      const bool is_behind = std::ssize(bytes) == kBlockBytes;
      if (is_behind && std::exchange(may_skip, false)) TRY(skip_to_the_end(name, log));
      has_more = is_behind || log.backups > 0;
    }
    return {};
  }

  Status fill_gaps(const std::string& name, Log& log) {
    while (!log.gaps.empty() && has_room()) {
      LogGap& gap = log.gaps.back();
      const std::int64_t start = std::max(gap.start, gap.end - kBlockBytes);
      TRY_ASSIGN(const std::string bytes,
                 agent_.read_bytes(name, start, gap.end - start, after(kCallTime)));
      TRY_ASSIGN(const bool is_same_file, log.cursor->is_in_current_file(agent_));
      if (!is_same_file || std::ssize(bytes) != gap.end - start) break;
      TRY(store({.name = name, .offset = start}, bytes));
      gap.end = start;
      if (gap.end == gap.start) log.gaps.pop_back();
    }
    return {};
  }

 private:
  Status resume(const std::string& name, Log& log) {
    const LogChunk question{name, name};
    TRY_ASSIGN(const auto next, puller_.recorder_.append(node_id_, {question}));
    TRY_ASSIGN(log.gaps,
               LogArchive(puller_.cluster_.store()).gaps(node_id_, {question}, after(kCallTime)));
    LogCursor cursor(name, kCallTime);
    TRY(cursor.seek(agent_, next.front()));
    log.cursor = cursor;
    return {};
  }

  // The end of a log matters most, and the node may not last until the rest has come.
  Status skip_to_the_end(const std::string& name, Log& log) {
    TRY_ASSIGN(const std::int64_t size, agent_.size_of(name, kCallTime));
    const LogGap gap{name, log.cursor->offset(), size - kBlockBytes};
    if (gap.end <= gap.start) return {};
    LogCursor moved = *log.cursor;
    TRY(moved.seek(agent_, size));
    TRY_ASSIGN(const std::string bytes,
               agent_.read_bytes(name, gap.end, kBlockBytes, after(kCallTime)));
    TRY_ASSIGN(const bool is_same_file, log.cursor->is_in_current_file(agent_));
    if (!is_same_file || std::ssize(bytes) != kBlockBytes) return {};
    TRY(store({.name = name, .offset = gap.end, .after_gap = true}, bytes));
    log.cursor = moved;
    if (log.gaps.size() == kMaxGaps) log.gaps.erase(log.gaps.begin());
    log.gaps.push_back(gap);
    return {};
  }

  Status store(LogChunk chunk, std::string_view bytes) {
    chunk.stream = chunk.name;
    chunk.size = std::ssize(bytes);
    chunk.packed = compress(bytes);
    budget_ -= chunk.size;
    TRY(puller_.recorder_.append(node_id_, {chunk}));
    return {};
  }

  const LogPuller& puller_;
  const LogClient& agent_;
  const std::string node_id_;
  std::int64_t budget_ = kBytesPerRound;
};

void LogPuller::pull(const std::vector<NodeInfo>& nodes) {
  ++round_;
  std::map<std::string, Logs> current;
  for (const NodeInfo& node : nodes) current[node.id] = std::move(nodes_[node.id]);
  nodes_ = std::move(current);
  // A node that fails is asked again in the next round, from where it was.
  in_parallel(nodes.size(),
              [&](std::size_t i) { std::ignore = pull_node(nodes[i], nodes_.at(nodes[i].id)); });
}

Status LogPuller::pull_node(const NodeInfo& node, Logs& logs) {
  TRY_ASSIGN(const auto agent, LogClient::connect(cluster_.gcs(), node.id, after(kCallTime)));
  TRY_ASSIGN(std::vector<std::string> names, agent->list("**/*", after(kCallTime)));
  if (logs.empty()) TRY(LogArchive(cluster_.store()).add_node(node.id, node.id));
  for (auto& [name, log] : logs) log.backups = 0;
  std::erase_if(names, [&](const std::string& name) {
    if (name.ends_with('/') || name.starts_with("debug_state")) return true;
    const LogGeneration generation = generation_of(name);
    Log& log = logs[std::string(generation.log)];
    log.backups = std::max(log.backups, generation.age);
    return generation.age > 0 || log.due_in_round > round_;
  });
  std::ranges::stable_sort(names, {},
                           [&](const std::string& name) { return logs[name].due_in_round; });
  Visit visit(*this, *agent, node.id);
  for (const std::string& name : names) {
    if (!visit.has_room()) break;
    Log& log = logs[name];
    log.quiet_rounds = std::min(log.quiet_rounds + 1, kMostQuietRounds);
    const Status pulled = visit.pull_new_bytes(name, log);
    log.due_in_round = round_ + 1 + log.quiet_rounds;
    if (!pulled && !concerns_one_file(pulled.error())) return pulled;
  }
  for (auto& [name, log] : logs) {
    const Status filled = log.cursor ? visit.fill_gaps(name, log) : Status();
    if (!filled && !concerns_one_file(filled.error())) return filled;
  }
  return {};
}

}  // namespace rayscope
