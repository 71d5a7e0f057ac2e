#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "analysis/period.h"
#include "analysis/trace_lanes.h"
#include "base/json_writer.h"
#include "model/record.h"

namespace rayscope {

// Tasks as the events of a Chrome trace: a process for each node's address, and for each worker as
// many threads as it had work going on at once. A task that has no start is an instant, on a
// thread of its own.
class ChromeTrace {
 public:
  // The columns that add() reads.
  static std::vector<const Column*> columns();

  // `node_ips` is by node id. A driver's spans outside `period` are left out. A task of which no
  // time is known is put at `now_ms`.
  ChromeTrace(std::map<std::string, std::string> node_ips, Period period, std::int64_t now_ms)
      : node_ips_(std::move(node_ips)), period_(period), now_ms_(now_ms) {}

  void add(const Record& task);
  // The events since the last call, to go between the brackets of a JSON array.
  std::string take() { return std::exchange(text_, ""); }

 private:
  struct Thread {
    std::int64_t pid;
    std::int64_t tid;
  };
  struct Worker {
    TraceLanes lanes;
    std::vector<Thread> threads;  // by lane
    std::optional<Thread> marks;  // for its tasks that have no start
  };

  std::int64_t pid_of(const std::string& ip);
  void write_span(const Thread& thread, std::string_view kind, std::string_view name,
                  Interval time_us, const Record& task);
  static JsonWriter begin(const Thread& thread, std::string_view phase, std::string_view name);
  void finish(JsonWriter& out);
  void write_name(const Thread& thread, std::string_view kind, const std::string& name);

  std::map<std::string, std::string> node_ips_;
  Period period_;
  std::int64_t now_ms_;
  std::map<std::string, std::int64_t> pids_;
  std::map<std::pair<std::int64_t, std::string>, Worker> workers_;  // by pid and name
  std::int64_t next_tid_ = 1'000'000;  // viewers take a tid that equals a pid for its main thread
  std::string text_;
  bool is_first_ = true;
};

}  // namespace rayscope
