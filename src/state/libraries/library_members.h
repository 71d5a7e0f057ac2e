#pragma once

#include "model/library.h"
#include "state/state_service.h"

// Finds a dataset, deployment, run or the like by its name, and the processes that it runs in.

namespace rayscope {

struct LibraryThing {
  Resource resource;
  Record row;  // with every column

  std::string id() const { return row.text(spec_of(resource).id_column); }
};

// `kind` names one of kLibraryResources. If it is empty, `typed` must fit only one of them.
Result<LibraryThing> find_library_thing(StateService& state, std::string_view kind,
                                        std::string_view typed, Deadline deadline);

struct LibraryMembers {
  struct Actor {
    std::string id;
    bool is_live = false;
    std::string own_log;  // the file that its library keeps for it, if any
  };

  std::vector<Actor> actors;  // oldest first, and the live ones last
  // A dataset's tasks are known only by their job and their names.
  std::string job_id;
  std::set<std::string> task_names;
  std::string dataset_id;
};

Result<LibraryMembers> members_of(StateService& state, const LibraryThing& thing);

}  // namespace rayscope
