#include "libraries/train/train_logs.h"

#include <re2/re2.h>

#include "base/text.h"
#include "libraries/report_history.h"
#include "libraries/train/python_repr.h"
#include "model/traceback.h"

namespace rayscope {
namespace {

constexpr std::size_t kAttemptsKept = 10;
constexpr std::size_t kFailedRanksKept = 32;
constexpr std::size_t kStepTimesKept = 15;

struct TrainEntry {
  Json fields;
  std::string message;
  std::string actor_id;
  std::int64_t time_ms = 0;
};

// Visits the entries that have one of these words. The rest, such as all that users print, is not
// even parsed.
void visit_train_entries(std::string_view lines, const std::vector<std::string_view>& words,
                         const std::function<void(const TrainEntry&)>& visit) {
  for (const std::string_view line : split(lines, '\n')) {
    if (std::ranges::none_of(words,
                             [&](auto word) { return line.find(word) != std::string_view::npos; }))
      continue;
    Result<Json> fields = parse_json(line);
    if (!fields) continue;
    TrainEntry entry{*std::move(fields)};
    entry.message = text_of(member(entry.fields, "message"));
    entry.actor_id = text_of(member(entry.fields, "actor_id"));
    entry.time_ms = integer_of(member(entry.fields, "timestamp_ns")).value_or(0) / 1'000'000;
    if (!entry.actor_id.empty()) visit(entry);
  }
}

boost::json::array& array_at(boost::json::object& object, std::string_view key) {
  Json& value = object[key];
  return value.is_array() ? value.as_array() : value.emplace_array();
}

void append_bounded(boost::json::array& array, Json value, std::size_t kept) {
  array.push_back(std::move(value));
  if (array.size() > kept) array.erase(array.begin());
}

boost::json::array ranks_in(const std::string& message) {
  static const RE2 kRank(R"(\(ip=([^,]*), pid=(\d+)\) world_rank=(\d+))");
  boost::json::array ranks;
  re2::StringPiece rest(message);
  std::string ip;
  for (std::int64_t pid = 0, rank = 0; RE2::FindAndConsume(&rest, kRank, &ip, &pid, &rank);)
    ranks.push_back({{"rank", rank}, {"pid", pid}, {"ip", ip}});
  return ranks;
}

// A worker that died has no exception, and its snippet is mostly a description of the worker.
std::string cause_in_snippet(std::string_view snippet) {
  static const RE2 kDeath(R"(The actor is dead because (.*?\.)(?: |\n|$))");
  if (!snippet.starts_with("A worker health check failed")) return kept_error(snippet);
  std::string death;
  return RE2::PartialMatch({snippet.data(), snippet.size()}, kDeath, &death)
             ? "Its actor died, because " + shortened(death)
             : "It stopped answering its controller.";
}

// "[Rank 1 Error Snippet]:" or "[Rank 0,2 Error Snippet]:" comes before each error.
boost::json::object errors_by_rank(const std::string& message) {
  static const RE2 kHeading(R"(\n\[Rank ([\d, ]+)(?: Error Snippet)?\]:?\n)");
  boost::json::object errors;
  re2::StringPiece rest(message);
  for (std::string ranks; RE2::FindAndConsume(&rest, kHeading, &ranks);) {
    const std::string_view text(rest.data(), rest.size());
    const std::string cause = cause_in_snippet(text.substr(0, text.find("\n[Rank ")));
    for (const std::string_view rank : split(ranks, ',')) {
      if (errors.size() < kFailedRanksKept) errors[trim(rank)] = cause;
    }
  }
  return errors;
}

}  // namespace

void read_train_controller_log(std::string_view lines, RecordBook& records) {
  static const RE2 kAttempt(R"(^Attempting to start training worker group of size (\d+))");
  constexpr std::string_view kDecision = "[FailurePolicy] ";
  visit_train_entries(lines, {"\"run_name\""}, [&](const TrainEntry& entry) {
    boost::json::object& run = records.edit(std::string(kRunRecord) + entry.actor_id);
    run["name"] = member(entry.fields, "run_name");
    run["job_id"] = member(entry.fields, "job_id");
    run.emplace("start_ms", entry.time_ms);
    boost::json::array& attempts = array_at(run, "attempts");
    if (std::int64_t size = 0; RE2::PartialMatch(entry.message, kAttempt, &size)) {
      const std::int64_t before =
          attempts.empty() ? 0 : integer_of(member(attempts.back(), "number")).value_or(0);
      append_bounded(attempts, {{"number", before + 1}, {"workers", size}}, kAttemptsKept);
    }
    if (attempts.empty() && entry.message.starts_with(kDecision))
      attempts.push_back({{"number", 1}, {"workers", nullptr}});
    if (attempts.empty()) return;
    boost::json::object& attempt = attempts.back().as_object();
    if (entry.message.starts_with("Started training worker group")) {
      attempt["ranks"] = ranks_in(entry.message);
      attempt["start_ms"] = entry.time_ms;
    } else if (entry.message.starts_with(kDecision) && !attempt.contains("failed_ms")) {
      const std::size_t error = entry.message.find("\nError: ");
      attempt["failed_ms"] = entry.time_ms;
      attempt["is_final"] = entry.message.substr(kDecision.size()).starts_with("RAISE");
      attempt["rank_errors"] = errors_by_rank(entry.message);
      if (members(attempt["rank_errors"]).empty()) {
        std::string text = entry.message.substr(error == std::string::npos ? 0 : error + 8);
        attempt["error"] = kept_error(
            text.starts_with("Training failed due to") ? text.substr(text.find('\n') + 1) : text);
      }
      run["failures"] = integer_of(run["failures"]).value_or(0) + 1;
    }
  });
}

void read_rank_log(std::string_view lines, RecordBook& records) {
  static const RE2 kReport(
      R"((?s)^Reporting training result (\d+): \w+\(checkpoint=(None|.*?path=(.*?)\)), metrics=(.*))");
  constexpr std::string_view kRaised = "Error in training function:";
  visit_train_entries(lines, {"Reporting training result ", kRaised}, [&](const TrainEntry& entry) {
    std::int64_t step = 0;
    std::string checkpoint;
    std::string metrics;
    const bool is_report =
        RE2::PartialMatch(entry.message, kReport, &step, nullptr, &checkpoint, &metrics);
    if (!is_report && !entry.message.starts_with(kRaised)) return;
    boost::json::object& rank = records.edit(std::string(kRankRecord) + entry.actor_id);
    if (!is_report) {
      rank["error"] = kept_error(entry.message.substr(kRaised.size()));
      rank["error_ms"] = entry.time_ms;
      return;
    }
    if (const auto before = integer_of(rank["step"]); before && *before < step) {
      const std::int64_t taken_ms = entry.time_ms - integer_of(rank["report_ms"]).value_or(0);
      append_bounded(array_at(rank, "step_times"), taken_ms / (step - *before), kStepTimesKept);
    }
    rank["step"] = step;
    rank["report_ms"] = entry.time_ms;
    boost::json::object reported = parse_dict_repr(metrics);
    add_to_history(rank, step, entry.time_ms, reported);
    rank["metrics"] = std::move(reported);
    if (checkpoint.empty()) return;
    rank["checkpoint"] = checkpoint;
    rank["checkpoint_ms"] = entry.time_ms;
  });
}

}  // namespace rayscope
