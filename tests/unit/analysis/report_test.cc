#include <gmock/gmock.h>

#include "api/fake_cluster.h"

namespace rayscope {
namespace {

constexpr std::int64_t kStart = 1'700'000'000'000;

// A cluster of 4 CPUs, on which each task asks for one.
class Report : public FakeCluster {
 protected:
  Report() {
    add_row(Resource::Nodes, {{"node_id", node_id('1')},
                              {"state", "ALIVE"},
                              {"live", 1},
                              {"start_time_ms", kStart},
                              {"resources_total", R"({"CPU":4})"}});
  }

  void add_job(const std::string& id, std::int64_t from_ms, std::int64_t to_ms) {
    add_row(Resource::Jobs, {{"job_id", id},
                             {"type", "DRIVER"},
                             {"status", "SUCCEEDED"},
                             {"live", 0},
                             {"start_time", kStart + from_ms},
                             {"end_time", kStart + to_ms}});
  }

  // `width` tasks at a time, in `waves` that each take `each_ms`.
  void add_stage(const std::string& job, const std::string& name, std::int64_t from_ms, int waves,
                 int width, std::int64_t each_ms, std::optional<std::int64_t> submitted_ms = {}) {
    std::vector<TaskUpdate> tasks;
    for (int i = 0; i < waves * width; ++i) {
      const std::int64_t start = kStart + from_ms + i / width * each_ms;
      TaskUpdate& task = tasks.emplace_back(ran(++tasks_, start, start + each_ms));
      if (submitted_ms) task.transitions[kSubmitted] = kStart + *submitted_ms;
      task.text[TaskText::JobId] = job;
      task.text[TaskText::Name] = task.text[TaskText::Function] = name;
      task.text[TaskText::RequiredResources] = R"({"CPU":1})";
    }
    add_tasks(tasks);
  }

  // A call on an actor that was sent at once. Without a start, it fails in the queue.
  static TaskUpdate actor_call(int number, const std::string& name, std::int64_t submitted_ms,
                               std::optional<std::int64_t> start_ms, std::int64_t end_ms) {
    TaskUpdate task =
        ran(number, kStart + submitted_ms, kStart + end_ms, start_ms ? kFinished : kFailed);
    task.transitions[kReady] = task.transitions[kSent] = kStart + submitted_ms;
    task.transitions[kRunning] = start_ms ? kStart + *start_ms : 0;
    task.text[TaskText::Type] = "ACTOR_TASK";
    task.text[TaskText::ActorId] = std::string(32, 'a');
    task.text[TaskText::Name] = task.text[TaskText::Function] = name;
    return task;
  }

  static std::map<std::string, std::int64_t> wall_time_in(const Json& report) {
    std::map<std::string, std::int64_t> parts;
    for (const Json& part : elements(member(report, "wall_time")))
      parts[std::string(text_of(member(part, "name")))] = *integer_of(member(part, "ms"));
    return parts;
  }

