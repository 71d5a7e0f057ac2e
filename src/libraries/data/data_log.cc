#include "libraries/data/data_log.h"

#include <re2/re2.h>

#include "base/text.h"
#include "base/units.h"
#include "libraries/session_files.h"

namespace rayscope {
namespace {

constexpr std::size_t kMaxPending = 16;
constexpr std::size_t kMaxOperators = 1000;
constexpr std::size_t kTimeLength = std::string_view("2026-01-31 08:30:15").size();

bool begins_data_entry(std::string_view line) {
  return line.size() > kTimeLength + 4 && line[kTimeLength] == ',' && line[kTimeLength + 4] == '\t';
}

// "InputDataBuffer[Input] -> TaskPoolMapOperator[Read->Map(f)]" gives both names, and the
// positions of the shuffles.
boost::json::object read_plan(std::string_view plan) {
  static const RE2 kOperator(R"((\w+)\[(.*?)\](?: -> |, |$))");
  re2::StringPiece rest(plan.data(), plan.size());
  boost::json::array names;
  boost::json::array shuffles;
  for (std::string kind, name;
       names.size() < kMaxOperators && RE2::Consume(&rest, kOperator, &kind, &name);) {
    if (kind == "AllToAllOperator") shuffles.emplace_back(std::ssize(names));
    names.emplace_back(valid_utf8(name));
  }
  return {{"operators", std::move(names)}, {"shuffles", std::move(shuffles)}};
}

std::string dataset_key(const std::string& id) {
  return std::string(kDatasetRecord) + valid_utf8(id);
}

void remember(std::deque<std::string>& pending, const std::string& id) {
  pending.push_back(id);
  if (pending.size() > kMaxPending) pending.pop_front();
}

}  // namespace

bool is_write(std::string_view operator_name) {
  return operator_name == "Write" || operator_name.ends_with("->Write");
}

void DataLogReader::read(std::string_view lines, const LogZone& zone, RecordBook& records) {
  for (const std::string_view entry : split_entries(lines, begins_data_entry)) {
    const std::size_t dashes = entry.find(" -- ");
    if (dashes != std::string_view::npos && !entry.substr(kTimeLength + 5).starts_with("DEBUG"))
      read_entry(entry.substr(0, kTimeLength), zone, entry.substr(dashes + 4), records);
  }
}

void DataLogReader::read_entry(std::string_view time, const LogZone& zone, std::string_view message,
                               RecordBook& records) {
  static const RE2 kPlan("^Execution plan of Dataset (.+?): (.*)");
  static const RE2 kRaised(
      R"re(^An exception was raised from a task of operator "(.*)"\. Dataset execution will)re");
  static const RE2 kEnd(R"(Dataset (.+) execution (?:failed|finished in ([\d.]+) seconds))");
  static const RE2 kWritten(R"(^Data sink .* finished\. (\d+) rows)");
  const std::string line(message.substr(0, message.find('\n')));
  const std::string_view traceback = message.substr(line.size());
  std::string id;
  std::string detail;
  if (RE2::PartialMatch(line, kPlan, &id, &detail)) {
    (records.edit(dataset_key(id)) = read_plan(detail))["start_ms"] = zone.to_unix_ms(time);
  } else if (RE2::PartialMatch(line, kRaised, &detail)) {
    if (errors_by_operator_.size() == kMaxPending) errors_by_operator_.clear();
    errors_by_operator_[valid_utf8(detail)] = kept_error(traceback);
  } else if (RE2::PartialMatch(line, kEnd, &id, &detail)) {
    boost::json::object& record = records.edit(dataset_key(id));
    record["end_ms"] = zone.to_unix_ms(time);
    record["outcome"] = detail.empty() ? "FAILED" : "FINISHED";
    if (detail.empty()) return note_failure(id, records);
    record["seconds"] = parse_double(detail).value_or(0);
    const boost::json::array& operators = elements(record["operators"]);
    if (!operators.empty() && is_write(text_of(operators.back()))) remember(finished_writes_, id);
  } else if (RE2::PartialMatch(line, kWritten, &detail) && !finished_writes_.empty()) {
    // With two writes waiting for their counts, either could be meant.
    if (finished_writes_.size() == 1)
      records.edit(dataset_key(finished_writes_.front()))["written_rows"] =
          parse_int(detail).value_or(0);
    finished_writes_.clear();
  } else if (line.starts_with("Full stack trace")) {
    const auto owner = std::ranges::find_if(failed_without_error_, [&](const std::string& failed) {
      return traceback.find(text_of(member(records.get(dataset_key(failed)), "failed_operator"))) !=
             std::string_view::npos;
    });
    if (owner == failed_without_error_.end()) return;
    records.edit(dataset_key(*owner))["error"] = kept_error(traceback);
    failed_without_error_.erase(owner);
  }
}

void DataLogReader::note_failure(const std::string& id, RecordBook& records) {
  boost::json::object& record = records.edit(dataset_key(id));
  const Json operators = record["operators"];
  for (const Json& name : elements(operators)) {
    const auto raised = errors_by_operator_.extract(std::string(text_of(name)));
    if (raised.empty()) continue;
    record["failed_operator"] = name;
    record["error"] = raised.mapped();
    break;
  }
  if (!text_of(record["error"]).empty()) return;
  // The latest is the likeliest owner of the next traceback.
  failed_without_error_.push_front(id);
  failed_without_error_.resize(std::min(failed_without_error_.size(), kMaxPending));
}

}  // namespace rayscope
