"""Made by `make reference` from src/model/catalog.cc. docs/columns.md describes the fields."""

from dataclasses import dataclass
from typing import Any, Optional

from rayscope.state._record import Record


@dataclass
class ActorState(Record):
    """An actor, alive or dead."""

    actor_id: Optional[str] = None
    class_name: Optional[str] = None
    state: Optional[str] = None
    job_id: Optional[str] = None
    name: Optional[str] = None
    node_id: Optional[str] = None
    pid: Optional[int] = None
    ray_namespace: Optional[str] = None
    serialized_runtime_env: Optional[str] = None
    required_resources: Optional[dict[str, Any]] = None
    death_cause: Optional[dict[str, Any]] = None
    is_detached: Optional[bool] = None
    placement_group_id: Optional[str] = None
    repr_name: Optional[str] = None
    num_restarts: Optional[int] = None
    num_restarts_due_to_lineage_reconstruction: Optional[int] = None
    num_restarts_due_to_node_preemption: Optional[int] = None
    call_site: Optional[str] = None
    label_selector: Optional[dict[str, Any]] = None
    fallback_strategy: Optional[dict[str, Any]] = None
    max_restarts: Optional[int] = None
    worker_id: Optional[str] = None
    previous_workers: Optional[list[dict[str, Any]]] = None
    start_time_ms: Optional[int] = None
    end_time_ms: Optional[int] = None
    live: Optional[bool] = None
    age_ms: Optional[int] = None
    duration_ms: Optional[int] = None
    cpu_percent: Optional[int] = None
    memory: Optional[int] = None
    threads: Optional[int] = None
    read_rate: Optional[int] = None
    write_rate: Optional[int] = None
    gpu_percent: Optional[int] = None
    gpu_memory: Optional[int] = None
    open_files: Optional[int] = None
    open_files_limit: Optional[int] = None
    peak_memory: Optional[int] = None
    last_state: Optional[str] = None
    last_seen_ms: Optional[int] = None


@dataclass
class TaskState(Record):
    """One attempt of a task, an actor's constructor or an actor's method."""

    task_id: Optional[str] = None
    attempt_number: Optional[int] = None
    name: Optional[str] = None
    state: Optional[str] = None
    job_id: Optional[str] = None
    actor_id: Optional[str] = None
    type: Optional[str] = None
    func_or_class_name: Optional[str] = None
    parent_task_id: Optional[str] = None
    node_id: Optional[str] = None
    worker_id: Optional[str] = None
    worker_pid: Optional[int] = None
    error_type: Optional[str] = None
    language: Optional[str] = None
    required_resources: Optional[dict[str, Any]] = None
    runtime_env_info: Optional[dict[str, Any]] = None
    placement_group_id: Optional[str] = None
    events: Optional[list[dict[str, Any]]] = None
    profiling_data: Optional[dict[str, Any]] = None
    creation_time_ms: Optional[int] = None
    start_time_ms: Optional[int] = None
    end_time_ms: Optional[int] = None
    task_log_info: Optional[dict[str, Any]] = None
    error_message: Optional[str] = None
    is_debugger_paused: Optional[bool] = None
    call_site: Optional[str] = None
    label_selector: Optional[dict[str, Any]] = None
    fallback_strategy: Optional[dict[str, Any]] = None
    exception_type: Optional[str] = None
    exception_site: Optional[str] = None
    whole_traceback: Optional[str] = None
    retried: Optional[bool] = None
    superseded: Optional[bool] = None
    ray_namespace: Optional[str] = None
    live: Optional[bool] = None
    age_ms: Optional[int] = None
    duration_ms: Optional[int] = None
    cpu_percent: Optional[int] = None
    memory: Optional[int] = None
    threads: Optional[int] = None
    read_rate: Optional[int] = None
    write_rate: Optional[int] = None
    gpu_percent: Optional[int] = None
    gpu_memory: Optional[int] = None
    open_files: Optional[int] = None
    open_files_limit: Optional[int] = None
    peak_memory: Optional[int] = None
    last_state: Optional[str] = None
    last_seen_ms: Optional[int] = None


