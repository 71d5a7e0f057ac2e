#include "analysis/report/job_tasks.h"

#include <cmath>

#include "base/text.h"

namespace rayscope {
namespace {

// Beyond this, the names of a function's tasks number them, and do not tell kinds of work apart.
constexpr std::int64_t kMostNamesOfAFunction = 50;
constexpr std::int64_t kMostNamesRead = 5000;
constexpr std::size_t kMostWorks = 1000;
constexpr std::size_t kMostWarmUps = 10'000;
constexpr std::size_t kMostParents = 500'000;
constexpr std::size_t kMostRetriedCalls = 100'000;
constexpr std::string_view kOtherWork = "(other tasks)";

Amounts plain_request(std::string_view json) {
  std::string group_id;
  const auto resources = parse_json(json);
  return resources ? without_group_names(amounts_in(*resources), group_id) : Amounts();
}

// The environment inside a task's `runtime_env_info`.
Json runtime_env_in(std::string_view info) {
  const auto outer = parse_json(info);
  const auto inner = parse_json(outer ? text_of(member(*outer, "serialized_runtime_env")) : "");
  return inner ? *inner : Json(boost::json::object());
}

// When a job ends, Ray stops its workers before they have sent their last second of events. So a
// task that ended may lack its start. It began about when it was sent, and within that second.
std::int64_t start_of(const TaskRun& run) {
  constexpr std::int64_t kUnsentMs = 1000;
  const TaskSteps& steps = run.steps;
  if (steps.started != 0 || steps.ended == 0 || steps.sent == 0) return steps.started;
  if (run.type != TaskRun::Type::ActorCall) return steps.sent;
  return run.has_failed ? 0 : std::max(steps.sent, steps.ended - kUnsentMs);
}

std::vector<Shortage> shortages_of(const Amounts& request, const JobReport& report) {
  if (report.node_sizes.empty()) return {};
  std::vector<Shortage> shortages;
  Shortage next{{0, INT64_MAX}};
  for (const auto& [start_ms, node] : report.node_sizes) {
    const auto is_met = [&totals = node.totals](const auto& wanted) {
      const auto total = totals.find(wanted.first);
      // Each node has Ray's implicit resources, without saying so.
      return wanted.first.starts_with("node:__internal_implicit") ||
             (total != totals.end() && total->second >= wanted.second);
    };
    if (!std::ranges::all_of(request, is_met)) continue;
    if (start_ms > next.period.from)
      shortages.push_back({{next.period.from, start_ms}, next.lost_node_id});
    if (node.end_ms > next.period.from) next = {{node.end_ms, INT64_MAX}, node.node_id};
  }
  if (next.period.length() > 0) shortages.push_back(next);
  return shortages;
}

TextId worker_or_actor(const TaskRun& run) {
  return run.worker != 0 ? run.worker : run.actor;
}

void note_use(FirstUse& first, const TaskRun& run) {
  const std::int64_t ready_ms = run.steps.ready != 0 ? run.steps.ready : run.steps.submitted;
  if (ready_ms != 0 && (first.earliest_ready_ms == 0 || ready_ms < first.earliest_ready_ms))
    first.earliest_ready_ms = ready_ms;
  const std::int64_t started_ms = start_of(run);
  if (started_ms != 0 && (first.started_ms == 0 || started_ms < first.started_ms)) {
    first.started_ms = started_ms;
    first.worker = worker_or_actor(run);
    first.position = run.position;
  }
}

}  // namespace

double share_of_cluster(const Amounts& request, const Amounts& cluster) {
  const auto share = [&](const std::string& resource, double amount) {
    const auto total = cluster.find(resource);
    return total != cluster.end() && total->second > 0 ? amount / total->second : 0;
  };
  double most = request.contains("CPU") || request.contains("GPU") ? 0 : share("CPU", 1);
  for (const auto& [resource, amount] : request) most = std::max(most, share(resource, amount));
  // A task that has no share would count for nothing, although it takes time.
  return most > 0 ? std::clamp(most, 1e-7, 1.0) : 1;
}

bool needs_setting_up(const Json& runtime_env) {
  return std::ranges::any_of(members(runtime_env), [](const auto& entry) {
    const Json& value = entry.value();
    const bool is_empty = value.is_null() || value == "" || value == boost::json::array() ||
                          value == boost::json::object();
    return !is_empty && entry.key() != "env_vars" && entry.key() != "config" &&
           entry.key() != "excludes" && !entry.key().starts_with('_');
  });
}

std::optional<OwnCode> own_code_of(const Record& task) {
  const Json profile = task.json("profiling_data");
  for (const Json& span : elements(member(profile, "events"))) {
    const auto from_ms = number_of(member(span, "start_time"));
    const auto to_ms = number_of(member(span, "end_time"));
    if (member(span, "event_name") == "task:execute" && from_ms && to_ms)
      return OwnCode{*from_ms, *to_ms};
  }
  return std::nullopt;
}

std::array<Selection, 2> tasks_of_other_jobs(const JobReport& report) {
  Selection others{&spec_of(Resource::Tasks)};
  others.where("start_time_ms", Operator::LessOrEqual, report.period.to)
      .where("job_id", Operator::NotEqual, report.job_id)
      .where("type", Operator::Equal, "NORMAL_TASK");
  return {Selection(others).where("live", Operator::Equal, 1),
          Selection(others).where("end_time_ms", Operator::GreaterOrEqual, report.period.from)};
}

JobTasks::JobTasks(StateView& view, JobReport& report)
    : view_(view), report_(report), tasks_{&spec_of(Resource::Tasks)} {
  tasks_.where("job_id", Operator::Equal, report.job_id);
  read_actors();
  read_names();
  view.scan_runs(tasks_, [this](const TaskRun& run) { add(run); });
  read_warm_ups();
  // A task that now and then calls something in passing does not wait for it.
  for (const auto& [parent, children] : std::exchange(by_parent_, {})) {
    if (2 * children.lifetimes_ms >= static_cast<double>(children.outstanding.length()))
      blocked_[view.hash_of_task_id(parent)] = children.outstanding;
  }
}

void JobTasks::read_actors() {
  view_.scan(
      Selection{&spec_of(Resource::Actors)}.where("start_time_ms", Operator::LessOrEqual,
                                                  report_.period.to),
      {"actor_id", "class_name", "job_id", "worker_id", "required_resources", "start_time_ms",
       "end_time_ms"},
      [&](const Record& actor) {
        const Period life{actor.integer("start_time_ms"),
                          actor.has("end_time_ms") ? actor.integer("end_time_ms") : view_.now_ms()};
        if (life.to >= report_.period.from) {
          actors_[actor.text("actor_id")] = {actor.text("class_name"), actor.text("job_id"),
                                             actor.text("worker_id"),
                                             plain_request(actor.text("required_resources")), life};
        }
        return true;
      });
}

void JobTasks::read_names() {
  for (const Record& row : view_.most_frequent(tasks_, {"func_or_class_name"}, kMostNamesRead))
    bookkeeping_.note(report_.job_id, row.text("func_or_class_name"));
  std::map<std::string, std::int64_t> names;
  for (const Record& row :
       view_.most_frequent(tasks_, {"func_or_class_name", "name"}, kMostNamesRead)) {
    if (++names[row.text("func_or_class_name")] > kMostNamesOfAFunction)
      functions_of_many_names_.insert(row.text("func_or_class_name"));
  }
  for (const Record& row : view_.most_frequent(Selection{&spec_of(Resource::Operators)}.where(
                                                   "job_id", Operator::Equal, report_.job_id),
                                               {"name"}, kMostNamesRead))
    operators_.insert(row.text("name"));
}

// A worker's first task also loads its function and Ray's serialisers, which can take a second.
// That counts as the start of the worker.
void JobTasks::read_warm_ups() {
  std::map<std::int64_t, FirstUse*> by_position;
  std::vector<std::int64_t> positions;
  for (auto& [worker, first] : workers_) {
    if (first.started_ms != 0 && positions.size() < kMostWarmUps)
      by_position[positions.emplace_back(first.position)] = &first;
  }
  for (const auto& [position, task] :
       view_.at_positions({&spec_of(Resource::Tasks)}, {"profiling_data"}, positions)) {
    if (const auto own = own_code_of(task))
      by_position[position]->started_ms = warm_starts_ms_[position] = std::llround(own->from_ms);
  }
}

void JobTasks::add(const TaskRun& run) {
  if (run.type == TaskRun::Type::Driver) {
    driver_start_ms_ = run.steps.started;
    return;
  }
  const std::size_t index = work_of(run);
  if (index == kBookkeeping) {
    ++report_.bookkeeping_tasks;
    return;
  }
  Work& work = report_.work[index];
  ++work.tasks;
  work.retries += run.was_retried ? 1 : 0;
  if (run.steps.ended != 0 && !run.has_failed)
    first_finish_ms_ =
        first_finish_ms_ == 0 ? run.steps.ended : std::min(first_finish_ms_, run.steps.ended);
  if (run.type != TaskRun::Type::ActorCall) note_first_uses(run);
  if (run.type == TaskRun::Type::ActorCall) note_call(run);

  if (run.parent == 0 || run.steps.submitted == 0) return;
  if (by_parent_.size() == kMostParents && !by_parent_.contains(run.parent)) {
    has_too_many_parents_ = true;
    return;
  }
  Children& children = by_parent_[run.parent];
  const Period life{run.steps.submitted, run.steps.ended != 0 ? run.steps.ended : view_.now_ms()};
  children.outstanding = {std::min(children.outstanding.from, life.from),
                          std::max(children.outstanding.to, life.to)};
  children.lifetimes_ms += static_cast<double>(life.length());
}

void JobTasks::note_call(const TaskRun& run) {
  if (run.worker != 0 && run.steps.sent != 0) {
    FirstCall& first = first_calls_[run.actor];
    if (run.steps.sent < first.sent_ms) first = {run.steps.sent, run.worker};
  }
  if (!run.was_retried || run.steps.ready == 0 || retried_calls_.size() == kMostRetriedCalls)
    return;
  std::int64_t& ready_ms = retried_calls_.try_emplace(run.id_hash, INT64_MAX).first->second;
  ready_ms = std::min(ready_ms, run.steps.ready);
}

// Ray holds a call back before it tries a lost actor again, and reports that as a wait for
// arguments.
bool JobTasks::had_arguments_before(const TaskRun& run) const {
  const auto earlier = retried_calls_.find(run.id_hash);
  return earlier != retried_calls_.end() && earlier->second <= run.steps.submitted;
}

void JobTasks::add_times(const JobTask& task) {
  Work& work = report_.work[task.work];
  TaskSteps steps = task.run.steps;
  if (start_of(task.run) != 0) steps.started = task.running.from;
  work.times.add(steps, task.run.type == TaskRun::Type::ActorCall);
  if (task.running.length() >= work.longest_ms) {
    work.longest_ms = task.running.length();
    work.longest_position = task.run.position;
  }
}

void JobTasks::note_first_uses(const TaskRun& run) {
  if (const TextId worker = worker_or_actor(run); worker != 0) note_use(workers_[worker], run);
  const auto [needs, is_new] = needs_setting_up_.try_emplace(run.runtime_env);
  if (is_new) needs->second = needs_setting_up(runtime_env_in(view_.text(run.runtime_env)));
  if (needs->second) note_use(environments_[{run.runtime_env, run.node}], run);
}

std::string JobTasks::worker_id_of(const FirstUse& first) const {
  // An actor that has restarted names only its latest worker.
  if (const auto call = first_calls_.find(first.worker); call != first_calls_.end())
    return view_.text(call->second.worker);
  const std::string id = view_.text(first.worker);
  const auto actor = actors_.find(id);
  return actor != actors_.end() ? actor->second.worker_id : id;
}

// This runs three times for each task, and two look-ups in hash maps took a tenth of a report.
std::size_t JobTasks::work_of(const TaskRun& run) {
  RecentWork& recent = recent_works_.at(static_cast<std::size_t>(run.name) % recent_works_.size());
  if (recent.function != run.function || recent.name != run.name)
    recent = {run.function, run.name, find_work(run)};
  return recent.work;
}

std::size_t JobTasks::find_work(const TaskRun& run) {
  if (const auto function = functions_.find(run.function); function != functions_.end()) {
    const auto& [work, by_name] = function->second;
    if (work) return *work;
    if (const auto known = by_name.find(run.name); known != by_name.end()) return known->second;
  }
  return first_work_of(run);
}

std::size_t JobTasks::first_work_of(const TaskRun& run) {
  const auto [entry, is_new] = functions_.try_emplace(run.function);
  Function& function = entry->second;
  if (is_new) {
    const std::string name = view_.text(run.function);
    if (bookkeeping_.has_task(report_.job_id, name) || name.starts_with(kServeControllerClass))
      return *(function.work = kBookkeeping);
    if (functions_of_many_names_.contains(name)) return *(function.work = work_of_function(run));
  }
  if (std::ssize(function.by_name) > kMostNamesOfAFunction) return work_of_function(run);
  const std::string name = view_.text(run.name);
  const std::size_t index = function.by_name[run.name] = work_named(name, run);
  if (Work& work = report_.work[index]; work.name != kOtherWork) work.task_names.insert(name);
  return index;
}

std::size_t JobTasks::work_of_function(const TaskRun& run) {
  const std::size_t index = work_named(view_.text(run.function), run);
  report_.work[index].has_unlisted_names = true;
  return index;
}

std::size_t JobTasks::work_named(const std::string& task_name, const TaskRun& run) {
  // An operator that has a pool of actors does its work in their calls of `submit`.
  constexpr std::string_view kPoolsCall = ".submit";
  const std::string_view of_pool = task_name.ends_with(kPoolsCall)
                                       ? operator_of_pool(std::string_view(task_name).substr(
                                             0, task_name.size() - kPoolsCall.size()))
                                       : "";
  std::string name(of_pool.empty() ? task_name : of_pool);
  if (report_.work.size() >= kMostWorks && !work_by_name_.contains(name)) name = kOtherWork;
  const auto [entry, is_new] = work_by_name_.try_emplace(name, report_.work.size());
  if (is_new) {
    report_.work.push_back({.name = name,
                            .function = view_.text(run.function),
                            .is_operator = !of_pool.empty() || operators_.contains(name),
                            .is_of_actors = run.type != TaskRun::Type::Function,
                            .request = request_of(run).amounts,
                            .runtime_env = runtime_env_in(view_.text(run.runtime_env)),
                            .share = request_of(run).share});
  }
  if (name != kOtherWork) report_.work[entry->second].functions.insert(view_.text(run.function));
  return entry->second;
}

const JobTasks::Request& JobTasks::request_of(const TaskRun& run) {
  const bool is_call = run.type == TaskRun::Type::ActorCall;
  const auto [entry, is_new] = requests_.try_emplace(is_call ? run.actor : run.resources);
  Request& request = entry->second;
  if (!is_new) return request;
  if (!is_call) {
    request.amounts = plain_request(view_.text(run.resources));
    request.shortages = shortages_of(request.amounts, report_);
  } else if (const auto actor = actors_.find(view_.text(run.actor)); actor != actors_.end()) {
    request.amounts = actor->second.request;
  }
  request.share = share_of_cluster(request.amounts, report_.cluster);
  return request;
}

Period JobTasks::running_period(const TaskRun& run) const {
  const TaskSteps& steps = run.steps;
  const std::int64_t end = steps.ended != 0 ? steps.ended : view_.now_ms();
  std::int64_t start = start_of(run) != 0 ? start_of(run) : end;
  if (const auto warm = warm_starts_ms_.find(run.position); warm != warm_starts_ms_.end())
    start = std::min(std::max(start, warm->second), end);
  return {start, std::max(start, end)};
}

void JobTasks::scan(const std::function<void(const JobTask&)>& visit) {
  view_.scan_runs(tasks_, [&](const TaskRun& run) {
    if (run.type == TaskRun::Type::Driver) return;
    const std::size_t work = work_of(run);
    if (work == kBookkeeping) return;
    const Request& request = request_of(run);
    JobTask task{run, work, request.share, request.shortages, {}, running_period(run)};
    TaskSteps steps = run.steps;
    steps.ended = task.running.to;
    steps.started = start_of(run);
    const std::int64_t submitted = steps.submitted != 0 ? steps.submitted : task.running.from;
    task.ready = {submitted + waits_of(steps, false)[WaitCause::Arguments], task.running.from};
    if (had_arguments_before(run)) task.ready.from = submitted;
    if (const auto blocked = blocked_.find(run.id_hash); blocked != blocked_.end()) {
      task.blocked = {std::max(blocked->second.from, task.running.from),
                      std::min(blocked->second.to, task.running.to)};
    }
    visit(task);
  });
}

void JobTasks::scan_others(const std::function<void(const TaskRun&, Period, double)>& visit) {
  for (const Selection& part : tasks_of_other_jobs(report_)) {
    view_.scan_runs(part, [&](const TaskRun& run) {
      const Request& request = request_of(run);
      if (!request.amounts.empty()) visit(run, running_period(run), request.share);
    });
  }
}

}  // namespace rayscope
