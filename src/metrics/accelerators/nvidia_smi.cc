#include "metrics/accelerators/nvidia_smi.h"

#include <algorithm>
#include <cmath>

#include "base/child_process.h"
#include "base/counters.h"
#include "base/log.h"
#include "base/text.h"
#include "metrics/host/host_files.h"

namespace rayscope {
namespace {

constexpr std::size_t kMaxSmiOutputBytes = 1U << 20U;
constexpr const char* kCsv = "--format=csv,noheader,nounits";
// The name is last, because it may hold a comma.
constexpr const char* kCardQuery =
    "--query-gpu=index,uuid,utilization.gpu,memory.used,memory.total,power.draw,temperature.gpu,"
    "name";
constexpr const char* kMigQuery = "--query-gpu=mig.mode.current";
constexpr const char* kProcessQuery = "--query-compute-apps=gpu_uuid,pid,used_memory";

LossCounter failed_gpu_readings("gpu_reading", "Rounds in which nvidia-smi failed or hung.");

// A missing figure is spelled "[N/A]", "[Not Supported]", "[Unknown Error]", "-" and so on.
Figure figure(std::string_view cell) {
  const auto number = parse_double(trim(cell));
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::string label(std::string_view cell) {
  const std::string_view text = trim(cell);
  return std::string(text.starts_with('[') || text == "N/A" ? "" : text);
}

}  // namespace

std::vector<GpuStats> parse_nvidia_cards(std::string_view table) {
  enum Column : std::uint8_t { kIndex, kUuid, kPercent, kUsed, kTotal, kWatts, kCelsius, kName };
  std::vector<GpuStats> gpus;
  for (const std::string_view line : split(table, '\n')) {
    const auto cells = split(line, ',');
    const auto index = cells.size() > kName ? parse_int(trim(cells[kIndex])) : std::nullopt;
    if (!index) continue;
    GpuStats& gpu = gpus.emplace_back();
    gpu.index = static_cast<int>(*index);
    gpu.uuid = label(cells[kUuid]);
    gpu.name = label(join(std::span(cells).subspan(kName), ","));
    gpu.used_mib = figure(cells[kUsed]);
    gpu.total_mib = figure(cells[kTotal]);
    gpu.percent = figure(cells[kPercent]);
    if (const Figure watts = figure(cells[kWatts])) gpu.milliwatts = std::round(*watts * 1000);
    gpu.celsius = figure(cells[kCelsius]);
  }
  return gpus;
}

void add_nvidia_process_memory(std::string_view table, std::vector<GpuStats>& gpus) {
  for (GpuStats& gpu : gpus) {
    if (gpu.uuid.empty()) continue;  // the table names cards by it
    auto& processes = gpu.processes.emplace();
    for (const std::string_view line : split(table, '\n')) {
      const auto cells = split(line, ',');
      if (cells.size() != 3 || trim(cells[0]) != gpu.uuid) continue;
      if (const auto pid = parse_int(trim(cells[1])))
        processes[static_cast<int>(*pid)].add({.gpu_mib = figure(cells[2])});
    }
  }
}

void add_nvidia_process_load(std::string_view table, std::vector<GpuStats>& gpus) {
  enum Column : std::uint8_t { kIndex, kPid, kType, kPercent };
  for (const std::string_view line : split(table, '\n')) {
    const auto cells = words_of(line);
    if (cells.size() <= kPercent) continue;
    const auto pid = parse_int(cells[kPid]);
    for (GpuStats& gpu : gpus) {
      if (!pid || !gpu.processes || parse_int(cells[kIndex]) != gpu.index) continue;
      (*gpu.processes)[static_cast<int>(*pid)].gpu_percent = figure(cells[kPercent]);
    }
  }
}

NvidiaSmi::NvidiaSmi(std::string program, Millis interval, Millis timeout)
    : program_(std::move(program)),
      interval_(interval),
      timeout_(timeout),
      thread_([this] { return refresh(); }) {}

std::optional<NvidiaCards> NvidiaSmi::latest() const {
  const std::scoped_lock lock(mutex_);
  // A process that is stuck in the driver cannot be killed, and holds refresh() up for good.
  const bool is_stale = Clock::now() - collected_ > interval_ + 5 * timeout_;
  return is_stale ? NvidiaCards() : latest_;
}

Clock::duration NvidiaSmi::refresh() {
  constexpr int kLongestPauseInIntervals = 12;
  auto cards = collect();
  if (cards && failures_ > 0) log_info("{} works again", program_);
  if (!cards && !stopping_) {
    failed_gpu_readings.add();
    if (failures_ == 0) log_warning("no GPU metrics from {}: {}", program_, cards.error().message);
  }
  failures_ = cards ? 0 : std::min(failures_ + 1, kLongestPauseInIntervals);
  const std::scoped_lock lock(mutex_);
  latest_ = cards ? *std::move(cards) : NvidiaCards();
  collected_ = Clock::now();
  return interval_ * std::max(failures_, 1);
}

Result<NvidiaCards> NvidiaSmi::collect() const {
  TRY_ASSIGN(const std::string table, ask({kCardQuery, kCsv}));
  NvidiaCards cards{parse_nvidia_cards(table)};
  std::vector<GpuStats>& gpus = cards.gpus;
  if (gpus.empty()) return invalid("it lists no GPU: {}", quote(trim(table)));
  // Old drivers, containers and some cards refuse the rest, which leaves the cards' figures good.
  // A card in MIG mode has no utilization.
  if (std::ranges::any_of(gpus, [](const GpuStats& gpu) { return !gpu.percent; })) {
    const auto modes = ask({kMigQuery, kCsv});
    cards.has_mig = modes && modes->find("Enabled") != std::string::npos;
  }
  if (const auto memory = ask({kProcessQuery, kCsv})) add_nvidia_process_memory(*memory, gpus);
  const auto is_used = [](const GpuStats& gpu) { return gpu.processes && !gpu.processes->empty(); };
  if (std::ranges::none_of(gpus, is_used)) return cards;
  if (const auto load = ask({"pmon", "-c", "1", "-s", "u"})) add_nvidia_process_load(*load, gpus);
  return cards;
}

Result<std::string> NvidiaSmi::ask(std::vector<std::string> arguments) const {
  constexpr Millis kStopCheck = 200ms;
  arguments.insert(arguments.begin(), program_);
  TRY_ASSIGN(const auto child, ChildProcess::start(std::move(arguments)));
  const Deadline deadline = after(timeout_);
  std::string output;
  while (!stopping_ && Clock::now() < deadline) {
    const auto more = child->read_some(sooner(deadline, kStopCheck));
    if (!more) continue;
    output += *more;
    if (output.size() > kMaxSmiOutputBytes) return invalid("it writes without end");
    if (!more->empty()) continue;
    const auto code = child->exit_code(sooner(deadline, kStopCheck));
    if (code == 0) return output;
    if (code) return invalid("it exited with {}: {}", *code, quote(trim(output)));
  }
  return fail(ErrorKind::Timeout, "no answer in {} ms", timeout_.count());
}

}  // namespace rayscope