@dataclass
class ObjectState(Record):
    """One process's reference to an object."""

    object_id: Optional[str] = None
    object_size: Optional[int] = None
    task_status: Optional[str] = None
    attempt_number: Optional[int] = None
    reference_type: Optional[str] = None
    call_site: Optional[str] = None
    type: Optional[str] = None
    pid: Optional[int] = None
    ip: Optional[str] = None
    node_id: Optional[str] = None
    worker_id: Optional[str] = None
    job_id: Optional[str] = None
    ray_namespace: Optional[str] = None


@dataclass
class NodeState(Record):
    """A node, alive or dead."""

    node_id: Optional[str] = None
    node_ip: Optional[str] = None
    is_head_node: Optional[bool] = None
    state: Optional[str] = None
    state_message: Optional[str] = None
    node_name: Optional[str] = None
    resources_total: Optional[dict[str, Any]] = None
    labels: Optional[dict[str, Any]] = None
    start_time_ms: Optional[int] = None
    end_time_ms: Optional[int] = None
    hostname: Optional[str] = None
    death_reason: Optional[str] = None
    live: Optional[bool] = None
    age_ms: Optional[int] = None
    duration_ms: Optional[int] = None
    last_state: Optional[str] = None
    last_seen_ms: Optional[int] = None


@dataclass
class WorkerState(Record):
    """A worker or driver process, alive or dead."""

    worker_id: Optional[str] = None
    is_alive: Optional[bool] = None
    worker_type: Optional[str] = None
    exit_type: Optional[str] = None
    node_id: Optional[str] = None
    ip: Optional[str] = None
    pid: Optional[int] = None
    exit_detail: Optional[str] = None
    worker_launch_time_ms: Optional[int] = None
    worker_launched_time_ms: Optional[int] = None
    start_time_ms: Optional[int] = None
    end_time_ms: Optional[int] = None
    debugger_port: Optional[int] = None
    num_paused_threads: Optional[int] = None
    live: Optional[bool] = None
    age_ms: Optional[int] = None
    duration_ms: Optional[int] = None
    cpu_percent: Optional[int] = None
    memory: Optional[int] = None
    threads: Optional[int] = None
    read_rate: Optional[int] = None
    write_rate: Optional[int] = None
    gpu_percent: Optional[int] = None
    gpu_memory: Optional[int] = None
    open_files: Optional[int] = None
    open_files_limit: Optional[int] = None
    peak_memory: Optional[int] = None
    last_seen_ms: Optional[int] = None


@dataclass
class PlacementGroupState(Record):
    """A placement group."""

    placement_group_id: Optional[str] = None
    name: Optional[str] = None
    creator_job_id: Optional[str] = None
    state: Optional[str] = None
    bundles: Optional[list[dict[str, Any]]] = None
    is_detached: Optional[bool] = None
    stats: Optional[dict[str, Any]] = None
    topology_strategy: Optional[dict[str, Any]] = None
    topology_assignments: Optional[dict[str, Any]] = None
    strategy: Optional[str] = None
    ray_namespace: Optional[str] = None
    creation_time_ms: Optional[int] = None
    live: Optional[bool] = None
    age_ms: Optional[int] = None
    last_state: Optional[str] = None
    last_seen_ms: Optional[int] = None


