#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "base/format.h"
#include "logs/scratch_folder.h"
#include "metrics/node_stats.h"

namespace rayscope {
namespace {

using namespace std::string_literals;

class Host : public testing::Test {
 protected:
  void write(const std::string& name, const std::string& text) {
    std::filesystem::remove(folder / name);
    folder.append(name, text);
  }

  void write_four_cpus(int busy, int idle) {
    write("proc/stat", fmt::format("cpu  {} 0 0 {} 0 0 0 0 9 9\ncpu0 1\ncpu1 1\ncpu2 1\ncpu3 1\n"
                                   "btime 1000\n",
                                   busy, idle));
  }

  ScratchFolder folder;
  HostRoots roots{folder / "proc", folder / "sys"};
  Clock::time_point start;
};

TEST_F(Host, WithNoFilesEveryFigureIsZero) {
  EXPECT_EQ(CpuCollector(roots, true).collect(start).percent, 0);
  EXPECT_EQ(collect_memory(roots).node().percent(), 0);
  EXPECT_EQ(NetworkCollector(roots).collect(start).sent.total, 0);
  EXPECT_EQ(DiskTrafficCollector(roots).collect(start).reads.total, 0);
  EXPECT_TRUE(ProcessCollector(roots).collect(start, {1}).empty());
}

TEST_F(Host, CpuUseIsTheHostsWithoutALimit) {
  write("sys/fs/cgroup/cpu.max", "max 100000\n");
  write("sys/fs/cgroup/cpu.stat", "usage_usec 5\n");
  write("proc/loadavg", "0.50 1.00 2.00 1/100 7\n");
  CpuCollector cpu(roots, false);
  write_four_cpus(100, 100);
  cpu.collect(start);
  write_four_cpus(200, 400);
  const CpuStats stats = cpu.collect(start + 1s);
  EXPECT_EQ(stats.percent, 25);
  EXPECT_EQ(stats.count, 4);
  EXPECT_THAT(stats.load, testing::ElementsAre(0.5, 1, 2));
}

TEST_F(Host, CpuUseIsOfTheLimitInCgroupV2) {
  write_four_cpus(0, 0);
  write("sys/fs/cgroup/cpu.max", "50000 100000\n");
  CpuCollector cpu(roots, false);
  write("sys/fs/cgroup/cpu.stat", "usage_usec 1000000\nuser_usec 1\n");
  cpu.collect(start);
  write("sys/fs/cgroup/cpu.stat", "usage_usec 1400000\nuser_usec 1\n");
  const CpuStats stats = cpu.collect(start + 1s);
  EXPECT_EQ(stats.count, 0.5);
  EXPECT_EQ(stats.percent, 80);
}

TEST_F(Host, CpuUseIsOfTheCpusetInCgroupV1) {
  write_four_cpus(0, 0);
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  write("sys/fs/cgroup/cpuset/cpuset.cpus", "0-1,3\n");
  CpuCollector cpu(roots, false);
  write("sys/fs/cgroup/cpuacct/cpuacct.usage", "0\n");
  EXPECT_EQ(cpu.collect(start).count, 3);
  write("sys/fs/cgroup/cpuacct/cpuacct.usage", "3000000000\n");
  EXPECT_EQ(cpu.collect(start + 2s).percent, 50);
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
  EXPECT_EQ(cpu.collect(start + 3s).count, 2);
}

TEST_F(Host, MemoryIsTheContainersLessItsPageCache) {
  write("proc/meminfo", "MemTotal: 100 kB\nMemAvailable: 75 kB\nSwapTotal: 8 kB\nSwapFree: 6 kB\n");
  EXPECT_EQ(collect_memory(roots).node().percent(), 25);
  EXPECT_EQ(collect_memory(roots).swap.used, 2048);

  write("sys/fs/cgroup/memory.current", "9000\n");
  write("sys/fs/cgroup/memory.stat", "inactive_file 3000\nactive_file 1000\n");
  write("sys/fs/cgroup/memory.max", "max\n");
  write("sys/fs/cgroup/memory.swap.current", "10\n");
  EXPECT_EQ(collect_memory(roots).node().total, 102400);
  EXPECT_EQ(collect_memory(roots).swap.used, 10);
  write("sys/fs/cgroup/memory.max", "10000\n");
  EXPECT_EQ(collect_memory(roots).node().percent(), 50);

  write("sys/fs/cgroup/memory/memory.usage_in_bytes", "700\n");
  write("sys/fs/cgroup/memory/memory.stat", "active_file 9\ntotal_active_file 200\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  EXPECT_EQ(collect_memory(roots).node().used, 500);
  EXPECT_EQ(collect_memory(roots).node().total, 102400);
}

TEST_F(Host, TrafficCountsWholeDisksAndEthernetOnly) {
  write("sys/block/sda/size", "");
  write("proc/diskstats", " 8 0 sda 10 0 4 0 20 0 6 0\n 8 1 sda1 10 0 4 0 20 0 6 0\nshort\n");
  const DiskTraffic disk = DiskTrafficCollector(roots).collect(start);
  EXPECT_EQ(disk.read_bytes.total, 2048);
  EXPECT_EQ(disk.writes.total, 20);

  NetworkCollector network(roots);
  const auto after_sending = [&](int bytes, Millis time) {
    write("proc/net/dev", fmt::format("lo: 9 0 0 0 0 0 0 0 9\n eth0:5 0 0 0 0 0 0 0 {}\n", bytes));
    return network.collect(start + time);
  };
  EXPECT_EQ(after_sending(100, 0s).received.total, 5);
  EXPECT_EQ(after_sending(300, 2s).sent.per_second, 100);
  EXPECT_EQ(after_sending(0, 4s).sent.per_second, 0);
}

TEST_F(Host, ProcessesWithOddNamesSecretsAndReusedPids) {
  write_four_cpus(0, 0);
  const auto write_stat = [&](char state, int ticks, int started) {
    write("proc/7/stat", fmt::format("7 (a) Z (b) {} 1 1 1 0 0 0 0 0 0 0 {} 0 0 0 20 0 1 0 {} 0\n",
                                     state, ticks, started));
  };
  write("proc/7/statm", "30 20 5 0\n");
  write("proc/7/cmdline", "ray::A\0--serialized-runtime-env-context={secret}\0\0\0"s);
  write("proc/7/fd/0", "");
  ProcessCollector processes(roots);
  write_stat('S', 100, 500);
  const ProcessStats first = processes.collect(start, {7, 8}).at(7);
  EXPECT_THAT(first.command,
              testing::ElementsAre("ray::A", "--serialized-runtime-env-context=<redacted>"));
  EXPECT_EQ(first.start_time, 1005);
  EXPECT_EQ(first.unshared_bytes(), first.resident_bytes * 0.75);
  EXPECT_EQ(first.open_files, 1);
  write_stat('R', 400, 500);
  EXPECT_EQ(processes.collect(start + 2s, {7, 7}).at(7).cpu_percent, 150);
  write_stat('R', 900, 600);
  EXPECT_EQ(processes.collect(start + 4s, {7}).at(7).cpu_percent, 0);
  write_stat('Z', 900, 600);
  EXPECT_TRUE(processes.collect(start + 6s, {7}).empty());
  EXPECT_TRUE(process_is_zombie(roots, 7));
  EXPECT_FALSE(process_is_zombie(roots, 8));
}

TEST(RealProcess, HasEndedAsSoonAsItsMemoryCannotBeRead) {
  const pid_t child = ::fork();
  if (child == 0) {
    // The kernel takes a while to free this, and only then makes the process a zombie.
    const void* memory = ::mmap(nullptr, 256U << 20U, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    ::_exit(memory == MAP_FAILED ? 1 : ::raise(SIGSTOP));
  }
  ASSERT_EQ(::waitpid(child, nullptr, WUNTRACED), child);
  const std::string folder = fmt::format("/proc/{}/", child);
  EXPECT_TRUE(read_task_stat(folder));
  ::kill(child, SIGKILL);
  while (!read_command(folder).empty()) std::this_thread::yield();
  EXPECT_FALSE(read_task_stat(folder));
  ::waitpid(child, nullptr, 0);
}

}  // namespace
}  // namespace rayscope
