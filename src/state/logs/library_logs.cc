#include "logs/glob.h"
#include "state/libraries/library_members.h"
#include "state/logs/log_finder.h"

// Finds the logs of a dataset, a deployment, a run and the like.

namespace rayscope {
namespace {

constexpr std::size_t kMaxMembersShown = 20;

}  // namespace

Result<std::vector<LogPart>> LogFinder::of_library_thing(const LogRequest& request) {
  TRY_ASSIGN(const LibraryThing thing,
             find_library_thing(state_, request.kind, request.name, deadline_));
  TRY_ASSIGN(const LibraryMembers members, members_of(state_, thing));
  std::vector<LogPart> parts;
  if (thing.resource == Resource::Datasets ||
      (thing.resource == Resource::Operators && members.actors.empty())) {
    const std::string name =
        escape_glob(fmt::format("ray-data/ray-data-{}.log", members.dataset_id));
    TRY_ASSIGN(const std::vector<NodeFiles> listed, list("", name));
    for (const NodeFiles& on_node : listed) {
      if (!on_node.names.empty()) return files(on_node.node, name);
    }
    return fail(ErrorKind::NotFound, "no node has the log of dataset {}.", members.dataset_id);
  }

  std::span actors(members.actors);
  if (actors.empty()) notes_.warnings.emplace_back("It has not had an actor, so it has no log.");
  if (actors.size() > 1) {
    notes_.warnings.push_back(
        fmt::format("It has had {} actors. The logs of the last {} follow each other.{}{}",
                    actors.size(), std::min(actors.size(), kMaxMembersShown),
                    request.tail >= 0 ? " The number of lines applies to each." : "",
                    request.follow ? " Only the last is followed." : ""));
  }
  for (const LibraryMembers::Actor& actor :
       actors.last(std::min(actors.size(), kMaxMembersShown))) {
    TRY_ASSIGN(const std::vector<Worker> lives, lives_of_actor(actor.id));
    const auto printed = of_workers(lives, request.err);
    if (!printed) notes_.unreachable.push_back(printed.error().message);
    if (!printed || printed->empty()) continue;
    parts.insert(parts.end(), printed->begin(), printed->end());
    // A replica's stderr has a copy of its own log.
    if (actor.own_log.empty() || request.err) continue;
    TRY_ASSIGN(std::vector<LogPart> own, files(printed->back().node, actor.own_log));
    for (LogPart& part : own)
      parts.emplace_back(std::move(part)).worker_id = printed->back().worker_id;
  }
  return parts;
}

}  // namespace rayscope
