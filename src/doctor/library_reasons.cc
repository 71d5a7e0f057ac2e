// Explains a dataset, a deployment, a run and the like, mostly by the state of their parts.

#include <ranges>

#include "base/text.h"
#include "doctor/evidence/library_text.h"
#include "doctor/explain.h"

namespace rayscope {
namespace {

constexpr std::size_t kPartsShown = 12;

}  // namespace

Explanation explain_library_thing(const Snapshot& snapshot, const LibraryFact& thing) {
  Explanation out{subject_of(thing), thing.state()};
  const ResourceSpec& spec = spec_of(thing.resource);
  const bool has_error = spec.find("error") != nullptr && thing.has("error");
  const bool is_by_error = has_error && thing.state() != "RUNNING" && thing.state() != "HEALTHY" &&
                           thing.state() != "FINISHED";
  const std::string progress = capitalized(describe_progress(snapshot, thing));
  out.reason = is_by_error ? describe_error(thing)
                           : (progress.empty() ? "It has reported no figures." : progress + ".");
  if (is_by_error && !progress.empty()) out.details.push_back(progress + ".");
  if (has_error && !is_by_error)
    out.details.push_back("An earlier failure: " + describe_error(thing));
  if (thing.resource == Resource::Trials)
    out.details.push_back("Parameters: " + describe_values(thing.json("params")));
  if (is_by_error && thing.has("error_site"))
    std::ranges::move(traceback_lines(thing.text("traceback")), std::back_inserter(out.details));

  std::vector<const LibraryFact*> parts;
  for (const LibraryFact& part : thing.parts) {
    const bool is_earlier_attempt =
        part.resource == Resource::Ranks && part.integer("attempt") != thing.integer("attempts");
    const bool is_gone =
        library_of(part.resource) == Library::Serve && thing.is_live() && !part.is_live();
    if (!is_earlier_attempt && !is_gone) parts.push_back(&part);
  }
  for (const LibraryFact* part : parts | std::views::take(kPartsShown))
    out.details.push_back(describe_status(snapshot, *part));
  if (parts.size() > kPartsShown)
    out.details.push_back(fmt::format("And {} more.", parts.size() - kPartsShown));

  const ActorFact* actor = spec.find("actor_id") != nullptr
                               ? find_fact(snapshot.actors, thing.text("actor_id"))
                               : nullptr;
  if (actor != nullptr && thing.state() == "PENDING") {
    Explanation of_actor = explain_actor(snapshot, *actor);
    out.reason = std::move(of_actor.reason);
    out.details = std::move(of_actor.details);
  }
  for (const auto& [id, group] : snapshot.groups) {
    if (group.team == mention(thing))
      out.details.push_back("Its placement group: " + explain_group(snapshot, group).reason);
  }
  return out;
}

}  // namespace rayscope