@dataclass
class JobState(Record):
    """A submitted job, or a driver that was started directly."""

    job_id: Optional[str] = None
    submission_id: Optional[str] = None
    entrypoint: Optional[str] = None
    type: Optional[str] = None
    status: Optional[str] = None
    message: Optional[str] = None
    error_type: Optional[str] = None
    driver_info: Optional[dict[str, Any]] = None
    start_time: Optional[int] = None
    end_time: Optional[int] = None
    metadata: Optional[dict[str, Any]] = None
    runtime_env: Optional[dict[str, Any]] = None
    driver_agent_http_address: Optional[str] = None
    driver_node_id: Optional[str] = None
    driver_exit_code: Optional[int] = None
    ray_namespace: Optional[str] = None
    live: Optional[bool] = None
    age_ms: Optional[int] = None
    duration_ms: Optional[int] = None
    last_state: Optional[str] = None
    last_seen_ms: Optional[int] = None


@dataclass
class RuntimeEnvState(Record):
    """A runtime environment on one node."""

    runtime_env: Optional[dict[str, Any]] = None
    success: Optional[bool] = None
    creation_time_ms: Optional[int] = None
    node_id: Optional[str] = None
    ref_cnt: Optional[int] = None
    error: Optional[str] = None


@dataclass
class ClusterEventState(Record):
    """Something that a Ray process wrote to its event log."""

    severity: Optional[str] = None
    time: Optional[str] = None
    source_type: Optional[str] = None
    message: Optional[str] = None
    event_id: Optional[str] = None
    custom_fields: Optional[dict[str, Any]] = None
    label: Optional[str] = None
    node_id: Optional[str] = None
    time_ms: Optional[int] = None
    age_ms: Optional[int] = None


@dataclass
class ProcessState(Record):
    """A worker, driver or Ray daemon, or a child of one, with its latest figures."""

    process_id: Optional[str] = None
    pid: Optional[int] = None
    node_id: Optional[str] = None
    kind: Optional[str] = None
    name: Optional[str] = None
    state: Optional[str] = None
    cpu_percent: Optional[int] = None
    memory: Optional[int] = None
    threads: Optional[int] = None
    open_files: Optional[int] = None
    open_files_limit: Optional[int] = None
    read_rate: Optional[int] = None
    write_rate: Optional[int] = None
    gpu_percent: Optional[int] = None
    gpu_memory: Optional[int] = None
    worker_id: Optional[str] = None
    actor_id: Optional[str] = None
    class_name: Optional[str] = None
    job_id: Optional[str] = None
    parent_pid: Optional[int] = None
    root_pid: Optional[int] = None
    command: Optional[str] = None
    run_state: Optional[str] = None
    cpu_time_ms: Optional[int] = None
    children_cpu_time_ms: Optional[int] = None
    sustained_cpu_percent: Optional[int] = None
    shared_memory: Optional[int] = None
    read_bytes: Optional[int] = None
    written_bytes: Optional[int] = None
    thread_limit: Optional[int] = None
    threads_left: Optional[int] = None
    open_file_kinds: Optional[dict[str, Any]] = None
    peak_cpu_percent: Optional[int] = None
    peak_memory: Optional[int] = None
    peak_threads: Optional[int] = None
    peak_open_files: Optional[int] = None
    peak_gpu_memory: Optional[int] = None
    growth: Optional[dict[str, Any]] = None
    quiet_since_ms: Optional[int] = None
    gpu_quiet_since_ms: Optional[int] = None
    sampled_ms: Optional[int] = None
    start_time_ms: Optional[int] = None
    end_time_ms: Optional[int] = None
    live: Optional[bool] = None
    age_ms: Optional[int] = None
    duration_ms: Optional[int] = None
    last_state: Optional[str] = None
    last_seen_ms: Optional[int] = None


