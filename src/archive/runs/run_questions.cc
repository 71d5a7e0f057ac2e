#include "archive/runs/run_questions.h"

#include <unordered_map>

#include "archive/runs/run_fields.h"
#include "base/text.h"
#include "base/units.h"

namespace rayscope {
namespace {

namespace json = boost::json;

constexpr std::size_t kLatestRunsOfAnException = 5;
constexpr std::size_t kGoodRunsCompared = 10;
constexpr std::size_t kBrokenRunsNamed = 5;

using Runs = std::vector<const ListedRun*>;

Json text_or_null(std::string_view text) {
  return text.empty() ? Json() : Json(text);
}

Json time_or_null(std::int64_t time_ms) {
  return time_ms == 0 ? Json() : Json(time_ms);
}

Json value_or_null(const auto& optional) {
  return optional ? Json(*optional) : Json();
}

void add_json_fields(json::object& object, const auto& part) {
  visit_fields(part, [&]<typename Field>(std::string_view name, const Field& field) {
    if constexpr (std::is_enum_v<Field>) {
      object[name] = name_of(field);
    } else if constexpr (std::same_as<Field, std::string>) {
      object[name] = text_or_null(field);
    } else {
      object[name] = name.ends_with("_ms") ? time_or_null(field) : Json(field);
    }
  });
}

std::optional<std::int64_t> duration_of(const RunJob& job) {
  if (job.start_ms == 0 || job.end_ms < job.start_ms) return std::nullopt;
  return job.end_ms - job.start_ms;
}

json::object part_json(const RunJob& job) {
  json::object object = {{"id", job.id()}};
  add_json_fields(object, job);
  object["duration_ms"] = value_or_null(duration_of(job));
  return object;
}

json::object part_json(const RunFinding& finding) {
  json::object object;
  add_json_fields(object, finding);
  return object;
}

json::object part_json(const RunException& exception) {
  json::object object = {{"signature", exception.signature()}};
  add_json_fields(object, exception);
  return object;
}

Runs matching_runs(const RunList& list, const RunFilter& filter) {
  Runs runs;
  for (const auto& run : list.runs) {
    if (filter.matches(*run)) runs.push_back(run.get());
  }
  return runs;
}

// No filter can tell whether these match, so every answer names them.
void warn_of_broken_runs(const RunList& list, json::array& warnings) {
  std::size_t broken = 0;
  for (const auto& run : list.runs) {
    if (run->can_be_opened() || ++broken > kBrokenRunsNamed) continue;
    warnings.emplace_back(
        run->summary.state == RunState::HalfWritten
            ? fmt::format("Run {} is half-written: too little was uploaded to open it.", run->name)
            : fmt::format("Run {} cannot be read: {}", run->name, run->summary.cause));
  }
  if (broken > kBrokenRunsNamed) {
    warnings.emplace_back(
        fmt::format("{} more runs have the state UNREADABLE or HALF_WRITTEN.",
                    format_count(static_cast<std::int64_t>(broken - kBrokenRunsNamed))));
  }
}

// `left_out` are the parts that the question is about, which a summary may lack.
void warn_of_gaps(const RunList& list, const RunFilter& filter, std::int64_t RunSummary::* left_out,
                  std::string_view parts, json::object& answer) {
  const RunFilter without_details{filter.outcomes, filter.states, filter.since_ms, filter.until_ms};
  const auto lacking = std::ranges::count_if(list.runs, [&](const auto& run) {
    return run->summary.*left_out > 0 && without_details.matches(*run);
  });
  if (lacking == 0) return;
  answer["warnings"].as_array().emplace_back(
      fmt::format("Some {} of {} of the runs are not in their summaries, and were not searched.",
                  parts, format_count(lacking)));
}

void warn_of_missing_exceptions(const RunList& list, const RunFilter& filter,
                                json::object& answer) {
  warn_of_gaps(list, filter, &RunSummary::exceptions_left_out, "exceptions", answer);
  warn_of_gaps(list, filter, &RunSummary::failures_not_read, "failed tasks", answer);
}

json::object answer_with(const RunList& list, const RunQuery& query, const auto& matches,
                         const auto& row_of) {
  json::array rows;
  for (std::size_t at = query.offset; at < matches.size() && rows.size() < query.limit; ++at)
    rows.push_back(row_of(matches[at]));
  json::array warnings;
  if (!list.why_partial.empty()) warnings.emplace_back(list.why_partial);
  warn_of_broken_runs(list, warnings);
  json::object answer;
  answer["rows"] = std::move(rows);
  answer["matched"] = std::ssize(matches);
  answer["total"] = std::ssize(list.runs) + list.not_read;
  answer["archive"] = list.archive;
  answer["age_ms"] = std::max<std::int64_t>(0, unix_ms() - list.listed_ms);
  answer["partial"] = !list.why_partial.empty();
  answer["warnings"] = std::move(warnings);
  answer["lost"] = json::object();
  return answer;
}

bool is_good(const JobOfRun& one) {
  return one.job->status == "SUCCEEDED";
}

std::int64_t start_of(const JobOfRun& one) {
  return one.job->start_ms;
}

std::optional<std::int64_t> median_duration(std::span<const JobOfRun> jobs) {
  std::vector<std::int64_t> durations;
  for (const JobOfRun& one : jobs) {
    const auto duration = duration_of(*one.job);
    if (duration && is_good(one)) durations.push_back(*duration);
  }
  if (durations.empty()) return std::nullopt;
  std::ranges::sort(durations);
  return (durations[durations.size() / 2] + durations[(durations.size() - 1) / 2]) / 2;
}

// The jobs that succeeded, for comparing others with.
class GoodJobs {
 public:
  explicit GoodJobs(const RunList& list) {
    for (const auto& run : list.runs) {
      for (const RunJob& job : run->summary.jobs) {
        const JobOfRun one{run.get(), &job};
        if (is_good(one) && run->can_be_opened()) by_name_[job.name].push_back(one);
      }
    }
    for (auto& [name, jobs] : by_name_) std::ranges::stable_sort(jobs, std::greater(), start_of);
  }

