#include "doctor/rules.h"

#include <gmock/gmock.h>

#include "doctor/evidence/placement.h"
#include "doctor/evidence/stack_waits.h"
#include "doctor/gather/gather.h"
#include "model/py_spy_text.h"

namespace rayscope {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

constexpr std::int64_t kNow = 100'000'000;
constexpr std::int64_t kAMinuteAgo = kNow - 60'000;
constexpr const char* kCutError = "User exception:\nlong text.\nTo see more, look there";

struct RulesTest : testing::Test {
  RulesTest() {
    for (const char* id : {"n1", "n2"})
      snapshot.nodes[id] = {.id = id, .ip = id, .total = {{"CPU", 2}}};
  }

  void add_actor(const std::string& id, const std::string& node_id = "n1", double cpus = 0) {
    snapshot.actors[id] = {.id = id,
                           .class_name = id,
                           .state = "ALIVE",
                           .job_id = "j",
                           .node_id = node_id,
                           .start_ms = kAMinuteAgo};
    if (cpus > 0)
      snapshot.usage.holders.push_back(
          {.node_id = node_id, .actor_id = id, .resources = {{"CPU", cpus}}});
  }

  void add_call(const std::string& id, const std::string& actor, const std::string& parent,
                bool runs) {
    (runs ? snapshot.running : snapshot.waiting)
        .push_back({.id = id,
                    .name = id,
                    .type = actor.empty() ? "NORMAL_TASK" : "ACTOR_TASK",
                    .state = runs ? "RUNNING" : "SUBMITTED_TO_WORKER",
                    .job_id = "j",
                    .actor_id = actor,
                    .parent_id = parent,
                    .created_ms = kAMinuteAgo,
                    .start_ms = runs ? kAMinuteAgo : 0});
    if (runs) snapshot.waits[id] = {true, "it is in ray.get"};
  }

  void add_pending(double cpus) {
    snapshot.waiting.push_back({.id = "p",
                                .name = "f",
                                .type = "NORMAL_TASK",
                                .state = "PENDING_NODE_ASSIGNMENT",
                                .job_id = "j",
                                .request = {{{"CPU", cpus}}},
                                .created_ms = kAMinuteAgo});
  }

  TaskFact& add_failure(const std::string& error_type, const std::string& message = "") {
    TaskFact& task =
        snapshot.failed.emplace_back(TaskFact{.id = std::to_string(snapshot.failed.size()),
                                              .name = "f",
                                              .type = "NORMAL_TASK",
                                              .state = "FAILED",
                                              .job_id = "j",
                                              .node_id = "n2",
                                              .error_type = error_type,
                                              .end_ms = kAMinuteAgo});
    set_error_message(task, message);
    return task;
  }

  std::vector<std::string> alarms() const {
    std::vector<std::string> lines;
    for (const Finding& finding : diagnose(snapshot).findings) {
      if (finding.severity != Severity::Info)
        lines.push_back(fmt::format("{}: {}", finding.code, finding.summary));
    }
    return lines;
  }

  Snapshot snapshot{.now_ms = kNow,
                    .tasks_as_of_ms = kNow,
                    .jobs = {{.id = "j", .status = "RUNNING", .start_ms = 1}}};
};

TEST_F(RulesTest, ACycleMayLeadThroughOrdinaryTasks) {
  add_actor("A");
  add_call("outer", "A", "driver", true);
  add_call("between", "", "outer", true);
  EXPECT_THAT(alarms(), IsEmpty());
  add_call("back", "A", "between", false);
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("deadlock: Actor A (A) waits for a call to itself")));
}

TEST_F(RulesTest, ACycleIsNoDeadlockWhileAThreadStillWorks) {
  for (const char* id : {"A", "B"}) add_actor(id);
  add_call("a", "A", "driver", true);
  add_call("b", "B", "driver", true);
  add_call("to b", "B", "a", false);
  add_call("to a", "A", "b", false);
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("A (A) -> B (B) -> A (A)")));
  add_call("other thread", "B", "driver", true);
  EXPECT_THAT(alarms(), IsEmpty());
}

TEST_F(RulesTest, ADeadlockNeedsEvidenceThatEachOneWaits) {
  for (const char* id : {"A", "B"}) add_actor(id);
  add_call("a", "A", "driver", true);
  add_call("b", "B", "driver", true);
  add_call("to b", "B", "a", false);
  add_call("to a", "A", "b", false);
  EXPECT_THAT(diagnose(snapshot).unchecked, IsEmpty());
  snapshot.waits["a"].is_blocked = false;
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_THAT(diagnose(snapshot).unchecked, IsEmpty());
  const auto in_doubt = ElementsAre(testing::Pair("deadlock", HasSubstr("not seen to wait")));
  snapshot.waits.erase("a");
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_THAT(diagnose(snapshot).unchecked, in_doubt);
  add_call("other work", "", "a", true);
  snapshot.waits["a"].is_blocked = true;
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_THAT(diagnose(snapshot).unchecked, in_doubt);
}

