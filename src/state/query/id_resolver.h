#pragma once

#include <string>
#include <string_view>

#include "model/query.h"
#include "state/sources/sources.h"
#include "store/store.h"

namespace rayscope {

// Turns what a user typed for an id into the whole id: a short id, an actor's or placement group's
// NAME or NAMESPACE/NAME, a node's name or address, or a job's submission id.
class IdResolver {
 public:
  IdResolver(Store& store, Sources& sources, Deadline deadline)
      : store_(store), sources_(sources), deadline_(deadline) {}

  // Returns the filter that selects the one match. For a submitted job it is on submission_id.
  Result<Filter> resolve(const ResourceSpec& spec, std::string_view typed);
  // In the = and != filters on id columns, replaces short ids and names with whole ids.
  Status resolve_filters(Selection& selection);

 private:
  struct Candidate {
    std::string id;
    std::string submission_id;
    std::string label;
  };

  Result<Candidate> find(const ResourceSpec& spec, std::string_view typed);
  Result<std::vector<Candidate>> search(const Selection& selection);

  Store& store_;
  Sources& sources_;
  Deadline deadline_;
  Clock::time_point began_ = Clock::now();
};

}  // namespace rayscope
