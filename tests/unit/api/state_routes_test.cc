#include <gmock/gmock.h>

#include "api/fake_cluster.h"

namespace rayscope {
namespace {

using testing::HasSubstr;
using StateRoutes = FakeCluster;

TEST_F(StateRoutes, ABadParameterIsNamedInA400) {
  const std::map<std::string, std::string> expected = {
      {"/api/v1/tasks?limit=10001", "limit takes a whole number from 0 to 10,000"},
      {"/api/v1/tasks?detail=perhaps", "detail takes true or false"},
      {"/api/v1/tasks?timeout=0", "timeout takes a number of seconds above 0"},
      {"/api/v1/tasks?stat=FAILED", "state"},
      {"/api/v1/tasks?cursor=00", "is not a cursor for tasks"},
      {"/api/v1/tasks/summary?by=colour", "colour"},
      {"/api/v1/resources?detial=1", "has no parameter"},
      {"/api/v1/throughput?last=soon", "last takes a duration"},
      {"/api/v1/timeline/lanes?from=5&to=5", "`from` must be before `to`"},
      {"/api/v1/timeline/lanes?buckets=0", "buckets takes a whole number from 1"},
      {"/api/v1/logs/grep", "give a regular expression"},
      {"/api/v1/doctor?ignore=no-such-rule", "no-such-rule"}};
  for (const auto& [target, words] : expected) {
    const Reply reply = ask(state, target);
    EXPECT_EQ(reply.status, 400) << target;
    EXPECT_EQ(at(reply.json, "/error/kind"), R"("invalid_argument")") << target;
    EXPECT_THAT(at(reply.json, "/error/message"), HasSubstr(words)) << target;
  }
}

TEST_F(StateRoutes, AWrongPathOrMethodIsRefused) {
  const Reply unknown = ask(state, "/api/v1/taks");
  EXPECT_EQ(unknown.status, 404);
  EXPECT_THAT(unknown.text, HasSubstr("Did you mean /api/v1/tasks?"));
  EXPECT_EQ(ask(state, "/api/v1/tasks", "POST").status, 405);
  EXPECT_EQ(ask(state, "/api/v1/Placement-Groups").status, 200);
}

TEST_F(StateRoutes, AListFiltersThenCountsThenLimits) {
  add_tasks({sample_task(1, kFailed, 1000, "a"), sample_task(2, kFinished, 1000, "b"),
             sample_task(3, kFailed, 1000, "c"), sample_task(4, kRunning, 1000, "d")});
  const Json page = get("/api/v1/tasks?state=FAILED&limit=1&columns=name");
  EXPECT_EQ(at(page, "/rows"), R"([{"name":"c"}])");
  EXPECT_EQ(at(page, "/matched"), "2");
  EXPECT_EQ(at(page, "/total"), "4");
  EXPECT_EQ(at(get("/api/v1/tasks?state=FAILED&state=RUNNING"), "/matched"), "3");
}

TEST_F(StateRoutes, PagesNeitherSkipNorRepeatWhileTasksArrive) {
  int number = 0;
  for (const char* name : {"c", "a", "e", "b", "d"})
    add_tasks({sample_task(++number, kFinished, 1000, name)});
  const auto walk = [&](std::string target) {
    std::string names;
    for (int pages = 0; pages < 10; ++pages) {
      const Json page = get(target);
      for (const Json& row : elements(member(page, "rows"))) names += text_of(member(row, "name"));
      if (member(page, "next_cursor").is_null()) break;
      target = fmt::format("/api/v1/tasks?cursor={}", text_of(member(page, "next_cursor")));
      add_tasks({sample_task(++number, kFinished, 1000, "_")});
    }
    return names;
  };
  EXPECT_EQ(walk("/api/v1/tasks?limit=2&sort=name"), "abcde");
  EXPECT_EQ(walk("/api/v1/tasks?limit=2"), "__dbeac");
}

TEST_F(StateRoutes, ACursorIsOnlyForItsOwnServerAndResource) {
  add_tasks({sample_task(1, kFinished), sample_task(2, kFinished)});
  const std::string cursor(text_of(member(get("/api/v1/tasks?limit=1"), "next_cursor")));
  EXPECT_EQ(ask(state, "/api/v1/tasks?cursor=" + cursor).status, 200);
  EXPECT_THAT(ask(state, "/api/v1/actors?cursor=" + cursor).text,
              HasSubstr("not a cursor for actors"));
  EXPECT_THAT(ask(recorded, "/api/v1/tasks?cursor=" + cursor).text,
              HasSubstr("the cursor has expired"));
}

TEST_F(StateRoutes, AGetTakesANameOrAShortIdAndPrefersTheLive) {
  add_actor('a', "learner", "DEAD");
  add_actor('b', "learner");
  const auto found = [&](const std::string& typed) {
    return at(get("/api/v1/actors/" + typed), "/rows/0/actor_id").substr(1, 32);
  };
  EXPECT_EQ(found("learner"), actor_id('b'));
  EXPECT_EQ(found("aaaaaaaa"), actor_id('a'));
  add_actor('c', "learner", "ALIVE", "tune");
  EXPECT_EQ(found("tune%2Flearner"), actor_id('c'));
  const Reply ambiguous = ask(state, "/api/v1/actors/learner");
  EXPECT_EQ(ambiguous.status, 400);
  EXPECT_THAT(ambiguous.text, HasSubstr(actor_id('c') + " (Trainer in tune)"));
}

TEST_F(StateRoutes, AGetSaysNotFoundOnlyIfTheClusterSaysSo) {
  for (const std::string& typed : {actor_id('d'), std::string("nobody")}) {
    sources.on_refresh = [](Resource) { return Notes(); };
    EXPECT_EQ(ask(state, "/api/v1/actors/" + typed).status, 404);
    sources.on_refresh = [](Resource) { return Notes{.unreachable = {"the GCS is down"}}; };
    EXPECT_EQ(ask(state, "/api/v1/actors/" + typed).status, 503);
  }
  sources.on_refresh = [](Resource) { return Notes{.age_ms = 600'000}; };
  EXPECT_EQ(ask(state, "/api/v1/actors/nobody").status, 503);
  // A recording is old too, but will not become newer.
  EXPECT_EQ(ask(recorded, "/api/v1/actors/nobody").status, 404);
}

TEST_F(StateRoutes, ASummaryCountsByGroupAndState) {
  add_tasks({sample_task(1, kFailed, 1000, "f"), sample_task(2, kFinished, 1000, "f"),
             sample_task(3, kFinished, 1000, "g")});
  const Json answer = get("/api/v1/tasks/summary");
  EXPECT_EQ(at(answer, "/summary/summary/f/state_counts"), R"({"FAILED":1,"FINISHED":1})");
  EXPECT_EQ(at(answer, "/summary/summary/g/count"), "1");
  EXPECT_EQ(at(answer, "/summary/total_tasks"), "3");
  EXPECT_EQ(at(get("/api/v1/tasks/summary?name=g"), "/matched"), "1");
}

TEST_F(StateRoutes, ASilentNodeMakesTheAnswerPartialAndItsStaleRowsAreLeftOut) {
  for (const char digit : {'1', '2'}) {
    add_row(Resource::Objects, {{"object_id", node_id(digit)},
                                {"worker_id", node_id(digit)},
                                {"node_id", node_id(digit)},
                                {"object_size", 100}});
  }
  sources.on_refresh = [](Resource) {
    return Notes{.unreachable = {"node 2 did not answer"}, .silent_nodes = {node_id('2')}};
  };
  const Json page = get("/api/v1/objects");
  EXPECT_EQ(at(page, "/matched"), "1");
  EXPECT_EQ(at(page, "/partial"), "true");
  EXPECT_EQ(at(page, "/warnings"), R"(["node 2 did not answer"])");
}

TEST_F(StateRoutes, AnExceptionInOneOfSeveralSourcesIsAnInternalError) {
  sources.on_refresh = [](Resource resource) -> Result<Notes> {
    if (resource == Resource::Actors) throw std::runtime_error("a bug");
    return Notes();
  };
  const Reply reply = ask(state, "/api/v1/resources");
  EXPECT_EQ(reply.status, 500);
  EXPECT_THAT(reply.text, HasSubstr("a bug"));
}

}  // namespace

}  // namespace rayscope