TEST_F(RulesTest, EveryFailureIsInAFindingOrHasAReason) {
  for (const char* error : {"WORKER_DIED", "ACTOR_DIED", "ACTOR_UNAVAILABLE", "NODE_DIED",
                            "OWNER_DIED", "OBJECT_FREED", "TASK_EXECUTION_EXCEPTION", "99"}) {
    snapshot.failed.clear();
    add_failure(error);
    EXPECT_EQ(alarms().size(), 1) << error;
  }
  snapshot.failed.clear();
  add_failure("TASK_EXECUTION_EXCEPTION",
              "User exception:\nray::f() (pid=1)\nray.exceptions.ActorDiedError: It died.");
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("failed with ActorDiedError")));
  snapshot.actors["A"] = {.id = "A", .state = "DEAD", .job_id = "j", .death = "RAY_KILL"};
  add_failure("ACTOR_DIED").actor_id = "A";
  snapshot.tallies["j"] = {.cancelled = 3, .left_behind = 14'530};
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_THAT(diagnose(snapshot).harmless,
              ElementsAre(Pair("cancelled", 3), Pair(HasSubstr("ray.kill"), 1),
                          Pair(HasSubstr("left behind"), 14'530), Pair(HasSubstr("passed on"), 1)));
}

TEST_F(RulesTest, SaysWhenRayTruncatedAnError) {
  add_failure("TASK_EXECUTION_EXCEPTION", kCutError);
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("failed with an exception whose name was cut off.")));
}

TEST_F(RulesTest, ACutErrorWaitsForTheWorkersTraceback) {
  add_failure("TASK_EXECUTION_EXCEPTION", "ray::f() (pid=1)\nValueError: long text.").end_ms = kNow;
  add_failure("TASK_EXECUTION_EXCEPTION", kCutError).end_ms = kNow - 500;
  const auto known = HasSubstr("failed with ValueError");
  const auto cut = HasSubstr("name was cut off");
  EXPECT_THAT(alarms(), ElementsAre(known));
  EXPECT_THAT(diagnose(snapshot).harmless, ElementsAre(Pair(HasSubstr("too recently"), 1)));

  snapshot.has_ended = true;
  EXPECT_THAT(alarms(), testing::UnorderedElementsAre(known, cut));
  snapshot.has_ended = false;
  snapshot.now_ms += 5000;
  EXPECT_THAT(alarms(), testing::UnorderedElementsAre(known, cut));
  EXPECT_THAT(diagnose(snapshot).harmless, IsEmpty());
}

TEST_F(RulesTest, AFloodOfCutErrorsDoesNotWait) {
  for (int i = 0; i < 4000; ++i) add_failure("TASK_EXECUTION_EXCEPTION", kCutError).end_ms = kNow;
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("4,000 tasks")));
}

TEST_F(RulesTest, SaysWhenIdleActorsFragmentTheFreeResources) {
  add_pending(2);
  add_actor("A", "n1", 1);
  EXPECT_THAT(alarms(), IsEmpty());
  add_actor("B", "n2", 1);
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("split across nodes")));
  snapshot.actors["B"].last_call_ms = kNow - 100;
  EXPECT_THAT(alarms(), IsEmpty());
}

TEST_F(RulesTest, WaitsAreMeasuredUpToWhenTasksWereRead) {
  add_pending(2);
  add_actor("A", "n1", 2);
  add_actor("B", "n2", 2);
  snapshot.tasks_as_of_ms = kAMinuteAgo + 1000;
  snapshot.gaps[Resource::Tasks] = "the tasks are old";
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_THAT(diagnose(snapshot).unchecked,
              testing::Contains(testing::Pair("resources-held", "the tasks are old")));
}

TEST_F(RulesTest, AnAutoscalerIsGivenTimeUnlessItHasRefused) {
  add_pending(8);
  snapshot.waiting[0].created_ms = kNow - 10'000;
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("no node has more than 2 CPU")));
  snapshot.nodes["n1"].labels["ray.io/node-group"] = "head";
  EXPECT_THAT(alarms(), IsEmpty());
  snapshot.autoscaler.refused = {{{"CPU", 8}}};
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("the autoscaler can add no node")));
}

TEST_F(RulesTest, ADeadNodeExplainsItsFailuresAndStrandedWork) {
  snapshot.nodes["n2"] = {.id = "n2",
                          .alive = false,
                          .end_ms = kAMinuteAgo + 14'000,
                          .death_reason = "UNEXPECTED_TERMINATION",
                          .total = {{"CPU", 8}}};
  for (const char* error : {"NODE_DIED", "WORKER_DIED", "LOCAL_RAYLET_DIED", "OBJECT_LOST"})
    add_failure(error);
  add_pending(8);
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("node-dead")));
  snapshot.waiting[0].created_ms = kNow - 1000;
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("node-dead")));
}

