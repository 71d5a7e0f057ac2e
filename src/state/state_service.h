#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "state/pager.h"
#include "state/sources/sources.h"
#include "state/summary.h"
#include "state/tasks/lineage.h"
#include "store/store.h"

namespace rayscope {

struct QueryOptions {
  Deadline deadline;
  bool resolve_ids = true;  // whether id filters may hold short ids and names
  // Otherwise they show only if a filter on type or task_id asks for them.
  bool with_driver_tasks = false;
  bool paging = true;
  std::string position;  // from an earlier Page::next
};

template <typename Content>
struct Answer {
  Content content;
  Notes notes;
  std::int64_t total = 0;  // the rows that were searched
};

// Every question about a cluster is answered here, whoever asks. Safe to use from any thread.
class StateService {
 public:
  StateService(Store& store, Sources& sources) : store_(store), sources_(sources) {}

  const ClusterIdentity& identity() const { return sources_.identity(); }

  Result<Answer<Page>> list(Query query, const QueryOptions& options);
  // Current, and never empty: fails with NotFound only if the cluster says there is no such thing.
  Result<Answer<Page>> get(Query query, std::string_view id, QueryOptions options);
  Result<Answer<Summary>> summary(Selection selection, const Column& by,
                                  const QueryOptions& options);
  Result<Answer<Lineage>> lineage(Selection tasks, LineageShape shape, const QueryOptions& options);

  // For the answers that are built from several resources: refresh those, then read what is stored.
  Result<Notes> refresh(const std::vector<Resource>& resources, Deadline deadline);
  Result<Records> stored(const Selection& selection, const std::vector<std::string_view>& columns,
                         std::size_t limit = std::numeric_limits<std::size_t>::max());
  // As get().
  Result<Records> find(Resource resource, std::string_view id,
                       const std::vector<std::string_view>& columns, Deadline deadline);

  Store& store() { return store_; }
  Sources& sources() { return sources_; }

 private:
  struct Prepared {
    Selection everything;  // the rows to search
    Notes notes;
    bool by_id = false;
  };

  // Brings up to date what the question needs, and completes `selection`.
  Result<Prepared> prepare(Selection& selection, std::vector<const Column*> used,
                           const QueryOptions& options);

  void remember(Resource resource, const Prepared& prepared);
  Notes recall(Resource resource);

  Store& store_;
  Sources& sources_;
  Pager pager_;
  std::mutex mutex_;
  std::map<Resource, std::pair<Clock::time_point, Notes>> latest_notes_;
};

}  // namespace rayscope
