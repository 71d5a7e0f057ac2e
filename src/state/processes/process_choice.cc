#include "state/processes/process_choice.h"

#include "base/text.h"
#include "state/libraries/library_members.h"
#include "state/processes/worker_roles.h"

namespace rayscope {
namespace {

Status resolve_in_place(StateService& state, Resource resource, std::string& typed,
                        Deadline deadline) {
  if (typed.empty()) return {};
  const std::string_view column = spec_of(resource).id_column;
  TRY_ASSIGN(const Records found, state.find(resource, typed, {column}, deadline));
  if (!found[0].has(column))
    return fail(ErrorKind::NotFound, "job {} has no driver yet.", quote(typed));
  typed = found[0].text(column);
  return {};
}

bool is_member(const std::optional<LibraryMembers>& members, const WorkerRole& role) {
  if (!members) return true;
  if (role.actor_id.empty())
    return role.job_id == members->job_id && members->task_names.contains(role.task_name);
  return std::ranges::any_of(members->actors, [&](const LibraryMembers::Actor& actor) {
    return actor.is_live && actor.id == role.actor_id;
  });
}

bool is_chosen(const ProcessChoice& choice, const WorkerRole& role) {
  const auto fits = [](const std::string& wanted, const std::string& own) {
    return wanted.empty() || wanted == own;
  };
  return fits(choice.job, role.job_id) && fits(choice.actor, role.actor_id) &&
         fits(choice.worker, role.worker_id) && fits(choice.node, role.node_id) &&
         fits(choice.driver, role.is_driver ? role.job_id : "-") &&
         fits(choice.class_name, role.actor_id.empty() ? role.task_name : role.class_name);
}

std::string label_of_role(const WorkerRole& role) {
  if (role.is_driver) return "driver";
  return !role.class_name.empty() ? role.class_name
                                  : (role.task_name.empty() ? "worker" : role.task_name);
}

std::vector<ChosenProcess> matching_processes(StateView& view, const ProcessChoice& choice,
                                              const std::optional<LibraryMembers>& members,
                                              bool is_recording) {
  std::vector<ChosenProcess> chosen;
  std::map<std::string, const WorkerRole*> by_worker;
  const WorkerRoles roles(view);
  // The workers of a cluster that was stopped ended before its recording did.
  std::set<const WorkerRole*> with_kept_stack;
  if (is_recording) {
    for (const Record& stack :
         view.oldest({&spec_of(Resource::Stacks)}, {"node_id", "pid", "taken_ms"})) {
      with_kept_stack.insert(
          roles.find(stack.text("node_id"), stack.integer("pid"), 0, stack.integer("taken_ms")));
    }
  }
  const auto add = [&](const WorkerRole& role, std::int64_t pid, std::int64_t start_ms,
                       std::string label) {
    if (choice.pid != 0 && choice.pid != pid) return;
    chosen.push_back(
        {{.node_id = role.node_id, .pid = pid, .started_by_ms = start_ms, .may_pause = true},
         std::move(label),
         role.actor_id,
         role.actor_name,
         role.worker_id});
  };
  for (const auto& [key, role] : roles.by_node_and_pid()) {
    if (!role.is_live && !with_kept_stack.contains(&role)) continue;
    if (!is_chosen(choice, role) || !is_member(members, role)) continue;
    by_worker[role.worker_id] = &role;
    add(role, role.pid, role.start_ms, label_of_role(role));
  }
  for (const Record& process :
       view.oldest(with_liveness(Resource::Processes, true),
                   {"node_id", "pid", "kind", "name", "worker_id", "start_time_ms"})) {
    const auto parent = by_worker.find(process.text("worker_id"));
    const std::string name = process.text("name");
    const WorkerRole daemon{.node_id = process.text("node_id")};
    if (parent != by_worker.end() && process.text("kind") == "CHILD") {
      add(*parent->second, process.integer("pid"), process.integer("start_time_ms"),
          "child of " + label_of_role(*parent->second));
    } else if (choice.pid != 0 && !process.has("worker_id") && chosen.empty() &&
               is_chosen(choice, daemon)) {
      add(daemon, process.integer("pid"), process.integer("start_time_ms"), name);
    }
  }
  return chosen;
}

}  // namespace

Result<Answer<std::vector<ChosenProcess>>> choose_processes(StateService& state,
                                                            const ProcessChoice& choice,
                                                            Deadline deadline) {
  using enum Resource;
  const bool is_recording = !state.is_live();
  ProcessChoice resolved = choice;
  for (const auto& [resource, typed] : {std::pair(Jobs, &resolved.job),
                                        {Jobs, &resolved.driver},
                                        {Actors, &resolved.actor},
                                        {Workers, &resolved.worker},
                                        {Nodes, &resolved.node}})
    TRY(resolve_in_place(state, resource, *typed, deadline));
  std::optional<LibraryMembers> members;
  if (!choice.name.empty()) {
    TRY_ASSIGN(const LibraryThing thing,
               find_library_thing(state, choice.kind, choice.name, deadline));
    TRY_ASSIGN(members, members_of(state, thing));
  }
  Answer<std::vector<ChosenProcess>> answer;
  TRY_ASSIGN(const Notes notes, state.refresh({Workers, Actors, Tasks, NodeUsage, Processes},
                                              sooner(deadline, time_left(deadline) / 3)));
  answer.notes.unreachable = notes.unreachable;
  TRY(state.read(deadline, [&](StateView& view) {
    answer.content = matching_processes(view, resolved, members, is_recording);
  }));
  if (!answer.content.empty()) return answer;
  if (notes.partial()) return Error{ErrorKind::Unavailable, notes.unreachable.front()};
  if (is_recording) {
    return Error{
        ErrorKind::NotFound,
        "a recording has only the stacks of its last check, and no such process ran then."};
  }
  return Error{ErrorKind::NotFound,
               "no live process matches. `rayscope list processes` shows them."};
}

}  // namespace rayscope
