#include "analysis/report/report_json.h"

#include <cmath>

#include "model/short_id.h"

namespace rayscope {
namespace {

using boost::json::array;
using boost::json::object;

struct DelayName {
  std::string_view kind;
  std::string_view name;
};
// In the order of Delay.
constexpr std::array<DelayName, kDelays> kDelayNames = {{{"wait", "resources"},
                                                         {"wait", "runtime environment"},
                                                         {"wait", "worker start"},
                                                         {"wait", "scheduling"},
                                                         {"wait", "actor"},
                                                         {"wait", "arguments"},
                                                         {"no task", "driver only"},
                                                         {"no task", "job start"},
                                                         {"no task", "Train or Serve"},
                                                         {"no task", "driver or Serve"},
                                                         {"no task", "not recorded"}}};

std::int64_t whole_ms(double ms) {
  return std::llround(ms);
}

double two_places(double number) {
  return std::round(number * 100) / 100;
}

template <typename Number>
Json or_null(const std::optional<Number>& number) {
  return number ? Json(*number) : Json();
}

object amounts_json(const Amounts& amounts) {
  object json;
  for (const auto& [resource, amount] : amounts)
    json[resource] =
        resource.ends_with("memory") ? std::round(amount) : std::round(amount * 1e4) / 1e4;
  return json;
}

std::string_view kind_of(const Work& work) {
  return work.is_operator ? "operator" : "function";
}

// Its name is what stays the same from one cluster to the next, if it has one of its own.
std::string node_label(const JobReport& report, const std::string& node_id) {
  const auto name = report.node_names.find(node_id);
  const bool is_distinct =
      name != report.node_names.end() &&
      std::ranges::count(report.node_names | std::views::values, name->second) == 1;
  return is_distinct ? name->second : short_id(Resource::Nodes, node_id);
}

array wall_time_json(const JobReport& report) {
  std::map<std::pair<std::string_view, std::string>, double> parts;
  for (const Work& work : report.work) {
    parts[{kind_of(work), work.name}] += work.running_ms;
    parts[{"retries", work.name}] += work.retried_ms;
  }
  std::map<std::string, std::string> node_ids;  // by label
  for (const SlowNode& node : report.slow_nodes) {
    node_ids[node_label(report, node.node_id)] = node.node_id;
    const Work& work = report.work[node.work];
    parts[{kind_of(work), work.name}] -= node.lost_ms;
    parts[{"node", node_label(report, node.node_id)}] += node.lost_ms;
  }
  for (std::size_t delay = 0; delay < kDelays; ++delay)
    parts[{kDelayNames.at(delay).kind, std::string(kDelayNames.at(delay).name)}] =
        report.delays.at(delay);
  std::vector<std::pair<std::pair<std::string_view, std::string>, double>> sorted(parts.begin(),
                                                                                  parts.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& part) { return part.second; });
  array json;
  for (const auto& [key, ms] : sorted) {
    if (whole_ms(ms) <= 0) continue;
    json.push_back({{"kind", key.first},
                    {"name", key.second},
                    {"ms", whole_ms(ms)},
                    {"node_id", key.first == "node" ? Json(node_ids[key.second]) : Json()}});
  }
  return json;
}

Json selector_json(const Work& work) {
  const std::set<std::string>& values = work.has_unlisted_names ? work.functions : work.task_names;
  if (values.empty()) return nullptr;
  return object{{"column", work.has_unlisted_names ? "func_or_class_name" : "name"},
                {"values", array(values.begin(), values.end())}};
}

array work_json(const JobReport& report) {
  std::vector<const Work*> sorted;
  for (const Work& work : report.work) sorted.push_back(&work);
  std::ranges::stable_sort(sorted, std::greater(), &Work::task_ms);
  array json;
  for (const Work* work : sorted) {
    object waits;
    for (std::size_t cause = 0; cause < WaitCause::kNames.size(); ++cause)
      waits[WaitCause::kNames.at(cause)] = work->times.waits().at(cause);
    json.push_back({{"name", work->name},
                    {"kind", kind_of(*work)},
                    {"tasks", work->tasks},
                    {"selected_by", selector_json(*work)},
                    {"retries", work->retries},
                    {"ran_ms", whole_ms(work->task_ms)},
                    {"median_ms", or_null(work->times.quantile_ms(0.5))},
                    {"p95_ms", or_null(work->times.quantile_ms(0.95))},
                    {"longest_ms", work->longest_ms},
                    {"longest_task_id", work->longest_task_id},
                    {"at_a_time", two_places(tasks_at_a_time(*work))},
                    {"waited_ms", waits},
                    {"request", amounts_json(work->request)},
                    {"runtime_env", work->runtime_env}});
  }
  return json;
}

array reserved_json(const JobReport& report) {
  array json;
  for (const Reserved& reserved : report.reserved) {
    json.push_back(
        {{"name", reserved.name},
         {"kind", reserved.work ? kind_of(report.work[*reserved.work]) : "class"},
         {"count", reserved.count},
         {"request", amounts_json(reserved.request)},
         {"mean", amounts_json(reserved.mean)},
         {"peak", amounts_json(reserved.peak)},
         {"fitting", reserved.fitting ? Json(amounts_json(*reserved.fitting)) : Json()}});
  }
  return json;
}

}  // namespace

array path_tasks_json(const JobReport& report) {
  array json;
  for (const PathTask& task : report.path_tasks) {
    json.push_back({{"name", report.work[task.work].name},
                    {"task_id", task.task_id},
                    {"attempt_number", task.attempt},
                    {"worker_id", task.worker_id},
                    {"ready_ms", task.ready_ms},
                    {"start_ms", task.running.from},
                    {"end_ms", task.running.to}});
  }
  return json;
}

object report_json(const JobReport& report, const ClusterIdentity& cluster) {
  array losses;
  for (const Loss& loss : report.losses) {
    losses.push_back(
        {{"code", loss.code},
         {"subject", loss.subject},
         {"lost_ms", whole_ms(loss.lost_ms)},
         {"summary", loss.summary},
         {"remedy", loss.advice},
         {"advice",
          loss.command_hint.empty() ? loss.advice : loss.advice + " " + loss.command_hint}});
  }
  array path;
  for (const PathStep& step : report.critical_path) {
    path.push_back({{"name", report.work[step.work].name},
                    {"tasks", step.tasks},
                    {"before_ms", step.before_ms},
                    {"waited_ms", step.waited_ms},
                    {"ran_ms", step.ran_ms}});
  }
  array competitors;
  for (const CompetingJob& job : report.competitors)
    competitors.push_back({{"job_id", job.job_id}, {"mean_share", two_places(job.mean_share)}});
  return {{"job",
           {{"job_id", report.job_id},
            {"name", report.name},
            {"status", report.status},
            {"live", report.is_live},
            {"entrypoint", report.entrypoint},
            {"runtime_env", report.runtime_env},
            {"start_ms", report.period.from},
            {"wall_ms", report.period.length()}}},
          {"cluster",
           {{"session_name", cluster.session_name},
            {"ray_version", cluster.ray_version},
            {"python_version", cluster.python_version},
            {"nodes", report.node_names.size()},
            {"resources", amounts_json(report.cluster)},
            {"competing_jobs", competitors}}},
          {"tick_ms", report.tick_ms},
          {"losses", losses},
          {"wall_time", wall_time_json(report)},
          {"critical_path", path},
          {"after_path_ms", report.after_path_ms},
          {"work", work_json(report)},
          {"bookkeeping_tasks", report.bookkeeping_tasks},
          {"reserved", reserved_json(report)}};
}

}  // namespace rayscope
