#include "doctor/finding.h"

#include "base/text.h"
#include "base/units.h"
#include "model/short_id.h"

namespace rayscope {
namespace {

constexpr std::size_t kMaxSubjectsPerKind = 20;
constexpr std::int64_t kRecentMs = 10 * 60 * 1000;
constexpr std::size_t kNamesShown = 5;

std::string quoted_name(const std::string& name) {
  return name.empty() ? "" : " " + quote(name);
}

}  // namespace

void Finding::add(Subject subject, const std::string& job_id) {
  if (!job_id.empty()) jobs.insert(job_id);
  const auto of_its_kind =
      static_cast<std::size_t>(std::ranges::count(subjects, subject.kind, &Subject::kind));
  if (of_its_kind < kMaxSubjectsPerKind && std::ranges::count(subjects, subject) == 0)
    subjects.push_back(std::move(subject));
}

void add_or_merge(Findings& findings, Finding finding) {
  const auto alike = std::ranges::find(findings, finding.identity, &Finding::identity);
  if (alike == findings.end()) return findings.push_back(std::move(finding));
  const std::int64_t others = alike->others_alike + 1;
  if (std::pair(finding.severity, finding.weight) > std::pair(alike->severity, alike->weight))
    std::swap(*alike, finding);
  alike->others_alike = others;
  for (Subject& subject : finding.subjects) alike->add(std::move(subject));
  alike->actors.add(finding.actors);
  alike->jobs.merge(finding.jobs);
  std::ranges::copy(finding.explained_tasks, std::back_inserter(alike->explained_tasks));
}

std::string mention(const TaskFact& task) {
  if (const Role& role = task.role; !role.team.empty()) {
    return fmt::format("task {} of {}", short_id(Resource::Tasks, task.id),
                       role.title.empty() ? role.team : role.title);
  }
  return fmt::format("task {} ({})", task.name, short_id(Resource::Tasks, task.id));
}

std::string mention(const ActorFact& actor) {
  if (!actor.role.title.empty()) return actor.role.title;
  if (!actor.role.team.empty())
    return fmt::format("actor {} of {}", short_id(Resource::Actors, actor.id), actor.role.team);
  return fmt::format("actor {}{} ({})", actor.class_name, quoted_name(actor.name),
                     short_id(Resource::Actors, actor.id));
}

std::string mention(const GroupFact& group) {
  if (!group.team.empty()) return "the placement group of " + group.team;
  return fmt::format("placement group{} ({})", quoted_name(group.name),
                     short_id(Resource::PlacementGroups, group.id));
}

std::string mention(const NodeFact& node) {
  return fmt::format("node {} ({})", short_id(Resource::Nodes, node.id), node.ip);
}

std::string mention_node(const Snapshot& snapshot, const std::string& node_id) {
  const NodeFact* node = find_fact(snapshot.nodes, node_id);
  return node != nullptr ? mention(*node) : "an unknown node";
}

std::string capitalized(std::string_view sentence) {
  return to_upper(sentence.substr(0, 1))
      .append(sentence.substr(std::min<std::size_t>(1, sentence.size())));
}

std::string count_of(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun,
                     count == 1 ? "" : (noun.ends_with('s') ? "es" : "s"));
}

std::string time_between(std::int64_t from_ms, std::int64_t to_ms) {
  return format_duration(static_cast<double>(std::max<std::int64_t>(0, to_ms - from_ms)));
}

std::string how_long_ago(const Snapshot& snapshot, std::int64_t time_ms) {
  return time_between(time_ms, snapshot.now_ms) +
         (snapshot.has_ended ? " before the recording's end" : " ago");
}

std::string most_frequent(const std::map<std::string, std::int64_t>& counts,
                          std::string_view link) {
  std::vector<std::pair<std::string, std::int64_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& entry) { return entry.second; });
  std::vector<std::string> parts;
  for (const auto& [name, count] : sorted) {
    if (parts.size() == kNamesShown)
      return fmt::format("{} and {} more", join(parts, ", "), sorted.size() - kNamesShown);
    parts.push_back(fmt::format("{} {} {}", format_count(count), link, name));
  }
  return join(parts, ", ");
}

Severity downgrade_if_old(Severity severity, const Snapshot& snapshot, std::int64_t last_ms,
                          std::string_view job_id) {
  if (last_ms < snapshot.now_ms - kRecentMs) return Severity::Info;
  const JobFact* job = snapshot.job(job_id);
  // A problem after the job's end still counts, as a detached actor outlives its job.
  if (job == nullptr || job->is_live() || last_ms > job->end_ms + 5000) return severity;
  // Ray has no exit code for a driver that was started directly, so only a later job shows that
  // the user has moved on.
  const bool was_followed = snapshot.jobs.back().start_ms > job->end_ms;
  const bool went_well = !job->submission_id.empty() && job->status != "FAILED";
  return was_followed || went_well ? Severity::Info : severity;
}

}  // namespace rayscope
