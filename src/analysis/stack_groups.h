#pragma once

#include "state/processes/process_choice.h"

namespace rayscope {

// Processes whose threads are at the same spots in the user's code.
struct StackGroup {
  std::string label;          // where they are, in a word; empty if none runs the user's code
  std::string doing;          // the same in a phrase
  std::int64_t taken_ms = 0;  // when the first process was looked at
  std::vector<const ChosenProcess*> processes;
  // Those of the first process: the one that does its work, and then the others in the user's code.
  std::vector<const ThreadStack*> threads;
};

// There is one stack for each process. The largest group comes first, and the one with no code of
// the user's last. Processes whose stack could not be taken are left out.
std::vector<StackGroup> fold_stacks(const std::vector<ChosenProcess>& processes,
                                    const std::vector<ProcessStack>& stacks);

// "63 in all_reduce, 1 in load_shard"
std::string summarize_stacks(const std::vector<StackGroup>& groups);

// Adds one sentence to `notes` for each kind of problem. There is one text for each process, which
// is empty if it had none.
void note_problems(const std::vector<ChosenProcess>& processes,
                   const std::vector<std::string>& problems, Notes& notes);

}  // namespace rayscope
