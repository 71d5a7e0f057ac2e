#pragma once

#include <gmock/gmock.h>

#include "base/text.h"
#include "model/short_id.h"
#include "model/task_ids.h"
#include "store/sample_tasks.h"

namespace rayscope {

// An in-memory store with one running job, and the means to add what Ray would report of it.
class SampleCluster : public testing::Test {
 protected:
  static inline const std::string kJob = "01000000";
  static inline const std::string kDriver = driver_task_id(kJob);
  static constexpr std::int64_t kStartMs = 1'000'000;

  // Ids have Ray's layout, because the code reads a task's actor and job from its id.
  static std::string node_id(int number) { return fmt::format("{:056x}", number); }
  static std::string worker_id(int number) { return fmt::format("a{:055x}", number); }
  static std::string actor_id(int number) { return fmt::format("{:024x}{}", number, kJob); }
  static std::string task_id(int number) { return fmt::format("{:016x}{:f>32}", number, kJob); }
  static std::string call_id(int number, int actor) {
    return fmt::format("{:016x}{}", number, actor_id(actor));
  }

  struct Task {
    std::string id;
    std::string parent = kDriver;
    int worker = 0;  // 0 if it has none yet
    int node = 0;
    std::size_t state = kRunning;
    int attempt = 0;
    std::string name = "f";
    std::int64_t time_ms = kStartMs;  // when it entered `state`
  };

  SampleCluster() { add_job(kJob); }

  void add(const Task& task) {
    const std::string actor = actor_id_in(task.id);
    const std::string job = job_id_in(task.id);
    TaskUpdate update{*from_hex(task.id), task.attempt, TaskSource::Pushed};
    update.text[TaskText::Name] = update.text[TaskText::Function] = task.name;
    update.text[TaskText::JobId] = job;
    update.text[TaskText::Type] = task.id == driver_task_id(job) ? "DRIVER_TASK" : "NORMAL_TASK";
    if (!actor.empty()) {
      update.text[TaskText::ActorId] = actor;
      update.text[TaskText::Type] =
          task.id == constructor_task_id(actor) ? "ACTOR_CREATION_TASK" : "ACTOR_TASK";
    }
    if (!task.parent.empty()) update.text[TaskText::ParentTaskId] = task.parent;
    if (task.worker != 0) update.text[TaskText::WorkerId] = worker_id(task.worker);
    if (task.node != 0) update.text[TaskText::NodeId] = node_id(task.node);
    update.transitions[kSubmitted] = kStartMs;
    update.transitions[task.state] = task.time_ms;
    apply(update);
  }

  void apply(const TaskUpdate& update) { ASSERT_TRUE(store_->apply({&update, 1})); }

  void write(Resource resource, RowBuilder& builder) {
    const Row row = builder.take();
    ASSERT_TRUE(store_->write({resource, {&row, 1}, "", Clock::now()}));
  }

  // In these, an `end_ms` of 0 means that it is alive.
  void set_node(int number, std::int64_t end_ms = 0,
                std::string_view reason = "UNEXPECTED_TERMINATION") {
    RowBuilder row(Resource::Nodes);
    row.text("node_id", node_id(number))
        .text("state", end_ms == 0 ? "ALIVE" : "DEAD")
        .flag("live", end_ms == 0)
        .time("end_time_ms", end_ms);
    if (end_ms != 0) row.text("death_reason", reason).text("state_message", "No heartbeat.");
    write(Resource::Nodes, row);
  }

  void set_worker(int number, std::int64_t end_ms = 0, int node = 1) {
    write_worker(worker_id(number), node_id(node), end_ms, "SYSTEM_ERROR");
  }

  void write_worker(const std::string& id, const std::string& node, std::int64_t end_ms,
                    std::string_view exit_type) {
    RowBuilder row(Resource::Workers);
    row.text("worker_id", id)
        .text("node_id", node)
        .flag("is_alive", end_ms == 0)
        .flag("live", end_ms == 0)
        .time("start_time_ms", kStartMs)
        .time("end_time_ms", end_ms);
    if (end_ms != 0) row.text("exit_type", exit_type).text("exit_detail", "Out of memory.");
    write(Resource::Workers, row);
  }

  void set_actor(int number, int worker, std::string_view state, bool is_detached = false,
                 std::string_view repr_name = "") {
    write(Resource::Actors, RowBuilder(Resource::Actors)
                                .text("actor_id", actor_id(number))
                                .text("class_name", "Counter")
                                .text("repr_name", repr_name)
                                .text("job_id", kJob)
                                .text("worker_id", worker_id(worker))
                                .text("state", state)
                                .flag("is_detached", is_detached)
                                .flag("live", state != "DEAD"));
  }

  void set_job(const std::string& job, std::int64_t end_ms) {
    write(Resource::Drivers,
          RowBuilder(Resource::Drivers).text("job_id", job).time("end_time_ms", end_ms));
  }

  void add_job(const std::string& job) {
    set_job(job, 0);
    add({.id = driver_task_id(job), .parent = "", .name = "driver"});
  }

  // The job's driver exits normally, and reports so.
  void finish_job(std::int64_t end_ms, const std::string& job = kJob) {
    add({.id = driver_task_id(job), .parent = "", .state = kFinished, .time_ms = end_ms});
    set_job(job, end_ms);
  }

  // The GCS records the job's end, but the driver's own last event never comes.
  void end_job_silently(std::int64_t end_ms, std::string_view exit_type) {
    set_job(kJob, end_ms);
    write_worker(driver_worker_id(kJob), node_id(1), end_ms, exit_type);
  }

  std::optional<Record> find_attempt(const std::string& id, int attempt = 0) {
    for (const Record& task : stored_rows(*store_, Resource::Tasks,
                                          {"task_id", "attempt_number", "state", "error_type",
                                           "error_message", "end_time_ms"})) {
      if (task.text("task_id") == id && task.integer("attempt_number") == attempt) return task;
    }
    return std::nullopt;
  }

  // Returns the error type of an attempt that failed, and otherwise its state.
  std::string outcome(const std::string& id, int attempt = 0) {
    const std::optional<Record> task = find_attempt(id, attempt);
    if (!task) return "not listed";
    return task->text(task->text("state") == "FAILED" ? "error_type" : "state");
  }

  std::unique_ptr<Store> store_ = *Store::open({});
};

}  // namespace rayscope
