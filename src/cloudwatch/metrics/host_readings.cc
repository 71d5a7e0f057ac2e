#include "cloudwatch/metrics/host_readings.h"

#include <filesystem>

#include "base/text.h"
#include "metrics/host/disk.h"
#include "metrics/host/memory.h"

namespace rayscope::cloudwatch {
namespace {

Reading memory_reading(const MemoryUse& use) {
  const double left = use.total - use.used;
  return {.fields = {{"total", use.total},
                     {"used", use.used},
                     {"used_percent", use.percent()},
                     {"free", left},
                     {"available", left},
                     {"available_percent", 100 - use.percent()}}};
}

// A root that the kernel mounted by itself, as on Ubuntu's images, is listed as /dev/root.
// Amazon's agent gives the real device, so that is what alarms name.
std::string device_name(const HostRoots& roots, std::string_view source, std::string_view number) {
  if (source == "/dev/root") {
    std::error_code error;
    const auto device =
        std::filesystem::read_symlink(fmt::format("{}/dev/block/{}", roots.sys, number), error);
    if (!error) return device.filename();
  }
  return replace_all(source, "/dev/", "");
}

std::vector<Reading> read_disks(const HostRoots& roots, const HostSection& section) {
  std::map<std::string, Dimensions> mounts;
  const std::string table = read_host_file(roots.proc + "/self/mountinfo");
  for (const std::string_view line : split(table, '\n')) {
    // ID PARENT MAJOR:MINOR ROOT PATH OPTIONS... - TYPE SOURCE OPTIONS
    const std::size_t dash = std::min(line.find(" - "), line.size());
    const auto mount = words_of(line.substr(0, dash));
    const auto file_system = words_of(line.substr(dash));
    if (mount.size() < 5 || file_system.size() < 3) continue;
    const std::string type(file_system[1]);
    const std::string path = replace_all(mount[4], "\\040", " ");
    if (std::ranges::count(section.ignored_file_systems, type) > 0) continue;
    if (!section.takes_all_resources() && std::ranges::count(section.resources, path) == 0)
      continue;
    mounts[path] = {{"path", path}, {"fstype", type}};
    if (!section.drop_device) mounts[path]["device"] = device_name(roots, file_system[2], mount[2]);
  }
  std::vector<Reading> readings;
  for (const auto& [path, dimensions] : mounts) {
    const auto space = collect_disk_space(path);
    if (!space || space->total == 0) continue;
    readings.push_back({dimensions,
                        {{"total", space->total},
                         {"used", space->used},
                         {"free", space->free},
                         {"used_percent", space->percent()}}});
  }
  return readings;
}

Reading count_processes(const HostRoots& roots) {
  constexpr std::size_t kThreadsColumn = 17;  // counted from the state column
  const std::map<char, std::string> states{{'R', "running"}, {'S', "sleeping"}, {'D', "blocked"},
                                           {'T', "stopped"}, {'t', "stopped"},  {'I', "idle"},
                                           {'Z', "zombies"}, {'X', "dead"}};
  Reading reading;
  for (const auto& [letter, state] : states) reading.fields[state] = 0;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(roots.proc, error), end; !error && entry != end;
       entry.increment(error)) {
    if (!parse_int(entry->path().filename().native())) continue;
    const std::string line = read_host_file(entry->path() / "stat");
    const auto words = words_of(std::string_view(line).substr(line.rfind(')') + 1));
    if (words.empty()) continue;
    if (const auto state = states.find(words[0][0]); state != states.end()) {
      ++reading.fields[state->second];
    }
    ++reading.fields["total"];
    reading.fields["total_threads"] += number_at(words, kThreadsColumn);
  }
  return reading;
}

}  // namespace

std::vector<Reading> HostReader::read(const HostSection& section) {
  if (section.name == "cpu") return read_cpus(section);
  if (section.name == "disk") return read_disks(roots_, section);
  if (section.name == "processes") return {count_processes(roots_)};
  const MemoryStats memory = collect_memory(roots_);
  return {memory_reading(section.name == "swap" ? memory.swap : memory.node())};
}

std::vector<Reading> HostReader::read_cpus(const HostSection& section) {
  std::vector<Reading> readings;
  const std::string table = read_host_file(roots_.proc + "/stat");
  for (const std::string_view line : split(table, '\n')) {
    if (!line.starts_with("cpu")) continue;
    const auto words = words_of(line);
    const bool is_total = words[0] == "cpu";
    if (is_total ? !section.total_cpu : !section.takes_all_resources()) continue;
    std::map<std::string, double> seconds;
    std::size_t column = 0;
    for (const std::string mode : {"user", "nice", "system", "idle", "iowait", "irq", "softirq",
                                   "steal", "guest", "guest_nice"}) {
      seconds[mode] = number_at(words, ++column) / clock_ticks_per_second();
      // The kernel already includes guest time in user time.
      if (mode != "idle" && !mode.starts_with("guest")) seconds["active"] += seconds[mode];
    }
    const std::string name(is_total ? "cpu-total" : words[0]);
    auto before = std::exchange(cpu_seconds_[name], seconds);
    const double elapsed =
        before.empty() ? 0
                       : seconds["active"] + seconds["idle"] - before["active"] - before["idle"];
    Reading& reading = readings.emplace_back();
    reading.dimensions["cpu"] = name;
    for (const auto& [mode, time] : seconds) {
      reading.fields["time_" + mode] = time;
      if (elapsed <= 0) continue;
      reading.fields["usage_" + mode] = std::clamp(100 * (time - before[mode]) / elapsed, 0., 100.);
    }
  }
  return readings;
}

std::vector<Point> host_points(const HostSection& section, const DimensionSets& aggregations,
                               const std::vector<Reading>& readings) {
  std::vector<Point> points;
  for (const Reading& reading : readings) {
    Dimensions own = reading.dimensions;
    own.insert(section.dimensions.begin(), section.dimensions.end());
    std::erase_if(own, [](const auto& dimension) { return dimension.second.empty(); });
    for (const Measurement& measurement : section.measurements) {
      const auto value = reading.fields.find(measurement.field);
      if (value == reading.fields.end()) continue;
      std::set<Dimensions> series;
      if (!measurement.only_aggregated) series.insert(own);
      for (const auto& names : aggregations) {
        if (auto picked = pick_dimensions(own, names)) series.insert(*std::move(picked));
      }
      for (const Dimensions& dimensions : series) {
        points.push_back({measurement.name, dimensions, measurement.unit, value->second});
      }
    }
  }
  return points;
}

}  // namespace rayscope::cloudwatch
