#include "doctor/history/past_checks.h"

#include "base/text.h"
#include "base/units.h"
#include "doctor/finding_json.h"
#include "doctor/history/episodes.h"

namespace rayscope {
namespace {

// How long a check speaks for. On a very large cluster the next may come later than this.
constexpr std::int64_t kCheckHoldsMs = 60'000;
constexpr std::size_t kMaxEpisodes = 5000;

std::optional<CheckRun> latest_run(StateView& view, const Selection& runs) {
  const Records found = view.newest(runs, {"first_ms", "last_ms", "unchecked"}, 1);
  if (found.empty()) return std::nullopt;
  CheckRun run{found[0].integer("first_ms"), found[0].integer("last_ms")};
  const Json unchecked = found[0].json("unchecked");
  for (const Json& gap : elements(unchecked))
    run.unchecked.emplace_back(text_of(member(gap, "code")), text_of(member(gap, "reason")));
  return run;
}

void restore_report(StateView& view, std::int64_t time_ms, Episode& episode) {
  if (episode.last_found_ms <= time_ms) return;
  const Selection reports = Selection{&spec_of(Resource::FindingReports)}
                                .where("finding_id", Operator::Equal, episode.id)
                                .where("time_ms", Operator::LessOrEqual, time_ms);
  for (const Record& report : view.newest(
           reports, {"time_ms", "severity", "summary", "subjects", "evidence", "stacks", "remedy"},
           1)) {
    read_finding_columns(report, episode.finding);
    episode.last_found_ms = report.integer("time_ms");
  }
}

Findings findings_between(StateView& view, const TimeSpan& span) {
  const auto begun = [&](bool live) {
    return with_liveness(Resource::Findings, live)
        .where("start_time_ms", Operator::LessOrEqual, span.last_ms);
  };
  std::vector<Episode> episodes = read_episodes(view, begun(true), kMaxEpisodes);
  std::ranges::move(
      read_episodes(view, begun(false).where("end_time_ms", Operator::Greater, span.first_ms),
                    kMaxEpisodes),
      std::back_inserter(episodes));
  std::erase_if(episodes, [&](const Episode& episode) {
    return episode.missing_since_ms != 0 && episode.missing_since_ms <= span.first_ms;
  });
  for (Episode& episode : episodes) restore_report(view, span.last_ms, episode);
  std::ranges::sort(episodes, {}, [](const Episode& episode) {
    return std::pair(-static_cast<int>(episode.finding.severity), episode.start_ms);
  });
  Findings findings;
  std::set<std::string> shown;
  for (Episode& episode : episodes) {
    if (!shown.insert(episode.finding.identity).second) continue;
    episode.finding.evidence.push_back(fmt::format(
        "This is as of {}. It was first found at {}{}.", format_local_time(episode.last_found_ms),
        format_local_time(episode.start_ms),
        episode.end_ms != 0 ? ", and was over at " + format_local_time(episode.end_ms) : ""));
    findings.push_back(std::move(episode.finding));
  }
  return findings;
}

Error no_check_near(StateView& view, std::int64_t time_ms) {
  const Selection runs{&spec_of(Resource::Checks)};
  const Records first = view.oldest(runs, {"first_ms"}, 1);
  const std::optional<CheckRun> last = latest_run(view, runs);
  if (!last)
    return Error{ErrorKind::NotFound,
                 "no checks are kept here. A server makes them, and its recording has them."};
  return fail(ErrorKind::NotFound,
              "no check was made at {}. The first is from {}, and the last from {}.",
              format_local_time(time_ms), format_local_time(first[0].integer("first_ms")),
              format_local_time(last->last_ms));
}

}  // namespace

Row check_row(const CheckRun& run) {
  JsonWriter unchecked;
  write_unchecked(unchecked, run.unchecked);
  return RowBuilder(Resource::Checks)
      .time("first_ms", run.first_ms)
      .time("last_ms", run.last_ms)
      .set("unchecked", unchecked.take())
      .take();
}

Result<PastDiagnosis> diagnosis_at(StateService& state, std::string_view time, Deadline deadline) {
  Result<PastDiagnosis> past = invalid(
      "{} is not a time. Give one such as 03:12, 2026-01-31 03:12:30 or '2h ago'.", quote(time));
  TRY(state.read(deadline, [&](StateView& view) {
    const std::optional<TimeSpan> span = parse_time_span(time, unix_ms(), view.now_ms());
    if (!span) return;
    const std::optional<CheckRun> run =
        latest_run(view, Selection{&spec_of(Resource::Checks)}.where(
                             "first_ms", Operator::LessOrEqual, span->last_ms));
    if (!run || run->last_ms + kCheckHoldsMs < span->first_ms) {
      past = no_check_near(view, span->first_ms);
      return;
    }
    past = PastDiagnosis{span->first_ms, {findings_between(view, *span), run->unchecked}};
  }));
  return past;
}

Result<std::optional<PastDiagnosis>> latest_diagnosis(StateService& state, Deadline deadline) {
  std::optional<PastDiagnosis> latest;
  TRY(state.read(deadline, [&](StateView& view) {
    if (const auto run = latest_run(view, {&spec_of(Resource::Checks)}))
      latest = {run->last_ms,
                {findings_between(view, {run->last_ms, run->last_ms}), run->unchecked}};
  }));
  return latest;
}

}  // namespace rayscope
