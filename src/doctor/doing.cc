// The part of an explanation that comes from inside the process.

#include "doctor/evidence/activity.h"
#include "doctor/evidence/library_work.h"
#include "doctor/explain.h"
#include "model/stack_reading.h"

namespace rayscope {
namespace {

bool stands_for(const Snapshot& snapshot, const WorkerView& worker, const Subject& subject) {
  if (subject.kind == "actor") return worker.actor != nullptr && worker.actor->id == subject.id;
  if (subject.kind == "replica" || subject.kind == "rank" || subject.kind == "trial")
    return worker.actor != nullptr && std::ranges::count(worker.actor->role.subjects, subject) > 0;
  if (subject.kind == "task")
    return std::ranges::count(worker.running, subject.id, &TaskFact::id) > 0;
  const JobFact* job = worker.process != nullptr && worker.process->kind == "DRIVER"
                           ? snapshot.job(worker.process->job_id)
                           : nullptr;
  return subject.kind == "job" && job != nullptr && job->is_live() && job->name() == subject.id;
}

std::string_view between_calls(const WorkerView& worker) {
  switch (activity_between_calls(&worker)) {
    case Activity::Idle:
      return worker.actor->has_answered_lately ? "It is between calls." : "It is idle.";
    case Activity::Busy:
      return "Its own threads or children are busy.";
    case Activity::Waiting:
      return "A thread of its own is in the user's code.";
    default:
      return "Whether it is idle was not measured.";
  }
}

}  // namespace

void add_what_it_is_doing(const Snapshot& snapshot, Explanation& explanation) {
  const WorkerViews& workers = workers_in(snapshot);
  const Subject& subject = explanation.subject;
  const auto found = std::ranges::find_if(
      workers, [&](const auto& entry) { return stands_for(snapshot, entry.second, subject); });
  if (found == workers.end()) return;
  const WorkerView& worker = found->second;
  const ThreadStack* thread = worker.thread();
  const auto call = std::ranges::find(worker.running, subject.id, &TaskFact::id);
  const auto say = [&](std::string_view sentence) {
    if (!sentence.empty()) explanation.reason.append(" ").append(sentence);
  };
  if (call != worker.running.end() && worker.stack != nullptr) {
    thread = work_thread(*worker.stack, (*call)->function);
    if (thread != nullptr && worker.running.size() > 1 &&
        !has_frame_of(*thread, (*call)->function)) {
      say("No thread is running it, so it awaits something or its turn. Another call has the "
          "thread:");
    } else if (thread == nullptr && std::ranges::any_of(worker.stack->threads, runs_event_loop)) {
      say("It awaits something, and its event loop is free.");
    }
  }
  if (subject.kind == "actor" && worker.running.empty() && explanation.state == "ALIVE" &&
      !reports_no_calls(*worker.actor))
    say(between_calls(worker));
  say(describe_work(worker, thread));

  if (std::string figures = describe_figures(worker); !figures.empty())
    explanation.details.push_back(std::move(figures));
  for (const std::string& frame :
       thread != nullptr ? frames_for_report(*thread) : std::vector<std::string>())
    explanation.details.push_back("  " + frame);
  if (const auto stack = snapshot.stacks.find(worker.key);
      stack != snapshot.stacks.end() && !stack->second.problem.empty())
    explanation.details.push_back(fmt::format("Its stack is missing: {}.", stack->second.problem));
}

}  // namespace rayscope
