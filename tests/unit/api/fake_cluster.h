#pragma once

#include <gtest/gtest.h>

#include "api/router.h"
#include "base/json.h"
#include "state/sources/recorded_sources.h"
#include "store/sample_tasks.h"

namespace rayscope {

// Sources that leave the store as the test filled it, and answer what the test tells them to.
class FakeSources : public Sources {
 public:
  const ClusterIdentity& identity() const override { return identity_; }
  bool is_live() const override { return true; }
  Result<Notes> refresh(Resource resource, Deadline) override { return on_refresh(resource); }
  Result<Notes> fetch(Resource resource, std::string_view, Deadline) override {
    return on_refresh(resource);
  }
  Result<Notes> refresh_task_details(Deadline) override { return Notes(); }
  Result<Notes> start_sampling_nodes() override {
    ++sampling_requests;
    return Notes();
  }
  Result<HealthCheck> check_gcs(Deadline) const override { return gcs_health; }
  Result<std::optional<std::string>> gcs_value(std::string_view, std::string_view key,
                                               Deadline) const override {
    const auto found = gcs_values.find(std::string(key));
    return found != gcs_values.end() ? std::optional(found->second) : std::nullopt;
  }
  Result<IsJobDeleted> deleted_jobs(std::string_view, Deadline) const override {
    return IsJobDeleted([this](std::string_view id) { return deleted.contains(std::string(id)); });
  }
  Result<std::unique_ptr<LogClient>> connect_to_logs(std::string_view, Deadline) const override {
    return Error{ErrorKind::Unavailable, "no agent"};
  }
  Status check_has_processes() const override { return {}; }
  Result<std::string> sample_process(std::string_view node_id, const StackSampling& sampling,
                                     Deadline) const override {
    return fmt::format("pid {} on {}{}", sampling.pid, node_id.substr(0, 2),
                       sampling.native_frames ? " with native frames" : "");
  }
  std::vector<ProcessStack> stacks(const std::vector<StackRequest>& requests, Deadline) override {
    std::vector<ProcessStack> found;
    for (const StackRequest& request : requests) {
      ProcessStack& stack = found.emplace_back(stack_by_pid[request.pid]);
      stack.node_id = request.node_id;
      stack.pid = request.pid;
    }
    return found;
  }
  std::vector<ProcessProfile> profile(const ProfileRequest& request, Deadline) override {
    std::vector<ProcessProfile> found;
    for (const StackRequest& process : request.processes)
      found.push_back(profile_by_pid[process.pid]);
    return found;
  }
  std::map<std::string, TaskGauges> task_gauges(const std::set<std::string>&,
                                                Deadline) const override {
    return {};
  }

  std::function<Result<Notes>(Resource)> on_refresh = [](Resource) { return Notes(); };
  HealthCheck gcs_health{"gcs", "", "", "OK"};
  std::map<std::string, std::string> gcs_values;
  std::set<std::string> deleted;
  std::map<std::int64_t, ProcessStack> stack_by_pid;
  std::map<std::int64_t, ProcessProfile> profile_by_pid;
  int sampling_requests = 0;

 private:
  ClusterIdentity identity_{"session_test", "2.61.0", "3.12.0"};
};

// A fixture with a state service over a store in memory. `recorded` answers from the same store.
class FakeCluster : public testing::Test {
 protected:
  struct Reply {
    int status = 0;
    std::string text;
    Json json;
  };

  static std::string node_id(char digit) { return std::string(56, digit); }
  static std::string actor_id(char digit) { return std::string(32, digit); }

  // An attempt that ran from `start_ms` to `end_ms`. `end` is kFinished or kFailed.
  static TaskUpdate ran(int number, std::int64_t start_ms, std::int64_t end_ms,
                        std::size_t end = kFinished, char worker = 'a') {
    TaskUpdate task = sample_task(number, end, end_ms);
    task.transitions[kSubmitted] = task.transitions[kRunning] = start_ms;
    task.text[TaskText::WorkerId] = std::string(56, worker);
    task.text[TaskText::NodeId] = node_id('1');
    if (end == kFailed) task.text[TaskText::ErrorType] = "TASK_EXECUTION_EXCEPTION";
    return task;
  }

  void add_tasks(const std::vector<TaskUpdate>& tasks) { ASSERT_TRUE(store->apply(tasks)); }

  void add_row(Resource resource, const std::map<std::string_view, Value>& values) {
    RowBuilder row(resource);
    for (const auto& [column, value] : values) row.set(column, value);
    ASSERT_TRUE(store->write({resource, std::vector<Row>{row.take()}, "", Clock::now()}));
  }

  void add_node(char digit, std::int64_t start_ms = 1000) {
    add_row(Resource::Nodes, {{"node_id", node_id(digit)},
                              {"node_ip", fmt::format("127.0.0.{}", digit)},
                              {"state", "ALIVE"},
                              {"live", 1},
                              {"start_time_ms", start_ms}});
  }

  void add_actor(char digit, const std::string& name, const std::string& state_name = "ALIVE",
                 const std::string& ray_namespace = "train") {
    add_row(Resource::Actors, {{"actor_id", actor_id(digit)},
                               {"class_name", "Trainer"},
                               {"name", name},
                               {"ray_namespace", ray_namespace},
                               {"state", state_name},
                               {"live", std::int64_t{state_name != "DEAD"}},
                               {"node_id", node_id('1')},
                               {"pid", 77},
                               {"num_restarts", 2}});
  }

  // Goes through the router, and reads a streamed body to its end.
  static Reply ask(StateService& service, const std::string& target,
                   const std::string& method = "GET") {
    struct Collector : BodyStream {
      Status write(std::string_view data) override {
        text += data;
        return {};
      }
      bool client_has_left() const override { return false; }
      std::string text;
    } body;
    const HttpResponse response = answer_api(service, {method, target});
    body.text = response.body;
    if (response.stream) {
      EXPECT_TRUE(response.stream(body));
    }
    const Result<Json> json = parse_json(body.text);
    return {response.status, body.text, json ? *json : Json()};
  }

  // Expects success.
  Json get(const std::string& target) {
    Reply reply = ask(state, target);
    EXPECT_EQ(reply.status, 200) << target << ": " << reply.text;
    return std::move(reply.json);
  }

  // The JSON text of the value at a path such as "/rows/0/name".
  static std::string at(const Json& json, const std::string& path) {
    boost::system::error_code error;
    const Json* found = json.find_pointer(path, error);
    return found != nullptr ? to_json(*found) : "nothing at " + path + " in " + to_json(json);
  }

  std::unique_ptr<Store> store = *Store::open({});
  FakeSources sources;
  StateService state{*store, sources};
  RecordedSources recorded_sources{*store, sources.identity()};
  StateService recorded{*store, recorded_sources};
};

}  // namespace rayscope
