#include "store/writer.h"

#include "store/file/retention.h"

namespace rayscope {
namespace {

constexpr auto kPlausibleShrink = 1s;

}  // namespace

void Writer::transact(const std::function<void(Connection&, TaskWriter&)>& change) {
  try {
    connection_.execute("BEGIN IMMEDIATE");
    change(connection_, tasks_);
    tasks_.flush();
    connection_.reset_statements();
    connection_.execute("COMMIT");
  } catch (...) {
    connection_.reset_statements();
    connection_.database().tryExec("ROLLBACK");
    clear_caches();
    throw;
  }
}

bool Writer::shrink_once(std::int64_t bytes, std::int64_t limit) {
  const auto began = Clock::now();
  if (bytes <= limit) cannot_shrink_ = false;
  if (bytes <= limit || began < next_shrink_) return false;
  bool has_shrunk = false;
  transact([&](Connection& connection, TaskWriter& tasks) {
    has_shrunk = shrink_database(connection, tasks, limit);
  });
  if (!has_shrunk) {
    next_shrink_ = after(futile_shrinks_.rest_after(Clock::now() - began, kPlausibleShrink));
    cannot_shrink_ = true;
  }
  return true;
}

}  // namespace rayscope
