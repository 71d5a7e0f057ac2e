#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>

#include "base/clock.h"
#include "base/fair_mutex.h"
#include "base/file_descriptor.h"
#include "base/pacer.h"
#include "store/file/size_cap.h"
#include "store/query/reader.h"
#include "store/tables/row_writer.h"
#include "store/tasks/task_writer.h"

namespace rayscope {

class Checkpointer;
class Writer;
struct ReadConnection;

// Named values that describe the store as a whole, such as its session and its counts of losses.
using Facts = std::map<std::string, Value>;

struct StoreOptions {
  std::string path;  // if empty, the store is in memory
  // A recording keeps ended rows after Ray forgets them, and survives a power cut.
  bool is_recording = false;
  Facts first_facts;  // written only if the store is new
  SizeCap cap;        // the limit for all its files, enforced by deleting after each write
};

// The one SQLite database behind every answer. It has one writer, and readers of its file never
// wait for that writer. If its disk fails, the store moves into memory until there is room again.
// In memory, readers and the writer take turns on one connection.
class Store {
 public:
  using Change = std::function<void(Connection&, TaskWriter&)>;

  // Creates the file, or resumes an existing one and upgrades it to the current format.
  static Result<std::unique_ptr<Store>> open(StoreOptions options);
  // Never changes the file, whatever its format. A server may still be writing it.
  static Result<std::unique_ptr<Store>> open_to_read(const std::string& path);
  ~Store();

  // Runs `use` on one consistent view. It must not do I/O or call the store, because a store in
  // memory is locked meanwhile.
  Status read(Deadline deadline, const std::function<void(Reader&)>& use);
  // As read(), but on a connection that is not reused, so `use` may change its settings.
  Status read_on_own_connection(Deadline deadline, const std::function<void(Reader&)>& use);
  Result<Facts> facts();

  Status write(const RowBatch& batch);
  Status apply(std::span<const TaskUpdate> updates, FullTaskScan* scan = nullptr);
  Status set_facts(const Facts& facts);
  Result<FullTaskScan> begin_full_scan();
  Status end_full_scan(const FullTaskScan& scan);
  // Keeps at most `keep` tasks or cluster events, and returns how many it deleted.
  Result<std::int64_t> trim(Resource resource, std::int64_t keep);
  // Runs `make` in one transaction. If the disk fails, `make` is run again in memory.
  Status change(const Change& make);

  // After a move into memory, returns to the file if there is room. Call it periodically.
  void try_to_resume();
  // Call this before the process ends. It tries to leave a single file, with no write-ahead log.
  // Later changes to the file are refused.
  void end_log();
  // After end_log(), lets readers see that the recording has ended, as the process's exit would.
  void give_up_file();

  const std::string& path() const { return options_.path; }
  const SizeCap& cap() const { return options_.cap; }
  // Whether it is a recording, paused or not.
  bool keeps_history() const { return options_.is_recording; }
  bool is_recording() const { return options_.is_recording && !in_memory_; }
  bool is_in_memory() const { return in_memory_; }
  // Whether this is a recording that no server is writing.
  bool has_ended() const;
  // Whether its server is running, but has moved the store into memory.
  bool is_paused() const;
  // Why a store that had a file no longer writes to it. This is empty while it does.
  std::string trouble() const;

 private:
  Store(StoreOptions options, FileDescriptor file, bool writable);

  Status start_writing();
  Status open_file() ABSL_EXCLUSIVE_LOCKS_REQUIRED(file_mutex_);
  std::unique_ptr<Writer> new_memory_database() const;
  bool try_change_in_memory(const Change& make);
  void keep_file_within_cap() ABSL_EXCLUSIVE_LOCKS_REQUIRED(file_mutex_);
  void stop_checkpoints() ABSL_LOCKS_EXCLUDED(file_mutex_);
  void close_idle_readers();

  void move_into_memory(std::string_view reason, bool file_is_intact = true)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(file_mutex_);
  Status move_into_file() ABSL_EXCLUSIVE_LOCKS_REQUIRED(file_mutex_);
  void record_pause_in_file() ABSL_EXCLUSIVE_LOCKS_REQUIRED(file_mutex_);

  Status read_with(Deadline deadline, const std::function<void(Reader&)>& use, bool own_connection);
  Status read_on(Connection& connection, Deadline deadline,
                 const std::function<void(Reader&)>& use) const;

  const StoreOptions options_;
  // This is closed last, because closing any descriptor of a file drops SQLite's locks on it.
  // A store that writes uses it only with file_mutex_ held. In one that reads, it never changes.
  FileDescriptor file_;
  const bool is_writer_;
  const std::shared_ptr<TaskIdIndex> file_task_ids_;  // stays empty in a store that only reads
  std::atomic<bool> in_memory_ = false;  // changes only with file_mutex_ and memory_mutex_ held

  // The mutexes are taken in the order in which they are declared.

  // Keeps try_to_resume() and end_log() apart. Nothing else waits for it.
  Mutex reopen_mutex_;
  bool has_closed_ ABSL_GUARDED_BY(reopen_mutex_) = false;

  // Held by whoever writes to the file. While the store is in memory, no reader needs it, and a
  // writer waits for it only during the transaction that moves the store back into the file.
  FairMutex file_mutex_;
  std::unique_ptr<Writer> file_writer_ ABSL_GUARDED_BY(file_mutex_);
  bool may_resume_ ABSL_GUARDED_BY(file_mutex_) = false;
  bool pause_is_recorded_ ABSL_GUARDED_BY(file_mutex_) = false;
  Pacer failed_resumes_ ABSL_GUARDED_BY(file_mutex_){20};
  Clock::time_point next_resume_ ABSL_GUARDED_BY(file_mutex_);

  // Never held over I/O, so that a disk that hangs cannot stop the answers from memory.
  FairMutex memory_mutex_;
  std::unique_ptr<Writer> memory_ ABSL_GUARDED_BY(memory_mutex_);
  bool is_resuming_ ABSL_GUARDED_BY(memory_mutex_) = false;  // if so, memory must not change

  mutable Mutex readers_mutex_;
  std::vector<ReadConnection> idle_readers_ ABSL_GUARDED_BY(readers_mutex_);
  std::string pause_message_ ABSL_GUARDED_BY(readers_mutex_);

  // This is destroyed first, because its thread uses file_mutex_ and file_writer_.
  std::unique_ptr<Checkpointer> checkpointer_ ABSL_GUARDED_BY(file_mutex_);
};

}  // namespace rayscope