@dataclass
class FindingState(Record):
    """One episode of a doctor's finding, as it was when last found."""

    finding_id: Optional[str] = None
    code: Optional[str] = None
    severity: Optional[str] = None
    state: Optional[str] = None
    summary: Optional[str] = None
    job_id: Optional[str] = None
    start_time_ms: Optional[int] = None
    end_time_ms: Optional[int] = None
    last_found_ms: Optional[int] = None
    missing_since_ms: Optional[int] = None
    subjects: Optional[list[dict[str, Any]]] = None
    evidence: Optional[list[str]] = None
    stacks: Optional[list[dict[str, Any]]] = None
    remedy: Optional[str] = None
    jobs: Optional[list[str]] = None
    identity: Optional[str] = None
    live: Optional[bool] = None
    age_ms: Optional[int] = None
    duration_ms: Optional[int] = None
    last_state: Optional[str] = None
    last_seen_ms: Optional[int] = None


@dataclass
class DatasetState(Record):
    """One execution of a Ray Data dataset."""

    dataset_id: Optional[str] = None
    name: Optional[str] = None
    state: Optional[str] = None
    bottleneck: Optional[str] = None
    failed_operator: Optional[str] = None
    rows: Optional[int] = None
    total_rows: Optional[int] = None
    blocks: Optional[int] = None
    total_blocks: Optional[int] = None
    row_rate: Optional[float] = None
    time_left_ms: Optional[int] = None
    queued_blocks: Optional[int] = None
    spilled_bytes: Optional[int] = None
    progress_ms: Optional[int] = None
    error: Optional[str] = None
    error_site: Optional[str] = None
    traceback: Optional[str] = None
    job_id: Optional[str] = None
    start_time_ms: Optional[int] = None
    end_time_ms: Optional[int] = None
    live: Optional[bool] = None
    age_ms: Optional[int] = None
    duration_ms: Optional[int] = None
    last_state: Optional[str] = None
    last_seen_ms: Optional[int] = None


@dataclass
class OperatorState(Record):
    """One stage of a dataset's execution. Stages that Ray has fused are one operator."""

    operator_id: Optional[str] = None
    name: Optional[str] = None
    dataset_id: Optional[str] = None
    position: Optional[int] = None
    inputs: Optional[list[str]] = None
    state: Optional[str] = None
    is_bottleneck: Optional[bool] = None
    is_shuffling: Optional[bool] = None
    running_tasks: Optional[int] = None
    finished_tasks: Optional[int] = None
    failed_tasks: Optional[int] = None
    task_time_ms: Optional[int] = None
    actors: Optional[int] = None
    pending_actors: Optional[int] = None
    pool_percent: Optional[int] = None
    unread_blocks: Optional[int] = None
    rows: Optional[int] = None
    total_rows: Optional[int] = None
    blocks: Optional[int] = None
    total_blocks: Optional[int] = None
    row_rate: Optional[float] = None
    time_left_ms: Optional[int] = None
    queued_blocks: Optional[int] = None
    spilled_bytes: Optional[int] = None
    progress_ms: Optional[int] = None
    job_id: Optional[str] = None
    start_time_ms: Optional[int] = None
    end_time_ms: Optional[int] = None
    live: Optional[bool] = None
    age_ms: Optional[int] = None
    duration_ms: Optional[int] = None
    last_state: Optional[str] = None
    last_seen_ms: Optional[int] = None


@dataclass
class ApplicationState(Record):
    """A Ray Serve application. Its traffic is that of the deployments that no other calls."""

    name: Optional[str] = None
    state: Optional[str] = None
    deployments: Optional[int] = None
    replicas: Optional[int] = None
    target_replicas: Optional[int] = None
    queued: Optional[int] = None
    http_statuses: Optional[dict[str, Any]] = None
    requests: Optional[int] = None
    errors: Optional[int] = None
    request_rate: Optional[float] = None
    error_percent: Optional[float] = None
    p50_ms: Optional[float] = None
    p95_ms: Optional[float] = None
    p99_ms: Optional[float] = None
    ongoing: Optional[int] = None
    mean_ms: Optional[float] = None
    errors_by_type: Optional[dict[str, Any]] = None
    recent_errors: Optional[dict[str, Any]] = None
    last_answer_ms: Optional[int] = None
    last_error_ms: Optional[int] = None
    error: Optional[str] = None
    error_site: Optional[str] = None
    traceback: Optional[str] = None
    job_id: Optional[str] = None
    start_time_ms: Optional[int] = None
    end_time_ms: Optional[int] = None
    live: Optional[bool] = None
    age_ms: Optional[int] = None
    duration_ms: Optional[int] = None
    last_state: Optional[str] = None
    last_seen_ms: Optional[int] = None


