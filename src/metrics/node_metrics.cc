#include <algorithm>

#include "metrics/node_stats.h"

namespace rayscope {
namespace {

constexpr double kMiB = 1U << 20U;

// Reports metrics that all have the same labels.
class MetricWriter {
 public:
  MetricWriter(MetricSink& sink, LabelViews labels) : sink_(sink), labels_(std::move(labels)) {}

  MetricWriter with(const LabelViews& more) const {
    LabelViews labels = labels_;
    labels.insert(labels.end(), more.begin(), more.end());
    return {sink_, std::move(labels)};
  }

  // Reports nothing if `value` is empty.
  void put(std::string_view name, Figure value, std::string_view help,
           MetricKind kind = MetricKind::Gauge) const {
    if (!value) return;
    sink_.begin({name, help, kind, MetricOrigin::Agent, true, {}});
    MetricPoint point;
    point.label_hash = hash_;
    point.labels = [this] { return labels_; };
    point.value = *value;
    sink_.add(point);
  }

 private:
  MetricSink& sink_;
  LabelViews labels_;
  std::uint64_t hash_ = hash_of(labels_);
};

void report_memory(const MetricWriter& node, const MemoryStats& memory) {
  const auto [used, total] = memory.node();
  node.put("ray_node_mem_used", used, "Bytes of memory in use, in the container if there is one.");
  node.put("ray_node_mem_available", total - used, "Bytes of memory left.");
  node.put("ray_node_mem_total", total, "Bytes of memory, or the container's limit.");
  node.put("ray_node_mem_shared_bytes", memory.shared, "Shared memory in use on the host.");
  node.put("ray_node_mem_used_host", memory.host.used, "Bytes of memory in use on the host.");
  node.put("ray_node_mem_total_host", memory.host.total, "Bytes of memory on the host.");
  if (memory.container) {
    node.put("ray_node_cgroup_mem_used", used, "Bytes that the cgroup uses, less its page cache.");
    node.put("ray_node_cgroup_mem_total", total, "Bytes that the cgroup may use.");
  }
  if (memory.swap.total > 0) {
    node.put("ray_node_swap_used", memory.swap.used, "Bytes of swap in use.");
    node.put("ray_node_swap_total", memory.swap.total, "Bytes of swap, or the container's limit.");
    node.put("ray_node_swap_utilization", memory.swap.percent(), "Percent of swap in use.");
  }
}

void report_disks(const MetricWriter& node, const NodeStats& stats) {
  const auto& [read, written, reads, writes] = stats.disk_traffic;
  node.put("ray_node_disk_io_read", read.total, "Bytes read from disk since boot.");
  node.put("ray_node_disk_io_write", written.total, "Bytes written to disk since boot.");
  node.put("ray_node_disk_io_read_count", reads.total, "Disk reads since boot.");
  node.put("ray_node_disk_io_write_count", writes.total, "Disk writes since boot.");
  node.put("ray_node_disk_io_read_speed", read.per_second, "Bytes read from disk per second.");
  node.put("ray_node_disk_io_write_speed", written.per_second, "Bytes written to disk per second.");
  node.put("ray_node_disk_read_iops", reads.per_second, "Disk reads per second.");
  node.put("ray_node_disk_write_iops", writes.per_second, "Disk writes per second.");
  const auto root = stats.disks.find("/");
  if (root == stats.disks.end()) return;
  node.put("ray_node_disk_usage", root->second.used, "Bytes in use on the root file system.");
  node.put("ray_node_disk_free", root->second.free, "Bytes free on the root file system.");
  node.put("ray_node_disk_utilization_percentage", root->second.percent(),
           "How full the root file system is.");
}

void report_network(const MetricWriter& node, const NetworkTraffic& network) {
  node.put("ray_node_network_sent", network.sent.total, "Bytes sent since boot.");
  node.put("ray_node_network_received", network.received.total, "Bytes received since boot.");
  node.put("ray_node_network_send_speed", network.sent.per_second, "Bytes sent per second.");
  node.put("ray_node_network_receive_speed", network.received.per_second,
           "Bytes received per second.");
}

Figure remaining(Figure total, Figure used) {
  return total && used ? Figure(std::max(*total - *used, 0.0)) : std::nullopt;
}

void report_gpu(const MetricWriter& node, const GpuStats& stats) {
  const std::string index = std::to_string(stats.index);
  const MetricWriter gpu =
      node.with({{"GpuIndex", index}, {"GpuDeviceName", stats.name}, {"GpuUuid", stats.uuid}});
  gpu.put("ray_node_gpus_available", 1, "1 for each GPU.");
  gpu.put("ray_node_gpus_utilization", stats.percent, "Percent of time the GPU works.");
  gpu.put("ray_node_gram_used", stats.used_mib, "MiB of GPU memory in use.");
  gpu.put("ray_node_gram_available", remaining(stats.total_mib, stats.used_mib),
          "MiB of GPU memory left.");
  gpu.put("ray_node_gpu_power_milliwatts", stats.milliwatts, "GPU power draw.");
  gpu.put("ray_node_gpu_temperature_celsius", stats.celsius, "GPU temperature.");
}

void report_npu(const MetricWriter& node, const NpuStats& stats) {
  const std::string index = std::to_string(stats.index);
  const std::string card = std::to_string(stats.card_id);
  const std::string device = std::to_string(stats.device_id);
  const std::string physical = stats.physical_id ? std::to_string(*stats.physical_id) : "";
  const MetricWriter npu = node.with({{"NpuIndex", index},
                                      {"NpuCardId", card},
                                      {"NpuDeviceId", device},
                                      {"NpuPhysicalId", physical},
                                      {"NpuDeviceName", stats.name}});
  npu.put("ray_node_npus_available", 1, "1 for each NPU.");
  npu.put("ray_node_npus_utilization", stats.percent, "Percent of time the NPU's cores work.");
  npu.put("ray_node_npu_hbm_used", stats.used_bytes, "Bytes of NPU memory in use.");
  npu.put("ray_node_npu_hbm_available", remaining(stats.total_bytes, stats.used_bytes),
          "Bytes of NPU memory left.");
  npu.put("ray_node_npu_power_milliwatts", stats.milliwatts, "Power draw of the NPU's card.");
  npu.put("ray_node_npu_temperature_celsius", stats.celsius, "NPU temperature.");
  npu.put("ray_node_npu_health", stats.health, "From 0 (well) to 3 (critical); 4 is unknown.");
}

void report_tpu(const MetricWriter& node, const TpuStats& stats) {
  const std::string index = std::to_string(stats.index);
  const MetricWriter tpu = node.with({{"TpuIndex", index},
                                      {"TpuDeviceName", stats.name},
                                      {"TpuType", stats.type},
                                      {"TpuTopology", stats.topology}});
  tpu.put("ray_tpu_tensorcore_utilization", stats.tensorcore_percent,
          "Percent of the tensor cores in use.");
  tpu.put("ray_tpu_memory_bandwidth_utilization", stats.bandwidth_percent,
          "Percent of the TPU's memory bandwidth in use.");
  tpu.put("ray_tpu_duty_cycle", stats.duty_percent, "Percent of time the TPU works.");
  tpu.put("ray_tpu_memory_used", stats.used_bytes, "Bytes of TPU memory in use.");
  tpu.put("ray_tpu_memory_total", stats.total_bytes, "Bytes of TPU memory.");
}

// The sum over the processes of one component.
struct ComponentUse {
  ProcessStats cpu_and_memory;
  AcceleratorUse of_accelerators;

