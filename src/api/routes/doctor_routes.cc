#include "api/answer_json.h"
#include "api/routes/route_lists.h"
#include "base/text.h"
#include "doctor/evidence/library_text.h"
#include "doctor/explain.h"
#include "doctor/finding_json.h"
#include "doctor/gather/gather.h"
#include "doctor/history/past_checks.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr std::size_t kListed = 100;

void write_findings(JsonWriter& out, const StateService& state, const Findings& findings) {
  out.key("findings").begin_array();
  for (Finding finding : findings) {
    finding.remedy = with_history_option(state, finding.remedy);
    write_finding(out, finding);
  }
  out.end_array();
}

void write_diagnosis(JsonWriter& out, const StateService& state, const Diagnosis& diagnosis) {
  write_findings(out, state, diagnosis.findings);
  write_unchecked(out.key("unchecked"), diagnosis.unchecked);
  out.key("harmless").begin_array();
  for (const auto& [reason, tasks] : diagnosis.harmless)
    out.begin_object().key("reason").text(reason).key("tasks").integer(tasks).end_object();
  out.end_array();
}

void write_jobs(JsonWriter& out, const Snapshot& snapshot, const std::string& only) {
  std::vector<const JobFact*> jobs;
  for (const JobFact& job : snapshot.jobs) {
    if (only.empty() || job.id == only || job.submission_id == only) jobs.push_back(&job);
  }
  std::ranges::stable_sort(jobs, std::greater(), [](const JobFact* job) {
    return std::pair(job->is_live(), job->start_ms);
  });
  jobs.resize(std::min(jobs.size(), kListed));
  out.key("jobs").begin_array();
  for (const JobFact* job : jobs) {
    out.begin_object()
        .key("job")
        .text(job->name())
        .key("job_id")
        .text(job->id)
        .key("status")
        .text(job->status)
        .key("entrypoint")
        .text(job->entrypoint);
    const TaskTally tally = snapshot.tally(*job);
    out.key("finished_tasks").integer(tally.finished).key("failed_tasks").integer(tally.failed);
    out.key("retried_tasks").integer(tally.retried).key("cancelled_tasks").integer(tally.cancelled);
    out.key("left_behind_tasks").integer(tally.left_behind).key("live_tasks").integer(tally.live);
    const auto ended = static_cast<double>(tally.finished + tally.failed);
    (ended > 0 ? out.key("success_rate").number(static_cast<double>(tally.finished) / ended)
               : out.key("success_rate").null())
        .end_object();
  }
  out.end_array();
}

void write_tallies(JsonWriter& out, const std::map<std::string, Tally>& tallies) {
  out.begin_object();
  for (const auto& [name, states] : tallies) {
    out.key(name).begin_object();
    for (const auto& [state, count] : states) out.key(state).integer(count);
    out.end_object();
  }
  out.end_object();
}

void write_actors(JsonWriter& out, const Snapshot& snapshot, const std::string& job_id) {
  std::map<std::string, Tally> by_class;
  std::size_t listed = 0;
  out.key("named_actors").begin_array();
  for (const auto& [id, actor] : snapshot.actors) {
    if ((!job_id.empty() && actor.job_id != job_id) || actor.role.is_bookkeeping()) continue;
    ++by_class[actor.class_name][actor.state];
    if (actor.state == "DEAD" || actor.role.kind == Role::Kind::Replica ||
        (actor.name.empty() && !actor.detached) || ++listed > kListed)
      continue;
    out.begin_object()
        .key("actor_id")
        .text(id)
        .key("name")
        .text(actor.name)
        .key("ray_namespace")
        .text(actor.ray_namespace);
    out.key("class_name")
        .text(actor.class_name)
        .key("is_detached")
        .boolean(actor.detached)
        .end_object();
  }
  write_tallies(out.end_array().key("actors"), by_class);
}

void write_libraries(JsonWriter& out, const Snapshot& snapshot, const std::string& job_id) {
  const LibraryFacts& facts = snapshot.libraries;
  const auto is_shown = [&](const LibraryFact& thing) {
    return job_id.empty() || thing.resource == Resource::Applications ||
           thing.text("job_id") == job_id;
  };
  out.key("libraries").begin_array();
  for (const auto* things : {&facts.datasets, &facts.applications, &facts.runs}) {
    std::size_t listed = 0;
    for (const LibraryFact& thing : *things) {
      if (!thing.is_live() || !is_shown(thing) || ++listed > kListed) continue;
      write_subject(out.begin_object().key("subject"), subject_of(thing));
      out.key("state")
          .text(thing.state())
          .key("figures")
          .text(describe_progress(snapshot, thing))
          .end_object();
    }
  }
  std::map<std::string, Tally> by_experiment;
  std::set<std::string> live_experiments;
  for (const LibraryFact& trial : facts.trials) {
    ++by_experiment[trial.text("experiment")][trial.state()];
    if (trial.is_live() && is_shown(trial)) live_experiments.insert(trial.text("experiment"));
  }
  std::erase_if(by_experiment,
                [&](const auto& entry) { return !live_experiments.contains(entry.first); });
  write_tallies(out.end_array().key("experiments"), by_experiment);
  out.key("unseen_libraries").begin_array();
  for (const Library library : facts.unseen) out.text(name_of(library));
  out.end_array();
}

