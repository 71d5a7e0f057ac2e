#pragma once

#include "archive/runs/run_summary.h"

// The fields of a summary and their bounds, listed once for its stored form, the index and the API.

namespace rayscope {

inline constexpr std::size_t kMostJobs = 50;
inline constexpr std::size_t kMostFindings = 20;
inline constexpr std::size_t kMostExceptions = 20;
inline constexpr std::size_t kLongestName = 200;
inline constexpr std::size_t kLongestText = 400;
// Above all real times and counts, and low enough for sums over any archive.
inline constexpr std::int64_t kLargestNumber = 1LL << 44U;

// The number of a segment is above any time, and is never added up.
inline std::int64_t largest_value_of(std::string_view field) {
  return field == "last_segment" ? INT64_MAX : kLargestNumber;
}
inline constexpr std::size_t kLargestSummaryBytes = 1U << 20U;

// Valid UTF-8 of at most `most` bytes, which ends in "…" if it was cut.
std::string cut_text(std::string_view text, std::size_t most);

template <typename T, typename Plain>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Plain>;

// Each calls `visit(name, field)` for every field that is not a list.

void visit_fields(MaybeConst<RunJob> auto& job, const auto& visit) {
  visit("name", job.name);
  visit("job_id", job.job_id);
  visit("submission_id", job.submission_id);
  visit("entrypoint", job.entrypoint);
  visit("status", job.status);
  visit("message", job.message);
  visit("start_ms", job.start_ms);
  visit("end_ms", job.end_ms);
  visit("tasks", job.tasks);
  visit("failed_tasks", job.failed_tasks);
}

void visit_fields(MaybeConst<RunFinding> auto& finding, const auto& visit) {
  visit("code", finding.code);
  visit("severity", finding.severity);
  visit("summary", finding.summary);
  visit("job", finding.job);
}

void visit_fields(MaybeConst<RunException> auto& exception, const auto& visit) {
  visit("type", exception.type);
  visit("site", exception.site);
  visit("function", exception.function);
  visit("message", exception.message);
  visit("job", exception.job);
  visit("count", exception.count);
}

void visit_fields(MaybeConst<UploadProgress> auto& upload, const auto& visit) {
  visit("size_bytes", upload.size_bytes);
  visit("last_segment", upload.last_segment);
  visit("is_finished", upload.is_finished);
}

// Without `upload`.
void visit_fields(MaybeConst<RunSummary> auto& summary, const auto& visit) {
  visit("session_name", summary.session_name);
  visit("ray_version", summary.ray_version);
  visit("state", summary.state);
  visit("outcome", summary.outcome);
  visit("cause", summary.cause);
  visit("started_ms", summary.started_ms);
  visit("last_seen_ms", summary.last_seen_ms);
  visit("tasks", summary.tasks);
  visit("failed_tasks", summary.failed_tasks);
  visit("jobs_left_out", summary.jobs_left_out);
  visit("findings_left_out", summary.findings_left_out);
  visit("exceptions_left_out", summary.exceptions_left_out);
  visit("failures_not_read", summary.failures_not_read);
}

// Calls `visit(name, list, most, left_out)`.
void visit_lists(MaybeConst<RunSummary> auto& summary, const auto& visit) {
  visit("jobs", summary.jobs, kMostJobs, summary.jobs_left_out);
  visit("findings", summary.findings, kMostFindings, summary.findings_left_out);
  visit("exceptions", summary.exceptions, kMostExceptions, summary.exceptions_left_out);
}

// Calls `visit(text)` for every text, in the lists too.
void visit_texts(MaybeConst<RunSummary> auto& summary, const auto& visit) {
  const auto if_text = [&]<typename Field>(std::string_view, Field& field) {
    if constexpr (MaybeConst<Field, std::string>) visit(field);
  };
  visit_fields(summary, if_text);
  visit_lists(summary, [&](std::string_view, auto& list, std::size_t, std::int64_t) {
    for (auto& part : list) visit_fields(part, if_text);
  });
}

constexpr const auto& names_of(RunState) {
  return kRunStateNames;
}
constexpr const auto& names_of(RunOutcome) {
  return kRunOutcomeNames;
}

template <typename Enum>
std::optional<Enum> value_named(std::string_view name) {
  const auto& names = names_of(Enum());
  const auto* const found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

// Cuts its lists and texts to their bounds, and counts what is left out.
void keep_within_bounds(RunSummary& summary);

}  // namespace rayscope
