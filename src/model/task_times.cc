#include "model/task_times.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/varint.h"

namespace rayscope {
namespace {

// Recordings store the bucket that this gives each run time.
constexpr int kBitsOfABucket = 7;
// About two years. Only a broken clock gives more, and sums of such times would overflow.
constexpr std::int64_t kLongestTimeMs = std::int64_t{1} << 36;

// The clocks of two nodes may differ, so a step may seem to come before the one that it follows.
std::int64_t time_between(std::int64_t from, std::int64_t to) {
  if (from <= 0 || to <= from) return 0;
  return std::min(to - from, kLongestTimeMs);
}

// A damaged recording may hold any numbers, so sums wrap around.
void add_wrapping(std::int64_t& sum, std::int64_t amount) {
  __builtin_add_overflow(sum, amount, &sum);
}

}  // namespace

TaskSteps steps_of(const Transitions& transitions) {
  return {transitions[kSubmitted], transitions[kReady], transitions[kSent], transitions[kRunning],
          transitions[kFailed] != 0 ? transitions[kFailed] : transitions[kFinished]};
}

Waits waits_of(const TaskSteps& steps, bool is_actors_call) {
  // A worker that is stopped loses its last second of events, so an attempt that was sent may have
  // run although no start is known.
  const std::int64_t until =
      steps.started != 0 ? steps.started : (steps.sent != 0 ? steps.sent : steps.ended);
  const auto reached = [until](std::int64_t step) {
    return step != 0 ? std::min(step, until) : until;
  };
  // An attempt that ran had its arguments, even if Ray did not say since when.
  const bool got_further = steps.sent != 0 || steps.started != 0;
  const std::int64_t ready =
      steps.ready == 0 && got_further ? steps.submitted : reached(steps.ready);
  Waits waits{};
  waits[WaitCause::Arguments] = time_between(steps.submitted, ready);
  if (is_actors_call) {
    waits[WaitCause::Actor] = time_between(ready, until);
  } else {
    waits[WaitCause::Resources] = time_between(ready, reached(steps.sent));
    waits[WaitCause::Worker] = time_between(reached(steps.sent), until);
  }
  return waits;
}

void TaskTimes::add(const TaskSteps& steps, bool is_actors_call, std::int64_t count) {
  if (steps.ended == 0) return;
  const Waits waits = waits_of(steps, is_actors_call);
  for (std::size_t cause = 0; cause < waits.size(); ++cause)
    add_wrapping(waits_[cause], count * waits[cause]);
  if (steps.started == 0) return;
  const std::int64_t run_ms = time_between(steps.started, steps.ended);
  const int low_bits = std::max(
      0, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(run_ms))) - kBitsOfABucket);
  add_to_bucket({run_ms >> low_bits << low_bits, count, count * run_ms, count > 0 ? run_ms : 0});
}

void TaskTimes::add(const TaskTimes& other) {
  for (std::size_t cause = 0; cause < waits_.size(); ++cause)
    add_wrapping(waits_[cause], other.waits_[cause]);
  for (const Bucket& bucket : other.buckets_) add_to_bucket(bucket);
}

void TaskTimes::add_to_bucket(const Bucket& change) {
  const auto bucket = std::ranges::lower_bound(buckets_, change.from_ms, {}, &Bucket::from_ms);
  if (bucket == buckets_.end() || bucket->from_ms != change.from_ms) {
    buckets_.insert(bucket, change);
    return;
  }
  add_wrapping(bucket->runs, change.runs);
  add_wrapping(bucket->total_ms, change.total_ms);
  bucket->longest_ms = std::max(bucket->longest_ms, change.longest_ms);
  if (bucket->runs == 0 && bucket->total_ms == 0) buckets_.erase(bucket);
}

std::int64_t TaskTimes::runs() const {
  std::int64_t runs = 0;
  for (const Bucket& bucket : buckets_) add_wrapping(runs, bucket.runs);
  return runs;
}

std::int64_t TaskTimes::total_ms() const {
  std::int64_t total = 0;
  for (const Bucket& bucket : buckets_) add_wrapping(total, bucket.total_ms);
  return total;
}

std::optional<std::int64_t> TaskTimes::quantile_ms(double share) const {
  double left = std::ceil(share * static_cast<double>(runs()));
  for (const Bucket& bucket : buckets_) {
    left -= static_cast<double>(bucket.runs);
    if (left <= 0 && bucket.runs > 0) return bucket.total_ms / bucket.runs;
  }
  return std::nullopt;
}

std::optional<std::int64_t> TaskTimes::longest_ms() const {
  if (buckets_.empty()) return std::nullopt;
  // The longest of a bucket may have been taken out again, but the total is always exact.
  const Bucket& last = buckets_.back();
  return last.runs == 1 ? last.total_ms : last.longest_ms;
}

std::string TaskTimes::pack() const {
  std::string bytes;
  if (buckets_.empty() && waits_ == Waits{}) return bytes;
  for (const std::int64_t wait : waits_) put_varint(bytes, wait);
  std::int64_t previous = 0;
  for (const Bucket& bucket : buckets_) {
    put_varint(bytes, bucket.from_ms, previous);
    put_varint(bytes, bucket.runs);
    put_varint(bytes, bucket.total_ms);
    put_varint(bytes, bucket.longest_ms, bucket.from_ms);
    previous = bucket.from_ms;
  }
  return bytes;
}

TaskTimes TaskTimes::unpack(std::string_view bytes) {
  TaskTimes times;
  for (std::int64_t& wait : times.waits_) wait = take_varint(bytes);
  for (Bucket bucket; !bytes.empty();) {
    bucket.from_ms = take_varint(bytes, bucket.from_ms);
    bucket.runs = take_varint(bytes);
    bucket.total_ms = take_varint(bytes);
    bucket.longest_ms = take_varint(bytes, bucket.from_ms);
    times.buckets_.push_back(bucket);
  }
  return times;
}

}  // namespace rayscope
