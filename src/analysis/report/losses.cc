#include "analysis/report/losses.h"

#include <cmath>

#include "analysis/report/job_tasks.h"
#include "base/text.h"
#include "base/units.h"
#include "model/short_id.h"

namespace rayscope {
namespace {

constexpr std::int64_t kFewestTinyTasks = 100;
constexpr std::int64_t kLongestTinyTaskMs = 10;
constexpr double kLeastLossMs = 50;
constexpr double kLeastLossShare = 0.01;
// Ray's overhead is about a hundredth of a task that takes this long.
constexpr double kGoodTaskMs = 100;

using Losses = std::vector<Loss>;

std::string duration_text(std::optional<std::int64_t> ms) {
  return format_duration(static_cast<double>(ms.value_or(0)));
}

std::string count_of(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

void add_tiny_tasks(const Work& work, Losses& losses) {
  const auto tasks = static_cast<double>(work.tasks);
  const double own_ms = work.own_code_ms.value_or(work.task_ms / tasks);
  const double spent_ms = work.running_ms + work.scheduling_ms + work.reaching_actor_ms;
  losses.push_back(
      {"tiny-tasks", work.name, spent_ms - own_ms * tasks * work.share,
       fmt::format("{} has {} that each spend about {} ms in their own code, which is too little "
                   "for what Ray does around a task.",
                   work.name, count_of(work.tasks, "task"), format_number(own_ms)),
       fmt::format("Give each task a batch of about {} items.",
                   format_count(std::llround(std::min(kGoodTaskMs / std::max(own_ms, 0.01),
                                                      std::ceil(tasks * work.share)))))});
}

void add_serial_stage(const Work& work, Losses& losses) {
  const bool queues_at_actors =
      static_cast<double>(work.times.waits()[WaitCause::Actor]) > work.task_ms;
  std::string advice = "Submit the tasks first and call ray.get once, or split the work further.";
  if (work.tasks == 1) advice = "Split its work into tasks that can run at the same time.";
  if (queues_at_actors)
    advice = "Its calls queue at their actors. Start more, or raise max_concurrency.";
  if (work.is_operator)
    advice = "Raise its concurrency, or give it more blocks with repartition().";
  if (work.function.ends_with(".__init__"))
    advice = "Make the constructor quicker, or create the actors while other work runs.";
  losses.push_back(
      {"serial-stage", work.name, work.alone_ms,
       fmt::format("{} ran with most of the cluster idle: {} at a time, where {} fit.", work.name,
                   format_number(std::round(tasks_at_a_time(work) * 10) / 10),
                   format_count(std::llround(std::floor(1.0001 / work.share)))),
       advice});
}

void add_skew(const Work& work, Losses& losses) {
  losses.push_back(
      {"skew", work.name, work.outliers_alone_ms,
       fmt::format("The cluster idled while {} of the {} of {} ran on. The median took {}, and the "
                   "longest {}.",
                   format_count(work.outliers), count_of(work.tasks, "task"), work.name,
                   duration_text(work.times.quantile_ms(0.5)), duration_text(work.longest_ms)),
       "Split its largest keys or inputs, or submit them first.",
       fmt::format("The longest is `rayscope get task {}`.",
                   short_id(Resource::Tasks, work.longest_task_id))});
}

// A smaller request lets more tasks run at once, which helps only if some were waiting for room.
void add_oversized_request(const JobReport& report, const Reserved& reserved, Losses& losses) {
  const Work& work = report.work[*reserved.work];
  const auto fit_at_once = [](double share) { return std::floor(1.0001 / share); };
  const double waited_ms = static_cast<double>(work.times.waits()[WaitCause::Resources]);
  if (waited_ms < work.task_ms / 4) return;
  const double spent_ms = work.running_ms + work.waiting_for_room_ms;
  const double needed_ms =
      std::max(spent_ms * fit_at_once(work.share) / fit_at_once(reserved.fitting_share),
               static_cast<double>(work.longest_ms));
  Amounts used;
  for (const auto& [resource, amount] : reserved.peak) {
    if (reserved.request.contains(resource)) used[resource] = std::round(amount * 100) / 100;
  }
  losses.push_back({"oversized-request", work.name, spent_ms - needed_ms,
                    fmt::format("{} asks for {} and used at most {}, while its other tasks waited.",
                                work.name, format_amounts(reserved.request), format_amounts(used)),
                    fmt::format("Ask for {}.", format_amounts(*reserved.fitting))});
}

void add_lack_of_room(const JobReport& report, Losses& losses) {
  double with_nodes_ms = report.delay(Delay::Resources);
  for (const Work& work : report.work) {
    with_nodes_ms -= work.lacking_a_node_ms;
    Loss loss{
        "no-room", work.name, work.lacking_a_node_ms,
        fmt::format("{} waited for a node that has {}.", work.name, format_amounts(work.request)),
        "Correct the request, or have such a node running before the job needs it."};
    if (!work.lost_node_id.empty()) {
      const std::string id = short_id(Resource::Nodes, work.lost_node_id);
      loss.summary += fmt::format(" None was left when node {} ended.", id);
      loss.advice = "Keep such a node running until the job ends, or replace it sooner.";
      loss.command_hint = fmt::format("`rayscope explain node {}` says why it ended.", id);
    }
    losses.push_back(std::move(loss));
  }
  std::vector<std::string> holders;
  for (const CompetingJob& job : report.competitors | std::views::take(3))
    holders.push_back(fmt::format("job {} held {:.0f}% of it", job.job_id, job.mean_share * 100));
  for (const Reserved& actors : report.reserved) {
    if (!actors.work && !actors.request.empty() && holders.size() < 3) {
      holders.push_back(fmt::format("{} of {} held {} each", count_of(actors.count, "actor"),
                                    actors.name, format_amounts(actors.request)));
    }
  }
  losses.push_back(
      {"no-room", "", with_nodes_ms,
       fmt::format(
           "Tasks waited for resources that the job's tasks were not using: {}.",
           holders.empty() ? "what was free did not fit their requests" : join(holders, "; ")),
       holders.empty() ? "Choose requests that divide a node's resources, or add nodes."
                       : "End or shrink what holds them, or add nodes."});
}

// One actor that is stuck holds up calls of all its methods, so they make one loss.
void add_wait_for_actors(const JobReport& report, Losses& losses) {
  if (report.work.empty()) return;
  double lost_ms = 0;
  for (const Work& work : report.work) lost_ms += work.waiting_for_actor_ms;
  const Work& most = *std::ranges::max_element(report.work, {}, &Work::waiting_for_actor_ms);
  losses.push_back(
      {"actor-wait", most.name, lost_ms,
       fmt::format("Calls waited for their actors while no task of the job was seen to work. "
                   "Those of {} waited the most.",
                   most.name),
       "Look for actors that wait for each other or for themselves, that restart, or that another "
       "job keeps busy.",
       "`rayscope doctor` finds a deadlock while it lasts."});
}

void add_delays(const JobReport& report, double scheduling_of_tiny_ms, Losses& losses) {
  std::set<std::string> parts;
  for (const Work& work : report.work) {
    for (const auto& entry : members(work.runtime_env)) {
      if (needs_setting_up(Json{{entry.key(), entry.value()}})) parts.emplace(entry.key());
    }
  }
  losses.push_back(
      {"slow-environment", "", report.delay(Delay::Environment),
       fmt::format("The job waited for its runtime environment{} to be set up.",
                   parts.empty() ? "" : fmt::format(" ({})", join(parts, ", "))),
       "Put what it installs into the nodes' image, or use one environment for all tasks."});
  losses.push_back({"worker-start", "", report.delay(Delay::WorkerStart),
                    "Tasks waited for their workers to start.",
                    "Workers are reused only within a job and a runtime environment, and not after "
                    "max_calls, which is 1 for GPU tasks. Keep slow imports out of the way too."});
  losses.push_back({"scheduling", "", report.delay(Delay::Scheduling) - scheduling_of_tiny_ms,
                    "Tasks were ready and the cluster had room, but they did not run yet.",
                    "Look for large arguments that must be fetched, and for placement groups, "
                    "labels or scheduling strategies that leave few nodes."});
  losses.push_back(
      {"driver-only", "", report.delay(Delay::Driver),
       fmt::format(
           "No task was seen to run or wait, which leaves the driver and actors' own threads.{}",
           report.may_lack_tasks ? " Tasks that are missing may have run then." : ""),
       "Move the driver's work into tasks.",
       "`rayscope profile` shows what it does while it runs."});
  add_lack_of_room(report, losses);
  add_wait_for_actors(report, losses);
}

}  // namespace

bool is_tiny(const Work& work) {
  return work.times.runs() >= kFewestTinyTasks &&
         work.times.total_ms() <= work.times.runs() * kLongestTinyTaskMs;
}

std::vector<Loss> find_losses(const JobReport& report) {
  Losses losses;
  double scheduling_of_tiny_ms = 0;
  for (const Work& work : report.work) {
    if (is_tiny(work)) {
      add_tiny_tasks(work, losses);
      scheduling_of_tiny_ms += work.scheduling_ms;
    } else {
      add_serial_stage(work, losses);
      add_skew(work, losses);
    }
    losses.push_back({"retries", work.name, work.retried_ms,
                      fmt::format("{} of {} failed and had to be run again.",
                                  count_of(work.retries, "attempt"), work.name),
                      "Mend what makes them fail.",
                      fmt::format("`rayscope summary tasks --job {} -f retried=true --by "
                                  "error_type` says why.",
                                  report.job_id)});
  }
  for (const Reserved& reserved : report.reserved) {
    if (reserved.work && reserved.fitting) add_oversized_request(report, reserved, losses);
  }
  for (const SlowNode& node : report.slow_nodes) {
    const std::string id = short_id(Resource::Nodes, node.node_id);
    losses.push_back(
        {"slow-node", node.node_id, node.lost_ms,
         fmt::format("On node {}, the median task of {} took {}, against {} elsewhere.", id,
                     report.work[node.work].name, duration_text(node.median_ms),
                     duration_text(node.others_median_ms)),
         "Take other load off that node, or replace it.",
         fmt::format("`rayscope list processes -f node={}` shows what else it runs.", id)});
  }
  add_delays(report, scheduling_of_tiny_ms, losses);
  const double least_ms =
      std::max(kLeastLossMs, kLeastLossShare * static_cast<double>(report.period.length()));
  std::erase_if(losses, [&](const Loss& loss) { return !(loss.lost_ms >= least_ms); });
  std::ranges::stable_sort(losses, std::greater(), &Loss::lost_ms);
  return losses;
}

}  // namespace rayscope
