#include "server/push_receiver.h"

#include <absl/cleanup/cleanup.h>

#include "base/compression.h"
#include "base/counters.h"
#include "base/text.h"
#include "ray/nodes/event_reads.h"
#include "ray/tasks/pushed_tasks.h"
#include "state/tasks/task_losses.h"
#include "store/file/store_file.h"
#include "store/logs/log_archive.h"

namespace rayscope {
namespace {

// After an outage, thousands of agents each have a full batch at once. They keep a batch that is
// refused, and send it again.
constexpr std::size_t kMaxTaskBytesInFlight = 8U << 20U;
// Logs and tasks share the store's one writer. Beyond this, agents send only their files' ends.
constexpr std::int64_t kBusyLogBytes = 8 << 20;

Error busy() {
  return {ErrorKind::Overloaded, "it is busy with the events of other nodes"};
}

Counter pushed("task_updates_pushed", "Updates of task attempts that native agents pushed.");
LossCounter dropped_by_workers(
    "tasks_dropped_by_workers",
    "Reports from workers that they had no room for an attempt's events.");

}  // namespace

Status PushReceiver::hello(const AgentHello& hello) {
  if (hello.session_name != cluster_.service().identity().session_name) {
    return Error{ErrorKind::Unavailable, "this is another cluster's server"};
  }
  const PushCoverage::News news = coverage_.note_hello(hello, Clock::now());
  if (news.is_new_node) {
    TRY(LogArchive(cluster_.store()).add_node(hello.node_id, hello.log_folder));
    name_log_folder(hello.log_folder, hello.node_id);
  }
  if (news.newly_dropped > 0) TRY(count_unsent(hello));
  // An agent that was refused says hello before it sends its batch again.
  if (task_bytes_in_flight_ >= kMaxTaskBytesInFlight) return busy();
  return {};
}

// Keeps a count for each agent process, so that a restart of the server counts nothing twice.
Status PushReceiver::count_unsent(const AgentHello& hello) {
  return cluster_.store().change([&](Connection& connection, TaskWriter&) {
    Facts facts = read_facts(connection);
    const std::string own = "unsent_by_" + hello.incarnation;
    const std::int64_t others =
        integer_in(facts["unsent_task_events"]).value_or(0) - integer_in(facts[own]).value_or(0);
    write_facts(connection, {{own, hello.dropped_events},
                             {"unsent_task_events", others + hello.dropped_events}});
  });
}

Status PushReceiver::take_tasks(std::string_view events) {
  const absl::Cleanup release = [&] { task_bytes_in_flight_ -= events.size(); };
  if (task_bytes_in_flight_.fetch_add(events.size()) >= kMaxTaskBytesInFlight) return busy();
  TRY_ASSIGN(const TaskEventLosses losses,
             decode_pushed_tasks(events, cluster_.sources().decoding(),
                                 [this](auto updates) { return store_tasks(updates); }));
  return record_pushed_losses(cluster_.store(), losses);
}

Status PushReceiver::store_tasks(std::span<const TaskUpdate> updates) {
  static const std::string kStartOfDriverTaskId(20, '\xff');
  cluster_.sources().note_pushed_tasks();
  TRY(queue_.apply(updates));
  pushed.add(std::ssize(updates));
  for (const TaskUpdate& update : updates) {
    if (update.source == TaskSource::Dropped) dropped_by_workers.add();
    if (cluster_.sources().may_be_counted_as_evicted(update)) coverage_.note_gap(Clock::now());
    // A driver has ended. If it started the cluster, there is little time left to read the tables.
    if (update.transitions[kFinished] != 0 && update.task_id.starts_with(kStartOfDriverTaskId))
      cluster_.sources().poll_soon();
  }
  return {};
}

Result<LogReceipt> PushReceiver::take_logs(const std::string& folder,
                                           const std::vector<LogChunk>& chunks) {
  Store& store = cluster_.store();
  TRY_ASSIGN(Facts facts, store.facts());
  LogReceipt receipt{.store_id = std::string(text_in(facts["store_id"])),
                     .wants_only_events = !records_logs_ || !store.is_recording()};
  for (const LogChunk& chunk : chunks) {
    if (is_event_file(chunk.name) && chunk.size > 0) TRY(store_events(folder, chunk));
    if (receipt.wants_only_events) receipt.next_offsets.push_back(chunk.offset + chunk.size);
  }
  if (receipt.wants_only_events) return receipt;
  std::int64_t bytes = 0;
  for (const LogChunk& chunk : chunks)
    bytes += std::clamp<std::int64_t>(chunk.size, 0, kBusyLogBytes);
  {
    const absl::Cleanup release = [&] { log_bytes_in_flight_ -= bytes; };
    receipt.is_busy = log_bytes_in_flight_.fetch_add(bytes) >= kBusyLogBytes;
    TRY_ASSIGN(receipt.next_offsets, logs_.append(folder, chunks));
  }
  TRY_ASSIGN(receipt.gaps, LogArchive(store).gaps(folder, chunks, after(10s)));
  return receipt;
}

void PushReceiver::name_log_folder(const std::string& folder, const std::string& node_id) {
  const MutexLock lock(mutex_);
  if (std::string& known = node_of_folder_[folder]; known.empty()) known = node_id;
}

std::string PushReceiver::node_of_folder(const std::string& folder) {
  const MutexLock lock(mutex_);
  return node_of_folder_[folder];
}

Status PushReceiver::store_events(const std::string& folder, const LogChunk& chunk) {
  TRY_ASSIGN(const std::string lines, decompress(chunk.packed, chunk.size));
  const std::string node_id = node_of_folder(folder);
  std::vector<Row> rows;
  for (const std::string_view line : split(lines, '\n')) {
    if (auto row = event_row(line, node_id, cluster_.sources().decoding()))
      rows.push_back(*std::move(row));
  }
  return cluster_.sources().add_events(rows);
}

}  // namespace rayscope
