#include <gmock/gmock.h>

#include "api/fake_cluster.h"
#include "base/compression.h"
#include "store/logs/log_archive.h"

namespace rayscope {
namespace {

using ClusterRoutes = FakeCluster;

TEST_F(ClusterRoutes, ARecordingRefusesWhatNeedsTheCluster) {
  add_actor('a', "learner");
  const std::map<std::string, std::string> expected = {
      {"/api/v1/health", "a recording has no health to check"},
      {"/api/v1/stack/learner", "a recording has no processes to look into"},
      {"/api/v1/stack/nobody", "a recording has no processes to look into"},
      {"/api/cluster_status", "a recording does not have this"},
      {"/api/v0/cluster_metadata", "a recording does not have this"}};
  for (const auto& [target, words] : expected) {
    const Reply reply = ask(recorded, target);
    EXPECT_EQ(reply.status, 400) << target;
    EXPECT_THAT(reply.text, testing::HasSubstr(words)) << target;
  }
  EXPECT_TRUE(member(ask(recorded, "/api/v1/server").json, "history").is_string());
  EXPECT_EQ(at(get("/api/v1/server"), "/history"), "null");
}

TEST_F(ClusterRoutes, HealthSetsTheStatusOnlyForAProbe) {
  add_node('1');
  add_row(Resource::NodeHealth, {{"node_id", node_id('1')}, {"status", "OK"}});
  EXPECT_EQ(at(get("/api/v1/health?probe"), "/healthy"), "true");
  add_node('2');  // which has not answered
  EXPECT_EQ(at(get("/api/v1/health"), "/checks/2/status"), R"("TIMED_OUT")");
  EXPECT_EQ(ask(state, "/api/v1/health?probe").status, 503);
  EXPECT_EQ(ask(state, "/api/v1/health?probe&component=gcs").status, 200);
}

TEST_F(ClusterRoutes, TheDoctorDoesNotCountADriverAsATaskThatEnded) {
  const std::int64_t now = unix_ms();
  TaskUpdate driver = ran(2, now - 2000, now - 1000);
  driver.text[TaskText::Type] = "DRIVER_TASK";
  add_tasks({ran(1, now - 2000, now - 1000), driver});
  EXPECT_EQ(at(get("/api/v1/doctor"), "/cluster/tasks_ended_last_minute"), "1");
}

TEST_F(ClusterRoutes, AStackIsTakenFromTheActorsProcess) {
  add_actor('a', "learner");
  add_actor('b', "gone", "DEAD");
  EXPECT_EQ(at(get("/api/v1/stack/learner?native"), "/stack"),
            R"("pid 77 on 11 with native frames")");
  EXPECT_THAT(ask(state, "/api/v1/stack/gone").text, testing::HasSubstr("the actor is DEAD"));
  EXPECT_THAT(ask(state, "/api/v1/stack/nobody").text,
              testing::HasSubstr("no actor or task matches"));
}

TEST_F(ClusterRoutes, OnlyAValidRequestForTheNodeChartStartsSampling) {
  get("/api/v1/throughput");
  EXPECT_EQ(ask(state, "/api/v1/samples?node=nowhere").status, 404);
  EXPECT_EQ(sources.sampling_requests, 0);
  get("/api/v1/samples");
  EXPECT_EQ(sources.sampling_requests, 1);
}

TEST_F(ClusterRoutes, TheTimelineIsOneTraceAcrossPages) {
  add_node('1');
  std::vector<TaskUpdate> tasks;
  for (int i = 1; i <= 2001; ++i) tasks.push_back(ran(i, 10L * i, 10L * i + 5));
  add_tasks(tasks);
  const Json trace = get("/api/v1/timeline");
  EXPECT_EQ(at(trace, "/0/args/name"), R"("Node 127.0.0.1")");
  EXPECT_EQ(std::ranges::count_if(elements(trace),
                                  [](const Json& event) { return member(event, "ph") == "X"; }),
            2001);
}

TEST_F(ClusterRoutes, LogsComeFromTheRecordingIfTheAgentDoesNotAnswer) {
  add_node('1');
  const std::string text = "one\ntwo\nthree\n";
  LogArchive archive(*store);
  ASSERT_TRUE(archive.add_node(node_id('1'), "folder"));
  ASSERT_TRUE(archive.append("folder",
                             {{"raylet.out", "raylet.out", 0, std::ssize(text), compress(text)}}));
  EXPECT_EQ(ask(state, "/api/v1/logs/read?file=raylet.out&tail=2").text, "two\nthree\n");
  const Json window = get("/api/v1/logs/window?file=raylet.out&line=3");
  EXPECT_EQ(at(window, "/text"), R"("three\n")");
  EXPECT_EQ(at(window, "/size"), "14");
  EXPECT_THAT(at(window, "/warnings"), testing::HasSubstr("did not answer (no agent)"));
  const Json matches = ask(recorded, "/api/v1/logs/grep?pattern=tw.").json;
  EXPECT_EQ(at(matches, "/matches/0/line_number"), "2");
  EXPECT_EQ(at(matches, "/warnings"), "[]");
}

TEST_F(ClusterRoutes, LogsOfANodeThatNeverRegisteredAreSearchedAndRead) {
  const std::string text = "cannot reach the GCS\n";
  LogArchive archive(*store);
  ASSERT_TRUE(archive.add_node(node_id('2'), "folder"));
  ASSERT_TRUE(archive.append("folder",
                             {{"raylet.out", "raylet.out", 0, std::ssize(text), compress(text)}}));
  const Json matches = ask(recorded, "/api/v1/logs/grep?pattern=reach").json;
  EXPECT_EQ(at(matches, "/matches/0/node_id"), '"' + node_id('2') + '"');
  EXPECT_EQ(ask(recorded, "/api/v1/logs/read?file=raylet.out&node=" + node_id('2')).text, text);
}

}  // namespace
}  // namespace rayscope
