#include "analysis/stack_groups.h"

#include <ranges>

#include "base/text.h"
#include "model/short_id.h"
#include "model/stack_reading.h"

namespace rayscope {
namespace {

constexpr std::size_t kGroupsInSummary = 8;
constexpr std::size_t kProcessesNamed = 3;

// Threads at one spot, such as a pool's, are shown once.
std::vector<const ThreadStack*> telling_threads(const ProcessStack& stack) {
  std::vector<const ThreadStack*> threads;
  std::set<std::string> spots;
  const auto add = [&](const ThreadStack& thread) {
    if (place_of(thread) != nullptr && spots.insert(spot_of(thread)).second)
      threads.push_back(&thread);
  };
  if (const ThreadStack* main = work_thread(stack)) add(*main);
  std::ranges::for_each(stack.threads, add);
  return threads;
}

}  // namespace

std::vector<StackGroup> fold_stacks(const std::vector<ChosenProcess>& processes,
                                    const std::vector<ProcessStack>& stacks) {
  std::map<std::set<std::string>, StackGroup> by_spots;
  for (std::size_t i = 0; i < processes.size(); ++i) {
    if (!stacks[i].problem.empty()) continue;
    std::vector<const ThreadStack*> threads = telling_threads(stacks[i]);
    std::set<std::string> spots;
    for (const ThreadStack* thread : threads) spots.insert(label_of(*thread) + spot_of(*thread));
    StackGroup& group = by_spots[spots];
    group.processes.push_back(&processes[i]);
    if (group.processes.size() > 1) continue;
    group.taken_ms = stacks[i].taken_ms;
    group.label = threads.empty() ? "" : label_of(*threads[0]);
    group.doing = threads.empty() ? "in no code of the user's"
                                  : describe_thread(*threads[0], stacks[i].taken_ms);
    for (const ThreadStack& thread : stacks[i].threads) {
      if (group.label.empty() && (thread.is_main() || thread.is_active)) threads.push_back(&thread);
    }
    group.threads = std::move(threads);
  }
  std::vector<StackGroup> groups;
  for (auto& [spots, group] : by_spots) groups.push_back(std::move(group));
  std::ranges::stable_sort(groups, std::greater(), [](const StackGroup& group) {
    return std::tuple(!group.label.empty(), group.processes.size(),
                      group.processes[0]->label != "driver");
  });
  return groups;
}

std::string summarize_stacks(const std::vector<StackGroup>& groups) {
  std::vector<std::string> parts;
  for (const StackGroup& group : groups | std::views::take(kGroupsInSummary)) {
    const std::string& kind = group.processes[0]->label;
    const bool are_alike = std::ranges::all_of(
        group.processes, [&](const ChosenProcess* one) { return one->label == kind; });
    parts.push_back(fmt::format("{}{} {}", group.processes.size(), are_alike ? " " + kind : "",
                                group.label.empty() ? group.doing : "in " + group.label));
  }
  if (groups.size() > kGroupsInSummary)
    parts.push_back(fmt::format("and {} more groups", groups.size() - kGroupsInSummary));
  return join(parts, ", ");
}

void note_problems(const std::vector<ChosenProcess>& processes,
                   const std::vector<std::string>& problems, Notes& notes) {
  std::map<std::string_view, std::vector<std::string>> by_problem;
  for (std::size_t i = 0; i < processes.size(); ++i) {
    // A child may be any program, and is of interest only if it was asked for by itself.
    if (problems[i].empty() || (problems[i] == kNotPython && processes.size() > 1)) continue;
    const StackRequest& process = processes[i].request;
    by_problem[problems[i]].push_back(fmt::format("pid {} ({}) on node {}", process.pid,
                                                  processes[i].label,
                                                  short_id(Resource::Nodes, process.node_id)));
  }
  for (const auto& [problem, names] : by_problem) {
    const std::size_t more = names.size() - std::min(names.size(), kProcessesNamed);
    notes.unreachable.push_back(
        fmt::format("{}{}: {}.", join(names | std::views::take(kProcessesNamed), ", "),
                    more > 0 ? fmt::format(" and {} more", more) : "", problem));
  }
}

}  // namespace rayscope