 private:
  int tasks_ = 0;
};

using testing::Pair;
using testing::UnorderedElementsAre;

TEST_F(Report, SharesOutEveryMillisecond) {
  add_job("01000000", 0, 10'000);
  add_stage("01000000", "wide", 1000, 2, 4, 1000);
  add_stage("01000000", "narrow", 3000, 6, 1, 1000);
  const Json report = get("/api/v1/report");
  EXPECT_THAT(wall_time_in(report), UnorderedElementsAre(Pair("wide", 2000), Pair("narrow", 6000),
                                                         Pair("driver only", 2000)));
  EXPECT_EQ(at(report, "/losses/0/code"), R"("serial-stage")");
  EXPECT_EQ(at(report, "/losses/0/lost_ms"), "4500");
  EXPECT_EQ(at(report, "/critical_path"),
            R"([{"name":"wide","tasks":2,"before_ms":1000,"waited_ms":0,"ran_ms":2000},)"
            R"({"name":"narrow","tasks":6,"before_ms":0,"waited_ms":0,"ran_ms":6000}])");
}

TEST_F(Report, AJobThatFillsTheClusterHasNoLoss) {
  add_job("01000000", 0, 5000);
  add_stage("01000000", "wide", 0, 5, 4, 1000);
  EXPECT_EQ(at(get("/api/v1/report"), "/losses"), "[]");
}

TEST_F(Report, OnlyTheRoomThatWasFreeCountsAsScheduling) {
  add_job("01000000", 0, 2000);
  add_stage("02000000", "rival", 0, 1, 2, 2000);
  add_stage("01000000", "late", 1000, 1, 4, 1000, 0);
  EXPECT_THAT(
      wall_time_in(get("/api/v1/report?job=01000000")),
      UnorderedElementsAre(Pair("late", 1000), Pair("resources", 500), Pair("scheduling", 500)));
}

TEST_F(Report, ATaskWaitsForResourcesUntilANodeThatFitsItJoins) {
  add_job("01000000", 0, 9000);
  add_row(Resource::Nodes, {{"node_id", node_id('2')},
                            {"start_time_ms", kStart + 7000},
                            {"resources_total", R"({"CPU":4,"GPU":1})"}});
  TaskUpdate task = ran(1, kStart + 8000, kStart + 9000);
  task.transitions[kSubmitted] = kStart;
  task.text[TaskText::RequiredResources] = R"({"CPU":1,"GPU":1})";
  add_tasks({task});
  const Json report = get("/api/v1/report");
  EXPECT_THAT(
      wall_time_in(report),
      UnorderedElementsAre(Pair("resources", 7000), Pair("scheduling", 1000), Pair("f", 1000)));
  EXPECT_EQ(at(report, "/losses/0/summary"), R"("f waited for a node that has {CPU: 1, GPU: 1}.")");
}

TEST_F(Report, ANodeThatWasMissingBrieflyIsNotBlamedForTheWholeWait) {
  add_job("01000000", 0, 9000);
  add_row(Resource::Nodes, {{"node_id", node_id('2')},
                            {"start_time_ms", kStart + 1000},
                            {"resources_total", R"({"GPU":1})"}});
  TaskUpdate rival = ran(1, kStart + 1000, kStart + 8000);
  rival.text[TaskText::JobId] = "02000000";
  TaskUpdate task = ran(2, kStart + 8000, kStart + 9000);
  task.transitions[kSubmitted] = kStart;
  task.text[TaskText::RequiredResources] = rival.text[TaskText::RequiredResources] = R"({"GPU":1})";
  add_tasks({rival, task});
  const Json report = get("/api/v1/report?job=01000000");
  EXPECT_THAT(at(report, "/losses/0/summary"), testing::HasSubstr("job 02000000 held"));
  EXPECT_EQ(at(report, "/losses/0/lost_ms"), "7000");
  EXPECT_EQ(at(report, "/losses/1/summary"), R"("f waited for a node that has {GPU: 1}.")");
  EXPECT_EQ(at(report, "/losses/1/lost_ms"), "1000");
}

TEST_F(Report, ATaskWaitsForANodeAgainOnceTheLastThatFitsItHasEnded) {
  add_job("01000000", 0, 9000);
  for (const auto& [digit, from_ms, to_ms] :
       {std::tuple('2', 0, 3000), {'3', 1000, 2000}, {'4', 7000, 9000}}) {
    add_row(Resource::Nodes, {{"node_id", node_id(digit)},
                              {"start_time_ms", kStart + from_ms},
                              {"end_time_ms", kStart + to_ms},
                              {"resources_total", R"({"GPU":1})"}});
  }
  TaskUpdate task = ran(1, kStart + 8000, kStart + 9000);
  task.transitions[kSubmitted] = kStart + 2000;
  task.text[TaskText::RequiredResources] = R"({"GPU":1})";
  add_tasks({task});
  const Json report = get("/api/v1/report");
  EXPECT_THAT(wall_time_in(report),
              UnorderedElementsAre(Pair("driver only", 2000), Pair("resources", 4000),
                                   Pair("scheduling", 2000), Pair("f", 1000)));
  EXPECT_EQ(at(report, "/losses/0/summary"),
            R"("f waited for a node that has {GPU: 1}. None was left when node 22222222 ended.")");
  EXPECT_EQ(at(report, "/losses/0/lost_ms"), "4000");
}

TEST_F(Report, CallsInADeadlockWaitForTheirActor) {
  add_job("01000000", 0, 9000);
  const TaskUpdate holder = actor_call(1, "A.ask", 0, 0, 9000);
  TaskUpdate child = actor_call(2, "A.answer", 1000, {}, 9000);
  child.text[TaskText::ParentTaskId] = to_hex(holder.task_id);
  add_tasks(
      {holder, child, actor_call(3, "A.ping", 0, {}, 9000), actor_call(4, "A.ping", 0, {}, 9000)});
  const Json report = get("/api/v1/report");
  EXPECT_THAT(wall_time_in(report), UnorderedElementsAre(Pair("A.ask", 1000), Pair("actor", 8000)));
  EXPECT_EQ(at(report, "/losses/0/code"), R"("actor-wait")");
  EXPECT_EQ(at(report, "/losses/0/subject"), R"("A.ping")");
  EXPECT_EQ(at(report, "/losses/0/lost_ms"), "8000");
}

TEST_F(Report, CallsBehindOneThatWorksAddNoWait) {
  add_job("01000000", 0, 9000);
  add_tasks({actor_call(1, "A.work", 0, 0, 9000), actor_call(2, "A.ping", 0, {}, 9000)});
  EXPECT_THAT(wall_time_in(get("/api/v1/report")), UnorderedElementsAre(Pair("A.work", 9000)));
}

TEST_F(Report, ARetriedCallWaitsForItsActorAndNotForItsArguments) {
  add_job("01000000", 0, 9000);
  TaskUpdate lost = actor_call(1, "A.work", 0, {}, 2000);
  lost.transitions[kReady] = lost.transitions[kSent] = kStart + 1000;
  TaskUpdate retry = actor_call(1, "A.work", 2000, 8000, 9000);
  retry.attempt = 1;
  retry.transitions[kReady] = retry.transitions[kSent] = kStart + 5000;
  add_tasks({lost, retry});
  EXPECT_THAT(
      wall_time_in(get("/api/v1/report")),
      UnorderedElementsAre(Pair("arguments", 1000), Pair("actor", 7000), Pair("A.work", 1000)));
}

TEST_F(Report, TheFirstStartOfAnActorThatRestartedIsStillItsWorkers) {
  add_job("01000000", 0, 5000);
  add_row(Resource::Workers, {{"worker_id", std::string(56, 'a')},
                              {"worker_launch_time_ms", kStart},
                              {"start_time_ms", kStart + 3000}});
  add_row(Resource::Actors, {{"actor_id", std::string(32, 'a')},
                             {"job_id", "01000000"},
                             {"worker_id", std::string(56, 'b')},
                             {"start_time_ms", kStart + 3000}});
  TaskUpdate constructor = actor_call(1, "A.__init__", 0, 3000, 4000);
  constructor.text[TaskText::Type] = "ACTOR_CREATION_TASK";
  constructor.text[TaskText::WorkerId].reset();
  add_tasks({constructor, actor_call(2, "A.ping", 0, 4000, 5000)});
  EXPECT_THAT(wall_time_in(get("/api/v1/report")),
              UnorderedElementsAre(Pair("worker start", 3000), Pair("A.__init__", 1000),
                                   Pair("A.ping", 1000)));
}

TEST_F(Report, OnlyTheBriefWaitsOfTinyCallsCountAsTheirOverhead) {
  add_job("01000000", 0, 4000);
  std::vector<TaskUpdate> calls = {actor_call(1, "A.ping", 1000, {}, 4000)};
  for (int ms = 0; ms < 1000; ms += 5)
    calls.push_back(actor_call(2 + ms, "A.ping", ms, ms + 4, ms + 5));
  add_tasks(calls);
  const Json report = get("/api/v1/report");
  EXPECT_THAT(wall_time_in(report), UnorderedElementsAre(Pair("actor", 3800), Pair("A.ping", 200)));
  EXPECT_EQ(at(report, "/losses/0/code") + at(report, "/losses/0/lost_ms"), R"("actor-wait"3000)");
  EXPECT_EQ(at(report, "/losses/1/code") + at(report, "/losses/1/lost_ms"), R"("tiny-tasks"950)");
}

TEST_F(Report, IdleTimeIsNoLossWhileAnotherJobsReplicaMayHaveBeenCalled) {
  add_job("01000000", 0, 10'000);
  add_stage("01000000", "wide", 0, 1, 4, 1000);
  add_row(Resource::Actors, {{"actor_id", std::string(32, 'a')},
                             {"class_name", "ServeReplica:app:Model"},
                             {"job_id", "02000000"},
                             {"start_time_ms", kStart},
                             {"end_time_ms", kStart + 7000}});
  const Json report = get("/api/v1/report?job=01000000");
  EXPECT_THAT(wall_time_in(report),
              UnorderedElementsAre(Pair("wide", 1000), Pair("driver or Serve", 6000),
                                   Pair("driver only", 3000)));
  ASSERT_EQ(elements(member(report, "losses")).size(), 1);
  EXPECT_EQ(at(report, "/losses/0/lost_ms"), "3000");
}

TEST_F(Report, TheReportOfAnEndedJobTakesInWhatArrivesLate) {
  add_job("01000000", 0, 2000);
  add_stage("01000000", "late", 1000, 1, 4, 1000, 0);
  const auto wall_time = [&] { return wall_time_in(get("/api/v1/report?job=01000000")); };
  const auto first = wall_time();
  EXPECT_THAT(first, UnorderedElementsAre(Pair("late", 1000), Pair("scheduling", 1000)));
  EXPECT_EQ(wall_time(), first);
  add_stage("02000000", "rival", 0, 1, 4, 1000);
  EXPECT_THAT(wall_time(), UnorderedElementsAre(Pair("late", 1000), Pair("resources", 1000)));
  add_stage("01000000", "early", 0, 1, 4, 1000);
  EXPECT_THAT(wall_time(), UnorderedElementsAre(Pair("late", 1000), Pair("early", 1000)));
}

TEST_F(Report, ListsTheLongestTasksOfALongPathOnRequest) {
  add_job("01000000", 0, 9000);
  add_stage("01000000", "short", 0, 1200, 1, 5);
  add_stage("01000000", "long", 6000, 1, 1, 3000);
  EXPECT_TRUE(member(get("/api/v1/report"), "path_tasks").is_null());
  const Json report = get("/api/v1/report?path_tasks=true");
  EXPECT_EQ(elements(member(report, "path_tasks")).size(), 1000);
  EXPECT_EQ(at(report, "/path_tasks/999/task_id"), at(report, "/work/1/longest_task_id"));
  EXPECT_EQ(at(report, "/path_tasks/999/start_ms"), std::to_string(kStart + 6000));
}

TEST_F(Report, TasksShorterThanATickStillGetTheirShare) {
  constexpr std::int64_t kHour = 3'600'000;
  add_job("01000000", 0, 4 * kHour);
  add_stage("01000000", "short", 0, 4000, 1, 30);
  add_stage("01000000", "long", 120'000, 1, 4, 4 * kHour - 120'000);
  const Json report = get("/api/v1/report");
  ASSERT_EQ(at(report, "/tick_ms"), "110");
  EXPECT_NEAR(wall_time_in(report)["short"], 120'000, 110);
  EXPECT_FALSE(wall_time_in(report).contains("driver only"));
  EXPECT_NEAR(std::stod(at(report, "/critical_path/0/ran_ms")), 120'000, 220);
}

TEST_F(Report, TheTimeOfRetiredTasksIsNotCalledIdle) {
  add_job("01000000", 0, 1'000'000);
  add_stage("01000000", "wide", 0, 1000, 4, 1000);
  ASSERT_TRUE(store->trim(Resource::Tasks, 400));
  const Json report = get("/api/v1/report");
  EXPECT_THAT(wall_time_in(report),
              UnorderedElementsAre(Pair("not recorded", 901'000), Pair("wide", 99'000)));
  EXPECT_EQ(at(report, "/losses"), "[]");
  EXPECT_EQ(at(report, "/lost/task_details_retired"), "3600");
}

TEST_F(Report, ADiffNamesChangesThatCancelEachOther) {
  add_job("01000000", 0, 10'000);
  add_stage("01000000", "read", 0, 1, 4, 2000);
  add_stage("01000000", "write", 2000, 1, 4, 8000);
  add_job("02000000", 20'000, 30'100);
  add_stage("02000000", "read", 20'000, 1, 4, 7100);
  add_stage("02000000", "write", 27'100, 1, 4, 3000);
  const Json diff = get("/api/v1/diff?a=01000000&b=02000000");
  EXPECT_EQ(at(diff, "/verdict"), R"("no real difference")");
  EXPECT_EQ(at(diff, "/changes/0/name") + at(diff, "/changes/0/difference_ms"), R"("read"5100)");
  EXPECT_EQ(at(diff, "/changes/1/name") + at(diff, "/changes/1/difference_ms"), R"("write"-5000)");
}

TEST_F(Report, AnUnknownJobIsNamed) {
  EXPECT_THAT(ask(state, "/api/v1/report").text, testing::HasSubstr("no job has run a task"));
  EXPECT_EQ(ask(state, "/api/v1/report?job=nightly").status, 404);
  EXPECT_EQ(ask(state, "/api/v1/diff?a=01000000").status, 400);
}

}  // namespace
}  // namespace rayscope
