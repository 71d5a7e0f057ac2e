// Every pipeline has a slowest stage, so this is only information.

#include <ranges>

#include "doctor/evidence/library_text.h"
#include "doctor/evidence/library_work.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr std::int64_t kWorthTuningMs = 15'000;

std::string how_to_widen(const LibraryFact& stage) {
  if (stage.flag("is_shuffling"))
    return "A shuffle takes in all blocks before it gives any. Add CPUs, or use "
           "randomize_block_order if that mixes the rows enough.";
  if (stage.integer("pending_actors") > 0)
    return fmt::format("Its pool waits for {} to start. Free resources for them, or add a node.",
                       count_of(stage.integer("pending_actors"), "more actor"));
  if (stage.integer("actors") > 0)
    return fmt::format(
        "Raise its pool's size from {}, with compute=ActorPoolStrategy(size=...), or make each "
        "batch faster.",
        stage.integer("actors"));
  if (stage.integer("queued_blocks") == 0)
    return "It has no more blocks to work on at once. Split its input with override_num_blocks or "
           "repartition.";
  return "Let it run more tasks at once: raise its concurrency, lower its num_cpus, or add CPUs.";
}

}  // namespace

Findings dataset_bottleneck(const Snapshot& snapshot) {
  Findings findings;
  for (const LibraryFact& dataset : snapshot.libraries.datasets) {
    if (!dataset.has("bottleneck") || !dataset.is_live() ||
        dataset.integer("start_time_ms") > snapshot.now_ms - kWorthTuningMs)
      continue;
    const auto slowest = std::ranges::find_if(
        dataset.parts, [](const LibraryFact& stage) { return stage.flag("is_bottleneck"); });
    const bool is_consumer = slowest == dataset.parts.end();
    Finding& finding = findings.emplace_back(Finding{
        .severity = Severity::Info,
        .summary = fmt::format("The bottleneck of {} is {}.", mention(dataset),
                               is_consumer ? "the code that consumes it" : mention(*slowest)),
        .evidence = {describe_status(snapshot, dataset)},
        .remedy = is_consumer ? "Nothing in the pipeline: its output waits to be taken."
                              : how_to_widen(*slowest)});
    for (const LibraryFact& stage : dataset.parts) {
      if (stage.is_live()) finding.evidence.push_back(describe_status(snapshot, stage));
    }
    add_thing(finding, dataset);
    if (!is_consumer) add_thing(finding, *slowest);
  }
  return findings;
}

}  // namespace rayscope
