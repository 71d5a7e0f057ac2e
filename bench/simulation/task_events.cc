#include "simulation/task_events.h"

#include "base/clock.h"
#include "base/format.h"
#include "base/text.h"
#include "ray/events.pb.h"
#include "ray/protobuf_fields.h"

namespace rayscope::simulation {
namespace {

namespace rpc = ray::rpc;
using rpc::events::RayEvent;

constexpr int kFunctions = 20;
constexpr std::string_view kTraceback =
    "Traceback (most recent call last):\n  File \"simulated.py\", line 12, in step\n"
    "    raise ValueError(\"planted\")\nValueError: planted";

struct Task {
  std::string id;
  std::string function;
  std::string actor_class;  // empty unless it is an actor's call
  int worker = 0;
  bool fails = false;

  std::string name() const { return actor_class.empty() ? function : actor_class + "." + function; }
};

// The fields that Ray puts around each event, and rayscope skips.
std::string envelope() {
  constexpr int kId = 1, kSource = 2, kType = 3, kTime = 4, kSeverity = 5, kSession = 7, kNode = 18;
  google::protobuf::Timestamp time;
  time.set_seconds(6LL << 28U);
  time.set_nanos(1 << 28);
  std::string bytes;
  pbf_writer fields(bytes);
  fields.add_bytes(kId, random_bytes('e', 0, 28));
  fields.add_enum(kSource, 1);
  fields.add_enum(kType, 1);
  fields.add_message(kTime, time.SerializeAsString());
  fields.add_enum(kSeverity, 3);
  fields.add_string(kSession, kSessionName);
  fields.add_bytes(kNode, node_id(0));
  return bytes;
}

std::string as_request(std::string_view events) {
  std::string request;
  pbf_writer{request}.add_bytes(rpc::events::AddEventsRequest::kEventsDataFieldNumber, events);
  return request;
}

template <typename Definition>
void set_common(Definition& definition) {
  definition.set_job_id(std::string(kJobId));
  definition.set_parent_task_id(std::string(20, '\xff').append(kJobId));
  definition.set_placement_group_id(std::string(18, '\xff'));
  definition.set_serialized_runtime_env(std::string(kRuntimeEnv));
}

}  // namespace

// Reuses its messages for every task, so that the simulation takes little CPU time from rayscope.
class TaskEvents::Generator {
 public:
  explicit Generator(ClusterSize size) : size_(size) {
    set_common(definition_);
    (*definition_.mutable_required_resources())["CPU"] = 1;
    set_common(call_);
    for (auto* lifecycle : {&states_, &start_}) lifecycle->set_job_id(std::string(kJobId));
    profile_.set_job_id(std::string(kJobId));
    profile_.mutable_profile_events()->set_component_type("worker");
    for (int i = 0; i < 3; ++i) profile_.mutable_profile_events()->add_events();
  }

  Task next_task(TaskStage stage) {
    const std::uint64_t number = made_++;
    Task task{.id = random_bytes('t', number, 8),
              .function = fmt::format("step_{}", number / 5 % kFunctions),
              .worker = size_.actors + static_cast<int>(number * 7 % size_.running_tasks),
              .fails = stage == TaskStage::Ended && number % 100 == 1};
    if (stage != TaskStage::Ended || number % 5 != 0) {
      task.id.append(12, '\xff').append(kJobId);
      return task;
    }
    task.worker = static_cast<int>(number / 5 % size_.actors);
    task.id += actor_id(task.worker);
    task.function = "serve";
    task.actor_class = class_of(task.worker);
    return task;
  }

  void report_as_owner(const Task& task, TaskStage stage, std::string& events) {
    if (task.actor_class.empty()) {
      definition_.set_task_name(task.name());
      define(task, definition_, *definition_.mutable_task_func());
      add(events, RayEvent::kTaskDefinitionEventFieldNumber, definition_);
    } else {
      call_.set_actor_task_name(task.name());
      call_.set_actor_id(actor_id(task.worker));
      define(task, call_, *call_.mutable_actor_func());
      add(events, RayEvent::kActorTaskDefinitionEventFieldNumber, call_);
    }
    states_.set_task_id(task.id);
    states_.clear_ray_error_info();
    states_.set_node_id(stage == TaskStage::Queued ? "" : node_id(size_.node_of(task.worker)));
    states_.set_worker_id(stage == TaskStage::Queued ? "" : worker_id(task.worker));
    std::vector states = {rpc::PENDING_ARGS_AVAIL, rpc::PENDING_NODE_ASSIGNMENT};
    if (stage != TaskStage::Queued) states.push_back(rpc::SUBMITTED_TO_WORKER);
    if (stage == TaskStage::Ended) states.push_back(task.fails ? rpc::FAILED : rpc::FINISHED);
    set_states(states_, states);
    if (task.fails) {
      states_.mutable_ray_error_info()->set_error_type(rpc::TASK_EXECUTION_EXCEPTION);
      states_.mutable_ray_error_info()->set_error_message(std::string(kTraceback));
    }
    add(events, RayEvent::kTaskLifecycleEventFieldNumber, states_);
  }

