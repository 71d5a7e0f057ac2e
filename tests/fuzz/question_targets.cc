// Fuzz targets for what clients send: filters, cursors, and the names of logs.

#include "api/router.h"
#include "base/json.h"
#include "fuzz/targets.h"
#include "logs/glob.h"
#include "logs/log_folder.h"
#include "logs/scratch_folder.h"
#include "ray/tasks/pushed_tasks.h"
#include "simulation/task_events.h"
#include "state/recorded_cluster.h"

namespace rayscope::fuzz {
namespace {

StateService& small_recording() {
  static const ScratchFolder kFolder;
  static const auto kState = [] {
    auto store = *Store::open({kFolder / "recording", true, identity_facts({"session", "2.61.0"})});
    simulation::TaskEvents events(simulation::ClusterSize(100));
    for (const auto stage : {simulation::TaskStage::Ended, simulation::TaskStage::Running}) {
      const auto reports = events.next(6, stage);
      require(decode_pushed_tasks(reports.by_owner + reports.by_workers, {},
                                  [&](auto updates) { return store->apply(updates); })
                  .has_value(),
              "the sample tasks are stored");
    }
    store.reset();
    return *open_recording(kFolder / "recording");
  }();
  return *kState;
}

Json ask(const std::string& target) {
  const HttpResponse response = answer_api(small_recording(), {.target = target});
  require(response.status < 500, "a bad question is the asker's fault: " + response.body);
  auto body = parse_json(response.body);
  require(body.has_value() && valid_utf8(response.body) == response.body, "every answer is JSON");
  return *std::move(body);
}

void filter(std::string_view input) {
  const Fields query = {{"filter", std::string(input)}};
  const Json page = ask(make_target("/api/v1/tasks", query));
  const Json summary = ask(make_target("/api/v1/tasks/summary", query));
  if (const auto matched = integer_of(member(page, "matched"))) {
    require(*matched == std::ssize(elements(member(page, "rows"))),
            "the count is that of the rows");
    require(matched == integer_of(member(summary, "matched")), "a summary counts the same");
  }
  for (const char* path : {"/api/v1/actors", "/api/v1/nodes", "/api/v1/objects"})
    ask(make_target(path, query));
}

void query_string(std::string_view input) {
  // A timeout may be too short for any answer.
  const auto parsed = parse_target(fmt::format("/?{}", input));
  if (parsed && find_field(parsed->query, "timeout")) return;
  for (const char* path : {"/api/v1/tasks", "/api/v1/tasks/summary", "/api/v0/tasks"})
    ask(fmt::format("{}?{}", path, input));
}

// EPOCH stands for the part of a cursor that only this server knows.
void cursor(std::string_view input) {
  const Json first = ask("/api/v1/tasks?limit=1&sort=name");
  const std::string real = *from_hex(text_of(member(first, "next_cursor")));
  const std::string epoch(split(split(real, '/').at(2), '.').at(0));
  const std::string forged = replace_all(input, "EPOCH", epoch);
  ask(make_target("/api/v1/tasks", {{"cursor", to_hex(forged)}}));
  ask(make_target("/api/v1/tasks", {{"cursor", forged}}));
}

void log_path(std::string_view input) {
  static const ScratchFolder kFolder;
  static const LogFolder kLogs = [] {
    kFolder.append("secret", "outside");
    kFolder.append("logs/raylet.out", "in");
    kFolder.append("logs/events/event_GCS.log", "in");
    std::filesystem::create_symlink(kFolder / "secret", kFolder / "logs/link");
    std::filesystem::create_directory_symlink(kFolder.path(), kFolder / "logs/up");
    return LogFolder(kFolder / "logs");
  }();
  const std::string name = replace_all(input, "ROOT", kFolder.path());
  if (const auto file = kLogs.open(name)) require(file->size() == 2, "only logs can be opened");
  if (const auto names = kLogs.find(name)) {
    for (const std::string& found : *names)
      require(found.find("secret") == std::string::npos, "only logs are listed");
  }
  std::ignore = glob_matches(name, "events/event_GCS.log");
}

}  // namespace

std::vector<Target> question_targets() {
  return {
      {"filter",
       filter,
       {"state=FAILED,RUNNING", "duration>30s", "name~^step_[0-9]+$", "labels.zone=a", "node=",
        "required_resources.CPU>=1", "creation_time>5m ago", "task_id<ff", "object_size>=10MB",
        "name!=(a, 'b,c')", "state=INTERRUPTED", "start_time>2026-01-31 08:30:15+01:00"}},
      {"query_string",
       query_string,
       {"sort=-duration,name&columns=name,events&limit=3", "by=lineage", "by=node&age%3E=1h30m",
        "detail&state=RUNNING&state=FAILED&paging=false",
        "filter_keys=name&filter_predicates=%3D&filter_values=step_1&exclude_driver=True"}},
      {"cursor",
       cursor,
       {"/tasks/EPOCH.0.5?limit=2", "/tasks/EPOCH.1.1?limit=1&sort=name&state=FINISHED"}},
      {"log_path",
       log_path,
       {"raylet.out", "**/*.log", "../secret", "link", "up/secret",
        "ROOT/logs/events/../raylet.out", "[!a-c]*/?vent*"}},
  };
}

}  // namespace rayscope::fuzz
