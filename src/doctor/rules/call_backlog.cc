#include <numeric>

#include "base/units.h"
#include "doctor/evidence/growth_text.h"
#include "doctor/rules.h"
#include "model/short_id.h"

namespace rayscope {
namespace {

constexpr double kHarmfulWaitSeconds = 20;

std::string mention_sender(const Snapshot& snapshot, const std::string& parent_id) {
  const std::string job_id = parent_id.substr(
      parent_id.size() - std::min(parent_id.size(), spec_of(Resource::Jobs).id_length));
  if (parent_id == driver_task_id(job_id)) return "the driver of job " + job_id;
  // A task's id ends with that of its actor.
  const std::size_t length = std::min(parent_id.size(), spec_of(Resource::Actors).id_length);
  if (const ActorFact* actor =
          find_fact(snapshot.actors, parent_id.substr(parent_id.size() - length)))
    return mention(*actor);
  const auto task = std::ranges::find(snapshot.running, parent_id, &TaskFact::id);
  return task != snapshot.running.end() ? mention(*task) : "tasks that have ended";
}

}  // namespace

Findings call_backlog(const Snapshot& snapshot) {
  Findings findings;
  if (snapshot.call_flows.empty()) return findings;
  for (const auto& [key, worker] : workers_in(snapshot)) {
    const CallFlow* flow =
        worker.actor != nullptr ? find_fact(snapshot.call_flows, worker.actor->id) : nullptr;
    const auto outpaces = [](std::int64_t sent, std::int64_t ended) {
      return sent * 10 > ended * 11 + 10;
    };
    // A burst stops arriving, and a bounded window sends only as much as is served.
    if (flow == nullptr || !std::ranges::equal(flow->sent, flow->ended, outpaces)) continue;
    const auto rate = [](const auto& counts) {
      return static_cast<double>(std::reduce(counts.begin(), counts.end())) * 1000 /
             (CallFlow::kPeriods * CallFlow::kPeriodMs);
    };
    const double served = rate(flow->ended);
    const std::int64_t backlog = worker.queued_calls() + std::ssize(worker.running);
    std::map<std::string, std::int64_t> senders;
    for (const auto& [parent_id, count] : flow->senders)
      senders[mention_sender(snapshot, parent_id)] += count;
    const double wait_seconds = static_cast<double>(backlog) / served;
    Finding finding{
        .severity = wait_seconds >= kHarmfulWaitSeconds && worker.actor->state == "ALIVE"
                        ? Severity::Warning
                        : Severity::Info,
        .summary = fmt::format(
            "The queue of {} keeps growing: it gets {} calls a second, most from {}, and serves "
            "{}.",
            mention(worker), rounded_rate(rate(flow->sent)),
            std::ranges::max_element(senders, {}, [](const auto& sender) { return sender.second; })
                ->first,
            rounded_rate(served)),
        .evidence = {fmt::format(
                         "It has {} to do{}.", count_of(backlog, "call"),
                         served > 0 ? ", so a new one waits " + format_duration(wait_seconds * 1000)
                                    : ""),
                     fmt::format("Sent in the last {}: {}.",
                                 time_between(0, CallFlow::kPeriods * CallFlow::kPeriodMs),
                                 most_frequent(flow->methods)),
                     fmt::format("Senders: {}.", most_frequent(senders, "from"))},
        .remedy =
            "Make the sender wait for its results with ray.wait, or set max_pending_calls. To "
            "serve more, batch the calls or add actors.",
        .weight = backlog,
        .identity = worker.job_id() + worker.label()};
    add_what_it_runs(finding, worker);
    finding.add(*worker.actor);
    add_or_merge(findings, std::move(finding));
  }
  return findings;
}

}  // namespace rayscope
