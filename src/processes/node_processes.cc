#include "processes/node_processes.h"

#include <sys/resource.h>
#include <unistd.h>

#include <cmath>
#include <ctime>
#include <filesystem>

#include "base/clock.h"
#include "base/format.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "processes/process_names.h"

namespace rayscope {
namespace {

constexpr std::int64_t kManyOpenFiles = 200;
constexpr std::int64_t kFilesExamined = 500;
constexpr std::int64_t kFileKindsKeptMs = 60'000;
constexpr std::size_t kKindsKept = 5;

struct ThreadRoom {
  std::int64_t limit = std::numeric_limits<std::int64_t>::max();
  std::int64_t left = limit;

  void narrow(std::optional<double> other_limit, double used) {
    if (other_limit && *other_limit - used < static_cast<double>(left))
      *this = {std::llround(*other_limit), std::llround(std::max(0.0, *other_limit - used))};
  }
};

ThreadRoom read_thread_room(const HostRoots& roots) {
  const std::string load = read_host_file(roots.proc + "/loadavg");
  const double all = number_at(words_of(std::string_view(load).substr(load.find('/') + 1)), 0);
  ThreadRoom room;
  for (const char* setting : {"/sys/kernel/threads-max", "/sys/kernel/pid_max"})
    room.narrow(read_host_number(roots.proc + setting), all);
  // The limit may be on our own group, as under systemd, or on the root of a container's.
  const std::string groups = read_host_file(roots.proc + "/self/cgroup");
  std::set<std::string> folders = {"", "pids/"};
  for (const std::string_view line : split(groups, '\n')) {
    if (!line.starts_with("0::/")) continue;
    for (std::filesystem::path group = line.substr(4); !group.empty(); group = group.parent_path())
      folders.insert(group.string() + "/");
  }
  for (const std::string& folder : folders) {
    if (const auto limit = read_host_number(roots.cgroup(folder + "pids.max")))
      room.narrow(limit, read_host_number(roots.cgroup(folder + "pids.current")).value_or(0));
  }
  return room;
}

template <typename Kind>
std::optional<double> soft_limit(int pid, Kind kind) {
  rlimit limit{};
  if (prlimit(pid, kind, nullptr, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return {};
  return static_cast<double>(limit.rlim_cur);
}

void add_thread_limits(const HostRoots& roots, std::vector<ProcessReading>& readings) {
  const ThreadRoom shared = read_thread_room(roots);
  const std::optional<double> mappings = read_host_number(roots.proc + "/sys/vm/max_map_count");
  double of_user = 0;
  for (const ProcessReading& reading : readings)
    of_user += static_cast<double>(reading.threads.value_or(0));
  for (ProcessReading& reading : readings) {
    ThreadRoom room = shared;
    // A thread's stack takes two mappings. The kernel does not hold root to RLIMIT_NPROC.
    if (mappings) room.narrow(*mappings / 2, static_cast<double>(reading.threads.value_or(0)));
    if (geteuid() != 0) room.narrow(soft_limit(reading.pid, RLIMIT_NPROC), of_user);
    if (room.limit == ThreadRoom().limit) continue;
    reading.thread_limit = room.limit;
    reading.threads_left = room.left;
  }
}

// Estimates the counts from an even sample, because each link takes a system call.
std::string count_file_kinds(const std::string& folder, std::int64_t open_files) {
  const std::int64_t stride = open_files / kFilesExamined + 1;
  std::map<std::string, std::int64_t> counts;
  std::error_code error;
  std::int64_t index = 0;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (index++ % stride != 0) continue;
    std::error_code closed;
    const std::filesystem::path target = std::filesystem::read_symlink(entry->path(), closed);
    const std::string text = target.string();
    if (closed) continue;
    counts[target.is_absolute() ? "files in " + target.parent_path().string()
                                : text.substr(0, text.find(':')) + "s"] += stride;
  }
  std::vector<std::pair<std::string, std::int64_t>> kinds(counts.begin(), counts.end());
  std::ranges::stable_sort(kinds, std::greater(), [](const auto& kind) { return kind.second; });
  kinds.resize(std::min(kinds.size(), kKindsKept));
  JsonWriter out;
  out.begin_object();
  for (const auto& [kind, count] : kinds) out.key(kind).integer(count);
  return out.end_object().take();
}

}  // namespace

std::int64_t start_time_ms(std::int64_t start_ticks) {
  timespec uptime{};
  clock_gettime(CLOCK_BOOTTIME, &uptime);
  return unix_ms() - (uptime.tv_sec * 1000 + uptime.tv_nsec / 1'000'000) +
         std::llround(static_cast<double>(start_ticks) * 1000 / clock_ticks_per_second());
}

void add_gpu_use(const std::vector<GpuStats>& gpus, std::vector<ProcessReading>& readings) {
  if (gpus.empty()) return;
  // In a container the driver gives the host's pids, so a process may be in use and not listed.
  const auto lists_only_ours = [&](const GpuStats& gpu) {
    return gpu.processes &&
           std::ranges::all_of(*gpu.processes,
                               [&](const auto& listed) {
                                 return std::ranges::count(readings, listed.first,
                                                           &ProcessReading::pid) > 0;
                               }) &&
           !(gpu.processes->empty() && gpu.percent != 0);
  };
  const bool is_listing_whole = std::ranges::all_of(gpus, lists_only_ours);
  const bool are_others_unused = std::ranges::all_of(
      gpus, [&](const GpuStats& gpu) { return gpu.percent == 0 || lists_only_ours(gpu); });
  for (ProcessReading& reading : readings) {
    AcceleratorUse use;
    bool is_listed = false;
    for (const GpuStats& gpu : gpus) {
      if (!gpu.processes || !gpu.processes->contains(reading.pid)) continue;
      const AcceleratorUse& own = gpu.processes->at(reading.pid);
      use.add({own.gpu_mib, own.gpu_percent ? own.gpu_percent : gpu.percent});
      is_listed = true;
    }
    if (!is_listed && are_others_unused) use.gpu_percent = 0;
    if (!is_listed && is_listing_whole) use.gpu_mib = 0;
    if (use.gpu_percent) reading.gpu_percent = std::llround(*use.gpu_percent);
    if (use.gpu_mib) reading.gpu_memory = std::llround(*use.gpu_mib * (1 << 20));
  }
}

ProcessReading NodeProcesses::reading_of(const NodeMember& member) const {
  const ProcessStats& stats = member.stats;
  ProcessReading reading{
      .pid = stats.pid,
      .start_mark = stats.start_ticks,
      .start_ms = start_time_ms(stats.start_ticks),
      .kind = member.kind,
      .name = member.kind == "DAEMON" ? std::string(daemon_name(stats.command))
                                      : name_of_command(stats.command),
      .parent_pid = stats.parent_pid,
      .run_state = stats.state,
      .cpu_seconds = stats.cpu_seconds(),
      .ended_children_cpu_seconds = stats.children_user_seconds + stats.children_system_seconds,
      .memory = std::llround(stats.unshared_bytes()),
      .shared_memory = std::llround(stats.shared_bytes),
      .threads = stats.threads};
  if (member.kind == "CHILD") reading.root_pid = member.root_pid;
  if (member.kind == "CHILD" || member.kind == "DRIVER")
    reading.command = command_for_display(stats.command);
  // Every process has some descriptors, so 0 means that they are another user's to read.
  if (stats.open_files > 0) reading.open_files = std::llround(stats.open_files);
  if (const auto limit = soft_limit(stats.pid, RLIMIT_NOFILE))
    reading.open_files_limit = std::llround(*limit);
  const std::string io = read_host_file(fmt::format("{}/{}/io", roots_.proc, stats.pid));
  if (!io.empty()) {
    // Pages of a mapped file count only in read_bytes, and cached reads only in rchar.
    reading.read_bytes = std::llround(
        std::max(keyed_number(io, "rchar:"), keyed_number(io, "read_bytes:")).value_or(0));
    reading.written_bytes = std::llround(keyed_number(io, "wchar:").value_or(0));
  }
  return reading;
}

void NodeProcesses::add_file_kinds(std::vector<ProcessReading>& readings) {
  std::map<int, FileKinds> kept;
  for (ProcessReading& reading : readings) {
    const std::int64_t open_files = reading.open_files.value_or(0);
    const bool has_many = open_files >= kManyOpenFiles ||
                          (reading.open_files_limit && open_files > *reading.open_files_limit / 2);
    if (!has_many || reading.kind == "DAEMON") continue;
    FileKinds& kinds = kept[reading.pid] = file_kinds_[reading.pid];
    if (kinds.counted_ms < std::max(reading.start_ms, unix_ms() - kFileKindsKeptMs) ||
        std::abs(open_files - kinds.open_files) > open_files / 50) {
      kinds = {unix_ms(), open_files,
               count_file_kinds(fmt::format("{}/{}/fd", roots_.proc, reading.pid), open_files)};
    }
    reading.open_file_kinds = kinds.json;
  }
  file_kinds_ = std::move(kept);
}

std::vector<ProcessReading> NodeProcesses::read(const std::set<int>& registered,
                                                const Accelerators& accelerators) {
  std::vector<ProcessReading> readings;
  for (const NodeMember& member : tree_.read(registered)) readings.push_back(reading_of(member));
  add_thread_limits(roots_, readings);
  add_file_kinds(readings);
  add_gpu_use(accelerators.gpus, readings);
  return readings;
}

}  // namespace rayscope