  // The latest first.
  std::span<const JobOfRun> before(const RunJob& job) const {
    const auto found = by_name_.find(job.name);
    if (found == by_name_.end()) return {};
    return {std::ranges::upper_bound(found->second, job.start_ms, std::greater(), start_of),
            found->second.end()};
  }

 private:
  std::unordered_map<std::string_view, std::vector<JobOfRun>> by_name_;
};

json::object job_run_json(const JobOfRun& one, const GoodJobs& good_jobs) {
  const std::span<const JobOfRun> earlier = good_jobs.before(*one.job);
  const auto usual_ms = median_duration(earlier.first(std::min(earlier.size(), kGoodRunsCompared)));
  const auto duration_ms = duration_of(*one.job);
  json::object row = part_json(*one.job);
  row["run"] = one.run->name;
  row["url"] = one.run->url;
  row["usual_duration_ms"] = value_or_null(usual_ms);
  row["change"] = nullptr;
  if (is_good(one) && duration_ms && usual_ms > 0)
    row["change"] = static_cast<double>(*duration_ms) / static_cast<double>(*usual_ms) - 1;
  row["last_good"] = nullptr;
  if (!earlier.empty())
    row["last_good"] = json::object{{"run", earlier[0].run->name}, {"id", earlier[0].job->id()}};
  return row;
}

// The latest first.
std::vector<JobOfRun> matching_jobs(const RunList& list, const RunFilter& filter) {
  std::vector<JobOfRun> jobs;
  for (const ListedRun* run : matching_runs(list, filter)) {
    for (const RunJob& job : run->summary.jobs) {
      if (filter.matches(job)) jobs.push_back({run, &job});
    }
  }
  std::ranges::stable_sort(jobs, std::greater(), start_of);
  return jobs;
}

// Keeps the groups in the order of their first members.
template <typename Member>
class OrderedGroups {
 public:
  void add(const std::string& key, const Member& member) {
    const auto [place, is_new] = places_.try_emplace(key, groups_.size());
    if (is_new) groups_.emplace_back();
    groups_[place->second].push_back(member);
  }
  std::vector<std::vector<Member>> take() { return std::move(groups_); }

