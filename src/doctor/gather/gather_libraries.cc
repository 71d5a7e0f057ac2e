// Reads the rows of Ray's libraries, and says what each actor and task is to them.

#include <ranges>

#include "base/text.h"
#include "doctor/evidence/library_text.h"
#include "doctor/evidence/library_work.h"
#include "doctor/gather/gather.h"

namespace rayscope {
namespace {

constexpr std::size_t kMaxLiveThings = 10'000;
constexpr std::size_t kMaxEndedThings = 1000;
constexpr std::size_t kMaxEndedWholes = 100;
constexpr std::size_t kMaxSubjectsOfARole = 16;

struct PartLink {
  Resource whole;
  Resource part;
  std::string_view column;  // of the part, with the whole's id
};
constexpr std::array<PartLink, 4> kPartLinks = {
    {{Resource::Datasets, Resource::Operators, "dataset_id"},
     {Resource::Applications, Resource::Deployments, "application"},
     {Resource::Deployments, Resource::Replicas, "deployment_id"},
     {Resource::TrainRuns, Resource::Ranks, "run_id"}}};

// The live ones that match, and the last `max_ended` of `ended`.
std::vector<LibraryFact> read_things(StateView& view, Selection live, Selection ended,
                                     std::size_t max_ended, Snapshot& snapshot) {
  const ResourceSpec& spec = *live.spec;
  std::vector<std::string_view> columns;
  for (const Column& column : spec.columns) columns.push_back(column.name);
  live.where("live", Operator::Equal, 1);
  ended.where("live", Operator::Equal, 0);
  std::vector<LibraryFact> things;
  for (Record& row : view.newest(live, columns, kMaxLiveThings))
    things.emplace_back(spec.resource, std::move(row));
  if (things.size() == kMaxLiveThings) {
    snapshot.gaps.try_emplace(
        spec.resource, fmt::format("only {} live {} were examined", kMaxLiveThings, spec.name));
  }
  for (Record& row : max_ended > 0 ? view.newest(ended, columns, max_ended) : Records())
    things.emplace_back(spec.resource, std::move(row));
  std::ranges::reverse(things);
  std::ranges::stable_sort(things, {}, [](const LibraryFact& thing) {
    return std::pair(thing.integer("start_time_ms"),
                     thing.resource == Resource::Operators ? thing.integer("position")
                     : thing.resource == Resource::Ranks   ? thing.integer("rank")
                                                           : 0);
  });
  read_library_parts(view, things, snapshot);
  return things;
}

void read_wholes(StateView& view, Snapshot& snapshot) {
  const auto all = [](Resource resource) { return Selection{&spec_of(resource)}; };
  using enum Resource;
  LibraryFacts& facts = snapshot.libraries;
  facts.datasets =
      read_things(view, all(Datasets), all(Datasets).where("last_state", Operator::Equal, "FAILED"),
                  kMaxEndedWholes, snapshot);
  facts.applications = read_things(view, all(Applications), all(Applications), 0, snapshot);
  facts.runs = read_things(view, all(TrainRuns), all(TrainRuns), kMaxEndedWholes, snapshot);
  facts.trials = read_things(view, all(Trials), all(Trials), kMaxEndedThings, snapshot);
}

class Roles {
 public:
  explicit Roles(const Snapshot& snapshot) {
    for (const auto& [id, actor] : snapshot.actors)
      bookkeeping_.note(actor.job_id, actor.class_name);
    const LibraryFacts& facts = snapshot.libraries;
    for (const LibraryFact& dataset : facts.datasets) {
      for (const LibraryFact& stage : dataset.parts) {
        // Ray does not say which dataset a task is of, so it counts for each that it could be of.
        if (!stage.is_live()) continue;
        if (stage.flag("is_shuffling")) shuffles_[stage.text("job_id")] = stage.text("name");
        std::vector<Subject>& subjects = operators_[{stage.text("job_id"), stage.text("name")}];
        if (subjects.size() < kMaxSubjectsOfARole)
          subjects.insert(subjects.end(), {subject_of(stage), subject_of(dataset)});
      }
    }
    for (const LibraryFact& run : facts.runs) {
      for (const LibraryFact& rank : run.parts)
        by_actor_[rank.text("actor_id")] = {
            Role::Kind::Rank, mention(rank), mention(run), {subject_of(rank), subject_of(run)}};
    }
    for (const LibraryFact& trial : facts.trials) {
      // An actor may be used again, for a later trial.
      Role& role = by_actor_[trial.text("actor_id")];
      if (trial.is_live() || role.kind == Role::Kind::None)
        role = {Role::Kind::Trial,
                mention(trial),
                "experiment " + trial.text("experiment"),
                {subject_of(trial)}};
    }
    by_actor_.erase("");
  }

