#include "doctor/gather/gather.h"

#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"
#include "doctor/evidence/blame.h"
#include "doctor/gather/gather_waits.h"
#include "model/short_id.h"

namespace rayscope {
namespace {

// The longest wait for a frozen node. It leaves time to finish the answer within six seconds.
constexpr Millis kNodesTime = 4500ms;
constexpr Millis kLibrariesTime = 2500ms;
constexpr Millis kLogsTime = 2s;
constexpr Millis kStacksTime = 4s;
constexpr std::int64_t kStaleMs = 10'000;
constexpr std::int64_t kLatelyMs = 10 * 60 * 1000;
constexpr std::int64_t kTimeToJoinMs = 60'000;
constexpr std::size_t kLatestDead = 5000;
constexpr std::array kAskedOfNodes = {Resource::Objects, Resource::NodeUsage, Resource::NodeHealth,
                                      Resource::NodeVitals, Resource::Processes};

Labels labels_in(const Json& object) {
  Labels labels;
  for (const auto& entry : members(object)) labels[entry.key()] = text_of(entry.value());
  return labels;
}

void read_nodes(StateView& view, Snapshot& snapshot) {
  for (const Record& node :
       view.oldest({&spec_of(Resource::Nodes)},
                   {"node_id", "node_ip", "live", "start_time_ms", "end_time_ms", "death_reason",
                    "state_message", "resources_total", "labels"})) {
    snapshot.nodes[node.text("node_id")] = {node.text("node_id"),
                                            node.text("node_ip"),
                                            node.flag("live"),
                                            node.integer("start_time_ms"),
                                            node.integer("end_time_ms"),
                                            node.text("death_reason"),
                                            node.text("state_message"),
                                            amounts_in(node.json("resources_total")),
                                            labels_in(node.json("labels"))};
  }
  for (const Record& probe :
       view.oldest({&spec_of(Resource::NodeHealth)}, {"node_id", "status", "detail", "since_ms"})) {
    if (!snapshot.nodes.contains(probe.text("node_id"))) continue;
    NodeFact& node = snapshot.nodes[probe.text("node_id")];
    node.probe = probe.text("status");
    node.probe_detail = probe.text("detail");
    node.probe_since_ms = probe.integer("since_ms");
  }
  for (const Record& vitals :
       view.oldest({&spec_of(Resource::NodeVitals)},
                   {"node_id", "metrics_problem", "disk_used", "disk_free", "cpu_percent",
                    "memory_used", "memory_total", "memory_limit"})) {
    if (!snapshot.nodes.contains(vitals.text("node_id"))) continue;
    NodeFact& node = snapshot.nodes[vitals.text("node_id")];
    node.has_vitals = vitals.has("disk_free");
    node.metrics_problem = vitals.text("metrics_problem");
    node.disk_used = vitals.integer("disk_used");
    node.disk_free = vitals.integer("disk_free");
    node.cpu_percent = vitals.integer("cpu_percent");
    node.memory_used = vitals.integer("memory_used");
    node.memory_total = vitals.integer("memory_total");
    node.memory_limit = vitals.integer("memory_limit");
  }
  const auto unread = std::ranges::count_if(snapshot.nodes, [](const auto& node) {
    return node.second.alive && !node.second.has_vitals;
  });
  if (unread > 0)
    snapshot.gaps.try_emplace(Resource::NodeVitals,
                              fmt::format("no disk figures from {} of the nodes", unread));
}

void read_jobs_and_workers(StateView& view, Snapshot& snapshot) {
  const ResourceSpec& workers = spec_of(Resource::Workers);
  const Selection unintended{&workers,
                             {{&workers.column("exit_type"),
                               Operator::Equal,
                               {"SYSTEM_ERROR", "USER_ERROR", "NODE_OUT_OF_MEMORY"}}}};
  for (const Record& worker : view.newest(unintended, kWorkerFactColumns, kLatestDead))
    snapshot.dead_workers[worker.text("worker_id")] = worker_fact(worker);
  std::map<std::string, std::string> driver_nodes;
  for (const Record& driver :
       view.oldest(Selection{&workers}.where("worker_type", Operator::Equal, "DRIVER"),
                   {"worker_id", "node_id"})) {
    driver_nodes[driver.text("worker_id")] = driver.text("node_id");
  }
  const std::vector<std::string_view> columns = {
      "job_id",     "submission_id",  "last_state",       "entrypoint", "message",
      "error_type", "driver_node_id", "driver_exit_code", "start_time", "end_time"};
  for (const bool live : {false, true}) {
    for (const Record& job :
         view.newest(with_liveness(Resource::Jobs, live), columns, live ? kLatestDead : 200)) {
      const std::string id = job.text("job_id");
      snapshot.jobs.push_back({id, job.text("submission_id"), job.text("last_state"),
                               job.text("entrypoint"), job.text("message"), job.text("error_type"),
                               job.has("driver_node_id") ? job.text("driver_node_id")
                                                         : driver_nodes[driver_worker_id(id)],
                               integer_in(job.value("driver_exit_code")), job.integer("start_time"),
                               job.integer("end_time")});
    }
  }
  std::ranges::stable_sort(snapshot.jobs, {}, &JobFact::start_ms);
}

void read_actors_and_groups(StateView& view, Snapshot& snapshot) {
  for (const bool live : {false, true}) {
    std::size_t left = live ? 20 * kLatestDead : kLatestDead;
    view.scan_newest(with_liveness(Resource::Actors, live), kActorFactColumns,
                     [&](const Record& actor) {
                       snapshot.actors[actor.text("actor_id")] = actor_fact(actor);
                       return --left > 0;
                     });
  }
  for (const Record& row :
       view.oldest(with_liveness(Resource::PlacementGroups, true),
                   {"placement_group_id", "name", "creator_job_id", "last_state", "strategy",
                    "creation_time_ms", "stats", "bundles"})) {
    GroupFact group{row.text("placement_group_id"),
                    row.text("name"),
                    row.text("creator_job_id"),
                    row.text("last_state"),
                    row.text("strategy"),
                    row.integer("creation_time_ms"),
                    member(row.json("stats"), "scheduling_state") == "INFEASIBLE"};
    const Json bundles = row.json("bundles");
    for (const Json& bundle : elements(bundles)) {
      const Request request =
          request_in(member(bundle, "unit_resources"), member(bundle, "label_selector"));
      const std::string node_id(text_of(member(bundle, "node_id")));
      if (node_id.empty()) group.unplaced.push_back(request);
      for (const auto& [name, amount] : node_id.empty() ? Amounts() : request.resources)
        group.placed[node_id][name] += amount;
    }
    snapshot.groups[group.id] = group;
  }
  for (const Record& row :
       view.oldest({&spec_of(Resource::Autoscaler)}, {"node_types", "refused", "launching"})) {
    const Json types = row.json("node_types");
    const Json refused = row.json("refused");
    for (const auto& type : members(types))
      snapshot.autoscaler.node_types[type.key()] = amounts_in(type.value());
    for (const Json& request : elements(refused))
      snapshot.autoscaler.refused.push_back(amounts_in(request));
    snapshot.autoscaler.launching = row.integer("launching");
  }
}

void read_object_holders(StateView& view, Snapshot& snapshot) {
  std::map<std::string, ObjectHolder> holders;
  std::map<std::string, std::map<std::string, std::int64_t>> sites;
  std::set<std::string> counted;
  for (const Record& object :
       view.oldest(objects_in_stores(), {"object_id", "object_size", "worker_id", "node_id",
                                         "job_id", "pid", "type", "call_site"})) {
    const std::string id = object.text("worker_id");
    const std::int64_t bytes = object.integer("object_size");
    ObjectHolder& holder =
        holders
            .try_emplace(id, ObjectHolder{id, object.text("node_id"), object.text("job_id"),
                                          object.integer("pid"), object.text("type") == "DRIVER"})
            .first->second;
    ++holder.objects;
    holder.bytes += bytes;
    sites[id][object.text("call_site")] += bytes;
    if (sites[id][object.text("call_site")] >= sites[id][holder.call_site])
      holder.call_site = object.text("call_site");
    if (counted.insert(object.text("object_id")).second) snapshot.referenced_bytes += bytes;
  }
  for (auto& [id, holder] : holders) snapshot.object_holders.push_back(std::move(holder));
  std::ranges::sort(snapshot.object_holders, std::greater(), &ObjectHolder::bytes);
}

bool is_store_under_pressure(const Usage& usage) {
  return std::ranges::any_of(usage.nodes, [](const NodeUse& node) {
    return node.store.spilled_bytes > 0 || node.store.on_disk > 0 ||
           node.store.used > node.store.capacity / 2;
  });
}

bool has_lost_a_node_lately(const Snapshot& snapshot) {
  return std::ranges::any_of(snapshot.nodes, [&](const auto& node) {
    return died_unexpectedly(node.second) && node.second.end_ms > snapshot.now_ms - kLatelyMs;
  });
}

Status read_ending(StateService& state, Snapshot& snapshot) {
  TRY_ASSIGN(const ClusterLifetime lifetime, state.lifetime());
  snapshot.ending = lifetime.ending;
  snapshot.has_ended = state.has_ended();
  const std::int64_t started_ms = lifetime.watched_since_ms.value_or(snapshot.now_ms);
  snapshot.head_never_joined =
      snapshot.nodes.empty() && (state.has_ended() || started_ms < snapshot.now_ms - kTimeToJoinMs);
  return {};
}

class Refresher {
 public:
  Refresher(StateService& state, Snapshot& snapshot, bool is_asked_for)
      : state_(state), snapshot_(snapshot), is_asked_for_(is_asked_for) {}