TEST_F(RulesTest, OldOrRecoveredProblemsAreOnlyInfo) {
  TaskFact& task =
      add_failure("TASK_EXECUTION_EXCEPTION", "  File \"/a/b.py\", line 3, in f\nKeyError: 1");
  EXPECT_THAT(alarms(),
              ElementsAre("repeated-exception: Task f (0) failed with KeyError at b.py:3 in f."));
  task.retry = Retry::Succeeded;
  EXPECT_THAT(alarms(), IsEmpty());
  task.retry = Retry::UnderWay;
  task.last_attempt = 9;
  EXPECT_EQ(alarms().size(), 1);
  snapshot.jobs = {{.id = "j", .status = "SUCCEEDED", .start_ms = 1, .end_ms = kNow - 5},
                   {.id = "next", .status = "RUNNING", .start_ms = kNow}};
  EXPECT_THAT(alarms(), IsEmpty());
  snapshot.jobs = {};
  task.end_ms = kNow - 3'600'000;
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_EQ(diagnose(snapshot).findings.size(), 1);
}

TEST_F(RulesTest, ManySlowTasksAreNotStragglers) {
  snapshot.peers[{"j", "f"}].durations_ms = std::vector<std::int64_t>(10, 20);
  add_call("f", "", "driver", true);
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("straggler")));
  for (int i = 0; i < 5; ++i) add_call("f", "", "driver", true);
  EXPECT_THAT(alarms(), IsEmpty());
}

TEST_F(RulesTest, ALargeDiskIsFineUntilRayStopsSpilling) {
  snapshot.nodes["n1"].disk_used = 920'000'000'000;
  snapshot.nodes["n1"].disk_free = 80'000'000'000;
  EXPECT_THAT(alarms(), IsEmpty());
  snapshot.nodes["n1"].disk_free = 40'000'000'000;
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("96% full")));
}

TEST(Placement, SaysWhyBundlesDoNotFit) {
  const std::vector<Capacity> capacities = {{"a", {{"CPU", 3}}}, {"b", {{"CPU", 3}}}};
  const auto why = [&](std::size_t bundles, const char* strategy) {
    return why_unplaceable(std::vector<Request>(bundles, {{{"CPU", 2}}}), strategy, capacities);
  };
  EXPECT_EQ(why(2, "STRICT_SPREAD"), "");
  EXPECT_THAT(why(2, "STRICT_PACK"), HasSubstr("on one node"));
  EXPECT_THAT(why(3, "PACK"), HasSubstr("only 2 of its 3 bundles"));
  EXPECT_THAT(why(4, "PACK"), HasSubstr("8 CPU in all"));
}

TEST(Placement, ReadsRaysLabelSelectors) {
  const Labels labels = {{"zone", "a"}};
  for (const char* accepted : {"a", "!b", "in(b, a)", "!in(b,c)"})
    EXPECT_TRUE(selector_accepts({{"zone", accepted}}, labels)) << accepted;
  for (const char* refused : {"b", "!a", "in(b)", "!in(a,b)"})
    EXPECT_FALSE(selector_accepts({{"zone", refused}}, labels)) << refused;
  EXPECT_TRUE(selector_accepts({{"absent", "!x"}}, labels));
}

TEST(StackText, TellsAWaitFromWork) {
  const auto shown = [](const std::string& frames, const char* title = "(idle): \"MainThread\"") {
    const auto wait = wait_shown_by({.threads = parse_stack_dump(fmt::format(
                                         "Process 1: ray::A\n\nThread 1 {}\n{}", title, frames))},
                                    "A.call");
    return !wait ? "unknown" : (wait->is_blocked ? wait->evidence : "works");
  };
  EXPECT_EQ(shown("    Worker.get_objects (ray/_private/worker.py:9)\n    A.call (a.py:6)\n"),
            "its stack is in ray.get, from A.call (a.py:6)");
  EXPECT_EQ(shown("    wait (threading.py:3)\n    result (concurrent/futures/_base.py:4)\n    call "
                  "(a.py:7)\n"),
            "its stack is in a wait for a future, from call (a.py:7)");
  EXPECT_EQ(shown("    call (a.py:6)\n"), "works");
  EXPECT_EQ(shown("    get_objects (ray/_private/worker.py:9)\n    other (a.py:1)\n"), "unknown");
  EXPECT_EQ(shown("", "(idle): \"AsyncIO Thread: default\""), "its event loop stands still");
}

}  // namespace
}  // namespace rayscope