 private:
  std::unordered_map<std::string, std::size_t> places_;
  std::vector<std::vector<Member>> groups_;
};

// One exception in one run.
struct Sighting {
  const ListedRun* run = nullptr;
  const RunException* exception = nullptr;
  const RunJob* job = nullptr;  // null if the summary lacks it
  std::int64_t count = 0;
};

std::map<std::string, Sighting> sightings_in(const ListedRun& run, const RunFilter& filter) {
  std::map<std::string, Sighting> by_signature;
  for (const RunException& exception : run.summary.exceptions) {
    const auto found = std::ranges::find(run.summary.jobs, exception.job, &RunJob::id);
    const RunJob* const job = found != run.summary.jobs.end() ? &*found : nullptr;
    const bool is_of_the_job = job != nullptr ? filter.matches(*job) : filter.job.empty();
    if (!is_of_the_job || !filter.matches(exception)) continue;
    by_signature.try_emplace(exception.signature(), Sighting{&run, &exception, job})
        .first->second.count += exception.count;
  }
  return by_signature;
}

json::object exception_row(const std::vector<Sighting>& sightings) {
  const Sighting& latest = sightings.front();
  std::int64_t count = 0;
  std::int64_t first_seen_ms = latest.run->summary.started_ms;
  json::array latest_runs;
  for (const Sighting& one : sightings) {
    count += one.count;
    first_seen_ms = std::min(first_seen_ms, one.run->summary.started_ms);
    if (latest_runs.size() == kLatestRunsOfAnException) continue;
    latest_runs.push_back(
        json::object{{"run", one.run->name},
                     {"job", text_or_null(one.exception->job)},
                     {"job_name", one.job != nullptr ? Json(one.job->name) : Json()},
                     {"outcome", name_of(one.run->summary.outcome)},
                     {"last_seen_ms", time_or_null(one.run->summary.last_seen_ms)},
                     {"count", one.count}});
  }
  json::object row = part_json(*latest.exception);
  row.erase("job");
  row["runs"] = std::ssize(sightings);
  row["count"] = count;
  row["first_seen_ms"] = time_or_null(first_seen_ms);
  row["last_seen_ms"] = time_or_null(latest.run->summary.last_seen_ms);
  row["latest_runs"] = std::move(latest_runs);
  return row;
}

}  // namespace

json::object run_json(const ListedRun& run) {
  json::object row = {
      {"name", run.name}, {"url", run.url}, {"path", run.is_file ? Json(run.url) : Json()}};
  add_json_fields(row, run.summary);
  row["size_bytes"] = run.size_bytes;
  if (run.summary.state == RunState::Unreadable) {
    row["error"] = run.summary.cause;
    row["tasks"] = row["failed_tasks"] = nullptr;
  }
  visit_lists(run.summary, [&](std::string_view name, const auto& list, std::size_t, std::int64_t) {
    json::array& parts = row[name].emplace_array();
    for (const auto& part : list) parts.push_back(part_json(part));
  });
  return row;
}

json::object list_runs(const RunList& list, const RunQuery& query) {
  const RunFilter& filter = query.filter;
  RunFilter any_outcome = filter;
  any_outcome.outcomes.clear();
  Runs runs = matching_runs(list, any_outcome);
  json::object outcomes;
  for (const std::string_view name : kRunOutcomeNames) {
    outcomes[name] = std::ranges::count(
        runs, name, [](const ListedRun* run) { return name_of(run->summary.outcome); });
  }
  const RunFilter by_outcome{.outcomes = filter.outcomes};
  std::erase_if(runs, [&](const ListedRun* run) { return !by_outcome.matches(*run); });
  json::object answer =
      answer_with(list, query, runs, [](const ListedRun* run) { return run_json(*run); });
  answer["outcomes"] = std::move(outcomes);
  if (!filter.job.empty())
    warn_of_gaps(list, query.filter, &RunSummary::jobs_left_out, "jobs", answer);
  if (!filter.findings.empty())
    warn_of_gaps(list, query.filter, &RunSummary::findings_left_out, "findings", answer);
  if (!filter.exception.empty()) warn_of_missing_exceptions(list, query.filter, answer);
  return answer;
}

json::object list_exceptions(const RunList& list, const RunQuery& query) {
  OrderedGroups<Sighting> by_signature;
  for (const ListedRun* run : matching_runs(list, query.filter)) {
    for (const auto& [signature, sighting] : sightings_in(*run, query.filter))
      by_signature.add(signature, sighting);
  }
  auto groups = by_signature.take();
  std::ranges::stable_sort(groups, std::greater(), std::ranges::size);
  json::object answer = answer_with(list, query, groups, exception_row);
  warn_of_missing_exceptions(list, query.filter, answer);
  return answer;
}

json::object list_jobs(const RunList& list, const RunQuery& query) {
  OrderedGroups<JobOfRun> by_name;
  for (const JobOfRun& one : matching_jobs(list, query.filter)) by_name.add(one.job->name, one);
  const GoodJobs good_jobs(list);
  json::object answer =
      answer_with(list, query, by_name.take(), [&](const std::vector<JobOfRun>& jobs) {
        const auto has_failed = [](const JobOfRun& one) { return one.job->status == "FAILED"; };
        return json::object{{"name", jobs.front().job->name},
                            {"runs", std::ssize(jobs)},
                            {"succeeded", std::ranges::count_if(jobs, is_good)},
                            {"failed", std::ranges::count_if(jobs, has_failed)},
                            {"median_duration_ms", value_or_null(median_duration(jobs))},
                            {"latest", job_run_json(jobs.front(), good_jobs)}};
      });
  warn_of_gaps(list, query.filter, &RunSummary::jobs_left_out, "jobs", answer);
  return answer;
}

json::object list_job_runs(const RunList& list, const RunQuery& query) {
  const GoodJobs good_jobs(list);
  json::object answer =
      answer_with(list, query, matching_jobs(list, query.filter),
                  [&](const JobOfRun& one) { return job_run_json(one, good_jobs); });
  warn_of_gaps(list, query.filter, &RunSummary::jobs_left_out, "jobs", answer);
  return answer;
}

Result<JobOfRun> find_job(const ListedRun& run, std::string_view job) {
  for (const RunJob& one : run.summary.jobs) {
    if (job.empty() || one.submission_id == job || one.job_id == job) return JobOfRun{&run, &one};
  }
  for (const RunJob& one : run.summary.jobs) {
    if (one.name == job) return JobOfRun{&run, &one};
  }
  return fail(ErrorKind::NotFound, "the summary of run {} has no job{}.", run.name,
              job.empty() ? "" : " " + quote(job));
}

Result<JobOfRun> last_good_run(const RunList& list, const RunJob& job) {
  const GoodJobs good_jobs(list);
  if (const auto earlier = good_jobs.before(job); !earlier.empty()) return earlier.front();
  return fail(ErrorKind::NotFound, "{} has no earlier run of the job {} that succeeded.{}{}",
              list.archive, quote(job.name), list.why_partial.empty() ? "" : " ", list.why_partial);
}

}  // namespace rayscope
