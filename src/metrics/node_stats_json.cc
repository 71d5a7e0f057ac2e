#include <cmath>

#include "base/json_writer.h"
#include "metrics/node_stats.h"

namespace rayscope {
namespace {

double round_to(double value, double parts) {
  return std::round(value * parts) / parts;
}

void write_numbers(JsonWriter& out, std::initializer_list<double> numbers) {
  out.begin_array();
  for (const double number : numbers) out.number(number);
  out.end_array();
}

void write_integer(JsonWriter& out, std::optional<double> number) {
  if (number) {
    out.integer(std::llround(*number));
  } else {
    out.null();
  }
}

void write_integers(JsonWriter& out, std::initializer_list<double> numbers) {
  out.begin_array();
  for (const double number : numbers) write_integer(out, number);
  out.end_array();
}

void write_process(JsonWriter& out, const std::optional<ProcessStats>& process,
                   const Accelerators& accelerators) {
  if (!process) {
    out.null();
    return;
  }
  const auto begin_memory = [&](std::string_view key) {
    out.key(key).begin_object();
    out.key("rss").number(process->resident_bytes).key("vms").number(process->virtual_bytes);
    out.key("pfaults").null().key("pageins").null();
  };
  out.begin_object().key("pid").integer(process->pid);
  out.key("createTime").number(process->start_time).key("cpuPercent").number(process->cpu_percent);
  out.key("cpuTimes").begin_object();
  out.key("user").number(process->user_seconds).key("system").number(process->system_seconds);
  out.key("childrenUser").number(process->children_user_seconds);
  out.key("childrenSystem").number(process->children_system_seconds).end_object();
  out.key("cmdline").texts(process->command);
  begin_memory("memoryInfo");
  out.end_object();
  begin_memory("memoryFullInfo");
  out.key("uss").number(process->unshared_bytes()).end_object();
  write_integer(out.key("numFds"), process->open_files);
  const AcceleratorUse use = accelerators.use_or_zero(process->pid);
  write_integer(out.key("gpuMemoryUsage"), use.gpu_mib);
  write_integer(out.key("gpuUtilization"), use.gpu_percent);
  write_integer(out.key("npuMemoryUsage"), use.npu_bytes);
  out.end_object();
}

// Ray's dashboard rejects the whole document if a required field is null. A GPU or a device's
// process is therefore left out if its memory is unknown.
void write_device_processes(JsonWriter& out, const DeviceProcesses& processes) {
  out.key("processesPids");
  if (!processes) {
    out.null();
    return;
  }
  out.begin_array();
  for (const auto& [pid, use] : *processes) {
    if (!use.gpu_mib && !use.npu_bytes) continue;
    out.begin_object().key("pid").integer(pid);
    if (use.npu_bytes) {
      write_integer(out.key("npuMemoryUsage"), use.npu_bytes);
    } else {
      write_integer(out.key("gpuMemoryUsage"), use.gpu_mib);
      write_integer(out.key("gpuUtilization"), use.gpu_percent);
    }
    out.end_object();
  }
  out.end_array();
}

void write_gpu(JsonWriter& out, const GpuStats& gpu) {
  if (!gpu.used_mib || !gpu.total_mib) return;
  out.begin_object().key("index").integer(gpu.index);
  out.key("name").text(gpu.name).key("uuid").text(gpu.uuid);
  write_integer(out.key("utilizationGpu"), gpu.percent);
  write_integer(out.key("memoryUsed"), gpu.used_mib);
  write_integer(out.key("memoryTotal"), gpu.total_mib);
  write_integer(out.key("powerMw"), gpu.milliwatts);
  write_integer(out.key("temperatureC"), gpu.celsius);
  write_device_processes(out, gpu.processes);
  out.end_object();
}

void write_npu(JsonWriter& out, const NpuStats& npu) {
  out.begin_object().key("index").integer(npu.index).key("name").text(npu.name);
  out.key("cardId").integer(npu.card_id).key("deviceId").integer(npu.device_id);
  write_integer(out.key("physicalId"), npu.physical_id);
  write_integer(out.key("utilizationAicore"), npu.percent);
  write_integer(out.key("memoryUsed"), npu.used_bytes);
  write_integer(out.key("memoryTotal"), npu.total_bytes);
  write_integer(out.key("healthStatus"), npu.health);
  write_integer(out.key("powerMw"), npu.milliwatts);
  write_integer(out.key("temperatureC"), npu.celsius);
  write_device_processes(out, npu.processes);
  out.end_object();
}

// Some kinds of TPU never report their memory or duty cycle. As in Ray, those are written as 0.
void write_tpu(JsonWriter& out, const TpuStats& tpu) {
  out.begin_object().key("index").integer(tpu.index).key("name").text(tpu.name);
  out.key("tpuType").text(tpu.type).key("tpuTopology").text(tpu.topology);
  out.key("tensorcoreUtilization").number(tpu.tensorcore_percent.value_or(0));
  out.key("hbmUtilization").number(tpu.bandwidth_percent.value_or(0));
  out.key("dutyCycle").number(tpu.duty_percent.value_or(0));
  write_integer(out.key("memoryUsed"), tpu.used_bytes.value_or(0));
  write_integer(out.key("memoryTotal"), tpu.total_bytes.value_or(0));
  out.end_object();
}

void write_accelerators(JsonWriter& out, const Accelerators& accelerators) {
  out.key("gpus").begin_array();
  for (const GpuStats& gpu : accelerators.gpus) write_gpu(out, gpu);
  out.end_array().key("npus").begin_array();
  for (const NpuStats& npu : accelerators.npus) write_npu(out, npu);
  out.end_array().key("tpus").begin_array();
  for (const TpuStats& tpu : accelerators.tpus) write_tpu(out, tpu);
  out.end_array();
}

void write_cpu(JsonWriter& out, const CpuStats& cpu) {
  out.key("cpu").number(cpu.percent);
  write_integers(out.key("cpus"), {std::ceil(cpu.count), static_cast<double>(cpu.physical_cores)});
  const auto [one, five, fifteen] = cpu.load;
  const auto each = [&](double load) {
    return cpu.count > 0 ? round_to(load / cpu.count, 100) : 0;
  };
  out.key("loadAvg").begin_array();
  write_numbers(out, {one, five, fifteen});
  write_numbers(out, {each(one), each(five), each(fifteen)});
  out.end_array();
}

void write_memory(JsonWriter& out, const MemoryStats& memory) {
  const MemoryUse node = memory.node();
  out.key("mem").begin_array();
  write_integer(out, node.total);
  write_integer(out, node.total - node.used);
  out.number(round_to(node.percent(), 10));
  write_integer(out, node.used);
  out.end_array();
  write_integers(out.key("hostMem"), {memory.host.used, memory.host.total});
  if (memory.container) {
    write_integers(out.key("cgroupMem"), {node.used, node.total});
  } else {
    out.key("cgroupMem").null();
  }
  write_integer(out.key("shm"), memory.shared);
}

void write_disks(JsonWriter& out, const NodeStats& stats) {
  out.key("disk").begin_object();
  for (const auto& [path, space] : stats.disks) {
    out.key(path).begin_object();
    write_integer(out.key("total"), space.total);
    write_integer(out.key("used"), space.used);
    write_integer(out.key("free"), space.free);
    out.key("percent").number(round_to(space.percent(), 10)).end_object();
  }
  out.end_object();
  const auto& [read, written, reads, writes] = stats.disk_traffic;
  write_integers(out.key("diskIo"), {read.total, written.total, reads.total, writes.total});
  write_numbers(out.key("diskIoSpeed"),
                {read.per_second, written.per_second, reads.per_second, writes.per_second});
}

}  // namespace

std::string node_stats_json(const NodeIdentity& node, const NodeStats& stats) {
  JsonWriter out;
  out.begin_object().key("now").number(stats.time).key("bootTime").number(stats.boot_time);
  out.key("hostname").text(node.hostname).key("ip").text(node.ip);
  write_cpu(out, stats.cpu);
  write_memory(out, stats.memory);
  write_disks(out, stats);
  const auto& [sent, received] = stats.network;
  write_integers(out.key("network"), {sent.total, received.total});
  write_numbers(out.key("networkSpeed"), {sent.per_second, received.per_second});

  write_accelerators(out, stats.accelerators);

  out.key("workers").begin_array();
  for (const ProcessStats& worker : stats.workers) write_process(out, worker, stats.accelerators);
  out.end_array();
  write_process(out.key("raylet"), stats.raylet, stats.accelerators);
  write_process(out.key("agent"), stats.agent, stats.accelerators);
  write_process(out.key("gcs"), stats.gcs, stats.accelerators);
  out.key("cmdline").texts(stats.raylet.value_or(ProcessStats()).command);
  return out.end_object().take();
}

}  // namespace rayscope
