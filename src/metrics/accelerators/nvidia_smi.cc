#include "metrics/accelerators/nvidia_smi.h"

#include <algorithm>
#include <array>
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
constexpr const char* kMigQuery = "--query-gpu=mig.mode.current";
// These lists make both the queries and the names by which rows are read. A card's name must be
// last, because it may hold a comma and nvidia-smi does not quote it.
constexpr std::array<std::string_view, 8> kCardColumns = {
    "index",        "uuid",       "utilization.gpu", "memory.used",
    "memory.total", "power.draw", "temperature.gpu", "name"};
constexpr std::array<std::string_view, 3> kProcessColumns = {"gpu_uuid", "pid", "used_memory"};
// The first columns of `nvidia-smi pmon`, which spaces separate. "sm" is the utilization.
constexpr std::array<std::string_view, 4> kPmonColumns = {"gpu", "pid", "type", "sm"};

LossCounter failed_gpu_readings("gpu_reading", "Rounds in which nvidia-smi failed or hung.");

using SmiRow = std::map<std::string_view, std::string_view>;  // cells by column name

// `cells` must be at least as long as `columns`.
SmiRow name_cells(std::span<const std::string_view> columns,
                  std::span<const std::string_view> cells) {
  SmiRow row;
  for (std::size_t i = 0; i < columns.size(); ++i) row[columns[i]] = trim(cells[i]);
  return row;
}

// Skips lines with too few cells. The last column takes the rest of its line.
std::vector<SmiRow> read_csv(std::string_view table, std::span<const std::string_view> columns) {
  std::vector<SmiRow> rows;
  for (const std::string_view line : split(table, '\n')) {
    auto cells = split(line, ',');
    if (cells.size() < columns.size()) continue;
    std::string_view& last = cells[columns.size() - 1];
    last = {last.begin(), line.end()};
    rows.push_back(name_cells(columns, cells));
  }
  return rows;
}

// A missing figure is spelled "[N/A]", "[Not Supported]", "[Unknown Error]", "-" and so on.
Figure figure(std::string_view cell) {
  const auto number = parse_double(cell);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::string label(std::string_view cell) {
  return std::string(cell.starts_with('[') || cell == "N/A" ? "" : cell);
}

}  // namespace

std::vector<GpuStats> parse_nvidia_cards(std::string_view table) {
  std::vector<GpuStats> gpus;
  for (const SmiRow& row : read_csv(table, kCardColumns)) {
    const auto index = parse_int(row.at("index"));
    if (!index) continue;
    const Figure watts = figure(row.at("power.draw"));
    gpus.push_back({.index = static_cast<int>(*index),
                    .uuid = label(row.at("uuid")),
                    .name = label(row.at("name")),
                    .used_mib = figure(row.at("memory.used")),
                    .total_mib = figure(row.at("memory.total")),
                    .percent = figure(row.at("utilization.gpu")),
                    .milliwatts = watts ? Figure(std::round(*watts * 1000)) : std::nullopt,
                    .celsius = figure(row.at("temperature.gpu"))});
  }
  return gpus;
}

void add_nvidia_process_memory(std::string_view table, std::vector<GpuStats>& gpus) {
  const std::vector<SmiRow> rows = read_csv(table, kProcessColumns);
  for (GpuStats& gpu : gpus) {
    if (gpu.uuid.empty()) continue;  // the table identifies cards only by their UUID
    auto& processes = gpu.processes.emplace();
    for (const SmiRow& row : rows) {
      const auto pid = parse_int(row.at("pid"));
      if (pid && row.at("gpu_uuid") == gpu.uuid)
        processes[static_cast<int>(*pid)].add({.gpu_mib = figure(row.at("used_memory"))});
    }
  }
}

void add_nvidia_process_load(std::string_view table, std::vector<GpuStats>& gpus) {
  for (const std::string_view line : split(table, '\n')) {
    const auto cells = words_of(line);
    if (cells.size() < kPmonColumns.size()) continue;
    const SmiRow row = name_cells(kPmonColumns, cells);
    const auto pid = parse_int(row.at("pid"));
    for (GpuStats& gpu : gpus) {
      if (!pid || !gpu.processes || parse_int(row.at("gpu")) != gpu.index) continue;
      (*gpu.processes)[static_cast<int>(*pid)].gpu_percent = figure(row.at("sm"));
    }
  }
  for (GpuStats& gpu : gpus) gpu.zero_idle_processes();
}

NvidiaSmi::NvidiaSmi(std::string program, Millis interval, Millis timeout)
    : program_(std::move(program)),
      interval_(interval),
      timeout_(timeout),
      thread_([this] { return refresh(); }) {}

std::optional<NvidiaCards> NvidiaSmi::latest() const {
  const MutexLock lock(mutex_);
  // An nvidia-smi that is stuck in the driver cannot be killed, so refresh() may never return.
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
  const MutexLock lock(mutex_);
  latest_ = cards ? *std::move(cards) : NvidiaCards();
  collected_ = Clock::now();
  return interval_ * std::max(failures_, 1);
}

Result<NvidiaCards> NvidiaSmi::collect() const {
  TRY_ASSIGN(const std::string table, run({"--query-gpu=" + join(kCardColumns, ","), kCsv}));
  NvidiaCards cards{parse_nvidia_cards(table)};
  std::vector<GpuStats>& gpus = cards.gpus;
  if (gpus.empty()) return invalid("it lists no GPU: {}", quote(trim(table)));
  // The other queries may fail on old drivers, in containers and on some cards. That is no error.
  // A card in MIG mode reports no utilization, so only such a card needs the MIG query.
  if (std::ranges::any_of(gpus, [](const GpuStats& gpu) { return !gpu.percent; })) {
    const auto modes = run({kMigQuery, kCsv});
    cards.has_mig = modes && modes->find("Enabled") != std::string::npos;
  }
  if (const auto memory = run({"--query-compute-apps=" + join(kProcessColumns, ","), kCsv}))
    add_nvidia_process_memory(*memory, gpus);
  const auto is_used = [](const GpuStats& gpu) { return gpu.processes && !gpu.processes->empty(); };
  if (std::ranges::none_of(gpus, is_used)) return cards;
  if (const auto load = run({"pmon", "-c", "1", "-s", "u"})) add_nvidia_process_load(*load, gpus);
  return cards;
}

Result<std::string> NvidiaSmi::run(std::vector<std::string> arguments) const {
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
