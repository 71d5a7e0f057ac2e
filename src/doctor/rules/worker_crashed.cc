#include "doctor/evidence/blame.h"
#include "doctor/evidence/growth_text.h"
#include "doctor/rules.h"
#include "model/short_id.h"

namespace rayscope {
namespace {

struct Crashes {
  Victims victims;
  std::vector<const WorkerFact*> workers;
  bool was_restarted = false;
};

// Groups crashes by job, and by the function or class that was running.
std::map<std::string, Crashes> group_crashes(const Snapshot& snapshot) {
  std::map<std::string, Crashes> groups;
  std::set<std::string> workers;
  for (const auto& [worker_id, victims] : victims_by_culprit(snapshot, Cause::Crash)) {
    const ActorFact* actor = victims.actors.empty()
                                 ? find_fact(snapshot.actors, victims.tasks[0]->actor_id)
                                 : victims.actors[0];
    Crashes& group = groups[victims.job_id() +
                            (actor != nullptr ? actor->class_name : victims.tasks[0]->function)];
    std::ranges::copy(victims.tasks, std::back_inserter(group.victims.tasks));
    std::ranges::copy(victims.actors, std::back_inserter(group.victims.actors));
    group.workers.push_back(&snapshot.dead_workers.at(worker_id));
    workers.insert(worker_id);
  }
  // Also report an actor that crashed once and restarted without losing a call.
  for (const auto& [id, actor] : snapshot.actors) {
    const std::vector<const WorkerFact*> crashes = crashes_of(snapshot, actor);
    if (crashes.size() != 1 || workers.contains(crashes[0]->id)) continue;
    groups["restarted " + id] = {{.actors = {&actor}}, crashes, true};
  }
  return groups;
}

}  // namespace

Findings worker_crashed(const Snapshot& snapshot) {
  Findings findings;
  for (const auto& [key, crashes] : group_crashes(snapshot)) {
    const WorkerFact& worker = **std::ranges::max_element(
        crashes.workers, {},
        [](const WorkerFact* one) { return std::pair(one->last_output.has_value(), one->end_ms); });
    const CrashOutput output = parse_crash(worker.last_output.value_or(""));
    const bool recovered = crashes.was_restarted || crashes.victims.have_recovered();
    Finding& finding = findings.emplace_back(Finding{
        .severity =
            recovered ? Severity::Info : crashes.victims.severity(Severity::Error, snapshot),
        .summary = fmt::format("The worker of {} {}{}.", crashes.victims.mention(),
                               how_it_ended(worker), recovered ? "; Ray tried again" : ""),
        .evidence = {fmt::format(
            "Pid {} on {}, {} ago{}.", worker.pid, mention_node(snapshot, worker.node_id),
            time_between(worker.end_ms, snapshot.now_ms),
            crashes.workers.size() > 1
                ? fmt::format(", one of {} such workers", crashes.workers.size())
                : "")},
        .remedy =
            fmt::format("{} `rayscope logs worker {} --err` has all its output.",
                        output.signal.empty()
                            ? "Look for an exit in the code, and for a kill in `dmesg` on the node."
                            : "Look at the native library that the innermost frame calls.",
                        short_id(Resource::Workers, worker.id))});
    for (const std::string& line : output.lines) finding.evidence.push_back("  " + line);
    if (!worker.last_output) finding.evidence.emplace_back("Its output could not be read.");
    const auto process =
        std::ranges::find(snapshot.ended_processes, std::pair(worker.node_id, worker.pid),
                          [](const ProcessFact& one) { return std::pair(one.node_id, one.pid); });
    if (output.signal.empty() && process != snapshot.ended_processes.end() &&
        process->memory_rise.since_ms != 0)
      finding.evidence.push_back(
          fmt::format("Its memory had grown {}.", describe_memory_rise(*process)));
    finding.identity = key;
    crashes.victims.add_to(finding);
    finding.add(Subject{"worker", worker.id, std::to_string(worker.pid)});
  }
  return findings;
}

}  // namespace rayscope