  // Refreshes in parallel, so that a frozen node is waited for only once. Whatever is missing or
  // stale goes into the snapshot's gaps.
  void refresh(const std::vector<Resource>& resources, Deadline deadline) {
    std::vector<Result<Notes>> each(resources.size());
    std::map<Resource, Result<Notes>> of_libraries;
    in_parallel(resources.size(), [&](std::size_t i) {
      const Resource resource = resources[i];
      const bool is_of_nodes = std::ranges::count(kAskedOfNodes, resource) > 0;
      const Deadline own = is_of_nodes ? sooner(deadline, kNodesTime) : deadline;
      // On older Rays, the scrape for the vitals would take the libraries' gauges with it.
      if (resource == Resource::NodeVitals)
        of_libraries = refresh_libraries(sooner(own, kLibrariesTime));
      if (resource != Resource::NodeVitals || is_asked_for_)
        each[i] = state_.refresh(resource, own);
    });
    for (std::size_t i = 0; i < resources.size(); ++i) note(resources[i], each[i]);
    for (const auto& [resource, notes] : of_libraries) note(resource, notes);
  }

  std::optional<Error> failure;
  Notes usage_notes;
  std::int64_t tasks_age_ms = 0;

 private:
  std::map<Resource, Result<Notes>> refresh_libraries(Deadline deadline) {
    using enum Resource;
    std::map<Resource, Result<Notes>> notes;
    // If this fails, the libraries' actors are missed too, and that gap is noted.
    if (!state_.refresh(Actors, deadline)) return notes;
    if (const Result<bool> are_used = has_used_libraries(state_); are_used && !*are_used)
      return notes;
    for (const Resource resource : {Datasets, Deployments, TrainRuns, Trials})
      notes[resource] = is_asked_for_ ? state_.refresh_patiently(resource, deadline)
                                      : state_.refresh(resource, deadline);
    return notes;
  }

