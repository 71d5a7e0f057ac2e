#include "processes/process_history.h"

#include <cmath>

#include "base/counters.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "model/resource.h"

namespace rayscope {
namespace {

constexpr std::int64_t kRateSpanMs = 5000;
constexpr std::int64_t kSustainedPartMs = 10'000;
constexpr int kSustainedParts = 3;
constexpr std::int64_t kEndedKeptMs = 150'000;
constexpr std::size_t kMaxEnded = 2000;
// Ray's own threads use about 1% of a core in an idle worker, and write a little.
constexpr double kQuietCores = 0.06;
constexpr double kQuietBytesPerSecond = 32 << 10;

LossCounter forgotten_processes("ended_processes_forgotten",
                                "Processes that ended in too great a number to be reported.");

Value value_of(const ProcessReading::Count& count) {
  return count ? Value(*count) : Value();
}

Value value_of(std::optional<double> rate, double scale) {
  return rate ? Value(std::int64_t{std::llround(*rate * scale)}) : Value();
}

void write_growth(JsonWriter& out, std::string_view name, const std::optional<Growth>& growth) {
  if (!growth) return;
  out.key(name).begin_object().key("since_ms").integer(growth->since_ms);
  out.key("from").integer(std::llround(growth->from));
  out.key("per_second").number(std::round(growth->per_second * 1000) / 1000).end_object();
}

}  // namespace

std::optional<double> ProcessHistory::Tracked::rate(double Totals::* total, std::int64_t span_ms,
                                                    std::int64_t ago_ms) const {
  const auto at_or_before = [&](std::int64_t ms) {
    const auto later =
        std::ranges::upper_bound(totals, totals.back().time_ms - ms, {}, &Totals::time_ms);
    return later == totals.begin() ? totals.front() : *std::prev(later);
  };
  const Totals from = at_or_before(ago_ms + span_ms);
  const Totals to = at_or_before(ago_ms);
  if (to.time_ms <= from.time_ms) return std::nullopt;
  return std::max(0.0, to.*total - from.*total) * 1000 /
         static_cast<double>(to.time_ms - from.time_ms);
}

void ProcessHistory::Tracked::add(std::int64_t now_ms, ProcessReading reading) {
  if (!totals.empty()) reading.start_ms = latest.start_ms;
  if (!totals.empty() && now_ms <= totals.back().time_ms) totals.clear();
  if (latest.collector_cpu_seconds && reading.collector_cpu_seconds)
    collector_cpu_seconds += *reading.collector_cpu_seconds - *latest.collector_cpu_seconds;
  latest = std::move(reading);
  totals.push_back({now_ms, latest.cpu_seconds, latest.ended_children_cpu_seconds,
                    collector_cpu_seconds, static_cast<double>(latest.read_bytes.value_or(0)),
                    static_cast<double>(latest.written_bytes.value_or(0))});
  while (totals.size() > 2 && totals[1].time_ms < now_ms - kSustainedParts * kSustainedPartMs)
    totals.pop_front();
  memory.add(now_ms, static_cast<double>(latest.memory));
  if (latest.threads) threads.add(now_ms, static_cast<double>(*latest.threads));
  if (latest.open_files) open_files.add(now_ms, static_cast<double>(*latest.open_files));

  const auto recent = [&](double Totals::* total) { return rate(total, kRateSpanMs); };
  const std::optional<double> cores = recent(&Totals::cpu_seconds);
  for (const auto& [column, value] : {std::pair("peak_cpu_percent", value_of(cores, 100)),
                                      {"peak_memory", latest.memory},
                                      {"peak_threads", value_of(latest.threads)},
                                      {"peak_open_files", value_of(latest.open_files)},
                                      {"peak_gpu_memory", value_of(latest.gpu_memory)}}) {
    if (const auto number = integer_in(value)) peaks[column] = std::max(peaks[column], *number);
  }
  const double working_cores = cores.value_or(0) +
                               recent(&Totals::ended_children_cpu_seconds).value_or(0) -
                               recent(&Totals::collector_cpu_seconds).value_or(0);
  const bool is_quiet =
      cores && working_cores < kQuietCores &&
      recent(&Totals::read_bytes).value_or(0) + recent(&Totals::written_bytes).value_or(0) <
          kQuietBytesPerSecond;
  const auto follow = [&](std::int64_t& since_ms, bool holds, std::int64_t began_ms) {
    since_ms = !holds ? 0 : (since_ms != 0 ? since_ms : began_ms);
  };
  follow(quiet_since_ms, is_quiet, std::max(totals.front().time_ms, now_ms - kRateSpanMs));
  follow(gpu_quiet_since_ms, latest.gpu_percent == 0, now_ms);
}

Row ProcessHistory::Tracked::row(const std::string& node_id, std::int64_t end_ms) const {
  const auto io_rate = [&](double Totals::* total) {
    return value_of(latest.read_bytes ? rate(total, kRateSpanMs) : std::nullopt, 1);
  };
  const std::int64_t now_ms = totals.back().time_ms;
  std::optional<double> sustained = rate(&Totals::cpu_seconds, kSustainedPartMs);
  for (int part = 1; part < kSustainedParts; ++part)
    sustained =
        std::min(sustained, rate(&Totals::cpu_seconds, kSustainedPartMs, part * kSustainedPartMs));
  if (totals.front().time_ms > now_ms - kSustainedParts * kSustainedPartMs) sustained.reset();
  JsonWriter growth;
  write_growth(growth.begin_object(), "memory", memory.growth(64 << 20));
  write_growth(growth, "threads", threads.growth(50));
  write_growth(growth, "open_files", open_files.growth(50));

  RowBuilder row(Resource::Processes);
  // The pid comes first because the hash spreads the early bytes best, and short ids are prefixes.
  const std::string identity = fmt::format("{}/{}/{}", latest.pid, latest.start_mark, node_id);
  row.set("process_id", fmt::format("{:016x}", stable_hash(identity)))
      .integer("pid", latest.pid)
      .set("node_id", node_id)
      .text("kind", latest.kind)
      .text("name", latest.name)
      .text("state", end_ms == 0 ? "ALIVE" : "DEAD")
      .set("cpu_percent", totals.size() > 1 ? value_of(rate(&Totals::cpu_seconds, kRateSpanMs), 100)
                                            : value_of(latest.reported_cpu_percent))
      .integer("memory", latest.memory)
      .set("threads", value_of(latest.threads))
      .set("open_files", value_of(latest.open_files))
      .set("open_files_limit", value_of(latest.open_files_limit))
      .set("read_rate", io_rate(&Totals::read_bytes))
      .set("write_rate", io_rate(&Totals::written_bytes))
      .set("gpu_percent", value_of(latest.gpu_percent))
      .set("gpu_memory", value_of(latest.gpu_memory))
      .set("parent_pid", value_of(latest.parent_pid))
      .set("root_pid", value_of(latest.root_pid));
  if (!latest.command.empty()) row.text("command", latest.command);
  if (latest.run_state != 0) row.text("run_state", std::string(1, latest.run_state));
  row.set("cpu_time_ms", value_of(latest.cpu_seconds, 1000))
      .set("children_cpu_time_ms", value_of(latest.ended_children_cpu_seconds, 1000))
      .set("sustained_cpu_percent", value_of(sustained, 100))
      .set("shared_memory", value_of(latest.shared_memory))
      .set("read_bytes", value_of(latest.read_bytes))
      .set("written_bytes", value_of(latest.written_bytes))
      .set("thread_limit", value_of(latest.thread_limit))
      .set("threads_left", value_of(latest.threads_left));
  if (!latest.open_file_kinds.empty()) row.set("open_file_kinds", latest.open_file_kinds);
  for (const auto& [column, peak] : peaks) row.integer(column, peak);
  return row.set("growth", growth.end_object().take())
      .time("quiet_since_ms", quiet_since_ms)
      .time("gpu_quiet_since_ms", gpu_quiet_since_ms)
      .time("sampled_ms", now_ms)
      .time("start_time_ms", latest.start_ms)
      .time("end_time_ms", end_ms)
      .flag("live", end_ms == 0)
      .take();
}

void ProcessHistory::add(std::int64_t now_ms, std::vector<ProcessReading> readings) {
  decltype(live_) still_live;
  for (ProcessReading& reading : readings) {
    const std::pair key(reading.pid, reading.start_mark);
    if (still_live.contains(key)) continue;
    still_live.insert(live_.extract(key));
    still_live[key].add(now_ms, std::move(reading));
  }
  for (const auto& [key, gone] : live_) ended_.emplace_back(now_ms, gone.row(node_id_, now_ms));
  live_ = std::move(still_live);
  while (!ended_.empty() && ended_.front().first < now_ms - kEndedKeptMs) ended_.pop_front();
  for (; ended_.size() > kMaxEnded; ended_.pop_front()) forgotten_processes.add();
}

std::vector<Row> ProcessHistory::rows() const {
  std::vector<Row> rows;
  for (const auto& [end_ms, row] : ended_) rows.push_back(row);
  for (const auto& [key, process] : live_) rows.push_back(process.row(node_id_, 0));
  return rows;
}

}  // namespace rayscope
