#include <gmock/gmock.h>

#include <thread>

#include "base/json.h"
#include "logs/scratch_folder.h"
#include "metrics/accelerators/collector.h"
#include "metrics/node_stats.h"

namespace rayscope {
namespace {

constexpr const char* kReading =
    R"(echo 'rayscope-accelerators {"gpus": [{"index": 1001, "memory_total": 20}]}')";

class AcceleratorPrograms : public testing::Test {
 protected:
  std::string program(const std::string& name, const std::string& script) {
    folder.append(name, "#!/bin/sh\n" + script + "\n");
    std::filesystem::permissions(folder / name, std::filesystem::perms::owner_all);
    return folder / name;
  }

  template <typename Condition>
  static bool comes_true(const Condition& condition) {
    for (const Deadline end = after(60s); Clock::now() < end; std::this_thread::sleep_for(5ms)) {
      if (condition()) return true;
    }
    return false;
  }

  ScratchFolder folder;
};

TEST_F(AcceleratorPrograms, GpusComeBackAfterNvidiaSmiHasHung) {
  const NvidiaSmi smi(program("nvidia-smi", R"(
mkdir "$0.ran" 2>/dev/null && exec sleep 600
case $1 in
--query-gpu=index*) echo '0, GPU-a, 40, 100, 800, 70.5, 61, Card, Rev 2'
                    echo '1, GPU-b, [N/A], 5, 800, [Not Supported], [N/A], Old';;
--query-compute-apps=*) printf 'GPU-a, 7, 90\nGPU-b, 7, 4\n';;
pmon) printf '# gpu pid type sm\n 0 7 C 35 1\n 1 - - - -\n';;
esac)"),
                      10ms, 1s);
  Accelerators found;
  ASSERT_TRUE(comes_true([&] {
    found.gpus = smi.latest().value_or(NvidiaCards()).gpus;
    return found.use_of(7).gpu_percent.has_value();
  }));
  ASSERT_EQ(found.gpus.size(), 2);
  EXPECT_EQ(found.gpus[0].name, "Card, Rev 2");
  EXPECT_EQ(found.gpus[0].milliwatts, 70'500);
  EXPECT_EQ(found.use_of(7).gpu_mib, 94);
  EXPECT_EQ(found.use_of(7).gpu_percent, 35);
}

TEST_F(AcceleratorPrograms, ProvidersComeBackAfterACrashAHangAndFindingNothing) {
  RayProviders providers(program("python", fmt::format(R"(
mkdir "$0.1" 2>/dev/null && {{ {0}; kill -SEGV $$; }}
mkdir "$0.2" 2>/dev/null && {{ {0}; exec sleep 600; }}
mkdir "$0.3" 2>/dev/null && exit 0
mkdir "$0.4" 2>/dev/null && exec yes $(printf %01000d 0)
touch "$0.last"
printf 'a library talks'; echo
while {0}; do sleep 0.01; done)",
                                                       kReading)),
                         10ms, 200ms);
  EXPECT_TRUE(comes_true([&] {
    return !providers.poll(GpuScope::Any, Clock::now()).empty() &&
           std::filesystem::exists(folder / "python.last");
  }));
}

TEST_F(AcceleratorPrograms, MigInstancesTakeThePlaceOfTheirCard) {
  AcceleratorCollector collector(
      {.nvidia_smi = program("nvidia-smi", R"(case $1 in
--query-gpu=index*) echo '1, GPU-a, [N/A], 100, 800, 70, 61, Card';;
--query-gpu=mig*) echo Enabled;;
esac)"),
       .python = program("python", fmt::format("[ $4 = mig ] && {}; exec sleep 600", kReading)),
       .interval = 10ms});
  EXPECT_TRUE(comes_true([&] {
    const Accelerators found = collector.collect(Clock::now());
    return found.gpus.size() == 1 && found.gpus[0].index == 1001;
  }));
}

TEST(AcceleratorFigures, ATpusIndexMayBeText) {
  const auto found = parse_provider_reading(R"({"tpus": [{"index": "3"}, {"index": 4}]})");
  EXPECT_EQ(found->tpus.at(0).index, 3);
  EXPECT_EQ(found->tpus.at(1).index, 4);
}