  Role of(const ActorFact& actor) const {
    if (const Role* role = find_fact(by_actor_, actor.id)) return *role;
    if (const auto name = parse_replica_name(actor.name)) {
      return {
          Role::Kind::Replica,
          fmt::format("replica {} of deployment {}", name->replica, name->deployment),
          "deployment " + name->deployment,
          {{"replica", name->replica}, {"deployment", name->deployment_id(), name->deployment}}};
    }
    if (const std::string_view name = operator_of_pool(actor.class_name); !name.empty())
      return of_operator(actor.job_id, std::string(name));
    if (actor.class_name == kRankClass) return {Role::Kind::Rank};
    if (actor.class_name == kFunctionTrialClass) return {Role::Kind::Trial};
    return {bookkeeping_.has_actor(actor.job_id, actor.class_name, actor.ray_namespace)
                ? Role::Kind::Bookkeeping
                : Role::Kind::None};
  }

  Role of(const TaskFact& task, const ActorFact* actor) const {
    if (bookkeeping_.has_task(task.job_id, task.function)) return {Role::Kind::Bookkeeping};
    if (std::ranges::count(kDataTaskFunctions, task.function) > 0)
      return of_operator(task.job_id, task.name);
    if (const std::string* shuffle = find_fact(shuffles_, task.job_id);
        shuffle != nullptr && task.state != "FAILED" &&
        (task.function == "map" || task.function == "reduce"))
      return of_operator(task.job_id, *shuffle);
    return actor != nullptr ? actor->role : Role();
  }

 private:
  Role of_operator(const std::string& job_id, const std::string& name) const {
    const auto found = operators_.find({job_id, name});
    return {Role::Kind::Operator, "", "operator " + name,
            found != operators_.end() ? found->second : std::vector<Subject>()};
  }

