#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/task.h"

namespace rayscope {

// The steps of an attempt's life, in Unix milliseconds. A step that was not reported is 0.
struct TaskSteps {
  std::int64_t submitted = 0;
  std::int64_t ready = 0;  // its arguments exist
  std::int64_t sent = 0;   // its owner has a worker for it
  std::int64_t started = 0;
  std::int64_t ended = 0;
};

TaskSteps steps_of(const Transitions& transitions);

// What an attempt waits for before it runs.
struct WaitCause {
  enum Cause : std::uint8_t { Arguments, Resources, Worker, Actor };
  static constexpr auto kNames =
      std::to_array<std::string_view>({"arguments", "resources", "worker", "actor"});
};
using Waits = std::array<std::int64_t, WaitCause::kNames.size()>;  // in milliseconds

// The waits of an attempt that has started or ended.
Waits waits_of(const TaskSteps& steps, bool is_actors_call);

// How long a set of ended attempts ran and waited. Sums are exact. Run times are kept in buckets,
// which are exact up to 127 ms, and above that at most 1.6% wide.
class TaskTimes {
 public:
  // Does nothing if the attempt has not ended. A `count` of -1 takes it out again.
  void add(const TaskSteps& steps, bool is_actors_call, std::int64_t count = 1);
  void add(const TaskTimes& other);

  const Waits& waits() const { return waits_; }
  std::int64_t runs() const;  // the attempts that started
  std::int64_t total_ms() const;
  // The run time that this share of the runs do not exceed. Nothing if none ran.
  std::optional<std::int64_t> quantile_ms(double share) const;
  std::optional<std::int64_t> longest_ms() const;

  // Recordings store these bytes. Empty times give none.
  std::string pack() const;
  static TaskTimes unpack(std::string_view bytes);

 private:
  struct Bucket {
    std::int64_t from_ms = 0;
    std::int64_t runs = 0;
    std::int64_t total_ms = 0;
    std::int64_t longest_ms = 0;
  };

  void add_to_bucket(const Bucket& change);

  Waits waits_{};
  std::vector<Bucket> buckets_;  // shortest first
};

}  // namespace rayscope
