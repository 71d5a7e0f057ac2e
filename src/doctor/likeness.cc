#include "doctor/likeness.h"

#include <re2/re2.h>

#include "base/text.h"

namespace rayscope {
namespace {

// A column with more values than this says little, and would make a long filter.
constexpr std::size_t kMostValuesInAFilter = 5;

std::string equality_filter(std::string_view column, const std::set<std::string>& values) {
  static const RE2 kPlain(R"([\w.]+)");
  // A list is either quoted throughout, or not at all.
  const bool is_plain = std::ranges::all_of(
      values, [](const std::string& value) { return RE2::FullMatch(value, kPlain); });
  std::vector<std::string> texts;
  for (const std::string& value : values)
    texts.push_back(is_plain ? value : fmt::format(R"("{}")", replace_all(value, "\"", "\"\"")));
  return fmt::format("{}={}", column, join(texts, ","));
}

}  // namespace

void Likeness::add(const TaskFact& task) {
  const bool has_failed = task.state == "FAILED";
  const bool has_raised = !task.raised.type.empty() && !task.has_error_from_log;
  // Where a task ran tells only about the failures that are not its own doing.
  const bool was_hit = has_failed && task.error_type != "TASK_EXECUTION_EXCEPTION";
  count_ += task.count;
  note("job_id", task.job_id);
  note("name", task.name);
  note("last_state", task.state);
  note("error_type", has_raised ? "" : task.error_type);
  note("exception_type", has_raised ? task.raised.type : "");
  note("exception_site", has_raised ? task.raised.place : "");
  note("node_id", was_hit ? task.node_id : "");
  note("actor_id", was_hit || !has_failed ? task.actor_id : "");
  note("retried", task.retry != Retry::None ? "true" : "");
}

void Likeness::add(const ActorFact& actor) {
  ++count_;
  note("job_id", actor.job_id);
  note("class_name", actor.class_name);
  note("last_state", actor.state);
  note("node_id", actor.node_id);
}

void Likeness::add(const Likeness& other) {
  count_ += other.count_;
  for (const auto& [column, values] : other.values_) {
    for (const std::string& value : values) note(column, value);
  }
}

void Likeness::note(std::string_view column, const std::string& value) {
  std::set<std::string>& values = values_[column];
  if (values.size() <= kMostValuesInAFilter) values.insert(value);
}

std::vector<std::string> Likeness::filters() const {
  std::vector<std::string> filters;
  for (const auto& [column, values] : values_) {
    // An empty value stands for one that is unknown, or that does not matter.
    if (count_ < 2 || values.size() > kMostValuesInAFilter || values.contains("")) continue;
    filters.push_back(equality_filter(column, values));
  }
  return filters;
}

}  // namespace rayscope
