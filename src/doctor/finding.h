#pragma once

#include "doctor/likeness.h"
#include "doctor/snapshot.h"

namespace rayscope {

enum class Severity : std::uint8_t { Info, Warning, Error };

inline constexpr std::array<std::string_view, 3> kSeverityNames = {"info", "warning", "error"};

inline std::string_view name_of(Severity severity) {
  return kSeverityNames.at(static_cast<std::size_t>(severity));
}

struct StackExcerpt {
  std::string title;
  std::vector<std::string> frames;  // the user's first
};

struct Finding {
  std::string code;
  Severity severity = Severity::Warning;
  std::string summary;  // the cause, in one sentence
  std::vector<Subject> subjects;
  std::vector<std::string> evidence;
  std::string remedy;
  std::set<std::string> jobs;  // empty if it concerns the whole cluster
  std::int64_t weight = 1;     // orders findings of one severity
  // With the code, it tells this problem from others for as long as it lasts. diagnose() derives
  // it from the first subject if the rule leaves it empty.
  std::string identity;
  std::vector<StackExcerpt> stacks;
  std::int64_t others_alike = 0;
  // Every task that it explains. These point into the snapshot, so diagnose() clears them.
  std::vector<const TaskFact*> explained_tasks;
  Likeness tasks;  // diagnose() takes it from explained_tasks
  Likeness actors;

  // Adds a subject and its job. Only the first few subjects of each kind are kept.
  void add(Subject subject, const std::string& job_id = "");
  void add(const TaskFact& task) {
    add(Subject{"task", task.id, task.name}, task.job_id);
    explained_tasks.push_back(&task);
    for (const Subject& subject : task.role.subjects) add(subject);
  }
  void add(const ActorFact& actor) {
    add(Subject{"actor", actor.id, actor.name.empty() ? actor.class_name : actor.name},
        actor.job_id);
    actors.add(actor);
    for (const Subject& subject : actor.role.subjects) add(subject);
  }
  void add(const GroupFact& group) {
    add(Subject{"placement_group", group.id, group.name}, group.job_id);
  }
  void add(const NodeFact& node) { add(Subject{"node", node.id, node.ip}); }
  void add(const JobFact& job) {
    add(Subject{"job", job.name(), job.entrypoint}, job.id.empty() ? job.submission_id : job.id);
  }
};

using Findings = std::vector<Finding>;

// Findings with one identity become the worst of them, with the subjects of all.
void add_or_merge(Findings& findings, Finding finding);

// These name a subject for use in a sentence: "actor Trainer 'rank-0' (09ab1795)".
std::string mention(const TaskFact& task);
std::string mention(const ActorFact& actor);
std::string mention(const GroupFact& group);
std::string mention(const NodeFact& node);
std::string mention_node(const Snapshot& snapshot, const std::string& node_id);
std::string capitalized(std::string_view sentence);
// "1 task", "12,000 tasks"
std::string count_of(std::int64_t count, std::string_view noun);
std::string time_between(std::int64_t from_ms, std::int64_t to_ms);
// "5m ago", or in a recording, "5m before the recording's end".
std::string how_long_ago(const Snapshot& snapshot, std::int64_t time_ms);
// Lists the few most frequent names: "3 of f, 1 of g".
std::string most_frequent(const std::map<std::string, std::int64_t>& counts,
                          std::string_view link = "of");

// Returns Info if the problem last happened over ten minutes ago, or if its job has ended and
// either did not fail or was followed by another. Otherwise it returns `severity`.
Severity downgrade_if_old(Severity severity, const Snapshot& snapshot, std::int64_t last_ms,
                          std::string_view job_id = "");

}  // namespace rayscope
