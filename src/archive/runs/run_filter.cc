#include "archive/runs/run_filter.h"

#include <absl/strings/ascii.h>

#include "archive/runs/run_fields.h"
#include "base/text.h"
#include "base/units.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

bool has_in_any_case(std::string_view text, std::string_view part) {
  return !std::ranges::search(text, part, {}, absl::ascii_tolower, absl::ascii_tolower).empty();
}

bool is_empty_or_has(const auto& values, const auto& value) {
  return values.empty() || std::ranges::count(values, value) > 0;
}

bool mentions_text(const ListedRun& run, std::string_view part) {
  bool found = has_in_any_case(run.name, part);
  visit_texts(run.summary,
              [&](const std::string& text) { found = found || has_in_any_case(text, part); });
  return found;
}

// A key may be repeated, and each value may have commas.
std::vector<std::string_view> listed_values(const Fields& query, std::string_view key) {
  std::vector<std::string_view> values;
  for (const auto& [name, text] : query) {
    if (!equals_ignoring_case(name, key)) continue;
    if (trim(text).empty()) continue;
    for (const std::string_view value : split(text, ',')) values.push_back(trim(value));
  }
  return values;
}

template <typename Enum>
Result<std::vector<Enum>> named_values(const Fields& query, std::string_view key) {
  std::vector<Enum> values;
  for (const std::string_view typed : listed_values(query, key)) {
    const std::string name = replace_all(to_upper(typed), "-", "_");
    const std::optional<Enum> value = value_named<Enum>(name);
    if (!value)
      return invalid("no run has the {} {}. {}", key, quote(typed),
                     suggest(name, names_of(Enum())));
    values.push_back(*value);
  }
  return values;
}

Result<std::optional<TimeSpan>> time_in(const Fields& query, std::string_view key,
                                        std::int64_t now_ms) {
  const std::string_view typed = trim(find_field(query, key).value_or(""));
  if (typed.empty()) return std::optional<TimeSpan>();
  auto span = parse_time_span(typed, now_ms, now_ms);
  if (!span) span = parse_time_span(fmt::format("{} ago", typed), now_ms, now_ms);
  if (span) return span;
  return invalid("{} takes a time such as 12h, 03:00 or 2027-01-31 03:00, not {}.", key,
                 quote(typed));
}

}  // namespace

bool RunFilter::matches(const RunJob& one) const {
  return job.empty() || one.submission_id == job ||
         (one.name.starts_with(job) &&
          (one.name.size() == job.size() || one.name[job.size()] == ' '));
}

bool RunFilter::matches(const RunException& one) const {
  if (exception.empty() || has_in_any_case(one.type, exception) ||
      has_in_any_case(one.site, exception) || has_in_any_case(one.message, exception))
    return true;
  return has_in_any_case(exception, one.type) && equals_ignoring_case(one.signature(), exception);
}

bool RunFilter::matches(const ListedRun& run) const {
  const RunSummary& summary = run.summary;
  const auto any_matches = [this](const auto& parts) {
    return std::ranges::any_of(parts, [this](const auto& part) { return this->matches(part); });
  };
  const auto is_wanted = [this](const RunFinding& one) {
    return is_empty_or_has(findings, one.code);
  };
  const std::int64_t started_ms = summary.started_ms != 0 ? summary.started_ms : run.modified_ms;
  return is_empty_or_has(outcomes, summary.outcome) && is_empty_or_has(states, summary.state) &&
         (!since_ms || run.seen_ms() >= *since_ms) && (!until_ms || started_ms <= *until_ms) &&
         (job.empty() || any_matches(summary.jobs)) &&
         (findings.empty() || std::ranges::any_of(summary.findings, is_wanted)) &&
         (exception.empty() || any_matches(summary.exceptions)) &&
         (text.empty() || mentions_text(run, text));
}

Result<RunFilter> parse_run_filter(const Fields& query, std::int64_t now_ms) {
  const auto text_of_key = [&](std::string_view key) {
    return std::string(trim(find_field(query, key).value_or("")));
  };
  RunFilter filter{.job = text_of_key("job"),
                   .exception = text_of_key("exception"),
                   .text = text_of_key("text")};
  TRY_ASSIGN(filter.outcomes, named_values<RunOutcome>(query, "outcome"));
  TRY_ASSIGN(filter.states, named_values<RunState>(query, "state"));
  TRY_ASSIGN(const auto since, time_in(query, "since", now_ms));
  TRY_ASSIGN(const auto until, time_in(query, "until", now_ms));
  if (since) filter.since_ms = since->first_ms;
  if (until) filter.until_ms = until->last_ms;
  for (const std::string_view code : listed_values(query, "finding"))
    filter.findings.push_back(replace_all(to_lower(code), "_", "-"));
  TRY(check_codes({filter.findings.begin(), filter.findings.end()}));
  return filter;
}

}  // namespace rayscope
