#include "analysis/process_groups.h"

#include "base/text.h"
#include "model/short_id.h"

namespace rayscope {
namespace {

using NamesById = std::map<std::string, std::string>;

NamesById read_names(StateView& view, Resource resource, std::string_view column) {
  NamesById names;
  const std::string_view id = spec_of(resource).id_column;
  for (const Record& row : view.oldest(with_liveness(resource, true), {id, column}))
    names[row.text(id)] = row.text(column);
  return names;
}

// Returns the group's key and its name.
std::pair<std::string, std::string> group_of(const Record& process, const Record& root,
                                             std::string_view by, NamesById& names) {
  const auto place = [](const Record& one) {
    return fmt::format("{}/{}", one.text("node_id"), one.integer("pid"));
  };
  if (by == "process") return {place(process), process.text("name")};
  if (by == "node") return {process.text("node_id"), names[process.text("node_id")]};
  if (by == "job")
    return {process.text("job_id"),
            process.has("job_id") ? names[process.text("job_id")] : "(no job)"};
  const std::string kind = root.has("class_name") ? root.text("class_name") : root.text("name");
  if (by == "class") return {kind, kind};
  const std::string& given = names[root.text("actor_id")];
  return {place(root), given.empty() ? kind : fmt::format("{} {}", kind, quote(given))};
}

void add_to_group(ProcessGroup& group, const Record& process, std::int64_t pid) {
  const auto keep_if_shared = [&]<typename T>(T& field, const T& own) {
    field = group.processes == 0 || field == own ? own : T();
  };
  keep_if_shared(group.actor_id, process.text("actor_id"));
  keep_if_shared(group.job_id, process.text("job_id"));
  keep_if_shared(group.node_id, process.text("node_id"));
  keep_if_shared(group.pid, pid);
  ++group.processes;
  for (std::size_t i = 0; i < kSummedFigures.size(); ++i) {
    if (process.has(kSummedFigures.at(i)))
      group.figures.at(i) = group.figures.at(i).value_or(0) + process.integer(kSummedFigures.at(i));
  }
}

}  // namespace

Result<Answer<std::vector<ProcessGroup>>> group_processes(StateService& state, Selection processes,
                                                          std::string_view by,
                                                          std::string_view sort,
                                                          Deadline deadline) {
  if (std::ranges::count(kProcessGroupings, by) == 0)
    return invalid("processes cannot be grouped by {}. {}", quote(by),
                   suggest(by, kProcessGroupings));
  const Result<const Column*> sorted = processes.spec->resolve(sort);
  const auto* figure = std::ranges::find(kSummedFigures, sorted ? (*sorted)->name : "");
  if (figure == kSummedFigures.end())
    return invalid("{} is not a figure to sort by. {}", quote(sort), suggest(sort, kSummedFigures));
  TRY(state.resolve_ids(processes, deadline));
  Answer<std::vector<ProcessGroup>> answer;
  TRY_ASSIGN(answer.notes, state.refresh_patiently(Resource::Processes, deadline));
  if (by == "job") TRY(state.refresh(Resource::Jobs, deadline));
  std::map<std::string, ProcessGroup> groups;
  TRY(state.read(std::max(deadline, after(1s)), [&](StateView& view) {
    StateView::ColumnNames columns = {"node_id",    "pid",      "root_pid", "name",
                                      "class_name", "actor_id", "job_id"};
    columns.insert(columns.end(), kSummedFigures.begin(), kSummedFigures.end());
    const Records rows = view.oldest(processes.where("live", Operator::Equal, 1), columns);
    NamesById names = by == "node" ? read_names(view, Resource::Nodes, "node_name")
                                   : (by == "job" ? read_names(view, Resource::Jobs, "entrypoint")
                                                  : read_names(view, Resource::Actors, "name"));
    std::map<std::pair<std::string, std::int64_t>, const Record*> by_pid;
    for (const Record& row : rows) by_pid[{row.text("node_id"), row.integer("pid")}] = &row;
    for (const Record& row : rows) {
      const auto found = by_pid.find({row.text("node_id"), row.integer("root_pid")});
      const Record& root = found != by_pid.end() && by != "process" ? *found->second : row;
      auto [key, name] = group_of(row, root, by, names);
      ProcessGroup& group = groups[key];
      group.name = std::move(name);
      add_to_group(group, row, root.integer("pid"));
    }
    answer.total = std::ssize(rows);
  }));
  for (auto& [key, group] : groups) answer.content.push_back(std::move(group));
  std::ranges::stable_sort(answer.content, std::greater(), [&](const ProcessGroup& group) {
    return std::pair(group.figures.at(figure - kSummedFigures.begin()), group.figures[1]);
  });
  return answer;
}

}  // namespace rayscope
