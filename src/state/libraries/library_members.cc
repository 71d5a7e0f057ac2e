#include "state/libraries/library_members.h"

#include "base/text.h"

namespace rayscope {
namespace {

Result<LibraryThing> find_in(StateService& state, Resource resource, std::string_view typed,
                             Deadline deadline) {
  std::vector<std::string_view> names;
  for (const Column& column : spec_of(resource).columns) names.push_back(column.name);
  TRY_ASSIGN(const Records rows, state.find(resource, typed, names, deadline));
  return LibraryThing{resource, rows.front()};
}

Status add_operators(StateService& state, const LibraryThing& thing, LibraryMembers& members) {
  members.job_id = thing.row.text("job_id");
  members.dataset_id = thing.row.text("dataset_id");
  const Selection operators = Selection{&spec_of(Resource::Operators)}.where(
      spec_of(thing.resource).id_column, Operator::Equal, thing.id());
  TRY_ASSIGN(const Records rows, state.stored(operators, {"name", "live"}));
  for (const Record& row : rows) {
    if (row.flag("live")) members.task_names.insert(row.text("name"));
    Selection pool =
        Selection{&spec_of(Resource::Actors)}
            .where("class_name", Operator::Equal, pool_class_of(row.text("name")))
            .where("job_id", Operator::Equal, members.job_id)
            .where("start_time_ms", Operator::GreaterOrEqual, thing.row.integer("start_time_ms"));
    if (thing.row.has("end_time_ms"))
      pool.where("start_time_ms", Operator::Less, thing.row.integer("end_time_ms"));
    TRY_ASSIGN(const Records actors, state.stored(pool, {"actor_id", "live"}));
    for (const Record& actor : actors)
      members.actors.push_back({actor.text("actor_id"), actor.flag("live")});
  }
  return {};
}

}  // namespace

Result<LibraryThing> find_library_thing(StateService& state, std::string_view kind,
                                        std::string_view typed, Deadline deadline) {
  if (!kind.empty()) {
    TRY_ASSIGN(const ResourceSpec* spec, resolve_resource(kind));
    if (!library_of(spec->resource))
      return invalid("{} are not a resource of Ray Data, Serve, Train or Tune.", spec->name);
    return find_in(state, spec->resource, typed, deadline);
  }
  std::vector<LibraryThing> found;
  std::vector<std::string_view> kinds;
  std::optional<Error> failure;
  for (const Resource resource : kLibraryResources) {
    // An operator also answers to a part of its name.
    if (resource == Resource::Operators && !found.empty()) break;
    Result<LibraryThing> one = find_in(state, resource, typed, deadline);
    if (!one && one.error().kind != ErrorKind::NotFound) failure = one.error();
    if (!one) continue;
    found.push_back(*std::move(one));
    kinds.push_back(spec_of(resource).singular);
  }
  if (found.size() == 1) return found.front();
  if (found.size() > 1) {
    return invalid("{} could be the {}. Put the kind in front, as in `{} {}`.", quote(typed),
                   join(kinds, " or the "), replace_all(kinds.front(), " ", "-"), typed);
  }
  return failure.value_or(
      fail(ErrorKind::NotFound, "nothing of Ray's libraries matches {}.", quote(typed)));
}

Result<LibraryMembers> members_of(StateService& state, const LibraryThing& thing) {
  LibraryMembers members;
  const Library library = *library_of(thing.resource);
  if (library == Library::Data) {
    TRY(add_operators(state, thing, members));
  } else {
    const Resource part = library == Library::Serve
                              ? Resource::Replicas
                              : (library == Library::Train ? Resource::Ranks : Resource::Trials);
    const std::string_view key = thing.resource == Resource::Applications
                                     ? "application"
                                     : spec_of(thing.resource).id_column;
    if (thing.resource == Resource::TrainRuns) members.actors.push_back({thing.id()});
    std::vector<std::string_view> columns = {"actor_id", "live"};
    if (part == Resource::Replicas) columns.emplace_back("replica_id");
    TRY_ASSIGN(
        const Records rows,
        state.stored(Selection{&spec_of(part)}.where(key, Operator::Equal, thing.id()), columns));
    for (const Record& row : rows) {
      if (!row.has("actor_id")) continue;
      members.actors.push_back({row.text("actor_id"), row.flag("live"),
                                part == Resource::Replicas
                                    ? fmt::format("serve/replica_*_{}.log", row.text("replica_id"))
                                    : ""});
    }
  }
  std::ranges::stable_sort(members.actors, {}, &LibraryMembers::Actor::is_live);
  return members;
}

}  // namespace rayscope
