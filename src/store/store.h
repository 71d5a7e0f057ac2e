#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "base/clock.h"
#include "base/fair_mutex.h"
#include "base/file_descriptor.h"
#include "store/file/size_cap.h"
#include "store/query/reader.h"
#include "store/tables/row_writer.h"
#include "store/tasks/task_writer.h"

namespace rayscope {

class Checkpointer;

using Facts = std::map<std::string, Value>;

struct StoreOptions {
  std::string path;  // empty keeps it in memory
  // A recording keeps what has ended after Ray forgets it, and survives a power cut.
  bool is_recording = false;
  Facts first_facts;  // for a store that is new
  SizeCap cap;        // on all that it has on disk, kept by deleting after each write
};

// The one SQLite database behind every answer: one writer, and readers that never wait for it.
// In memory, readers share the writer's connection. A store whose disk fails moves into memory,
// and back when there is room.
class Store {
 public:
  // Makes the file, or goes on with the one that is there.
  static Result<std::unique_ptr<Store>> open(StoreOptions options);
  // Never changes the file, which a server may still be writing.
  static Result<std::unique_ptr<Store>> open_to_read(const std::string& path);
  ~Store();

  Status read(Deadline deadline, const std::function<void(Reader&)>& use);
  // For a read that changes its connection's settings.
  Status read_apart(Deadline deadline, const std::function<void(Reader&)>& use);
  Result<Facts> facts();

  Status write(const RowBatch& batch);
  Status apply(std::span<const TaskUpdate> updates, FullTaskScan* scan = nullptr);
  Status set_facts(const Facts& facts);
  Result<FullTaskScan> begin_full_scan();
  Status end_full_scan(const FullTaskScan& scan);
  // Keeps at most `keep` tasks or cluster events, and returns how many it deleted.
  Result<std::int64_t> trim(Resource resource, std::int64_t keep);
  // One transaction, for the rest of store/. It may be run a second time.
  Status change(const std::function<void(Connection&, TaskWriter&)>& make);

  // After a move into memory, goes back to the file if there is room. Call it now and then.
  void try_to_resume();
  // For a process that is about to end: tries to leave one file, with no write-ahead log. Later
  // changes to the file are refused.
  void end_log();

  const std::string& path() const { return options_.path; }
  const SizeCap& cap() const { return options_.cap; }
  // Whether it is a recording, paused or not.
  bool keeps_history() const { return options_.is_recording; }
  bool is_recording() const { return options_.is_recording && !in_memory_; }
  bool is_in_memory() const { return in_memory_; }
  // Whether this is a recording that no server is writing.
  bool has_ended() const;
  // Whether its server lives, but has moved into memory.
  bool is_paused() const;
  // Why a store that had a file no longer writes to it; empty while it does.
  std::string trouble() const;

 private:
  Store(StoreOptions options, FileDescriptor file, bool writable);

  Status open_file();
  void begin_in_memory();
  void write_to(Connection& connection);
  void transact(const std::function<void(Connection&, TaskWriter&)>& make);
  void stop_checkpoints();
  void keep_within_cap();
  void move_into_memory(std::string_view reason, bool file_is_sound = true);
  Status move_into_file();
  void tell_file_why();
  Status read_on(Connection& connection, Deadline deadline,
                 const std::function<void(Reader&)>& use) const;
  Status read_file(Deadline deadline, const std::function<void(Reader&)>& use, bool apart);

  const StoreOptions options_;
  // Closed last, because closing any descriptor of a file drops SQLite's locks on it.
  FileDescriptor file_;
  const bool file_is_written_;  // by this object
  std::atomic<bool> in_memory_ = false;

  std::mutex file_mutex_;  // for opening and closing the file; taken before the writer's
  bool has_closed_ = false;

  FairMutex writer_mutex_;
  std::unique_ptr<Connection> file_writer_;
  std::unique_ptr<Connection> memory_;
  Connection* writer_ = nullptr;  // one of those; null if the store is only read
  std::unique_ptr<TaskWriter> tasks_;
  Clock::time_point next_shrink_;
  bool is_over_cap_ = false;
  bool may_resume_ = false;
  bool file_knows_why_ = false;
  Clock::time_point next_try_;

  mutable std::mutex readers_mutex_;
  std::vector<std::unique_ptr<Connection>> idle_readers_;
  std::string stop_;  // when and why it moved into memory

  std::unique_ptr<Checkpointer> checkpointer_;
};

}  // namespace rayscope
