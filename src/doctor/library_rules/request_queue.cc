#include <ranges>

#include "base/units.h"
#include "doctor/evidence/library_text.h"
#include "doctor/evidence/library_work.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr double kLongWaitMs = 60'000;
constexpr double kLastingWaitMs = 20'000;
constexpr double kGrowingWaitMs = 5000;
// By default, the autoscaler adds replicas after 30 s of load, which it learns of 10 s late.
constexpr std::int64_t kTimeToScaleMs = 42'000;

class DeploymentQueue {
 public:
  DeploymentQueue(const Snapshot& snapshot, const LibraryFact& deployment)
      : deployment_(deployment),
        now_ms_(snapshot.now_ms),
        lasted_ms_(deployment.has("queued_since_ms")
                       ? now_ms_ - deployment.integer("queued_since_ms")
                       : 0) {}

  // A report may fall between two requests, and then shows free slots in front of a queue.
  double slots() const {
    return std::max(deployment_.number("ongoing"),
                    deployment_.number("replicas") * deployment_.number("max_ongoing_requests"));
  }

  // How long a new request would wait, at the pace at which the replicas end them.
  double wait_ms() const {
    const auto unanswered_ms =
        static_cast<double>(std::min(lasted_ms_, now_ms_ - deployment_.integer("last_answer_ms")));
    return std::max(
        slots() > 0 ? deployment_.number("queued") * deployment_.number("mean_ms") / slots() : 0,
        unanswered_ms >= kLongWaitMs ? unanswered_ms : 0);
  }
  bool grows() const { return deployment_.number("queue_growth") > 0; }
  bool lasts() const { return static_cast<double>(lasted_ms_) >= kLastingWaitMs; }
  std::int64_t lasted_ms() const { return lasted_ms_; }

  bool is_too_long() const {
    // A few slow requests that take turns are no overload.
    if (deployment_.number("queued") <= 2 * slots() && !grows()) return false;
    return wait_ms() >= (grows() ? kGrowingWaitMs : (lasts() ? kLastingWaitMs : kLongWaitMs));
  }

  bool awaits_more_replicas() const {
    const auto is_unplaced = [&](const LibraryFact* replica) {
      return replica->integer("requested_ms") < now_ms_ - kTimeToScaleMs &&
             lasted_ms_ >= kTimeToScaleMs;
    };
    if (deployment_.state() == "UPDATING" || deployment_.state() == "UPSCALING")
      return !parts_in(deployment_, "STARTING").empty() ||
             std::ranges::none_of(parts_in(deployment_, "PENDING"), is_unplaced);
    return deployment_.flag("autoscales") &&
           (lasted_ms_ < kTimeToScaleMs ||
            deployment_.integer("scaled_ms") > now_ms_ - kTimeToScaleMs);
  }

  bool is_alarming() const { return is_too_long() && !awaits_more_replicas(); }

 private:
  const LibraryFact& deployment_;
  const std::int64_t now_ms_;
  const std::int64_t lasted_ms_;
};

// A deployment's requests hold their places while they wait for another, which then sets the pace.
const LibraryFact& binding_deployment(const std::vector<const LibraryFact*>& all,
                                      const LibraryFact& first) {
  const LibraryFact* binding = &first;
  for (std::size_t depth = 0; depth < all.size(); ++depth) {
    const auto callee = std::ranges::find_if(all, [&](const LibraryFact* other) {
      const Json callers = other->json("callers");
      return other->integer("queued") > 0 &&
             std::ranges::count(elements(callers), binding->id(), text_of) > 0;
    });
    if (callee == all.end()) break;
    binding = *callee;
  }
  return *binding;
}

std::string describe_limit(const LibraryFact& deployment) {
  const std::int64_t replicas = deployment.integer("replicas");
  if (replicas == 0) return "no replica is running";
  const std::int64_t limit = deployment.has("max_ongoing_requests")
                                 ? deployment.integer("max_ongoing_requests")
                                 : (deployment.integer("ongoing") + replicas - 1) / replicas;
  return fmt::format("{}{}", count_of(replicas, "replica"),
                     limit > 0 ? fmt::format(" with max_ongoing_requests={}", limit) : "");
}

}  // namespace

Findings request_queue(const Snapshot& snapshot) {
  Findings findings;
  const std::vector<const LibraryFact*> all = deployments_in(snapshot);
  for (const LibraryFact* deployment : all) {
    const DeploymentQueue queue(snapshot, *deployment);
    const bool is_full = queue.lasts() && queue.slots() > 0;
    if (deployment->integer("queued") == 0 || !(queue.is_too_long() || is_full)) continue;
    const LibraryFact& binding = binding_deployment(all, *deployment);
    const bool is_scaling = DeploymentQueue(snapshot, binding).awaits_more_replicas();
    Finding finding{
        .severity = queue.is_alarming() && !is_scaling ? Severity::Warning : Severity::Info,
        .summary = fmt::format(
            "{} {}: {} queued{}. The limit is {}{}.", mention(*deployment),
            is_scaling ? "may be about to get more replicas" : "is saturated",
            count_of(deployment->integer("queued"), "request"),
            queue.wait_ms() > 0 ? ", a wait of about " + format_duration(queue.wait_ms()) : "",
            &binding != deployment ? mention(binding) + ", which it calls: " : "",
            describe_limit(binding)),
        .evidence = {fmt::format("The queue has not been seen empty for {}{}.",
                                 time_between(0, queue.lasted_ms()),
                                 queue.grows() ? fmt::format(", and grows by {} a second",
                                                             format_number(deployment->number(
                                                                 "queue_growth")))
                                               : ""),
                     describe_status(snapshot, *deployment)},
        .remedy =
            is_scaling
                ? "Nothing, if it drains once they run."
                : fmt::format(
                      "Raise {} of {}, or its max_ongoing_requests if its requests mostly wait. "
                      "max_queued_requests turns away what would wait too long.",
                      binding.flag("autoscales") ? "max_replicas" : "num_replicas",
                      mention(binding)),
        .weight = deployment->integer("queued"),
        .identity = binding.id()};
    if (&binding != deployment) finding.evidence.push_back(describe_status(snapshot, binding));
    add_thing(finding, binding);
    add_thing(finding, *deployment);
    add_or_merge(findings, std::move(finding));
  }
  return findings;
}

std::string doubt_about_queues(const Snapshot& snapshot) {
  for (const LibraryFact* deployment : deployments_in(snapshot)) {
    if (deployment->state() != "UNKNOWN" && !deployment->has("queued"))
      return fmt::format(
          "requests wait over 10s for {}, and Serve does not count them, as happens when threads "
          "race for a handle's first call",
          mention(*deployment));
  }
  return "";
}

}  // namespace rayscope