  void report_as_worker(const Task& task, TaskStage stage, std::string& events) {
    start_.set_task_id(task.id);
    start_.set_worker_pid(1000 + task.worker);
    set_states(start_, {rpc::RUNNING});
    const std::string file = fmt::format("/tmp/ray/{}/logs/worker-{}-01000000-{}", kSessionName,
                                         to_hex(worker_id(task.worker)), 1000 + task.worker);
    auto& log = *start_.mutable_task_log_info();
    log.set_stdout_file(file + ".out");
    log.set_stderr_file(file + ".err");
    log.set_stdout_start(made_ % 4096);
    log.set_stdout_end(stage == TaskStage::Ended ? made_ % 4096 + 20 : 0);
    add(events, RayEvent::kTaskLifecycleEventFieldNumber, start_);
    if (stage != TaskStage::Ended) return;
    fill_profile(task);
    add(events, RayEvent::kTaskProfileEventsFieldNumber, profile_);
  }

  std::string as_in_gcs(const Task& task) {
    rpc::TaskEvents events;
    events.set_task_id(task.id);
    events.set_job_id(std::string(kJobId));
    rpc::TaskInfoEntry& info = *events.mutable_task_info();
    info.set_type(task.actor_class.empty() ? rpc::NORMAL_TASK : rpc::ACTOR_TASK);
    info.set_name(task.name());
    info.set_func_or_class_name(task.name());
    info.set_task_id(task.id);
    info.set_job_id(std::string(kJobId));
    info.set_parent_task_id(definition_.parent_task_id());
    info.mutable_runtime_env_info()->set_serialized_runtime_env(std::string(kRuntimeEnv));
    rpc::TaskStateUpdate& progress = *events.mutable_state_updates();
    progress.set_node_id(node_id(size_.node_of(task.worker)));
    progress.set_worker_id(worker_id(task.worker));
    for (const int state : {rpc::PENDING_ARGS_AVAIL, rpc::PENDING_NODE_ASSIGNMENT,
                            rpc::SUBMITTED_TO_WORKER, rpc::RUNNING, rpc::FINISHED}) {
      (*progress.mutable_state_ts_ns())[state] = now_ms * 1'000'000;
    }
    fill_profile(task);
    *events.mutable_profile_events() = profile_.profile_events();
    return events.SerializeAsString();
  }

  std::int64_t now_ms = unix_ms();

 private:
  template <typename Definition>
  static void define(const Task& task, Definition& definition, rpc::FunctionDescriptor& function) {
    definition.set_task_id(task.id);
    function.mutable_python_function_descriptor()->set_class_name(task.actor_class);
    function.mutable_python_function_descriptor()->set_function_name(task.function);
  }

  void set_states(rpc::events::TaskLifecycleEvent& event,
                  const std::vector<rpc::TaskStatus>& states) const {
    if (event.state_transitions_size() > std::ssize(states)) event.clear_state_transitions();
    for (int i = 0; i < std::ssize(states); ++i) {
      auto& transition = i < event.state_transitions_size() ? *event.mutable_state_transitions(i)
                                                            : *event.add_state_transitions();
      const std::int64_t time_ms = now_ms + states[i];
      transition.set_state(states[i]);
      transition.mutable_timestamp()->set_seconds(time_ms / 1000);
      transition.mutable_timestamp()->set_nanos(static_cast<int>(time_ms % 1000) * 1'000'000);
    }
  }

  void fill_profile(const Task& task) {
    profile_.set_task_id(task.id);
    rpc::ProfileEvents& spans = *profile_.mutable_profile_events();
    spans.set_component_id(worker_id(task.worker));
    spans.set_node_ip_address(ip_of(size_.node_of(task.worker)));
    const std::array<std::string, 3> names = {"task:execute", "task:store_outputs",
                                              "task::" + task.name()};
    for (int i = 0; i < spans.events_size(); ++i) {
      rpc::ProfileEventEntry& span = *spans.mutable_events(i);
      span.set_event_name(names.at(i));
      span.set_start_time((now_ms + rpc::RUNNING) * 1'000'000 + 1234 * i);
      span.set_end_time(span.start_time() + 250'000 * (i + 1));
      span.set_extra_data(i < 2 ? "{}"
                                : fmt::format(R"({{"name": "__main__.{}", "task_id": "{}"}})",
                                              task.name(), to_hex(task.id)));
    }
  }

  void add(std::string& events, int field, const google::protobuf::MessageLite& part) {
    part.SerializeToString(&part_);
    event_ = envelope_;
    pbf_writer{event_}.add_bytes(field, part_);
    pbf_writer{events}.add_bytes(rpc::events::RayEventsData::kEventsFieldNumber, event_);
  }

  const ClusterSize size_;
  const std::string envelope_ = envelope();
  std::int64_t made_ = 0;
  rpc::events::TaskDefinitionEvent definition_;
  rpc::events::ActorTaskDefinitionEvent call_;
  rpc::events::TaskLifecycleEvent states_;
  rpc::events::TaskLifecycleEvent start_;
  rpc::events::TaskProfileEvents profile_;
  std::string part_;
  std::string event_;
};

TaskEvents::TaskEvents(ClusterSize size) : generator_(std::make_unique<Generator>(size)) {}

TaskEvents::~TaskEvents() = default;

TaskReports TaskEvents::next(int count, TaskStage stage) {
  generator_->now_ms = unix_ms();
  TaskReports reports;
  for (int i = 0; i < count; ++i) {
    const Task task = generator_->next_task(stage);
    generator_->report_as_owner(task, stage, reports.by_owner);
    if (stage != TaskStage::Queued) generator_->report_as_worker(task, stage, reports.by_workers);
    reports.last_task_id = task.id;
  }
  return {as_request(reports.by_owner), as_request(reports.by_workers), reports.last_task_id};
}

std::string TaskEvents::next_for_gcs() {
  return generator_->as_in_gcs(generator_->next_task(TaskStage::Ended));
}

}  // namespace rayscope::simulation
