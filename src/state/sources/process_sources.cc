#include "state/sources/process_sources.h"

#include "base/parallel.h"
#include "base/text.h"
#include "model/py_spy_text.h"
#include "model/row_json.h"
#include "processes/rays_node_stats.h"
#include "ray/agent/process_calls.h"
#include "ray/gcs/agent_directory.h"
#include "ray/gcs/node_stats_feed.h"
#include "state/processes/process_rows.h"
#include "store/tables/process_ends.h"

namespace rayscope {
namespace {

constexpr Millis kAgentCallTime = 3s;
constexpr Millis kRolesTime = 1500ms;
constexpr Millis kRolesKept = 1s;
// Ray's own agent publishes every 5 s, and takes a while to collect its figures.
constexpr Millis kListenTime = 8s;
constexpr Millis kHeardLately = 20s;
// It starts two processes for each stack, so only a few calls go to one node at a time.
constexpr std::size_t kDumpsOnRaysAgent = 4;
constexpr int kRaysProfileRate = 100;

// The indexes of the requests for each node.
std::vector<std::pair<std::string, std::vector<std::size_t>>> by_node(
    const std::vector<StackRequest>& requests) {
  std::map<std::string, std::vector<std::size_t>> indexes;
  for (std::size_t i = 0; i < requests.size(); ++i) indexes[requests[i].node_id].push_back(i);
  return {indexes.begin(), indexes.end()};
}

std::vector<StackRequest> pick(const std::vector<StackRequest>& requests,
                               const std::vector<std::size_t>& indexes) {
  std::vector<StackRequest> picked;
  for (const std::size_t index : indexes) picked.push_back(requests[index]);
  return picked;
}

std::string problem_of(const Error& error) {
  if (error.kind == ErrorKind::Internal) return explain_py_spy_failure(error.message);
  return error.kind == ErrorKind::Overloaded || error.kind == ErrorKind::InvalidArgument
             ? error.message
             : fmt::format("its node's agent did not answer ({})", error.message);
}

ProcessStack stack_from_rays_agent(const GcsClient& gcs, const StackRequest& request,
                                   Deadline deadline) {
  ProcessStack stack{.pid = request.pid};
  if (!request.may_pause) {
    stack.problem = "Ray's own agent would have to pause it";
    return stack;
  }
  const auto dump =
      sample_on_agent(gcs, request.node_id, {static_cast<std::uint32_t>(request.pid)}, deadline);
  stack.taken_ms = unix_ms();
  if (!dump) stack.problem = problem_of(dump.error());
  if (dump) stack.threads = parse_stack_dump(*dump);
  for (ThreadStack& thread : stack.threads) thread.same_since_ms = stack.taken_ms;
  return stack;
}

ProcessProfile profile_from_rays_agent(const GcsClient& gcs, const StackRequest& process,
                                       const ProfileRequest& request, Deadline deadline) {
  const auto seconds = static_cast<std::uint32_t>(request.seconds);
  const Deadline whole_by = after(std::chrono::seconds(seconds));
  const auto text = sample_on_agent(gcs, process.node_id,
                                    {.pid = static_cast<std::uint32_t>(process.pid),
                                     .recording = {{"raw", seconds, request.idle_threads}}},
                                    deadline - std::chrono::seconds(seconds));
  if (!text) return {process.pid, problem_of(text.error())};
  // Ray's agent does not say why py-spy stopped, but only the process's end stops it early.
  return {process.pid, Clock::now() < whole_by ? std::string(kEndedDuringProfile) : "",
          parse_raw_profile(*text, kRaysProfileRate)};
}

// Puts a node's answers in their places. `from_rays_agent` serves a node that lacks our calls.
template <typename Answer>
void place_answers(Result<std::vector<Answer>> found, const std::vector<std::size_t>& indexes,
                   std::size_t at_once, const std::function<Answer(std::size_t)>& from_rays_agent,
                   std::vector<Answer>& answers) {
  if (found && found->size() != indexes.size())
    found = Error{ErrorKind::Unavailable, "its answer is incomplete"};
  const bool is_rays = !found && found.error().kind == ErrorKind::Unsupported;
  std::atomic<std::size_t> next = 0;
  in_parallel(is_rays ? std::min(at_once, indexes.size()) : 1, [&](std::size_t) {
    for (std::size_t i = next++; i < indexes.size(); i = next++) {
      Answer& answer = answers[indexes[i]];
      if (found) answer = std::move((*found)[i]);
      if (!found)
        answer =
            is_rays ? from_rays_agent(indexes[i]) : Answer{.problem = problem_of(found.error())};
    }
  });
}

}  // namespace

ProcessSources::ProcessSources(Store& store, std::shared_ptr<const GcsClient> gcs,
                               DecodeContext decoding, RefreshRoles refresh_roles)
    : store_(store),
      gcs_(std::move(gcs)),
      decoding_(std::move(decoding)),
      refresh_roles_(std::move(refresh_roles)) {}

Result<Notes> ProcessSources::refresh(const std::vector<NodeInfo>& nodes, Deadline deadline) {
  const auto began = Clock::now();
  std::vector<NodeInfo> alive = nodes;
  std::erase_if(alive, [](const NodeInfo& node) { return !node.alive; });
  // A recorded cluster whose nodes have all gone keeps its processes as they were last seen.
  if (!alive.empty()) TRY(forget_departed(alive));
  Notes notes;
  for (const NodePoll::Outcome& outcome : poll_until(poll_, alive, deadline)) {
    if (outcome.left_out) continue;
    notes.unreachable.push_back(
        fmt::format("the agent of {} did not answer ({}), so its processes are missing or old.",
                    describe_node(outcome.node), outcome.left_out.error().message));
  }
  notes.age_ms = to_ms(Clock::now() - began);
  note_rays_agents(notes);
  // On a large cluster they take tens of megabytes, and by the next poll they are too old.
  if (roles_mutex_.try_lock()) {
    roles_.reset();
    roles_mutex_.unlock();
  }
  return notes;
}

void ProcessSources::note_rays_agents(Notes& notes) {
  const MutexLock lock(mutex_);
  if (rays_agents_.empty()) return;
  const auto unheard = std::ranges::count_if(rays_agents_, [](const auto& entry) {
    return entry.second.heard_at < Clock::now() - kHeardLately;
  });
  notes.warnings.push_back(fmt::format(
      "{} of the nodes run Ray's own agent, which reports no children, threads, limits or I/O, may "
      "count objects as memory, and cannot follow a stack over time. `rayscope run` starts ours.",
      rays_agents_.size()));
  if (unheard > 0) {
    notes.warnings.push_back(fmt::format(
        "The processes of {} of those nodes are missing: {}.", unheard,
        why_unheard_.empty() ? "their agents' statistics have not arrived" : why_unheard_));
  }
}

Result<std::int64_t> ProcessSources::ask(const NodeInfo& node, const NodePoll::OnReply& on_reply) {
  const Deadline deadline = after(kAgentCallTime);
  auto rows = agents_.call<std::vector<Row>>(node.id, deadline, [&](const RpcChannel& agent) {
    return processes_from_agent(agent, deadline);
  });
  if (!rows && rows.error().kind != ErrorKind::Unsupported) return rows.error();
  on_reply();
  {
    const MutexLock lock(mutex_);
    rows ? (void)rays_agents_.erase(node.id) : (void)rays_agents_[node.id];
  }
  // An agent that has only just started knows of no process yet, not even of itself.
  if (rows && !rows->empty()) TRY(store_rows(node.id, *std::move(rows)));
  return 0;
}

Status ProcessSources::hear_rays_agents(bool only_unheard, Deadline deadline) {
  std::set<std::string> wanted;
  {
    const MutexLock lock(mutex_);
    for (const auto& [node_id, agent] : rays_agents_) {
      if (!only_unheard || agent.heard_at < Clock::now() - kHeardLately) wanted.insert(node_id);
    }
  }
  if (wanted.empty()) return {};
  Status stored;
  const Status heard = listen_for_node_stats(
      *gcs_, decoding_.dialect, wanted, sooner(deadline, kListenTime),
      [&](const std::string& node_id, std::string_view text) {
        const Result<Json> stats = parse_json(text);
        std::vector<Row> rows;
        if (const MutexLock lock(mutex_); stats && rays_agents_.contains(node_id)) {
          RaysAgent& agent = rays_agents_[node_id];
          if (!agent.history) agent.history = std::make_unique<ProcessHistory>(node_id);
          agent.history->add(unix_ms(), readings_in_node_stats(*stats));
          agent.heard_at = Clock::now();
          rows = agent.history->rows();
        }
        if (!rows.empty() && stored) stored = store_rows(node_id, std::move(rows));
      });
  const MutexLock lock(mutex_);
  why_unheard_ = heard ? "" : heard.error().message;
  return stored;
}

// The nodes of one poll share one read of the workers.
Result<std::shared_ptr<const WorkerRoles>> ProcessSources::roles() {
  const MutexLock lock(roles_mutex_);
  if (roles_ && Clock::now() < roles_read_at_ + kRolesKept) return roles_;
  roles_.reset();
  refresh_roles_(after(kRolesTime));
  TRY(store_.read(after(30s), [&](Reader& reader) ABSL_EXCLUSIVE_LOCKS_REQUIRED(roles_mutex_) {
    StateView view(reader);
    roles_ = std::make_shared<const WorkerRoles>(view);
  }));
  roles_read_at_ = Clock::now();
  return roles_;
}

Status ProcessSources::store_rows(const std::string& node_id, std::vector<Row> rows) {
  TRY_ASSIGN(const auto known, roles());
  return store_processes(store_, node_id, std::move(rows), *known, decoding_);
}

Status ProcessSources::forget_departed(const std::vector<NodeInfo>& alive) {
  std::set<std::string> ids;
  for (const NodeInfo& node : alive) ids.insert(node.id);
  {
    const MutexLock lock(mutex_);
    if (std::exchange(alive_, ids) == ids) return {};
    std::erase_if(rays_agents_, [&](const auto& entry) { return !ids.contains(entry.first); });
  }
  agents_.keep_only(ids);
  return end_processes_of_dead_nodes(store_);
}

std::vector<ProcessStack> ProcessSources::stacks(const std::vector<StackRequest>& requests,
                                                 Deadline deadline) {
  std::vector<ProcessStack> stacks(requests.size());
  const auto nodes = by_node(requests);
  in_parallel(nodes.size(), [&](std::size_t node) {
    const std::vector<std::size_t>& indexes = nodes[node].second;
    place_answers<ProcessStack>(
        agents_.call<std::vector<ProcessStack>>(nodes[node].first, deadline,
                                                [&](const RpcChannel& agent) {
                                                  return stacks_from_agent(
                                                      agent, pick(requests, indexes), deadline);
                                                }),
        indexes, kDumpsOnRaysAgent,
        [&](std::size_t i) { return stack_from_rays_agent(*gcs_, requests[i], deadline); }, stacks);
  });
  for (std::size_t i = 0; i < requests.size(); ++i) {
    stacks[i].node_id = requests[i].node_id;
    stacks[i].pid = requests[i].pid;
  }
  return stacks;
}

std::vector<ProcessProfile> ProcessSources::profile(const ProfileRequest& request,
                                                    Deadline deadline) {
  std::vector<ProcessProfile> profiles(request.processes.size());
  const auto nodes = by_node(request.processes);
  in_parallel(nodes.size(), [&](std::size_t node) {
    const std::vector<std::size_t>& indexes = nodes[node].second;
    place_answers<ProcessProfile>(
        agents_.call<std::vector<ProcessProfile>>(
            nodes[node].first, deadline,
            [&](const RpcChannel& agent) {
              return profile_on_agent(
                  agent, {pick(request.processes, indexes), request.seconds, request.idle_threads},
                  deadline);
            }),
        indexes, indexes.size(),
        [&](std::size_t i) {
          return profile_from_rays_agent(*gcs_, request.processes[i], request, deadline);
        },
        profiles);
  });
  return profiles;
}

}  // namespace rayscope
