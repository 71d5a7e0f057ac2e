#include "analysis/report/wall_time.h"

namespace rayscope {
namespace {

// With more of the cluster in use than this, what is left idle is no sign of too few tasks.
constexpr double kMostlyIdle = 0.5001;
constexpr double kWholeCluster = 1.0001;
constexpr std::int64_t kFewestPeers = 4;
constexpr std::int64_t kMediansOfAnOutlier = 3;
constexpr std::int64_t kFewestTasksOnANode = 3;
constexpr double kSlowNodeRatio = 1.5;
// Smaller differences between tasks come from Ray's own overhead.
constexpr std::int64_t kLeastDifferenceMs = 50;
// A call takes up to this long to reach an actor that is free.
constexpr std::int64_t kLongestWayToActorMs = 10;
constexpr std::size_t kMostWorksOnNodes = 100'000;
constexpr double kLeastCompetingShare = 0.01;

struct WorkOnNode {
  TaskTimes times;
  double running_ms = 0;
};
using WorkOnNodes = boost::unordered_flat_map<std::pair<std::size_t, TextId>, WorkOnNode>;

// A task that takes longer than this is an outlier.
std::int64_t longest_usual_ms(const Work& work) {
  if (work.tasks < kFewestPeers || work.times.runs() < kFewestPeers - 1) return INT64_MAX;
  const std::int64_t median = *work.times.quantile_ms(0.5);
  return std::max(median * kMediansOfAnOutlier, median + kLeastDifferenceMs);
}

std::vector<SlowNode> find_slow_nodes(StateView& view, const WorkOnNodes& on_nodes) {
  std::map<std::size_t, std::vector<std::int64_t>> medians;  // by work, sorted
  const auto median_of = [](const WorkOnNode& on_node) {
    return on_node.times.runs() >= kFewestTasksOnANode ? on_node.times.quantile_ms(0.5)
                                                       : std::nullopt;
  };
  for (const auto& [key, on_node] : on_nodes) {
    if (const auto median = median_of(on_node)) medians[key.first].push_back(*median);
  }
  for (auto& [work, of_nodes] : medians) std::ranges::sort(of_nodes);
  std::vector<SlowNode> slow;
  for (const auto& [key, on_node] : on_nodes) {
    const auto median = median_of(on_node);
    const std::vector<std::int64_t>& all = medians[key.first];
    if (!median || all.size() < 2) continue;
    // A slow node is among the last, so this is the median of the others.
    const std::int64_t usual = all[(all.size() - 2) / 2];
    const double ratio = static_cast<double>(*median) / static_cast<double>(std::max(usual, 1L));
    if (ratio >= kSlowNodeRatio && *median - usual >= kLeastDifferenceMs) {
      slow.push_back(
          {view.text(key.second), key.first, *median, usual, on_node.running_ms * (1 - 1 / ratio)});
    }
  }
  std::ranges::sort(slow, {},
                    [](const SlowNode& node) { return std::tie(node.work, node.node_id); });
  return slow;
}

}  // namespace

// For each tick, the milliseconds that go to a task for each whole cluster that it holds or wants.
struct WallTime::Weights {
  explicit Weights(const TickGrid& grid)
      : running(grid),
        busy(grid),
        alone(grid),
        no_room(grid),
        no_node(grid),
        scheduling(grid),
        blocked(grid),
        queued(grid) {}

