// Fuzz targets for the summaries of runs, which anyone who can write to an archive may have
// written.

#include "archive/runs/job_name.h"
#include "archive/runs/run_fields.h"
#include "archive/runs/run_index.h"
#include "archive/runs/run_questions.h"
#include "base/text.h"
#include "fuzz/targets.h"

namespace rayscope::fuzz {
namespace {

constexpr const char* kSummarySeed = R"({"rayscope_run":1,"session_name":"s","state":"ENDED",
"outcome":"FAILED","cause":"Job a failed.","started_ms":1,"last_seen_ms":9,"tasks":3,
"upload":{"size_bytes":5,"last_segment":2,"is_finished":true},
"jobs":[{"name":"t.py","submission_id":"a","status":"FAILED","start_ms":5,"end_ms":9},
{"name":"t.py","job_id":"01","status":"SUCCEEDED","start_ms":1,"end_ms":4}],
"findings":[{"code":"job-failed","severity":"error","summary":"é","job":"a"}],
"exceptions":[{"type":"KeyError","site":"t.py:1 in f","job":"a","count":2}]})";

void ask_across(const RunList& list, const RunQuery& query) {
  for (const auto question : {list_runs, list_exceptions, list_jobs, list_job_runs})
    require(parse_json(to_json(question(list, query))).has_value(), "an answer is JSON");
}

std::shared_ptr<const ListedRun> run_with(RunSummary summary) {
  return std::make_shared<ListedRun>(
      ListedRun{.name = "run", .url = "/a/run", .summary = std::move(summary)});
}

void run_summary(std::string_view input) {
  const Result<RunSummary> summary = parse_stored_summary(input);
  if (!summary) return;
  const std::string stored = to_stored_summary(*summary);
  const Result<RunSummary> again = parse_stored_summary(stored);
  require(again && to_stored_summary(*again) == stored, "what was read can be stored and read");
  visit_texts(*summary, [](const std::string& text) {
    require(text.size() <= kLongestText && valid_utf8(text) == text, "a text is short UTF-8");
  });
  const auto run = run_with(*summary);
  const RunIndex index = decode_run_index(encode_run_index({{run->url, {"1", run}}}));
  require(index.size() == 1 && to_stored_summary(index.at(run->url).run->summary) == stored,
          "the index keeps all of it");
  ask_across({.runs = {run, run}}, {});
}

void run_index(std::string_view input) {
  RunList list;
  for (const auto& [url, entry] : decode_run_index(encode_run_index({}).append(input)))
    list.runs.push_back(entry.run);
  ask_across(list, {});
}

void run_filter(std::string_view input) {
  require(job_name(input, {}, "").size() <= kLongestName, "a job's name is short");
  const auto target = parse_target(input);
  const auto filter = target ? parse_run_filter(target->query) : target.error();
  if (filter) ask_across({.runs = {run_with(*parse_stored_summary(kSummarySeed))}}, {*filter});
}

}  // namespace

std::vector<Target> run_targets() {
  const auto run = run_with(*parse_stored_summary(kSummarySeed));
  const std::string index = encode_run_index({{run->url, {"1", run}}});
  return {{"run_summary", run_summary, {kSummarySeed, R"({"rayscope_run":2})"}},
          {"run_index", run_index, {index.substr(encode_run_index({}).size())}},
          {"run_filter",
           run_filter,
           {"/?outcome=failed,running&state=cut-off&since=12h&until=03:00&job=t.py",
            "/?finding=job-failed&exception=KeyError+at+t.py+in+f&text=x",
            "A=1 /bin/python3 -X dev -m a.b --day 2027-01-01"}}};
}

}  // namespace rayscope::fuzz
