// Usage: simulated_cluster DIVISOR
// Prints the cluster's address and sizes as a line of JSON. Then it reads these commands from
// stdin, and answers each with a line of JSON:
//   greet                            the simulated agents start to talk to the server
//   queued|running|ended COUNT       reports COUNT new tasks to the real agents
//   hold COUNT                       fills the GCS's task table
//   calls                            counts the calls that the GCS has received

#include <cstdlib>
#include <iostream>

#include "base/json_writer.h"
#include "base/system.h"
#include "base/text.h"
#include "ray/gcs/agent_directory.h"
#include "ray/tasks/pushed_tasks.h"
#include "simulation/nodes.h"
#include "simulation/task_events.h"

namespace rayscope::simulation {
namespace {

constexpr int kTasksPerReport = 500;

class Simulation {
 public:
  explicit Simulation(ClusterSize size) : size_(size), nodes_(size), tasks_(size) {}

  Status start(JsonWriter& out) {
    TRY_ASSIGN(const NodePorts ports, nodes_.start());
    TRY_ASSIGN(const int port, gcs_.emplace(size_, ports).start());
    client_.emplace(Address{"127.0.0.1", port}, Credentials());
    out.key("address").text(client_->address().to_string()).key("session").text(kSessionName);
    out.key("raylet_port").integer(ports.answering).key("nodes").integer(size_.nodes);
    out.key("actors").integer(size_.actors).key("objects_per_node").integer(kObjectsPerNode);
    out.key("running").integer(size_.running_tasks).key("queued").integer(size_.queued_tasks);
    out.key("real_agents").begin_array();
    for (int node = 0; node < kRealAgents; ++node) out.text(to_hex(node_id(node)));
    out.end_array().key("frozen").begin_array();
    for (int node = 0; node < size_.nodes; ++node) {
      if (has_frozen_raylet(node)) out.text(to_hex(node_id(node)));
    }
    out.end_array();
    return {};
  }

  Status run_command(std::string_view command, int count, JsonWriter& out) {
    if (command == "queued") return report(count, TaskStage::Queued, out);
    if (command == "running") return report(count, TaskStage::Running, out);
    if (command == "ended") return report(count, TaskStage::Ended, out);
    if (command == "greet") {
      nodes_.greet_server(*client_);
    } else if (command == "hold") {
      std::vector<std::string> held(count);
      for (std::string& task : held) task = tasks_.next_for_gcs();
      gcs_->hold_tasks(std::move(held));
    } else if (command == "calls") {
      out.key("calls").integer(gcs_->calls()).key("table_reads").integer(gcs_->table_reads());
    } else {
      return invalid("there is no command {}", quote(command));
    }
    return {};
  }

 private:
  Status report(int count, TaskStage stage, JsonWriter& out) {
    for (int node = static_cast<int>(agents_.size()); node < kRealAgents; ++node) {
      TRY_ASSIGN(const AgentAddress agent, find_agent(*client_, to_hex(node_id(node)), after(30s)));
      agents_.emplace_back(agent.grpc, Credentials());
    }
    TaskReports reports;
    std::int64_t bytes = 0;
    for (; count > 0; count -= kTasksPerReport) {
      reports = tasks_.next(std::min(count, kTasksPerReport), stage);
      bytes += std::ssize(reports.by_owner) + std::ssize(reports.by_workers);
      TRY(agents_[0].call_raw(kAddEvents, reports.by_owner, after(60s)));
      if (stage != TaskStage::Queued)
        TRY(agents_[1].call_raw(kAddEvents, reports.by_workers, after(60s)));
    }
    out.key("last_task_id").text(to_hex(reports.last_task_id)).key("bytes").integer(bytes);
    return {};
  }

  const ClusterSize size_;
  std::optional<GcsClient> client_;
  Nodes nodes_;
  std::optional<Gcs> gcs_;
  TaskEvents tasks_;
  std::deque<RpcChannel> agents_;
};

void answer(const std::function<Status(JsonWriter&)>& act) {
  JsonWriter out;
  const Status status = act(out.begin_object());
  if (!status) out.key("error").text(status.error().message);
  std::cout << out.end_object().take() << '\n' << std::flush;
}

int run(std::string_view divisor_text) {
  const std::int64_t divisor = parse_int(divisor_text).value_or(0);
  if (divisor < 1 || divisor > 100) {
    std::cerr << "Usage: simulated_cluster DIVISOR, from 1 (Ray's whole envelope) to 100\n";
    return 2;
  }
  Simulation simulation{ClusterSize(static_cast<int>(divisor))};
  answer([&](JsonWriter& out) { return simulation.start(out); });
  for (std::string line; std::getline(std::cin, line);) {
    const auto words = split(line, ' ');
    const auto count = static_cast<int>(parse_int(words.back()).value_or(0));
    answer([&](JsonWriter& out) { return simulation.run_command(words.front(), count, out); });
  }
  std::_Exit(0);
}

}  // namespace
}  // namespace rayscope::simulation

int main(int argc, char** argv) try {
  rayscope::prepare_process();
  rayscope::prepare_grpc();
  return rayscope::simulation::run(argc == 2 ? argv[1] : "");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
