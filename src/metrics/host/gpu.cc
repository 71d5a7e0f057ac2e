#include "metrics/host/gpu.h"

#include <algorithm>
#include <cmath>

#include "base/child_process.h"
#include "base/counters.h"
#include "base/log.h"
#include "base/text.h"
#include "metrics/host/host_files.h"

namespace rayscope {
namespace {

constexpr std::size_t kMaxOutputBytes = 1U << 20U;
constexpr const char* kCsv = "--format=csv,noheader,nounits";
// The name is last, because it may hold a comma.
constexpr const char* kCardQuery =
    "--query-gpu=index,uuid,utilization.gpu,memory.used,memory.total,power.draw,temperature.gpu,"
    "name";
constexpr const char* kProcessQuery = "--query-compute-apps=gpu_uuid,pid,used_memory";

LossCounter failed_readings("gpu_reading", "Rounds in which nvidia-smi failed or hung.");

// A missing figure is spelled "[N/A]", "[Not Supported]" or "-".
std::optional<double> figure(std::string_view cell) {
  const auto number = parse_double(trim(cell));
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::vector<GpuStats> parse_cards(std::string_view table) {
  enum Column : std::uint8_t { kIndex, kUuid, kPercent, kUsed, kTotal, kWatts, kCelsius, kName };
  std::vector<GpuStats> gpus;
  for (const std::string_view line : split(table, '\n')) {
    const auto cells = split(line, ',');
    const auto index = cells.size() > kName ? parse_int(trim(cells[kIndex])) : std::nullopt;
    if (!index) continue;
    GpuStats& gpu = gpus.emplace_back();
    gpu.index = static_cast<int>(*index);
    gpu.uuid = trim(cells[kUuid]);
    gpu.name = trim(join(std::span(cells).subspan(kName), ","));
    gpu.used_mib = figure(cells[kUsed]).value_or(0);
    gpu.total_mib = figure(cells[kTotal]).value_or(0);
    gpu.percent = figure(cells[kPercent]);
    gpu.watts = figure(cells[kWatts]);
    gpu.celsius = figure(cells[kCelsius]);
  }
  return gpus;
}

void add_process_memory(std::string_view table, std::vector<GpuStats>& gpus) {
  for (const std::string_view line : split(table, '\n')) {
    const auto cells = split(line, ',');
    if (cells.size() != 3) continue;
    const auto gpu = std::ranges::find(gpus, trim(cells[0]), &GpuStats::uuid);
    const auto pid = parse_int(trim(cells[1]));
    if (gpu == gpus.end() || !pid) continue;
    gpu->processes[static_cast<int>(*pid)].used_mib += figure(cells[2]).value_or(0);
  }
}

void add_process_load(std::string_view table, std::vector<GpuStats>& gpus) {
  enum Column : std::uint8_t { kIndex, kPid, kType, kPercent };
  for (const std::string_view line : split(table, '\n')) {
    const auto cells = words_of(line);
    if (cells.size() <= kPercent) continue;
    const auto pid = parse_int(cells[kPid]);
    for (GpuStats& gpu : gpus) {
      if (!pid || parse_int(cells[kIndex]) != gpu.index) continue;
      gpu.processes[static_cast<int>(*pid)].percent = figure(cells[kPercent]).value_or(0);
    }
  }
}

}  // namespace

GpuProcess gpu_use_of(int pid, const std::vector<GpuStats>& gpus) {
  GpuProcess sum;
  for (const GpuStats& gpu : gpus) {
    const auto found = gpu.processes.find(pid);
    if (found == gpu.processes.end()) continue;
    sum.used_mib += found->second.used_mib;
    sum.percent += found->second.percent;
  }
  return sum;
}

GpuMonitor::GpuMonitor(std::string program, Millis interval, Millis timeout)
    : program_(std::move(program)),
      interval_(interval),
      timeout_(timeout),
      thread_([this] { return refresh(); }) {}

std::vector<GpuStats> GpuMonitor::latest() const {
  const std::scoped_lock lock(mutex_);
  // A process that is stuck in the driver cannot be killed, and holds refresh() up for good.
  const bool is_stale = Clock::now() - collected_ > interval_ + 4 * timeout_;
  return is_stale ? std::vector<GpuStats>() : latest_;
}

Clock::duration GpuMonitor::refresh() {
  constexpr int kLongestPauseInIntervals = 12;
  auto gpus = collect();
  if (gpus && failures_ > 0) log_info("{} works again", program_);
  if (!gpus && !stopping_) {
    failed_readings.add();
    if (failures_ == 0) log_warning("no GPU metrics: {}: {}", program_, gpus.error().message);
  }
  failures_ = gpus ? 0 : std::min(failures_ + 1, kLongestPauseInIntervals);
  const std::scoped_lock lock(mutex_);
  latest_ = gpus ? *std::move(gpus) : std::vector<GpuStats>();
  collected_ = Clock::now();
  return interval_ * std::max(failures_, 1);
}

Result<std::vector<GpuStats>> GpuMonitor::collect() const {
  TRY_ASSIGN(const std::string cards, ask({kCardQuery, kCsv}));
  std::vector<GpuStats> gpus = parse_cards(cards);
  if (gpus.empty()) return invalid("it lists no GPU: {}", quote(trim(cards)));
  // Containers and some cards refuse these two, which leaves the cards' own figures good.
  if (const auto memory = ask({kProcessQuery, kCsv})) add_process_memory(*memory, gpus);
  if (std::ranges::all_of(gpus, [](const auto& gpu) { return gpu.processes.empty(); })) return gpus;
  if (const auto load = ask({"pmon", "-c", "1", "-s", "u"})) add_process_load(*load, gpus);
  return gpus;
}

Result<std::string> GpuMonitor::ask(std::vector<std::string> arguments) const {
  constexpr Millis kStopCheck = 200ms;
  arguments.insert(arguments.begin(), program_);
  TRY_ASSIGN(const auto child, ChildProcess::start(std::move(arguments)));
  const Deadline deadline = after(timeout_);
  std::string output;
  while (!stopping_ && Clock::now() < deadline) {
    const auto more = child->read_some(sooner(deadline, kStopCheck));
    if (!more) continue;
    output += *more;
    if (output.size() > kMaxOutputBytes) return invalid("it writes without end");
    if (!more->empty()) continue;
    const auto code = child->exit_code(sooner(deadline, kStopCheck));
    if (code == 0) return output;
    if (code) return invalid("it exited with {}: {}", *code, quote(trim(output)));
  }
  return fail(ErrorKind::Timeout, "no answer in {} ms", timeout_.count());
}

}  // namespace rayscope