  void note(Resource resource, const Result<Notes>& notes) {
    if (!notes && resource == Resource::Nodes) failure = notes.error();
    if (notes && resource == Resource::NodeUsage) usage_notes = *notes;
    const bool is_live = state_.is_live();
    if (notes && resource == Resource::Tasks && is_live) tasks_age_ms = notes->age_ms;
    snapshot_.gaps.erase(resource);
    const bool is_of_processes = resource == Resource::Processes;
    if (!notes) {
      snapshot_.gaps[resource] = notes.error().message;
    } else if (notes->partial()) {
      snapshot_.gaps[resource] = notes->unreachable.front();
    } else if (is_live && notes->age_ms > kStaleMs) {
      snapshot_.gaps[resource] =
          fmt::format("the {} are {} old", replace_all(spec_of(resource).name, "_", " "),
                      format_duration(static_cast<double>(notes->age_ms)));
    } else if (is_of_processes) {
      for (const std::string& warning : notes->warnings) {
        if (warning.find("Ray's own agent") != std::string::npos)
          snapshot_.add_lasting_gap(resource, warning);
      }
    } else if (!notes->lost.empty() || (resource == Resource::Tasks && !notes->warnings.empty())) {
      snapshot_.add_lasting_gap(resource, notes->warnings.back());
    }
  }

