// The thresholds that a real cluster would take minutes to cross, and what older Rays report.

#include <gmock/gmock.h>

#include "doctor/rules.h"

namespace rayscope {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct LibraryRules : testing::Test {
  using Values = std::map<std::string_view, Value>;
  static constexpr std::int64_t kNowMs = 500'000'000;

  LibraryRules() { snapshot.now_ms = snapshot.tasks_as_of_ms = kNowMs; }

  static LibraryFact thing(Resource resource, Values values, Values defaults = {}) {
    values.merge(defaults);
    values.emplace("live", 1);
    std::vector<const Column*> columns;
    Row row;
    for (const Column& column : spec_of(resource).columns) {
      columns.push_back(&column);
      row.push_back(values[column.name]);
    }
    return {resource, {std::make_shared<const std::vector<const Column*>>(columns), row}};
  }

  void deploy(const std::vector<Values>& deployments) {
    LibraryFact application =
        thing(Resource::Applications, {{"name", "shop"}, {"last_state", "RUNNING"}});
    for (const Values& values : deployments) {
      const std::string name(values.contains("name") ? text_in(values.at("name")) : "Model");
      application.parts.push_back(thing(Resource::Deployments, values,
                                        {{"deployment_id", "shop/" + name},
                                         {"name", name},
                                         {"last_state", "HEALTHY"},
                                         {"replicas", 1},
                                         {"last_answer_ms", kNowMs},
                                         {"last_error_ms", kNowMs}}));
    }
    snapshot.libraries.applications = {application};
  }

  std::vector<std::string> alarms() const {
    std::vector<std::string> summaries;
    for (const Finding& finding : diagnose(snapshot).findings) {
      if (finding.severity != Severity::Info) summaries.push_back(finding.summary);
    }
    return summaries;
  }

  Snapshot snapshot;
};

TEST_F(LibraryRules, AnAutoscalerGetsTimeToAnswerAQueue) {
  const auto queued_for = [&](std::int64_t ms) {
    deploy({{{"queued", 100},
             {"ongoing", 2},
             {"mean_ms", 2000.0},
             {"autoscales", 1},
             {"queued_since_ms", kNowMs - ms}}});
    return alarms();
  };
  EXPECT_THAT(queued_for(30'000), IsEmpty());
  EXPECT_THAT(queued_for(45'000), ElementsAre(HasSubstr("a wait of about 1m40s")));
}

TEST_F(LibraryRules, AReportBetweenTwoRequestsDoesNotEndAnOverload) {
  deploy({{{"queued", 100},
           {"ongoing", 0},
           {"max_ongoing_requests", 2},
           {"mean_ms", 2000.0},
           {"queued_since_ms", kNowMs - 30'000}}});
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("a wait of about 1m40s")));
}

TEST_F(LibraryRules, SlowRequestsThatTakeTurnsAreNoOverload) {
  deploy({{{"queued", 2},
           {"ongoing", 1},
           {"mean_ms", 90'000.0},
           {"queued_since_ms", kNowMs - 900'000}}});
  EXPECT_THAT(alarms(), IsEmpty());
}

TEST_F(LibraryRules, AWrappedErrorIsPassedOnOnlyIfAnotherDeploymentRaisedIt) {
  const auto failing = [](const char* name, const char* errors) {
    return Values{
        {"name", name}, {"request_rate", 1.0}, {"error_percent", 20.0}, {"recent_errors", errors}};
  };
  deploy({failing("Front", R"x({"RayTaskError(KeyError)": 9})x"),
          failing("Model", R"({"KeyError": 9})")});
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("deployment Model fail with KeyError")));
  deploy({failing("Front", R"({"RayTaskError": 9})"), failing("Model", R"({"an exception": 9})")});
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("deployment Model")));
  deploy({failing("Front", R"x({"RayTaskError(OSError)": 9})x"),
          failing("Model", R"({"KeyError": 9})")});
  EXPECT_THAT(alarms(), testing::SizeIs(2));
}

TEST_F(LibraryRules, ErrorsAreOverOnceRequestsHaveSucceededSince) {
  Values values = {{"error_percent", 50.0},
                   {"errors_by_type", R"({"KeyError": 9})"},
                   {"recent_errors", "{}"},
                   {"request_rate", 0.0},
                   {"last_error_ms", kNowMs - 200'000}};
  deploy({values});
  EXPECT_THAT(alarms(), testing::SizeIs(1));
  values["request_rate"] = 3.0;
  deploy({values});
  EXPECT_THAT(alarms(), IsEmpty());
}

TEST_F(LibraryRules, ARunThatHasLongRunWellIsNoLongerInALoop) {
  const auto failed_before = [&](std::int64_t ms) {
    snapshot.libraries.runs = {thing(Resource::TrainRuns, {{"run_id", "r"},
                                                           {"name", "bert"},
                                                           {"last_state", "RUNNING"},
                                                           {"failures", 3},
                                                           {"recent_failures", 3},
                                                           {"last_failure_ms", kNowMs - ms}})};
    return alarms();
  };
  EXPECT_THAT(failed_before(60'000), ElementsAre(HasSubstr("Run bert keeps restarting")));
  EXPECT_THAT(failed_before(400'000), IsEmpty());
}

TEST_F(LibraryRules, ACommandInARemedyIsSafeToPaste) {
  deploy(
      {{{"name", "it's; rm"}, {"error_percent", 50.0}, {"errors_by_type", R"({"KeyError": 9})"}}});
  EXPECT_THAT(diagnose(snapshot).findings.at(0).remedy,
              HasSubstr(R"(logs deployment 'shop/it'\''s; rm'`)"));
}

}  // namespace
}  // namespace rayscope
