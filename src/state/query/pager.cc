#include "state/query/pager.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"

namespace rayscope {
namespace {

constexpr std::int64_t kMaxKeptPlaces = 4'000'000;  // 32 MB
constexpr std::size_t kMaxKeptOrders = 1000;

Error expired() {
  return invalid(
      "the cursor has expired, or is from another server or cluster. Start again without it.");
}

}  // namespace

Pager::Pager() : epoch_(random_hex(4)) {}

Status Pager::read(Reader& reader, const Query& query, std::string_view position, bool paging,
                   Page& page) {
  std::optional<std::int64_t> order_id;
  std::optional<std::int64_t> place;
  if (!position.empty()) {
    const auto parts = split(position, '.');
    if (parts.size() != 3 || parts[0] != epoch_) return expired();
    order_id = parse_int(parts[1]);
    place = parse_int(parts[2]);
    if (!order_id || !place || *place < 0) return expired();
  }
  if (!query.sort.empty() && place) return read_sorted(reader, query, *order_id, *place, page);
  if (!query.sort.empty() && paging) {
    if (page.matched > kMaxKeptPlaces) {
      return invalid(
          "{} rows match, and a sorted list can be paged through only up to {}. Filter it, drop "
          "the sort, or set paging=false.",
          format_count(page.matched), format_count(kMaxKeptPlaces));
    }
    const auto order =
        std::make_shared<const std::vector<std::int64_t>>(reader.order(query, kMaxKeptPlaces));
    return read_sorted(reader, query, keep(order), 0, page);
  }
  Query one_more = query;
  one_more.limit += paging ? 1 : 0;
  Rows found = reader.select(one_more, page.matched, page.total, place);
  const bool has_more = found.cut_short || std::ssize(found.rows) > query.limit;
  found.rows.resize(std::min<std::size_t>(found.rows.size(), query.limit));
  if (paging && has_more && !found.rows.empty())
    page.next = fmt::format("{}.0.{}", epoch_, found.seqs[found.rows.size() - 1]);
  page.rows = std::move(found.rows);
  return {};
}

Status Pager::read_sorted(Reader& reader, const Query& query, std::int64_t order_id,
                          std::int64_t offset, Page& page) {
  const Order order = recall(order_id);
  if (!order || offset > std::ssize(*order)) return expired();
  const auto wanted =
      std::span(*order).subspan(offset, std::min(query.limit, std::ssize(*order) - offset));
  Rows found = reader.fetch(query, wanted);
  offset += found.places_read;
  if (offset < std::ssize(*order) && !wanted.empty())
    page.next = fmt::format("{}.{}.{}", epoch_, order_id, offset);
  page.rows = std::move(found.rows);
  return {};
}

std::int64_t Pager::keep(Order order) {
  const MutexLock lock(mutex_);
  std::int64_t places = std::ssize(*order);
  for (const auto& [id, kept] : orders_) places += std::ssize(*kept);
  while (places > kMaxKeptPlaces || orders_.size() >= kMaxKeptOrders) {
    places -= std::ssize(*orders_.front().second);
    orders_.pop_front();
  }
  orders_.emplace_back(++last_order_id_, std::move(order));
  return last_order_id_;
}

Pager::Order Pager::recall(std::int64_t order_id) {
  const MutexLock lock(mutex_);
  const auto found =
      std::ranges::find(orders_, order_id, [](const auto& kept) { return kept.first; });
  if (found == orders_.end()) return nullptr;
  std::rotate(found, found + 1, orders_.end());
  return orders_.back().second;
}

}  // namespace rayscope
