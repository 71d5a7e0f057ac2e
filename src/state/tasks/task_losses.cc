#include "state/tasks/task_losses.h"

#include "base/counters.h"
#include "store/file/store_file.h"

namespace rayscope {
namespace {

// A task that was pushed longer ago than this has reached the GCS too, or never will.
constexpr std::int64_t kTimeToReachGcsMs = 60'000;

LossCounter unreadable("unreadable_task_events", "Pushed task events that could not be parsed.");
LossCounter oversized("oversized_task_events",
                      "Pushed task events of over 4 MiB, whose longest texts were cut.");
LossCounter unknown_states("unknown_task_states",
                           "Transitions of tasks into a state that rayscope does not know.");
LossCounter evicted_tasks(
    "tasks_evicted_by_gcs",
    "Task attempts that the GCS evicted, or that workers dropped, before they were read.");
LossCounter evicted_earlier("tasks_evicted_before_gcs_restart",
                            "Those of tasks_evicted_by_gcs that came before a restart of the GCS.");
LossCounter gcs_restarts("gcs_restarts",
                         "Restarts of the GCS while it was the only source of tasks.");

struct KnownTasks {
  Facts facts;
  std::int64_t attempts = 0;
  std::int64_t drivers = 0;  // of `attempts`
  std::int64_t thread_entries = 0;

  std::int64_t fact(const std::string& name) const {
    const auto found = facts.find(name);
    return found != facts.end() ? integer_in(found->second).value_or(0) : 0;
  }
};

Selection all_tasks() {
  return {&spec_of(Resource::Tasks)};
}

std::int64_t including_retired(const Count& count) {
  return count.stored + count.retired.value_or(0);
}

Result<KnownTasks> count_known_tasks(Store& store) {
  KnownTasks known;
  TRY(store.read(after(60s), [&](Reader& reader) {
    known.facts = read_facts(reader.connection());
    known.attempts =
        including_retired(reader.count(all_tasks())) + known.fact("unfinished_tasks_forgotten");
    known.drivers =
        including_retired(reader.count(all_tasks().where("type", Operator::Equal, "DRIVER_TASK")));
    known.thread_entries = reader.count_thread_entries();
  }));
  return known;
}

Result<std::int64_t> count_tasks_that_may_reach_gcs(Store& store) {
  const std::int64_t recent_ms = unix_ms() - kTimeToReachGcsMs;
  std::int64_t count = 0;
  TRY(store.read(after(60s), [&](Reader& reader) {
    count = reader.count(all_tasks().where("live", Operator::Equal, 1)).stored +
            reader.count(all_tasks().where("end_time_ms", Operator::Greater, recent_ms)).stored;
  }));
  return count;
}

}  // namespace

Status record_pushed_losses(Store& store, const TaskEventLosses& losses) {
  if (losses.unreadable + losses.oversized + losses.unknown_states == 0) return {};
  unreadable.add(losses.unreadable);
  oversized.add(losses.oversized);
  unknown_states.add(losses.unknown_states);
  return store.change([&](Connection& connection, TaskWriter&) {
    add_to_fact(connection, "unreadable_task_events", losses.unreadable);
    add_to_fact(connection, "oversized_task_events", losses.oversized);
    add_to_fact(connection, "unknown_states_pushed", losses.unknown_states);
  });
}

// The attempts that are missing are those that the GCS was given, less those that the store knows.
// The GCS's count needs three corrections. It includes entries for drivers and threads. It starts
// at 0 again when the GCS restarts. And when the GCS evicts more tasks of an ended job, it forgets
// that job's earlier evictions, so the count falls.
Result<std::int64_t> record_gcs_losses(Store& store, const WholeTaskRead& whole) {
  const TaskRead& read = whole.read;
  const std::int64_t given = read.received + read.missing;
  TRY_ASSIGN(const KnownTasks known, count_known_tasks(store));
  const std::int64_t fall = known.fact("given_to_gcs") - given;
  const bool has_another_pid =
      whole.gcs_pid != 0 && known.fact("gcs_pid") != 0 && whole.gcs_pid != known.fact("gcs_pid");
  // In a container, a restarted GCS often has the same pid. Then only the count shows the restart.
  const bool has_restarted = has_another_pid || (fall > 0 && read.missing == 0);

  // If only the count showed the restart, the pid may be the old GCS's, so it is not kept.
  Facts changes = {{"gcs_pid", std::int64_t{has_restarted && !has_another_pid ? 0 : whole.gcs_pid}},
                   {"given_to_gcs", given}};
  std::int64_t missing_before = known.fact("evicted_tasks");
  std::int64_t uncounted = known.fact("no_longer_counted_by_gcs");
  if (has_restarted) {
    changes["evicted_before_gcs_restart"] =
        known.fact("evicted_before_gcs_restart") + missing_before;
    if (whole.tasks_are_pushed) {
      // Tasks were pushed after the last read of the old GCS, so this is only a lower bound.
      TRY_ASSIGN(const std::int64_t on_their_way, count_tasks_that_may_reach_gcs(store));
      uncounted = std::max<std::int64_t>(0, known.attempts - given - on_their_way);
    } else {
      uncounted += known.fact("given_to_gcs") - missing_before;
      changes["gcs_restarts_with_loss"] = known.fact("gcs_restarts_with_loss") + 1;
      gcs_restarts.add();
    }
    evicted_earlier.add(std::exchange(missing_before, 0));
  }

  std::int64_t missing = given + uncounted - known.attempts -
                         std::max<std::int64_t>(0, known.thread_entries - read.undefined);
  if (missing > 0 || fall > 0) {
    TRY_ASSIGN(const std::int64_t drivers, whole.count_drivers());
    missing -= std::max<std::int64_t>(0, drivers - known.drivers);
  }
  // Only a push can bring a task that the GCS has evicted.
  const std::int64_t least = whole.tasks_are_pushed ? 0 : missing_before;
  if (fall > 0 && !has_restarted) {
    const std::int64_t forgotten = whole.tasks_are_pushed ? fall : std::max(fall, least - missing);
    uncounted += forgotten;
    missing += forgotten;
  }
  missing = std::max(missing, least);
  changes["no_longer_counted_by_gcs"] = uncounted;
  changes["evicted_tasks"] = missing;
  // Each read sees the same states again.
  const std::int64_t unknown_before = known.fact("unknown_states_in_gcs");
  changes["unknown_states_in_gcs"] = std::max(unknown_before, read.unknown_states);
  TRY(store.set_facts(changes));

  evicted_tasks.add(std::max<std::int64_t>(0, missing - missing_before));
  unknown_states.add(std::max<std::int64_t>(0, read.unknown_states - unknown_before));
  return missing;
}

}  // namespace rayscope
