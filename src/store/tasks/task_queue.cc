#include "store/tasks/task_queue.h"

namespace rayscope {
namespace {

constexpr std::size_t kUpdatesPerTransaction = 2500;
// An update may change a page of each of two indexes, and every changed page is logged.
constexpr std::int64_t kLogBytesPerUpdate = 8192;

}  // namespace

Status TaskQueue::apply(std::span<const TaskUpdate> updates) {
  if (updates.empty()) return {};
  Caller caller{updates};
  const MutexLock lock(mutex_);
  callers_.push_back(&caller);
  while (!caller.left.empty()) is_writing_ ? written_.wait(mutex_) : write_next();
  return caller.status;
}

void TaskQueue::write_next() {
  std::vector<std::span<const TaskUpdate>> parts;
  std::size_t room = kUpdatesPerTransaction;
  if (store_.cap().total > 0)
    room = std::clamp<std::size_t>(store_.cap().transaction_bytes() / kLogBytesPerUpdate, 1, room);
  for (const Caller* caller : callers_) {
    if (room == 0) break;
    parts.push_back(caller->left.first(std::min(room, caller->left.size())));
    room -= parts.back().size();
  }
  is_writing_ = true;
  mutex_.unlock();
  const Status status = store_.change([&](Connection&, TaskWriter& tasks) {
    for (const auto part : parts) tasks.apply(part, nullptr);
  });
  mutex_.lock();
  is_writing_ = false;
  for (const auto part : parts) {
    Caller& caller = *callers_.front();
    caller.status = status;
    caller.left = caller.left.subspan(status ? part.size() : caller.left.size());
    if (caller.left.empty()) callers_.pop_front();
  }
  written_.notify_all();
}

}  // namespace rayscope
