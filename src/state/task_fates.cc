#include "state/task_fates.h"

#include <unordered_map>
#include <unordered_set>

#include "base/text.h"
#include "model/short_id.h"
#include "model/task.h"

namespace rayscope {
namespace {

// An owner that lives reports the true end within this time.
constexpr std::int64_t kGraceMs = 2500;
// Workers are stopped for a job's end while the GCS is still noting it.
constexpr std::int64_t kSameMomentMs = 1000;
constexpr std::int64_t kMaxGroups = 200'000;
constexpr std::size_t kOrphansPerSearch = 200'000;
constexpr std::size_t kOrphansPerWrite = 1000;

struct Fate {
  std::int64_t time_ms = 0;
  std::string error_type;
  std::string message;
};

using Deaths = std::unordered_map<std::string, Fate>;

const Fate* find(const Deaths& deaths, std::string_view id) {
  const auto found = deaths.find(std::string(id));
  return found != deaths.end() ? &found->second : nullptr;
}

class Judge {
 public:
  explicit Judge(Reader& reader) : reader_(reader) {
    for (const Record& node : records(reader, select(Resource::Nodes, false),
                                      {"node_id", "end_time_ms", "state_message"})) {
      nodes_[node.text("node_id")] = {node.integer("end_time_ms"), "NODE_DIED",
                                      fmt::format("Its node died. {}", node.text("state_message"))};
    }
    for (const Record& actor :
         records(reader, select(Resource::Actors, true).where("is_detached", Operator::Equal, 1),
                 {"actor_id", "job_id"})) {
      detached_.insert({actor.text("actor_id"), actor.text("job_id")});
    }
  }

  // `task` has job_id, node_id, worker_id, parent_task_id, actor_id and type.
  std::optional<Fate> judge(const Row& task, bool only_jobs) {
    const std::string job_id(text_in(task[0]));
    const bool is_driver = text_in(task[5]) == "DRIVER_TASK";
    if (text_in(task[5]) == "ACTOR_CREATION_TASK" &&
        detached_.contains(std::string(text_in(task[4]))))
      return std::nullopt;
    const Owner owner = owner_of(std::string(text_in(task[3])));
    // What a detached actor submits outlives the job.
    const bool outlives_job =
        !is_driver && detached_.contains(job_id) && !owner.is_driver && !owner.death;
    std::optional<Fate> job = outlives_job ? std::nullopt : end_of_job(job_id);
    if (only_jobs || is_driver) return job;

    std::optional<Fate> place = death_of_worker(std::string(text_in(task[2])));
    if (const Fate* node = find(nodes_, text_in(task[1])); node != nullptr && !place) place = *node;
    if (!place && owner.death && !owner.is_driver) {
      place = {owner.death->time_ms, "OWNER_DIED",
               "The worker that submitted it died, so its end was never reported."};
    }
    const bool died_first = place && (!job || place->time_ms < job->time_ms - kSameMomentMs);
    return died_first ? place : job;
  }

 private:
  struct Owner {
    bool is_driver = false;
    std::optional<Fate> death;
  };

  static Selection select(Resource resource, bool live) {
    return Selection{&spec_of(resource)}.where("live", Operator::Equal, std::int64_t{live});
  }

  Records by_id(Resource resource, std::string_view column, const std::string& id,
                const std::vector<std::string_view>& names) {
    return id.empty()
               ? Records()
               : records(reader_, Selection{&spec_of(resource)}.where(column, Operator::Equal, id),
                         names);
  }

  std::optional<Fate> death_of_worker(const std::string& id) {
    for (const Record& worker : by_id(Resource::Workers, "worker_id", id,
                                      {"is_alive", "node_id", "end_time_ms", "exit_detail"})) {
      if (const Fate* node = find(nodes_, worker.text("node_id"));
          node != nullptr && (worker.flag("is_alive") ||
                              node->time_ms <= worker.integer("end_time_ms") + kSameMomentMs)) {
        return *node;
      }
      if (!worker.flag("is_alive"))
        return Fate{worker.integer("end_time_ms"), "WORKER_DIED",
                    "Its worker died. " + worker.text("exit_detail")};
    }
    return std::nullopt;
  }

