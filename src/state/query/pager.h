#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "store/query/reader.h"

namespace rayscope {

struct Page {
  std::vector<Row> rows;
  std::int64_t matched = 0;
  std::int64_t total = 0;  // how many rows were searched
  std::string next;        // where the next page starts; empty after the last
};

// Makes pages that neither skip nor repeat a row while the cluster changes. Unsorted pages go by
// each row's position in the store, which never changes. A sort key can change, so the order of a
// sorted list is fixed when its first page is read, and is cached for the later pages.
class Pager {
 public:
  Pager();

  // Fills in `rows` and `next`. With `paging` off, there is no `next` and no order is kept.
  Status read(Reader& reader, const Query& query, std::string_view position, bool paging,
              Page& page);

 private:
  using Order = std::shared_ptr<const std::vector<std::int64_t>>;

  Status read_sorted(Reader& reader, const Query& query, std::int64_t order_id, std::int64_t offset,
                     Page& page);
  std::int64_t keep(Order order);
  Order recall(std::int64_t order_id);

  const std::string epoch_;  // random, so that another server's cursors are refused
  Mutex mutex_;
  std::deque<std::pair<std::int64_t, Order>> orders_
      ABSL_GUARDED_BY(mutex_);  // least recently used first
  std::int64_t last_order_id_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace rayscope
