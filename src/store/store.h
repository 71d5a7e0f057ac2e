#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "base/clock.h"
#include "base/fair_mutex.h"
#include "base/file_descriptor.h"
#include "store/reader.h"
#include "store/row_writer.h"
#include "store/task_writer.h"

namespace rayscope {

class Checkpointer;

using Facts = std::map<std::string, Value>;

struct StoreOptions {
  std::string path;  // empty keeps it in memory
  // A recording keeps what has ended after Ray forgets it, and survives a power cut.
  bool is_recording = false;
  Facts first_facts;  // for a store that is new
};

// The one SQLite database behind every answer: one writer, and readers that never wait for it.
// In memory, readers share the writer's connection. A store whose disk fails moves into memory.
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
  Status apply(std::span<const TaskUpdate> updates, TaskCensus* census = nullptr);
  Status set_facts(const Facts& facts);
  Result<TaskCensus> begin_census();
  Status end_census(const TaskCensus& census);
  // Keeps at most `keep` rows of the resource, and returns how many it deleted.
  Result<std::int64_t> trim(Resource resource, std::int64_t keep);
  // One transaction, for the rest of store/. It may be run a second time.
  Status change(const std::function<void(Connection&, TaskWriter&)>& make);

  // After a move into memory, tries to tell the file why it ends where it does.
  void explain_to_abandoned_file();
  // For a process that is about to end: tries to leave one file, with no write-ahead log. Later
  // changes to the file are refused.
  void end_log();

  const std::string& path() const { return options_.path; }
  bool is_recording() const { return options_.is_recording && !in_memory_; }
  bool is_in_memory() const { return in_memory_; }
  // Whether this is a recording that no server is writing.
  bool has_ended() const;
  // Why a store that had a file no longer writes to it; empty while it does.
  std::string trouble() const;

 private:
  Store(StoreOptions options, FileDescriptor file, bool writable);

  void transact(const std::function<void(Connection&, TaskWriter&)>& make);
  void stop_checkpoints();
  void move_into_memory(std::string_view reason);
  Status read_on(Connection& connection, Deadline deadline,
                 const std::function<void(Reader&)>& use) const;
  Status read_file(Deadline deadline, const std::function<void(Reader&)>& use, bool apart);

  const StoreOptions options_;
  // Closed last, because closing any descriptor of a file drops SQLite's locks on it.
  const FileDescriptor file_;
  const bool file_is_written_;  // by this object
  std::atomic<bool> in_memory_;
  FairMutex writer_mutex_;
  std::unique_ptr<Connection> writer_;  // null if it is only read
  std::unique_ptr<TaskWriter> tasks_;
  std::unique_ptr<Connection> abandoned_;  // the file's writer, until the file has been told why

  mutable std::mutex readers_mutex_;
  std::vector<std::unique_ptr<Connection>> idle_readers_;
  std::string trouble_;

  std::mutex checkpointer_mutex_;  // taken before the writer's
  std::unique_ptr<Checkpointer> checkpointer_;
};

}  // namespace rayscope