  // Each attempt of the parent has children of its own, but they all name the same parent.
  Owner owner_of(const std::string& parent_id) {
    const auto [known, is_new] = owners_.try_emplace(parent_id);
    Owner& owner = known->second;
    if (!is_new) return owner;
    for (const Record& attempt :
         by_id(Resource::Tasks, "task_id", parent_id, {"type", "worker_id"})) {
      owner = {attempt.text("type") == "DRIVER_TASK", death_of_worker(attempt.text("worker_id"))};
      if (!owner.death) break;
    }
    return owner;
  }

  std::optional<Fate> end_of_job(const std::string& job_id) {
    const auto [known, is_new] = jobs_.try_emplace(job_id);
    if (!is_new || job_id.empty()) return known->second;
    std::int64_t end_ms = 0;
    bool is_normal = false;
    for (const Record& driver : by_id(Resource::Drivers, "job_id", job_id, {"end_time_ms"}))
      end_ms = driver.integer("end_time_ms");
    for (const Record& task :
         by_id(Resource::Tasks, "task_id", driver_task_id(job_id), {"last_state", "end_time_ms"})) {
      is_normal = task.text("last_state") == "FINISHED";
      if (is_normal) end_ms = task.integer("end_time_ms");
    }
    for (const Record& worker :
         by_id(Resource::Workers, "worker_id", driver_worker_id(job_id), {"exit_type"})) {
      is_normal = is_normal || worker.text("exit_type").starts_with("INTENDED");
    }
    if (end_ms != 0 && is_normal)
      known->second = {end_ms, "JOB_ENDED", "Its job's driver exited before it had ended."};
    if (end_ms != 0 && !is_normal)
      known->second = {end_ms, "DRIVER_DIED", "Its job's driver crashed or was killed."};
    return known->second;
  }

  Reader& reader_;
  Deaths nodes_;
  std::unordered_set<std::string> detached_;  // live detached actors, and their jobs
  std::unordered_map<std::string, std::optional<Fate>> jobs_;
  std::unordered_map<std::string, Owner> owners_;
};

struct Orphan {
  std::string task_id;
  std::int32_t attempt = 0;
  std::shared_ptr<const Fate> fate;

  TaskUpdate update() const {
    TaskUpdate update{task_id, attempt, TaskSource::Inferred};
    update.transitions[kFailed] = std::max<std::int64_t>(1, fate->time_ms);
    update.text[TaskText::ErrorType] = fate->error_type;
    update.text[TaskText::ErrorMessage] = fate->message;
    return update;
  }
};

std::vector<Orphan> find_orphans(Reader& reader, bool only_jobs) {
  const ResourceSpec& spec = spec_of(Resource::Tasks);
  const Selection live = Selection{&spec}.where("live", Operator::Equal, 1);
  auto columns =
      columns_named(spec, {"job_id", "node_id", "worker_id", "parent_task_id", "actor_id", "type"});
  const std::vector<Group> groups = reader.group(live, columns, nullptr, kMaxGroups);
  if (groups.empty()) return {};

  Judge judge(reader);
  std::map<Row, std::shared_ptr<const Fate>> doomed;
  for (const Group& group : groups) {
    auto fate = judge.judge(group.key, only_jobs);
    if (fate && (only_jobs || fate->time_ms < unix_ms() - kGraceMs))
      doomed[group.key] = std::make_shared<const Fate>(*std::move(fate));
  }
  std::vector<Orphan> orphans;
  if (doomed.empty()) return orphans;
  columns.insert(columns.end(), {&spec.column("task_id"), &spec.column("attempt_number")});
  reader.scan(live, columns, [&](const Row& row) {
    const auto fate = doomed.find(Row(row.begin(), row.end() - 2));
    if (fate == doomed.end()) return true;
    orphans.push_back({from_hex(text_in(row[6])).value_or(""),
                       static_cast<std::int32_t>(integer_in(row[7]).value_or(0)), fate->second});
    return orphans.size() < kOrphansPerSearch;
  });
  return orphans;
}

}  // namespace

Status settle_orphaned_tasks(StateService& state, bool only_jobs) {
  std::vector<Orphan> orphans;
  do {
    TRY(state.store().read(after(60s),
                           [&](Reader& reader) { orphans = find_orphans(reader, only_jobs); }));
    std::vector<TaskUpdate> updates;
    for (const Orphan& orphan : orphans) {
      updates.push_back(orphan.update());
      if (updates.size() < kOrphansPerWrite && &orphan != &orphans.back()) continue;
      TRY(state.store().apply(updates));
      updates.clear();
    }
  } while (orphans.size() == kOrphansPerSearch);
  return {};
}

}  // namespace rayscope
