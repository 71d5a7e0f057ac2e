#include "libraries/tune/tune_rows.h"

#include <algorithm>

#include "libraries/tune/tune_files.h"

namespace rayscope {
namespace {

// A driver saves its experiment's last state before it ends.
constexpr std::int64_t kTimeToReadLastStateMs = 10'000;

const Json& trial_record(const RecordBook& records, const std::string& id) {
  return records.get(std::string(kTrialRecord) + id);
}

const Json& worker_record(const RecordBook& records, const Json& trial) {
  return records.get(std::string(kTrialWorkerRecord).append(text_of(member(trial, "folder"))));
}

const LibraryActor* actor_of_trial(const Json& trial, const RecordBook& records,
                                   const std::multimap<std::int64_t, LibraryActor>& actors) {
  const auto actor_in = [&](const Json& record) {
    return actor_with_pid(actors, integer_of(member(record, "pid")).value_or(0),
                          text_of(member(record, "ip")));
  };
  const LibraryActor* in_folder = actor_in(worker_record(records, trial));
  const LibraryActor* reporting = actor_in(trial);
  if (in_folder == nullptr || reporting == nullptr)
    return in_folder != nullptr ? in_folder : reporting;
  return in_folder->start_ms > reporting->start_ms ? in_folder : reporting;
}

std::optional<double> seconds_to_ms(const Json& seconds) {
  return seconds.is_number() ? std::optional(*number_of(seconds) * 1000) : std::nullopt;
}

}  // namespace

std::set<std::int64_t> pids_of_trials(const std::set<std::string>& ids, const RecordBook& records) {
  std::set<std::int64_t> pids;
  for (const std::string& id : ids) {
    const Json& trial = trial_record(records, id);
    for (const Json* record : {&trial, &worker_record(records, trial)}) {
      if (const auto pid = integer_of(member(*record, "pid"))) pids.insert(*pid);
    }
  }
  return pids;
}

void add_trial_rows(const std::set<std::string>& ids,
                    const std::multimap<std::int64_t, LibraryActor>& actors,
                    const LibraryContext& context, std::map<std::string, std::string>& jobs,
                    LibraryRows& rows) {
  const auto folder_of = [](const Json& trial) {
    return std::string(text_of(member(trial, "experiment_folder")));
  };
  for (const std::string& id : ids) {
    const Json& trial = trial_record(context.records, id);
    if (const LibraryActor* actor = actor_of_trial(trial, context.records, actors))
      jobs[folder_of(trial)] = actor->job_id;
  }
  const std::vector<std::string_view>& states =
      spec_of(Resource::Trials).column("last_state").values;
  for (const std::string& id : ids) {
    const Json& trial = trial_record(context.records, id);
    std::string_view state = text_of(member(trial, "status"));
    if (state.empty()) continue;
    if (std::ranges::count(states, state) == 0) state = "UNKNOWN";
    const LibraryActor* actor = actor_of_trial(trial, context.records, actors);
    // A snapshot is saved only every 10 s or more.
    if (state == "PENDING" && actor != nullptr && actor->is_live()) state = "RUNNING";
    const std::string& job_id = jobs[folder_of(trial)];
    const auto job_end = context.ended_jobs.find(job_id);
    const auto report_ms = seconds_to_ms(member(trial, "report_s"));
    bool is_live = state == "PENDING" || state == "RUNNING" || state == "PAUSED";
    std::optional<double> end_ms = seconds_to_ms(member(trial, "start_s"));
    // A report's time is in whole seconds, and may be before the start.
    if (end_ms) *end_ms += seconds_to_ms(member(trial, "total_s")).value_or(0);
    end_ms = std::max(end_ms, report_ms);
    if (actor != nullptr && !actor->is_live() && state == "ERROR") end_ms = actor->end_ms;
    if (is_live && job_end != context.ended_jobs.end() &&
        job_end->second < context.now_ms - kTimeToReadLastStateMs) {
      state = "ABANDONED";
      is_live = false;
      end_ms = job_end->second;
    }
    RowBuilder row(Resource::Trials);
    row.text("trial_id", id)
        .text("name", text_of(member(trial, "name")))
        .text("experiment", text_of(member(trial, "experiment")))
        .text("state", state)
        .set("params", object_value(member(trial, "params")))
        .set("iterations", count_value(number_of(member(trial, "iterations")).value_or(0)))
        .set("metrics", object_value(member(trial, "metrics")))
        .set("objective", text_value(text_of(member(trial, "objective"))))
        .set("history", object_value(member(trial, "history")))
        .set("config", object_value(member(trial, "config")))
        .set("failures", count_value(number_of(member(trial, "failures"))))
        .set("last_report_ms", time_value(report_ms))
        .set("job_id", text_value(job_id))
        .set("start_time_ms", time_value(seconds_to_ms(member(trial, "start_s"))))
        .set("end_time_ms", is_live ? Value() : time_value(end_ms))
        .flag("live", is_live);
    set_place(row, actor);
    set_error(row, text_of(member(trial, "error")));
    rows[Resource::Trials].push_back(row.take());
  }
}

}  // namespace rayscope