  void add(const ProcessStats& process, const Accelerators& accelerators) {
    cpu_and_memory.cpu_percent += process.cpu_percent;
    cpu_and_memory.resident_bytes += process.resident_bytes;
    cpu_and_memory.shared_bytes += process.shared_bytes;
    cpu_and_memory.open_files += process.open_files;
    of_accelerators.add(accelerators.use_of(process.pid));
  }
};

void report_component(const MetricWriter& component, const ComponentUse& use) {
  const ProcessStats& sum = use.cpu_and_memory;
  component.put("ray_component_cpu_percentage", sum.cpu_percent, "CPU use; 100 is one core.");
  component.put("ray_component_rss_bytes", sum.resident_bytes, "Resident memory.");
  component.put("ray_component_rss_mb", sum.resident_bytes / 1e6, "Resident memory.");
  component.put("ray_component_uss_bytes", sum.unshared_bytes(), "Resident less shared memory.");
  component.put("ray_component_uss_mb", sum.unshared_bytes() / 1e6, "Resident less shared memory.");
  // Ray renamed this metric, and Grafana dashboards with either name are still in use.
  component.put("ray_component_shared_bytes", sum.shared_bytes, "Shared resident memory.");
  component.put("ray_component_mem_shared_bytes", sum.shared_bytes, "Shared resident memory.");
  component.put("ray_component_num_fds", sum.open_files, "Open file descriptors.");
  const auto& [gpu_mib, gpu_percent, npu_bytes] = use.of_accelerators;
  component.put("ray_component_gpu_memory_mb", gpu_mib, "MiB of GPU memory in use.");
  component.put("ray_component_gpu_percentage", gpu_percent, "GPU use; 100 is one GPU.");
  if (npu_bytes)
    component.put("ray_component_npu_memory_mb", *npu_bytes / kMiB, "MiB of NPU memory in use.");
}

void report_components(const MetricWriter& host, const NodeStats& stats) {
  const auto report_one = [&](std::string_view name, const std::optional<ProcessStats>& process) {
    if (!process) return;
    ComponentUse use;
    use.add(*process, stats.accelerators);
    const std::string pid = std::to_string(process->pid);
    report_component(host.with({{"Component", name}, {"pid", pid}}), use);
  };
  report_one("gcs", stats.gcs);
  report_one("raylet", stats.raylet);
  report_one("agent", stats.agent);

  std::map<std::string_view, ComponentUse> by_title;
  for (const ProcessStats& worker : stats.workers) {
    if (!worker.command.empty()) by_title[worker.command.front()].add(worker, stats.accelerators);
  }
  for (const auto& [title, use] : by_title)
    report_component(host.with({{"Component", title}}), use);
}

void report_cluster(const MetricWriter& session, const NodeCounts& nodes) {
  const auto put = [&](std::string_view name, const NodeCounts::Counts& counts, const char* help) {
    for (const auto& [type, count] : counts)
      session.with({{"node_type", type}}).put(name, count, help);
  };
  put("ray_cluster_active_nodes", nodes.active, "Nodes at work.");
  put("ray_cluster_idle_nodes", nodes.idle, "Nodes with nothing to do.");
  put("ray_cluster_pending_nodes", nodes.pending, "Nodes that are starting.");
  put("ray_cluster_failed_nodes", nodes.failed, "Nodes that have died.");
}

// The families that every Prometheus client has for its own process.
void report_agent_process(const MetricWriter& bare, const ProcessStats& agent) {
  bare.put("process_cpu_seconds_total", agent.user_seconds + agent.system_seconds,
           "CPU time of the agent.", MetricKind::Counter);
  bare.put("process_resident_memory_bytes", agent.resident_bytes, "Resident memory of the agent.");
  bare.put("process_virtual_memory_bytes", agent.virtual_bytes, "Address space of the agent.");
  bare.put("process_open_fds", agent.open_files, "File descriptors that the agent has open.");
  bare.put("process_start_time_seconds", agent.start_time, "When the agent started.");
}

}  // namespace

void report_node_metrics(const NodeIdentity& node, const NodeStats& stats, MetricSink& sink) {
  const MetricWriter session(sink,
                             {{"SessionName", node.session_name}, {"Version", node.ray_version}});
  const MetricWriter host = session.with({{"ip", node.ip}});
  const MetricWriter whole = host.with({{"IsHeadNode", node.is_head ? "true" : "false"},
                                        {"RayNodeType", node.is_head ? "head" : "worker"}});
  whole.put("ray_node_cpu_utilization", stats.cpu.percent, "Percent of the node's CPUs in use.");
  whole.put("ray_node_cpu_count", stats.cpu.count, "CPUs, or the container's limit.");
  report_memory(whole, stats.memory);
  report_disks(whole, stats);
  report_network(whole, stats.network);
  for (const GpuStats& gpu : stats.accelerators.gpus) report_gpu(whole, gpu);
  for (const NpuStats& npu : stats.accelerators.npus) report_npu(whole, npu);
  for (const TpuStats& tpu : stats.accelerators.tpus) report_tpu(whole, tpu);
  report_components(host, stats);
  report_cluster(session, stats.cluster);
  if (stats.agent) report_agent_process({sink, {}}, *stats.agent);
}

}  // namespace rayscope
