#include <gmock/gmock.h>

#include "api/fake_cluster.h"

namespace rayscope {
namespace {

class RayRoutes : public FakeCluster {
 protected:
  void add_jobs() {
    add_row(Resource::Jobs,
            {{"job_id", "01000000"}, {"type", "DRIVER"}, {"status", "RUNNING"}, {"live", 1}});
    add_row(
        Resource::Jobs,
        {{"submission_id", "Train"}, {"type", "SUBMISSION"}, {"status", "PENDING"}, {"live", 1}});
  }
};

TEST_F(RayRoutes, AListHasRaysEnvelopeOrderAndSpelling) {
  add_actor('b', "second");
  add_actor('a', "first");
  add_actor('c', "gone", "DEAD");
  const Json answer =
      get("/api/v0/"
          "actors?detail=1&limit=1&filter_keys=state&filter_predicates=!%3D&filter_values=DEAD");
  EXPECT_EQ(at(answer, "/result"), "true");
  const Json& list = member(member(answer, "data"), "result");
  EXPECT_EQ(at(list, "/result/0/name"), R"("first")");
  EXPECT_EQ(at(list, "/result/0/num_restarts"), R"("2")");
  EXPECT_FALSE(elements(member(list, "result")).at(0).as_object().contains("live"));
  EXPECT_EQ(at(list, "/num_filtered"), "2");
  EXPECT_EQ(at(list, "/total"), "3");
  EXPECT_EQ(at(list, "/num_after_truncation"), "3");
  EXPECT_EQ(at(list, "/warnings"), "null");
}

TEST_F(RayRoutes, ASummaryHasOnlyTheKeysThatRayKnows) {
  add_actor('a', "first");
  EXPECT_EQ(at(get("/api/v0/actors/summarize"), "/data/result/result/node_id_to_summary/cluster"),
            R"({"summary":{"Trainer":{"class_name":"Trainer","state_counts":{"ALIVE":1}}},)"
            R"("total_actors":1,"summary_by":"class"})");
}

TEST_F(RayRoutes, ErrorsHaveTheShapeAndStatusThatRaysClientsExpect) {
  const Reply bad_filter = ask(state, "/api/v0/actors?filter_keys=state");
  EXPECT_EQ(bad_filter.status, 400);
  EXPECT_EQ(at(bad_filter.json, "/result"), "false");
  sources.on_refresh = [](Resource) -> Result<Notes> { return Error{ErrorKind::Timeout, "slow"}; };
  EXPECT_EQ(ask(state, "/api/v1/actors").status, 504);
  const Reply timed_out = ask(state, "/api/v0/actors");
  EXPECT_EQ(timed_out.status, 500);
  EXPECT_EQ(timed_out.text, R"({"result":false,"msg":"slow","data":{"result":null}})");
}

TEST_F(RayRoutes, AJobIsFoundOnlyByItsExactId) {
  add_jobs();
  EXPECT_EQ(at(get("/api/jobs/Train"), "/end_time"), "null");
  EXPECT_EQ(at(get("/api/jobs/01000000"), "/end_time"), "0");
  const Reply missing = ask(state, "/api/jobs/train");
  EXPECT_EQ(missing.status, 404);
  EXPECT_EQ(missing.text, "Job train does not exist");
  EXPECT_EQ(ask(state, "/api/jobs/01000000/logs").status, 400);
}

TEST_F(RayRoutes, ADeletedJobIsGoneFromALiveClusterButNotFromARecording) {
  add_jobs();
  EXPECT_EQ(elements(get("/api/jobs")).size(), 2);
  sources.deleted = {"Train"};
  EXPECT_EQ(elements(get("/api/jobs")).size(), 1);
  EXPECT_EQ(ask(state, "/api/jobs/Train").status, 404);
  EXPECT_EQ(elements(ask(recorded, "/api/jobs").json).size(), 2);
}

TEST_F(RayRoutes, TheAutoscalersReportHasRaysKeyCase) {
  sources.gcs_values["__autoscaling_status"] = R"({"load_metrics":{"CPU_group_3a1f":1}})";
  EXPECT_EQ(at(get("/api/cluster_status"), "/data"),
            R"({"autoscalingStatus":null,"autoscalingError":null,)"
            R"("clusterStatus":{"loadMetrics":{"CPUGroup3A1F":1}}})");
}

}  // namespace

}  // namespace rayscope