void write_overview(JsonWriter& out, StateService& state, const Snapshot& snapshot,
                    const std::string& job_id) {
  const ClusterIdentity& identity = state.identity();
  out.key("cluster")
      .begin_object()
      .key("session_name")
      .text(identity.session_name)
      .key("ray_version")
      .text(identity.ray_version);
  out.key("python_version")
      .text(identity.python_version)
      .key("time_ms")
      .integer(snapshot.now_ms)
      .key("has_ended")
      .boolean(state.has_ended())
      .key("was_killed")
      .boolean(was_killed(snapshot.ending))
      .key("upload_stopped")
      .boolean(snapshot.ending == ClusterEnding::UploadStopped);
  const auto alive =
      std::ranges::count_if(snapshot.nodes, [](const auto& node) { return node.second.alive; });
  out.key("alive_nodes")
      .integer(alive)
      .key("dead_nodes")
      .integer(std::ssize(snapshot.nodes) - alive)
      .key("resources")
      .begin_object();
  for (const auto& [name, use] : snapshot.usage.resources)
    out.key(name)
        .begin_object()
        .key("used")
        .number(use.used)
        .key("total")
        .number(use.total)
        .end_object();
  std::int64_t waiting = 0;
  for (const TaskFact& task : snapshot.waiting) waiting += task.count;
  out.end_object()
      .key("running_tasks")
      .integer(std::ranges::count_if(
          snapshot.running, [](const TaskFact& task) { return !task.role.is_bookkeeping(); }))
      .key("waiting_tasks")
      .integer(waiting);
  out.key("tasks_ended_last_minute").integer(snapshot.finished_last_minute);
  write_jobs(out, snapshot, job_id);
  write_actors(out, snapshot, job_id);
  write_libraries(out, snapshot, job_id);
  out.end_object();
}

Result<HttpResponse> doctor(const Call& call) {
  std::set<std::string> ignored;
  for (const auto& [name, value] : call.query) {
    for (const std::string_view code :
         split(equals_ignoring_case(name, "ignore") ? std::string_view(value) : "", ','))
      ignored.insert(replace_all(to_lower(trim(code)), "_", "-"));
  }
  ignored.erase("");
  TRY(check_codes(ignored));
  std::string job_id;
  if (!call.text("job").empty()) {
    TRY_ASSIGN(const Records job, call.state.find(Resource::Jobs, call.text("job"),
                                                  {"job_id", "submission_id"}, call.deadline));
    job_id = job.front().text(job.front().has("job_id") ? "job_id" : "submission_id");
  }
  JsonWriter out;
  if (const auto time = find_field(call.query, "at")) {
    TRY_ASSIGN(PastDiagnosis past, diagnosis_at(call.state, *time, call.deadline));
    narrow(past.diagnosis, ignored, job_id);
    write_diagnosis(out.begin_object(), call.state, past.diagnosis);
    return HttpResponse{.body = out.key("at_ms").integer(past.time_ms).end_object().take()};
  }
  TRY_ASSIGN(const Snapshot snapshot, gather_snapshot(call.state, {.deadline = call.deadline,
                                                                   .job_id = job_id,
                                                                   .counts_throughput = true}));
  write_diagnosis(out.begin_object(), call.state, diagnose(snapshot, ignored, job_id));
  write_overview(out, call.state, snapshot, job_id);
  return HttpResponse{.body = out.end_object().take()};
}

Result<HttpResponse> explanation(const Call& call) {
  TRY_ASSIGN(Explanation found,
             explain(call.state, call.text("kind"),
                     find_field(call.query, "name_or_id").value_or(call.id), call.deadline));
  for (std::string& detail : found.details)
    detail = with_history_option(call.state, without_colours(detail));
  JsonWriter out;
  write_subject(out.begin_object().key("subject"), found.subject);
  out.key("state")
      .text(found.state)
      .key("has_ended")
      .boolean(call.state.has_ended())
      .key("reason")
      .text(without_colours(found.reason))
      .key("details")
      .texts(found.details)
      .key("incomplete")
      .boolean(found.is_incomplete);
  write_findings(out, call.state, found.findings);
  return HttpResponse{.body = out.end_object().take()};
}

}  // namespace

void add_doctor_routes(std::vector<Route>& routes) {
  routes.push_back(
      {"/api/v1/doctor",
       "What is wrong with the cluster, and why.",
       doctor,
       {{"job", "string", "Only this job's findings, and those about the whole cluster."},
        {"ignore", "string", "Codes to leave out, with commas between."},
        {"at", "string",
         "Answers from the server's check at this time, such as 03:12 or 2h ago."}}});
  routes.push_back({"/api/v1/explain/{id}",
                    "Why a task, actor, placement group, job or node is in its state, or a "
                    "dataset, deployment, run or the like.",
                    explanation,
                    {{"kind", "string", "Which of them it is, if the id could be several."},
                     {"name_or_id", "string", "Replaces {id}."}}});
}

}  // namespace rayscope