  StateService& state_;
  Snapshot& snapshot_;
  const bool is_asked_for_;
};

}  // namespace

const std::vector<std::string_view> kActorFactColumns = {
    "actor_id",
    "class_name",
    "name",
    "ray_namespace",
    "last_state",
    "job_id",
    "node_id",
    "worker_id",
    "placement_group_id",
    "is_detached",
    "required_resources",
    "label_selector",
    "fallback_strategy",
    "num_restarts",
    "num_restarts_due_to_lineage_reconstruction",
    "num_restarts_due_to_node_preemption",
    "start_time_ms",
    "end_time_ms",
    "death_cause",
    "previous_workers",
    "pid"};

Request request_in(const Json& resources, const Json& selector) {
  std::string group_id;
  return {without_group_names(amounts_in(resources), group_id), labels_in(selector)};
}

ActorFact actor_fact(const Record& row) {
  ActorFact actor{row.text("actor_id"),
                  row.text("class_name"),
                  row.text("name"),
                  row.text("ray_namespace"),
                  row.text("last_state"),
                  row.text("job_id"),
                  row.text("node_id"),
                  row.text("worker_id"),
                  row.text("placement_group_id"),
                  row.flag("is_detached"),
                  request_in(row.json("required_resources"), row.json("label_selector")),
                  !elements(member(row.json("fallback_strategy"), "options")).empty(),
                  row.integer("num_restarts") -
                      row.integer("num_restarts_due_to_lineage_reconstruction") -
                      row.integer("num_restarts_due_to_node_preemption"),
                  row.integer("start_time_ms"),
                  row.integer("end_time_ms")};
  actor.pid = row.integer("pid");
  const Json previous = row.json("previous_workers");
  for (const Json& life : elements(previous))
    actor.workers.emplace_back(text_of(member(life, "worker_id")));
  if (actor.restarts > 0 && std::ranges::count(actor.workers, actor.worker_id) == 0)
    actor.workers.push_back(actor.worker_id);
  if (actor.state != "DEAD") return actor;
  const Json cause = row.json("death_cause");
  const std::map<std::string_view, const char*> kDeaths = {
      {"creation_task_failure_context", "CONSTRUCTOR"},
      {"runtime_env_failed_context", "RUNTIME_ENV"},
      {"actor_unschedulable_context", "UNSCHEDULABLE"},
      {"oom_context", "OUT_OF_MEMORY"}};
  for (const auto& context : members(cause)) {
    const auto known = kDeaths.find(context.key());
    actor.death =
        known != kDeaths.end() ? known->second : text_of(member(context.value(), "reason"));
    actor.death_message =
        text_of(member(context.value(), actor.death == "CONSTRUCTOR" ? "formatted_exception_string"
                                                                     : "error_message"));
  }
  if (actor.death == "OWNER_DIED") actor.owner_id = parse_loss(actor.death_message).owner_id;
  return actor;
}

Result<Snapshot> gather_snapshot(StateService& state, const GatherOptions& options) {
  using enum Resource;
  Snapshot snapshot;
  Refresher refresher(state, snapshot, options.is_asked_for);
  refresher.refresh({Nodes, Tasks, Actors, Workers, Jobs, PlacementGroups, Autoscaler, NodeUsage,
                     NodeHealth, NodeVitals, Processes},
                    options.deadline);
  if (refresher.failure) return *refresher.failure;
  TRY(state.read(std::max(options.deadline, after(5s)), [&](StateView& view) {
    snapshot.now_ms = view.now_ms();
    snapshot.tasks_as_of_ms = snapshot.now_ms - refresher.tasks_age_ms;
    snapshot.usage = view.usage(refresher.usage_notes);
    read_nodes(view, snapshot);
    read_jobs_and_workers(view, snapshot);
    read_actors_and_groups(view, snapshot);
    gather_tasks(view, options, snapshot);
    gather_libraries(view, snapshot);
    gather_workers_of_failures(view, snapshot);
    gather_origins_of_lost_objects(view, snapshot);
    gather_processes(view, snapshot);
  }));
  TRY(read_ending(state, snapshot));
  if (refresher.usage_notes.partial())
    snapshot.gaps[NodeUsage] = refresher.usage_notes.unreachable.front();

  const Deadline rest = sooner(std::max(options.deadline, after(1s)),
                               snapshot.gaps.contains(NodeUsage) ? kLogsTime / 2 : kLogsTime);
  const bool is_under_pressure = is_store_under_pressure(snapshot.usage);
  const bool may_have_lost_objects = has_lost_a_node_lately(snapshot);
  if (is_under_pressure || may_have_lost_objects) {
    snapshot.has_read_objects = true;
    if (options.refreshes_objects) refresher.refresh({Objects}, rest);
    TRY(state.read(after(5s), [&](StateView& view) {
      if (is_under_pressure) read_object_holders(view, snapshot);
      if (may_have_lost_objects) gather_objects_of_dead_nodes(view, snapshot);
    }));
  }
  gather_logs(state, options.log_cache, std::max(rest, after(kLogsTime / 2)), snapshot);
  // An agent that has just failed to answer is not waited for at length again.
  const bool has_silent_agent =
      snapshot.gaps.contains(Processes) && !snapshot.lasting_gaps.contains(Processes);
  gather_stacks(
      state, options,
      sooner(std::max(options.deadline, after(1s)), has_silent_agent ? kLogsTime / 2 : kStacksTime),
      snapshot);
  TRY(state.read(after(5s),
                 [&](StateView& view) { gather_calls_of_workers(view, options, snapshot); }));
  gather_waits(state, options.is_asked_for, std::max(rest, after(kLogsTime)), snapshot);
  return snapshot;
}

}  // namespace rayscope