  Bookkeeping bookkeeping_;
  std::map<std::string, Role> by_actor_;
  std::map<std::string, std::string> shuffles_;  // the operator that each job is shuffling in
  std::map<std::pair<std::string, std::string>, std::vector<Subject>>
      operators_;  // by job and name
};

// A rank's long call is kept, because that is where it waits for the others to join.
bool is_routine_bookkeeping(const Snapshot& snapshot, const TaskFact& task) {
  if (!task.role.is_bookkeeping()) return false;
  if (task.state == "FAILED") return task.error_type != "TASK_EXECUTION_EXCEPTION";
  if (task.type == "ACTOR_CREATION_TASK") return false;
  return task.state != "RUNNING" || !task.function.starts_with(kRankClass) ||
         task.start_ms > snapshot.tasks_as_of_ms - kLongCallMs;
}

void assign_roles(Snapshot& snapshot) {
  const Roles roles(snapshot);
  for (auto& [id, actor] : snapshot.actors) actor.role = roles.of(actor);
  for (const LibraryFact& run : snapshot.libraries.runs) {
    for (auto& [id, group] : snapshot.groups) {
      if (run.is_live() && run.state() != "RUNNING" && group.job_id == run.text("job_id") &&
          group.created_ms >= run.integer("start_time_ms") &&
          std::ssize(group.unplaced) == run.integer("workers"))
        group.team = mention(run);
    }
  }
  for (auto* tasks : {&snapshot.running, &snapshot.waiting, &snapshot.failed}) {
    for (TaskFact& task : *tasks)
      task.role = roles.of(task, find_fact(snapshot.actors, task.actor_id));
    std::erase_if(*tasks,
                  [&](const TaskFact& task) { return is_routine_bookkeeping(snapshot, task); });
  }
}

void note_unseen(Snapshot& snapshot) {
  LibraryFacts& facts = snapshot.libraries;
  std::set<std::pair<Resource, std::string>> seen;  // with a job's id, or a deployment's
  for (const auto* wholes : {&facts.datasets, &facts.runs, &facts.trials}) {
    for (const LibraryFact& whole : *wholes) {
      if (whole.is_live() || whole.resource == Resource::Trials)
        seen.emplace(whole.resource, whole.text("job_id"));
    }
  }
  for (const LibraryFact* deployment : deployments_in(snapshot)) {
    if (deployment->state() != "UNKNOWN") seen.emplace(Resource::Deployments, deployment->id());
  }
  const auto expect = [&](Resource resource, const std::string& key, std::string_view what) {
    if (seen.contains({resource, key})) return;
    const Library library = *library_of(resource);
    facts.unseen.insert(library);
    snapshot.gaps.try_emplace(resource,
                              fmt::format("Ray {} is at work, and {}", name_of(library), what));
  };
  constexpr std::string_view kNoDataset = "its dataset's metrics have not been seen";
  for (const TaskFact& task : snapshot.running) {
    if (task.role.kind == Role::Kind::Operator) expect(Resource::Datasets, task.job_id, kNoDataset);
  }
  for (const auto& [id, actor] : snapshot.actors) {
    if (actor.state == "DEAD") continue;
    if (actor.role.kind == Role::Kind::Operator)
      expect(Resource::Datasets, actor.job_id, kNoDataset);
    if (actor.role.kind == Role::Kind::Replica)
      expect(Resource::Deployments, actor.role.subjects.back().id,
             "its controller's metrics have not been seen");
    if (actor.role.kind == Role::Kind::Rank)
      expect(Resource::TrainRuns, actor.job_id,
             "no log of its run has been seen. Train V1 writes none");
    if (actor.role.kind == Role::Kind::Trial)
      expect(Resource::Trials, actor.job_id,
             "its experiment's files have not been seen. Ray's own agent does not serve them");
  }
}

}  // namespace

void read_library_parts(StateView& view, std::vector<LibraryFact>& wholes, Snapshot& snapshot) {
  const auto* link = wholes.empty()
                         ? kPartLinks.end()
                         : std::ranges::find(kPartLinks, wholes[0].resource, &PartLink::whole);
  if (link == kPartLinks.end()) return;
  const ResourceSpec& spec = spec_of(link->part);
  Selection held{&spec, {{&spec.column(link->column)}}};
  std::map<std::string, LibraryFact*> by_id;
  for (LibraryFact& whole : wholes) {
    by_id[whole.id()] = &whole;
    held.filters[0].values.emplace_back(whole.id());
  }
  for (LibraryFact& part : read_things(
           view, held, held, link->part == Resource::Operators ? kMaxLiveThings : kMaxEndedThings,
           snapshot)) {
    if (const auto whole = by_id.find(part.text(link->column)); whole != by_id.end())
      whole->second->parts.push_back(std::move(part));
  }
}

void gather_libraries(StateView& view, Snapshot& snapshot) {
  read_wholes(view, snapshot);
  assign_roles(snapshot);
  for (const LibraryFact* deployment : deployments_in(snapshot)) {
    for (const LibraryFact* replica : parts_in(*deployment, "PENDING")) {
      if (const auto actor = snapshot.actors.find(replica->text("actor_id"));
          actor != snapshot.actors.end())
        actor->second.requested_ms = replica->integer("requested_ms");
    }
  }
  note_unseen(snapshot);
}

Result<bool> has_used_libraries(StateService& state) {
  const ResourceSpec& spec = spec_of(Resource::Actors);
  Selection actors{&spec, {{&spec.column("class_name")}}};
  for (const auto& [name, library] : kLibraryMarks)
    actors.filters[0].values.emplace_back(std::string(name));
  TRY_ASSIGN(const Records found, state.stored(actors, {"actor_id"}, 1));
  return !found.empty();
}

}  // namespace rayscope
