#include "metrics/host/processes.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>

#include "base/format.h"
#include "base/text.h"
#include "metrics/host/cpu.h"

namespace rayscope {
namespace {

// Columns of /proc/PID/stat, counted from the first one after the process's name.
enum StatColumn : std::uint8_t {
  kState = 0,
  kParent = 1,
  kFlags = 6,
  kUserTicks = 11,
  kSystemTicks = 12,
  kChildrenUserTicks = 13,
  kChildrenSystemTicks = 14,
  kThreads = 17,
  kStartTicks = 19,
};

// Columns of /proc/PID/statm.
enum StatmColumn : std::uint8_t { kVirtualPages, kResidentPages, kSharedPages };

// Returns no columns if the process has ended. Its name may hold spaces and parentheses.
std::vector<std::string_view> live_columns(std::string_view stat) {
  // The kernel's PF_EXITING. While a process's memory is being freed, which can take seconds, its
  // state still says that it runs, but its command, figures and stacks are gone.
  constexpr std::int64_t kExiting = 0x4;
  auto columns = words_of(stat.substr(stat.rfind(')') + 1));
  if (columns.empty() || columns[kState] == "Z" || columns[kState] == "X" ||
      (std::llround(number_at(columns, kFlags)) & kExiting) != 0)
    return {};
  return columns;
}

double count_open_files(const std::string& folder) {
  // Since Linux 6.2, /proc gives the number of open files as this folder's size. The other checks
  // rule out an ordinary folder, whose size means something else.
  struct stat status{};
  if (::stat(folder.c_str(), &status) == 0 && status.st_size > 0 && status.st_blocks == 0 &&
      folder.starts_with("/proc/")) {
    return static_cast<double>(status.st_size);
  }
  double count = 0;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    ++count;
  }
  return count;
}

}  // namespace

std::optional<TaskStat> read_task_stat(const std::string& folder) {
  const std::string stat = read_host_file(folder + "stat");
  const auto columns = live_columns(stat);
  if (columns.empty()) return {};
  const auto seconds = [&](StatColumn column) {
    return number_at(columns, column) / clock_ticks_per_second();
  };
  return TaskStat{.state = columns[kState].front(),
                  .parent_pid = static_cast<int>(number_at(columns, kParent)),
                  .threads = static_cast<int>(number_at(columns, kThreads)),
                  .start_ticks = std::llround(number_at(columns, kStartTicks)),
                  .user_seconds = seconds(kUserTicks),
                  .system_seconds = seconds(kSystemTicks),
                  .children_user_seconds = seconds(kChildrenUserTicks),
                  .children_system_seconds = seconds(kChildrenSystemTicks)};
}

std::vector<std::string> read_command(const std::string& folder) {
  // This flag's value holds the runtime environment's variables, which are often secrets.
  constexpr std::string_view kSecretFlag = "--serialized-runtime-env-context=";
  std::string text = read_host_file(folder + "cmdline");
  text.erase(text.find_last_not_of('\0') + 1);  // a changed process title is padded with NULs
  std::vector<std::string> command;
  if (text.empty()) return command;
  for (const std::string_view word : split(text, '\0')) {
    const std::size_t secret = word.find(kSecretFlag);
    command.emplace_back(word.substr(0, secret));
    if (secret != std::string_view::npos) command.back().append(kSecretFlag).append("<redacted>");
  }
  return command;
}

std::optional<ProcessStats> read_process(const HostRoots& roots, int pid) {
  const std::string folder = fmt::format("{}/{}/", roots.proc, pid);
  const auto stat = read_task_stat(folder);
  if (!stat) return {};
  const std::string statm = read_host_file(folder + "statm");
  const auto pages = words_of(statm);
  const auto page_bytes = static_cast<double>(::sysconf(_SC_PAGESIZE));
  ProcessStats stats{*stat, pid};
  stats.command = read_command(folder);
  stats.resident_bytes = number_at(pages, kResidentPages) * page_bytes;
  stats.virtual_bytes = number_at(pages, kVirtualPages) * page_bytes;
  stats.shared_bytes = number_at(pages, kSharedPages) * page_bytes;
  stats.open_files = count_open_files(folder + "fd");
  return stats;
}

ProcessCollector::ProcessCollector(HostRoots roots)
    : roots_(std::move(roots)), boot_time_(read_boot_time(roots_)) {}

std::map<int, ProcessStats> ProcessCollector::collect(Clock::time_point now,
                                                      const std::vector<int>& pids) {
  std::map<int, ProcessStats> found;
  for (const int pid : pids) {
    auto stats = found.contains(pid) ? std::nullopt : read_process(roots_, pid);
    if (!stats) continue;
    stats->start_time =
        boot_time_ + static_cast<double>(stats->start_ticks) / clock_ticks_per_second();
    RateMeter& use = cpu_use_.try_emplace({pid, stats->start_time}, 2).first->second;
    const double cores = use.update(now, stats->cpu_seconds()).per_second;
    stats->cpu_percent = std::round(cores * 1000) / 10;
    found.emplace(pid, *std::move(stats));
  }
  std::erase_if(cpu_use_, [&](const auto& entry) { return !found.contains(entry.first.first); });
  return found;
}

bool process_is_zombie(const HostRoots& roots, int pid) {
  const std::string stat = read_host_file(fmt::format("{}/{}/stat", roots.proc, pid));
  return !stat.empty() && live_columns(stat).empty();
}

}  // namespace rayscope
