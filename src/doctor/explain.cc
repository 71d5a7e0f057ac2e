// Finds the thing to explain. The explanations are in reasons.cc and library_reasons.cc.

#include "doctor/explain.h"

#include "base/text.h"
#include "doctor/gather/gather.h"
#include "doctor/rules.h"
#include "state/libraries/library_members.h"

namespace rayscope {
namespace {

constexpr std::array kKinds = {Resource::Actors, Resource::PlacementGroups, Resource::Jobs,
                               Resource::Nodes, Resource::Tasks};

struct Found {
  Resource resource;
  Record row;
};

Result<Found> find_of_kind(StateService& state, Resource resource, std::string_view typed,
                           Deadline deadline) {
  std::vector<std::string_view> columns = {spec_of(resource).id_column, "last_state"};
  if (resource == Resource::Tasks) columns = kTaskFactColumns;
  if (resource == Resource::Actors) columns = kActorFactColumns;
  if (resource == Resource::Tasks) columns.emplace_back("runtime_env_info");
  if (resource == Resource::Jobs) columns.emplace_back("submission_id");
  TRY_ASSIGN(const Records rows, state.find(resource, typed, columns, deadline));
  return Found{resource, rows.back()};
}

Result<Found> find_in_libraries(StateService& state, std::string_view kind, std::string_view typed,
                                Deadline deadline) {
  TRY_ASSIGN(LibraryThing thing, find_library_thing(state, kind, typed, deadline));
  return Found{thing.resource, std::move(thing.row)};
}

Result<Found> find_any(StateService& state, std::string_view kind, std::string_view typed,
                       Deadline deadline) {
  if (!kind.empty()) {
    TRY_ASSIGN(const ResourceSpec* spec, resolve_resource(kind));
    if (library_of(spec->resource)) return find_in_libraries(state, kind, typed, deadline);
    if (std::ranges::count(kKinds, spec->resource) == 0)
      return invalid(
          "only tasks, actors, placement groups, jobs, nodes and the things of Ray's libraries can "
          "be explained.");
    return find_of_kind(state, spec->resource, typed, deadline);
  }
  std::vector<Found> found;
  std::vector<std::string> kinds;
  std::optional<Error> failure;
  for (const Resource resource : kKinds) {
    auto one = find_of_kind(state, resource, typed, deadline);
    if (!one && one.error().kind != ErrorKind::NotFound) failure = one.error();
    if (!one) continue;
    // An exact match wins, although a constructor's task id may start with another thing's id.
    if (one->row.text(spec_of(resource).id_column) == to_lower(typed)) return one;
    kinds.emplace_back(spec_of(resource).singular);
    found.push_back(*std::move(one));
  }
  // A short name such as "ab" or "feed" is more likely meant than an id that starts so.
  constexpr std::size_t kShortIdLength = 8;
  if (const auto are_used = has_used_libraries(state);
      are_used && *are_used &&
      (found.empty() || (typed.size() < kShortIdLength && is_hex(typed)))) {
    Result<Found> thing = find_in_libraries(state, "", typed, deadline);
    if (thing ? found.empty() ||
                    thing->row.text(thing->resource == Resource::Replicas ? "replica_id"
                                                                          : "name") == typed
              : found.empty() && thing.error().kind != ErrorKind::NotFound)
      return thing;
  }
  if (found.size() == 1) return found.front();
  if (found.size() > 1)
    return invalid("{} could be a {}. Say which, as in `rayscope explain {} {}`.", quote(typed),
                   join(kinds, " or a "), replace_all(kinds.front(), " ", "-"), typed);
  return failure.value_or(fail(
      ErrorKind::NotFound,
      "no task, actor, placement group, job or node matches {}, and nothing of Ray's libraries.",
      quote(typed)));
}

// Reformats JSON so that it can be compared with the runtime_envs resource's.
std::string canonical_json(std::string_view text) {
  const auto parsed = parse_json(text);
  return parsed ? to_json(*parsed) : "";
}

Status add_runtime_envs(StateService& state, Deadline deadline, Snapshot& snapshot) {
  if (snapshot.waiting.empty() || snapshot.gaps.contains(Resource::NodeUsage)) return {};
  TRY(state.refresh(Resource::RuntimeEnvs, sooner(deadline, 2s)));
  TRY_ASSIGN(const Records envs, state.stored({&spec_of(Resource::RuntimeEnvs)},
                                              {"runtime_env", "success", "node_id"}));
  for (const Record& env : envs) {
    const std::string text = canonical_json(env.text("runtime_env"));
    if (!env.has("success") && text.size() > 2)
      snapshot.unready_runtime_envs[text] = env.text("node_id");
  }
  const Selection starting = Selection{&spec_of(Resource::Actors)}
                                 .where("live", Operator::Equal, 1)
                                 .where("last_state", Operator::NotEqual, "ALIVE");
  TRY_ASSIGN(const Records actors, state.stored(starting, {"actor_id", "serialized_runtime_env"}));
  for (const Record& actor : actors) {
    const auto fact = snapshot.actors.find(actor.text("actor_id"));
    if (fact != snapshot.actors.end())
      fact->second.runtime_env = canonical_json(actor.text("serialized_runtime_env"));
  }
  return {};
}

Result<Explanation> explain_found(const Snapshot& snapshot, const Found& found) {
  const std::string id = found.row.text(spec_of(found.resource).id_column);
  if (found.resource == Resource::Tasks) {
    TaskFact task = task_fact(found.row);
    // The snapshot's copy may have the whole error, restored from a log.
    for (const TaskFact& failed : snapshot.failed) {
      if (failed.id == task.id && failed.attempt == task.attempt) task = failed;
    }
    task.runtime_env = canonical_json(
        text_of(member(found.row.json("runtime_env_info"), "serialized_runtime_env")));
    return explain_task(snapshot, task);
  }
  if (found.resource == Resource::Actors)
    return explain_actor(
        snapshot, snapshot.actors.contains(id) ? snapshot.actors.at(id) : actor_fact(found.row));
  if (found.resource == Resource::PlacementGroups)
    return explain_group(snapshot, snapshot.groups.contains(id)
                                       ? snapshot.groups.at(id)
                                       : GroupFact{.id = id, .state = "REMOVED"});
  if (found.resource == Resource::Nodes) {
    if (const NodeFact* node = find_fact(snapshot.nodes, id)) return explain_node(snapshot, *node);
    return Error{ErrorKind::Unavailable, "the node has only just joined. Try again."};
  }
  const JobFact bare{id, found.row.text("submission_id"), found.row.text("last_state")};
  const auto job = std::ranges::find(snapshot.jobs, bare.name(), &JobFact::name);
  return explain_job(snapshot, job != snapshot.jobs.end() ? *job : bare);
}

Result<Explanation> explain_in_library(StateService& state, Snapshot& snapshot,
                                       const Found& found) {
  std::vector<LibraryFact> things = {{found.resource, found.row}};
  TRY(state.read(after(5s), [&](StateView& view) { read_library_parts(view, things, snapshot); }));
  return explain_library_thing(snapshot, things[0]);
}

// A finding lists only the first few of its tasks, so it is also about the tasks like them.
bool is_about(const Finding& finding, const Explanation& explanation, const Found& found) {
  const Subject& own = explanation.subject;
  if (found.resource == Resource::Jobs && finding.jobs.contains(found.row.text("job_id")))
    return true;
  if (found.resource == Resource::Applications &&
      std::ranges::any_of(finding.subjects, [&](const Subject& subject) {
        return subject.kind == "deployment" && subject.id.starts_with(own.id + "/");
      }))
    return true;
  const bool is_task = found.resource == Resource::Tasks;
  const bool waits_for_place =
      is_task && explanation.state == "PENDING_NODE_ASSIGNMENT" &&
      (finding.code == "infeasible-request" || finding.code == "resources-held");
  return std::ranges::any_of(finding.subjects, [&](const Subject& subject) {
    if (subject.id == own.id) return true;
    if (!is_task || explanation.state == "FINISHED") return false;
    return subject.id == found.row.text("actor_id") ||
           subject.id == found.row.text("placement_group_id") ||
           (waits_for_place && subject.name == own.name &&
            finding.jobs.contains(found.row.text("job_id")));
  });
}

}  // namespace

Result<Explanation> explain(StateService& state, std::string_view kind, std::string_view typed,
                            Deadline deadline) {
  TRY_ASSIGN(const Found found, find_any(state, kind, typed, deadline));
  const ResourceSpec& spec = spec_of(found.resource);
  const bool is_of_library = library_of(found.resource).has_value();
  const std::string focus_id = found.row.text(
      is_of_library && spec.find("actor_id") != nullptr ? "actor_id" : spec.id_column);
  TRY_ASSIGN(Snapshot snapshot,
             gather_snapshot(state, {.deadline = deadline, .focus_id = focus_id}));
  TRY(add_runtime_envs(state, deadline, snapshot));
  TRY_ASSIGN(Explanation explanation, is_of_library ? explain_in_library(state, snapshot, found)
                                                    : explain_found(snapshot, found));
  add_what_it_is_doing(snapshot, explanation);
  for (Finding& finding : diagnose(snapshot).findings) {
    if (is_about(finding, explanation, found)) explanation.findings.push_back(std::move(finding));
  }
  for (const auto& [resource, gap] : snapshot.gaps) {
    if (resource == Resource::Tasks || resource == Resource::NodeUsage ||
        (is_of_library && library_of(resource) == library_of(found.resource))) {
      explanation.is_incomplete = true;
      explanation.details.push_back("This may be incomplete: " + gap);
    }
  }
  return explanation;
}

}  // namespace rayscope