@dataclass
class DeploymentState(Record):
    """A Ray Serve deployment, with the traffic of all the replicas that it has had."""

    deployment_id: Optional[str] = None
    name: Optional[str] = None
    application: Optional[str] = None
    state: Optional[str] = None
    replicas: Optional[int] = None
    target_replicas: Optional[int] = None
    queued: Optional[int] = None
    queued_since_ms: Optional[int] = None
    queue_growth: Optional[float] = None
    max_ongoing_requests: Optional[int] = None
    autoscales: Optional[bool] = None
    scaled_ms: Optional[int] = None
    callers: Optional[list[str]] = None
    tracebacks: Optional[dict[str, Any]] = None
    requests: Optional[int] = None
    errors: Optional[int] = None
    request_rate: Optional[float] = None
    error_percent: Optional[float] = None
    p50_ms: Optional[float] = None
    p95_ms: Optional[float] = None
    p99_ms: Optional[float] = None
    ongoing: Optional[int] = None
    mean_ms: Optional[float] = None
    errors_by_type: Optional[dict[str, Any]] = None
    recent_errors: Optional[dict[str, Any]] = None
    last_answer_ms: Optional[int] = None
    last_error_ms: Optional[int] = None
    error: Optional[str] = None
    error_site: Optional[str] = None
    traceback: Optional[str] = None
    job_id: Optional[str] = None
    start_time_ms: Optional[int] = None
    end_time_ms: Optional[int] = None
    live: Optional[bool] = None
    age_ms: Optional[int] = None
    duration_ms: Optional[int] = None
    last_state: Optional[str] = None
    last_seen_ms: Optional[int] = None


@dataclass
class ReplicaState(Record):
    """One replica of a Ray Serve deployment."""

    replica_id: Optional[str] = None
    deployment_id: Optional[str] = None
    application: Optional[str] = None
    state: Optional[str] = None
    failure: Optional[str] = None
    requested_ms: Optional[int] = None
    failed_checks: Optional[int] = None
    failed_check_ms: Optional[int] = None
    busy_since_ms: Optional[int] = None
    awaited_calls: Optional[int] = None
    actor_id: Optional[str] = None
    node_id: Optional[str] = None
    pid: Optional[int] = None
    requests: Optional[int] = None
    errors: Optional[int] = None
    request_rate: Optional[float] = None
    error_percent: Optional[float] = None
    p50_ms: Optional[float] = None
    p95_ms: Optional[float] = None
    p99_ms: Optional[float] = None
    ongoing: Optional[int] = None
    mean_ms: Optional[float] = None
    errors_by_type: Optional[dict[str, Any]] = None
    recent_errors: Optional[dict[str, Any]] = None
    last_answer_ms: Optional[int] = None
    last_error_ms: Optional[int] = None
    error: Optional[str] = None
    error_site: Optional[str] = None
    traceback: Optional[str] = None
    job_id: Optional[str] = None
    start_time_ms: Optional[int] = None
    end_time_ms: Optional[int] = None
    live: Optional[bool] = None
    age_ms: Optional[int] = None
    duration_ms: Optional[int] = None
    last_state: Optional[str] = None
    last_seen_ms: Optional[int] = None