  TickSums running;
  TickSums busy;
  TickSums alone;
  TickSums no_room;
  TickSums no_node;  // for a task that no node is large enough for
  TickSums scheduling;
  TickSums blocked;  // for each parent
  TickSums queued;   // for each call that waits for its actor
};

WallTime::WallTime(StateView& view, JobTasks& tasks, const TickGrid& grid, JobReport& report)
    : view_(view), tasks_(tasks), grid_(grid), report_(report) {}

void WallTime::add(const JobTask& task) {
  const bool is_call = task.run.type == TaskRun::Type::ActorCall;
  task.for_each_working_period([&](Period period) {
    running_.add(period, task.share);
    if (!is_call) running_functions_.add(period, task.share);
  });
  blocked_parents_.add(task.blocked, 1);
  if (task.run.steps.submitted != 0)
    lacking_arguments_.add({task.run.steps.submitted, task.ready.from}, 1);
  // More of the cluster would not help a call that waits for its actor.
  (is_call ? queued_calls_ : ready_tasks_).add(task.ready, 1);
  if (is_call) return;
  ready_.add(task.ready, task.share);
  task.for_each_shortage([&](const Shortage& one) { lacking_a_node_.add(one.period, task.share); });
}

void WallTime::add_surroundings() {
  const double all_cpus = report_.cluster.contains("CPU") ? report_.cluster.at("CPU") : 0;
  if (all_cpus <= 0) capacity_.add(grid_.period(), 1);
  for (const Record& node : view_.oldest({&spec_of(Resource::Nodes)},
                                         {"start_time_ms", "end_time_ms", "resources_total"})) {
    const double cpus = number_of(member(node.json("resources_total"), "CPU")).value_or(0);
    const std::int64_t end = node.has("end_time_ms") ? node.integer("end_time_ms") : INT64_MAX;
    if (all_cpus > 0) capacity_.add({node.integer("start_time_ms"), end}, cpus / all_cpus);
  }

  std::map<std::string, double> held_ms;  // by job
  const auto overlap_ms = [&](Period period) {
    return static_cast<double>(std::max<std::int64_t>(
        0, std::min(period.to, grid_.period().to) - std::max(period.from, grid_.period().from)));
  };
  for (const auto& [id, actor] : tasks_.actors()) {
    if (!actor.request.contains("CPU") && !actor.request.contains("GPU")) continue;
    const double share = share_of_cluster(actor.request, report_.cluster);
    const bool is_own = actor.job_id == report_.job_id;
    (is_own ? held_by_actors_ : held_by_other_jobs_).add(actor.life, share);
    if (!is_own) held_ms[actor.job_id] += share * overlap_ms(actor.life);
  }
  std::unordered_map<TextId, double> by_tasks_ms;
  tasks_.scan_others([&](const TaskRun& run, Period running, double share) {
    held_by_other_jobs_.add(running, share);
    by_tasks_ms[run.job] += share * overlap_ms(running);
  });
  for (const auto& [job, ms] : by_tasks_ms) held_ms[view_.text(job)] += ms;
  for (const auto& [job_id, ms] : held_ms) {
    const double share = ms / std::max(1.0, overlap_ms(grid_.period()));
    if (share >= kLeastCompetingShare) report_.competitors.push_back({job_id, share});
  }
  std::ranges::stable_sort(report_.competitors, std::greater(), &CompetingJob::mean_share);
}

void WallTime::add_start_ups() {
  Launches launches;
  view_.scan({&spec_of(Resource::Workers)},
             {"worker_id", "node_id", "worker_launch_time_ms", "start_time_ms"},
             [&](const Record& worker) {
               const std::int64_t launch_ms = worker.integer("worker_launch_time_ms");
               if (launch_ms > 0 && worker.integer("start_time_ms") >= grid_.period().from)
                 launches[worker.text("worker_id")] = {launch_ms, worker.text("node_id")};
               return true;
             });
  for (const auto& [worker, first] : tasks_.workers()) {
    if (const auto launch = launches.find(tasks_.worker_id_of(first)); launch != launches.end())
      starting_workers_.add({launch->second.time_ms, first.started_ms}, 1);
  }
  add_set_ups(launches);
}

// The raylet sets up an environment first, and launches a worker in it afterwards. Ray reports only
// the launch, so the wait for the first one on each node is taken for the set-up.
void WallTime::add_set_ups(const Launches& launches) {
  std::map<std::pair<TextId, std::string>, Period> set_ups;  // by environment and node
  std::set<TextId> were_used;
  for (const auto& [key, first] : tasks_.environments()) {
    if (first.started_ms != 0) were_used.insert(key.first);
    const auto launch = launches.find(tasks_.worker_id_of(first));
    if (launch == launches.end() || first.earliest_ready_ms == 0) continue;
    const Period own{first.earliest_ready_ms, launch->second.time_ms};
    Period& set_up = set_ups.try_emplace({key.first, launch->second.node_id}, own).first->second;
    set_up = {std::min(set_up.from, own.from), std::min(set_up.to, own.to)};
  }
  for (const auto& [key, set_up] : set_ups) setting_up_.add(set_up, 1);
  // Tasks that have yet to be placed have no node. They wait for a set-up only if none has ended.
  for (const auto& [key, first] : tasks_.environments()) {
    if (first.earliest_ready_ms != 0 && !were_used.contains(key.first))
      setting_up_.add({first.earliest_ready_ms, grid_.period().to}, 1);
  }
  if (!needs_setting_up(report_.runtime_env)) return;
  // A submitted job's first worker is that of the actor that starts its driver.
  for (const Record& supervisor :
       view_.newest(Selection{&spec_of(Resource::Actors)}.where(
                        "name", Operator::Equal, "_ray_internal_job_actor_" + report_.name),
                    {"worker_id"}, 1)) {
    if (const auto launch = launches.find(supervisor.text("worker_id")); launch != launches.end())
      setting_up_.add({report_.period.from, launch->second.time_ms}, 1);
  }
}

void WallTime::add_libraries() {
  for (const Record& run : view_.oldest(Selection{&spec_of(Resource::TrainRuns)}.where(
                                            "job_id", Operator::Equal, report_.job_id),
                                        {"start_time_ms", "end_time_ms"})) {
    libraries_.add({run.integer("start_time_ms"),
                    run.has("end_time_ms") ? run.integer("end_time_ms") : grid_.period().to},
                   1);
  }
  // The actors are known also where the libraries' own facts are not.
  for (const auto& [id, actor] : tasks_.actors()) {
    const bool is_replica = actor.class_name.starts_with(kReplicaClassPrefix);
    // Every replica belongs to the job that started Serve, whichever job deployed or calls it.
    if (actor.job_id != report_.job_id) {
      if (is_replica) others_replicas_.add(actor.life, 1);
    } else if (is_replica || actor.class_name == kRankClass) {
      libraries_.add(actor.life, 1);
    }
  }
}

// For a tick in which no task runs, or is ready to.
Delay WallTime::cause_of_idleness(std::size_t tick) const {
  if (libraries_[tick] > 0) return Delay::Library;
  if (queued_calls_[tick] > 0) return Delay::Actor;
  if (lacking_arguments_[tick] > 0) return Delay::Arguments;
  if (tick >= grid_.tick_at(tasks_.driver_start_ms()))
    return others_replicas_[tick] > 0 ? Delay::DriverOrServe : Delay::Driver;
  return setting_up_[tick] > 0 ? Delay::Environment : Delay::JobStart;
}

void WallTime::weigh(std::size_t tick, Weights& weights) {
  const double length = grid_.length_of(tick);
  const double running = running_[tick];
  const double ready = ready_[tick];
  const double capacity = std::max({capacity_[tick], running, 1e-9});
  const double others = held_by_other_jobs_[tick];
  const double used = running / capacity;
  const double stalled = ready > 0 ? std::min(1 - used, ready / (ready + running)) : 0;

  Delay cause = starting_workers_[tick] > 0 ? Delay::WorkerStart : Delay::Scheduling;
  if (setting_up_[tick] > 0) cause = Delay::Environment;
  double fits = 0;  // the part of what waits, and could run, that the free resources would hold
  if (stalled > 0) {
    const double request = ready / ready_tasks_[tick];
    const double room =
        capacity * kWholeCluster - running_functions_[tick] - held_by_actors_[tick] - others;
    fits = std::clamp(std::floor(room / request) * request / std::min(ready, capacity - running),
                      0.0, 1.0);
  }
  // With more room, the other tasks would wait for a worker or an environment as well.
  if (fits > 0 && cause != Delay::Scheduling) fits = 1;
  if (fits > 0) fits *= 1 - lacking_a_node_[tick] / ready;
  report_.delay(cause) += stalled * fits * length;
  report_.delay(Delay::Resources) += stalled * (1 - fits) * length;

  const auto each = [&](double part, double among) {
    return among > 0 ? part * length / among : 0;
  };
  const double taken = used + others / capacity;
  const bool is_alone = taken <= kMostlyIdle && libraries_[tick] == 0;
  weights.running.push_back(each(1 - stalled, running));
  weights.busy.push_back(each(1, running));
  weights.alone.push_back(each(is_alone ? std::max(0.0, 1 - taken - stalled) : 0, running));
  weights.no_room.push_back(each(stalled * (1 - fits), ready));
  weights.no_node.push_back(each(stalled, ready));
  weights.scheduling.push_back(each(cause == Delay::Scheduling ? stalled * fits : 0, ready));

  const bool is_idle = running == 0 && ready == 0;
  const Delay idle_for = cause_of_idleness(tick);
  // Between its children, a parent does what a driver would.
  const bool is_parents = is_idle &&
                          (idle_for == Delay::Driver || idle_for == Delay::DriverOrServe) &&
                          blocked_parents_[tick] > 0;
  weights.blocked.push_back(is_parents ? each(1, blocked_parents_[tick]) : 0);
  weights.queued.push_back(is_idle && idle_for == Delay::Actor ? each(1, queued_calls_[tick]) : 0);
  if (is_idle && !is_parents) report_.delay(idle_for) += length;
}

void WallTime::share_out() {
  add_surroundings();
  add_start_ups();
  add_libraries();
  for (Level* level :
       {&capacity_, &running_, &running_functions_, &ready_, &lacking_a_node_, &held_by_actors_,
        &held_by_other_jobs_, &ready_tasks_, &queued_calls_, &lacking_arguments_, &blocked_parents_,
        &setting_up_, &starting_workers_, &libraries_, &others_replicas_})
    level->finish();
  Weights weights(grid_);
  for (std::size_t tick = 0; tick < grid_.size(); ++tick) weigh(tick, weights);

  std::vector<std::int64_t> longest_usual;
  std::ranges::transform(report_.work, std::back_inserter(longest_usual), longest_usual_ms);
  WorkOnNodes on_nodes;
  tasks_.scan([&](const JobTask& task) {
    Work& work = report_.work[task.work];
    double running_ms = weights.blocked.over(task.blocked);
    double alone_ms = running_ms * std::max(0.0, 1 - task.share);
    work.busy_ms += running_ms;
    task.for_each_working_period([&](Period period) {
      running_ms += task.share * weights.running.over(period);
      alone_ms += task.share * weights.alone.over(period);
      work.busy_ms += task.share * weights.busy.over(period);
      work.task_ms += static_cast<double>(period.length());
    });
    if (task.run.type == TaskRun::Type::ActorCall) {
      const bool is_brief = task.ready.length() <= kLongestWayToActorMs;
      (is_brief ? work.reaching_actor_ms : work.waiting_for_actor_ms) +=
          weights.queued.over(task.ready);
    } else {
      work.waiting_for_room_ms += task.share * weights.no_room.over(task.ready);
      task.for_each_shortage([&](const Shortage& one) {
        const double ms = task.share * weights.no_node.over(one.period);
        work.lacking_a_node_ms += ms;
        if (ms > 0 && !one.lost_node_id.empty()) work.lost_node_id = one.lost_node_id;
      });
      work.scheduling_ms += task.share * weights.scheduling.over(task.ready);
    }
    if (task.run.was_retried) {
      work.retried_ms += running_ms;
      return;
    }
    const bool is_outlier = task.running.length() > longest_usual[task.work];
    work.running_ms += running_ms;
    work.outliers += is_outlier ? 1 : 0;
    (is_outlier ? work.outliers_alone_ms : work.alone_ms) += alone_ms;
    if (report_.node_names.size() < 2 || task.run.node == 0) return;
    const std::pair key(task.work, task.run.node);
    if (on_nodes.size() == kMostWorksOnNodes && !on_nodes.contains(key)) return;
    WorkOnNode& on_node = on_nodes[key];
    if (task.run.steps.ended != 0)
      on_node.times.add({.started = task.running.from, .ended = task.running.to}, false);
    on_node.running_ms += running_ms;
  });
  report_.slow_nodes = find_slow_nodes(view_, on_nodes);
}

}  // namespace rayscope