TEST(AcceleratorFigures, EachOfNvidiaSmisColumnsReachesItsField) {
  const auto gpus = parse_nvidia_cards("a warning\n3, GPU-a, 10, 20, 30, 40.5, 50, Card, rev. 2\n");
  ASSERT_EQ(gpus.size(), 1);
  const GpuStats& gpu = gpus.front();
  EXPECT_EQ(std::tie(gpu.index, gpu.uuid, gpu.name), std::tuple(3, "GPU-a", "Card, rev. 2"));
  EXPECT_EQ(std::tie(gpu.percent, gpu.used_mib, gpu.total_mib, gpu.milliwatts, gpu.celsius),
            std::tuple(10, 20, 30, 40'500, 50));
}

TEST(AcceleratorFigures, WhatNvidiaSmiDoesNotGiveIsNotInTheDashboardsDocument) {
  NodeStats stats;
  auto& gpus = stats.accelerators.gpus;
  gpus = parse_nvidia_cards(
      "0, GPU-a, [N/A], 5, 800, [Not Supported], [Unknown Error], Card\n"
      "1, GPU-b, 3, [Insufficient Permissions], [N/A], 9, 40, Unified\n");
  stats.workers = {{.pid = 7}, {.pid = 8}};
  const auto document = [&] { return *parse_json(node_stats_json({}, stats)); };
  const auto of_worker = [&](std::size_t i, std::string_view key) {
    return to_json(member(elements(member(document(), "workers")).at(i), key));
  };
  EXPECT_EQ(of_worker(1, "gpuMemoryUsage"), "null");  // nobody has said who uses the cards

  add_nvidia_process_memory("GPU-a, 7, [N/A]\n", gpus);
  add_nvidia_process_load("0 7 C - -\n", gpus);
  EXPECT_EQ(of_worker(0, "gpuMemoryUsage"), "null");
  EXPECT_EQ(of_worker(0, "gpuUtilization"), "null");
  EXPECT_EQ(of_worker(1, "gpuMemoryUsage"), "0");
  EXPECT_EQ(to_json(member(document(), "gpus")),
            R"([{"index":0,"name":"Card","uuid":"GPU-a","utilizationGpu":null,"memoryUsed":5,)"
            R"("memoryTotal":800,"powerMw":null,"temperatureC":null,"processesPids":[]}])");
}

// The first card's rows are from an H100 with driver 580.
TEST(AcceleratorFigures, AnIdleProcessBesideABusyOneUsesNone) {
  Accelerators seen{
      parse_nvidia_cards("0, GPU-a, 98, 1947, 81559, 696.22, 62, NVIDIA H100 80GB HBM3\n"
                         "1, GPU-b, 50, 5, 800, 9, 40, Card\n")};
  add_nvidia_process_memory("GPU-a, 713, 966\nGPU-a, 840, 966\nGPU-b, 9, 5\n", seen.gpus);
  add_nvidia_process_load(
      "# gpu         pid   type     sm    mem    enc    dec    jpg    ofa    command \n"
      "# Idx           #    C/G      %      %      %      %      %      %    name \n"
      "    0        713     C      -      -      -      -      -      -    python3        \n"
      "    0        840     C     97     31      -      -      -      -    python3        \n"
      "    1          9     C      -      -      -      -      -      -    python3        \n",
      seen.gpus);
  EXPECT_EQ(seen.use_of(713).gpu_percent, 0);
  EXPECT_EQ(seen.use_of(713).gpu_mib, 966);
  EXPECT_EQ(seen.use_of(840).gpu_percent, 97);
  EXPECT_EQ(seen.use_of(9).gpu_percent, std::nullopt);
}

TEST(AcceleratorFigures, RaysProvidersLeaveAnIdleProcessWithoutAFigureToo) {
  const auto seen = parse_provider_reading(R"({"gpus": [
      {"processes_pids": {"7": {"pid": 7, "gpu_utilization": null},
                          "8": {"pid": 8, "gpu_utilization": 97}}},
      {"processes_pids": {"9": {"pid": 9, "gpu_utilization": null}}}]})");
  EXPECT_EQ(seen->use_of(7).gpu_percent, 0);
  EXPECT_EQ(seen->use_of(8).gpu_percent, 97);
  EXPECT_EQ(seen->use_of(9).gpu_percent, std::nullopt);
}

}  // namespace
}  // namespace rayscope