@dataclass
class TrainRunState(Record):
    """A run of Ray Train V2. Its steps and metrics are those of its lowest rank."""

    run_id: Optional[str] = None
    name: Optional[str] = None
    state: Optional[str] = None
    attempts: Optional[int] = None
    workers: Optional[int] = None
    failures: Optional[int] = None
    recent_failures: Optional[int] = None
    last_failure_ms: Optional[int] = None
    failed_rank: Optional[int] = None
    step: Optional[int] = None
    step_time_ms: Optional[int] = None
    metrics: Optional[dict[str, Any]] = None
    checkpoint: Optional[str] = None
    last_report_ms: Optional[int] = None
    checkpoint_ms: Optional[int] = None
    error: Optional[str] = None
    error_site: Optional[str] = None
    traceback: Optional[str] = None
    job_id: Optional[str] = None
    start_time_ms: Optional[int] = None
    end_time_ms: Optional[int] = None
    live: Optional[bool] = None
    age_ms: Optional[int] = None
    duration_ms: Optional[int] = None
    last_state: Optional[str] = None
    last_seen_ms: Optional[int] = None


@dataclass
class RankState(Record):
    """One worker of one attempt of a Ray Train run."""

    rank_id: Optional[str] = None
    name: Optional[str] = None
    run_id: Optional[str] = None
    run_name: Optional[str] = None
    attempt: Optional[int] = None
    rank: Optional[int] = None
    state: Optional[str] = None
    wait_percent: Optional[int] = None
    actor_id: Optional[str] = None
    node_id: Optional[str] = None
    pid: Optional[int] = None
    step: Optional[int] = None
    step_time_ms: Optional[int] = None
    metrics: Optional[dict[str, Any]] = None
    checkpoint: Optional[str] = None
    last_report_ms: Optional[int] = None
    checkpoint_ms: Optional[int] = None
    error: Optional[str] = None
    error_site: Optional[str] = None
    traceback: Optional[str] = None
    history: Optional[dict[str, Any]] = None
    job_id: Optional[str] = None
    start_time_ms: Optional[int] = None
    end_time_ms: Optional[int] = None
    live: Optional[bool] = None
    age_ms: Optional[int] = None
    duration_ms: Optional[int] = None
    last_state: Optional[str] = None
    last_seen_ms: Optional[int] = None


@dataclass
class TrialState(Record):
    """One trial of a Ray Tune experiment."""

    trial_id: Optional[str] = None
    name: Optional[str] = None
    experiment: Optional[str] = None
    state: Optional[str] = None
    params: Optional[dict[str, Any]] = None
    iterations: Optional[int] = None
    metrics: Optional[dict[str, Any]] = None
    objective: Optional[str] = None
    config: Optional[dict[str, Any]] = None
    failures: Optional[int] = None
    last_report_ms: Optional[int] = None
    actor_id: Optional[str] = None
    node_id: Optional[str] = None
    pid: Optional[int] = None
    error: Optional[str] = None
    error_site: Optional[str] = None
    traceback: Optional[str] = None
    history: Optional[dict[str, Any]] = None
    job_id: Optional[str] = None
    start_time_ms: Optional[int] = None
    end_time_ms: Optional[int] = None
    live: Optional[bool] = None
    age_ms: Optional[int] = None
    duration_ms: Optional[int] = None
    last_state: Optional[str] = None
    last_seen_ms: Optional[int] = None


@dataclass
class MetricState(Record):
    """One series of a library's or a user's metric, as one process reports it."""

    metric_id: Optional[str] = None
    name: Optional[str] = None
    type: Optional[str] = None
    labels: Optional[dict[str, Any]] = None
    value: Optional[float] = None
    library: Optional[str] = None
    node_id: Optional[str] = None
    worker_id: Optional[str] = None
    sum: Optional[float] = None
    bounds: Optional[str] = None
    buckets: Optional[str] = None
    subject: Optional[str] = None
    changed_ms: Optional[int] = None
    reported_ms: Optional[int] = None
    start_time_ms: Optional[int] = None
    end_time_ms: Optional[int] = None
    live: Optional[bool] = None
    age_ms: Optional[int] = None
