#include "cli/mcp/cursors.h"

#include "base/text.h"

namespace rayscope::mcp {
namespace {

constexpr std::size_t kMostCursors = 200;
// A connection in Direct mode holds a copy of the cluster's tables.
constexpr std::ptrdiff_t kMostConnections = 4;

}  // namespace

std::string Cursors::keep(NextPage page) {
  const auto has_client = [](const auto& kept) { return kept.second.client.has_value(); };
  std::string cursor = random_hex(kLength / 2);
  const MutexLock lock(mutex_);
  pages_.emplace_back(cursor, std::move(page));
  if (std::ranges::count_if(pages_, has_client) > kMostConnections)
    pages_.erase(std::ranges::find_if(pages_, has_client));
  if (pages_.size() > kMostCursors) pages_.pop_front();
  return cursor;
}

Result<NextPage> Cursors::recall(std::string_view cursor) const {
  const MutexLock lock(mutex_);
  for (const auto& [name, page] : pages_) {
    if (name == cursor) return page;
  }
  return invalid("the cursor {} is unknown or too old. Ask again without it.", quote(cursor));
}

}  // namespace rayscope::mcp
