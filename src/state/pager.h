#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "store/query/reader.h"

namespace rayscope {

struct Page {
  std::vector<Row> rows;
  std::int64_t matched = 0;
  std::int64_t total = 0;  // the rows that were searched
  std::string next;        // where the next page starts; empty after the last
};

// Pages that neither skip nor repeat a row while the cluster changes. Unsorted pages go by each
// row's place in the store, which never changes. A sort key can change, so the order of a sorted
// list is fixed when its first page is read, and kept for a while.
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

  const std::string epoch_;  // positions mean nothing to another store
  std::mutex mutex_;
  std::deque<std::pair<std::int64_t, Order>> orders_;  // least recently used first
  std::int64_t last_order_id_ = 0;
};

}  // namespace rayscope
