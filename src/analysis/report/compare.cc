#include "analysis/report/compare.h"

#include <cmath>

#include "base/text.h"
#include "base/units.h"
#include "model/secrets.h"
#include "state/usage.h"

namespace rayscope {
namespace {

// Two runs of one program differ by about this much, mostly in how soon their workers start.
constexpr double kNoiseShare = 0.05;
constexpr double kLeastNoiseMs = 1000;
// A figure is given as a reason if it changed by more than this share.
constexpr double kNotableChange = 0.1;
constexpr std::size_t kMostDifferences = 50;

double figure(const Json& object, std::string_view key) {
  return number_of(member(object, key)).value_or(0);
}

const Json& work_named(const Json& report, std::string_view name) {
  static const Json kNone;
  const auto& all = elements(member(report, "work"));
  const auto* found = std::ranges::find_if(
      all, [&](const Json& work) { return text_of(member(work, "name")) == name; });
  return found != all.end() ? *found : kNone;
}

bool is_notable(double before, double after) {
  return std::abs(after - before) > kNotableChange * std::max(before, after);
}

// What changed about a function's tasks.
std::string reason_of_work(const Json& before, const Json& after) {
  if (before.is_null() || after.is_null()) return before.is_null() ? "only in B" : "only in A";
  std::vector<std::string> reasons;
  const auto add = [&](std::string_view label, std::string_view key, const auto& format) {
    if (!is_notable(figure(before, key), figure(after, key))) return false;
    reasons.push_back(
        fmt::format("{} {} → {}", label, format(figure(before, key)), format(figure(after, key))));
    return true;
  };
  add("tasks", "tasks", format_number);
  if (!add("median", "median_ms", format_duration)) add("longest", "longest_ms", format_duration);
  add("at a time", "at_a_time", [](double count) { return fmt::format("{:.1f}", count); });
  return join(reasons, ", ");
}

// The sentence of the report's own loss that this part of the wall time stands for.
std::string reason_in_losses(const Json& report, std::string_view kind, std::string_view name) {
  const std::map<std::string_view, std::string_view> codes = {
      {"resources", "no-room"},
      {"runtime environment", "slow-environment"},
      {"actor", "actor-wait"}};
  std::string_view code = kind == "node" ? "slow-node" : kind;
  if (kind == "wait" && codes.contains(name)) code = codes.at(name);
  for (const Json& loss : elements(member(report, "losses"))) {
    if (text_of(member(loss, "code")) == code &&
        (kind != "retries" || text_of(member(loss, "subject")) == name))
      return std::string(text_of(member(loss, "summary")));
  }
  return "";
}

boost::json::array changes_between(const Json& a, const Json& b, double direction,
                                   double least_ms) {
  struct Change {
    std::string_view kind;
    std::string_view name;
    std::array<std::int64_t, 2> ms{};
  };
  // A function is an operator only where Ray Data's facts were seen, so both go by their name.
  std::map<std::pair<std::string_view, std::string_view>, Change> by_part;
  for (const std::size_t side : {0, 1}) {
    for (const Json& part : elements(member(side == 0 ? a : b, "wall_time"))) {
      const std::string_view kind = text_of(member(part, "kind"));
      const std::string_view name = text_of(member(part, "name"));
      Change& change = by_part[{kind == "operator" ? "function" : kind, name}];
      if (change.kind != "operator") change = {kind, name, change.ms};
      change.ms.at(side) = integer_of(member(part, "ms")).value_or(0);
    }
  }
  std::vector<Change> changes;
  for (const auto& [part, change] : by_part) {
    if (std::abs(static_cast<double>(change.ms[1] - change.ms[0])) >= least_ms)
      changes.push_back(change);
  }
  std::ranges::stable_sort(changes, std::greater(), [&](const Change& change) {
    return direction * static_cast<double>(change.ms[1] - change.ms[0]);
  });
  boost::json::array json;
  for (const auto& [kind, name, ms] : changes) {
    const bool is_work = kind == "function" || kind == "operator";
    json.push_back({{"kind", kind},
                    {"name", name},
                    {"a_ms", ms[0]},
                    {"b_ms", ms[1]},
                    {"difference_ms", ms[1] - ms[0]},
                    {"reason", is_work ? reason_of_work(work_named(a, name), work_named(b, name))
                                       : reason_in_losses(ms[1] > ms[0] ? b : a, kind, name)}});
  }
  return json;
}

// What was different around the two jobs.
class Differences {
 public:
  boost::json::array take() { return std::move(found_); }

  void add(const std::string& what, const std::string& a, const std::string& b) {
    if (a != b && found_.size() < kMostDifferences)
      found_.push_back({{"what", what}, {"a", a}, {"b", b}});
  }

  void add_environments(const std::string& what, const Json& a, const Json& b) {
    // A server may have been told to show the values of env_vars, but a comparison gets passed on.
    const auto hidden = [](const Json& env) {
      const auto masked = parse_json(mask_secrets(to_json(env)));
      return masked ? *masked : Json();
    };
    const std::array sides = {hidden(a), hidden(b)};
    std::set<std::string> keys;
    for (const Json& env : sides) {
      for (const auto& entry : members(env)) keys.emplace(entry.key());
    }
    for (const std::string& key : keys) {
      const auto shown = [&](const Json& env) -> std::string {
        const Json& value = member(env, key);
        if (value.is_null() || value == boost::json::object()) return "";
        return value.is_string() ? std::string(text_of(value)) : to_json(value);
      };
      // The tasks inherit their job's environment.
      if (!key.starts_with('_') && seen_.emplace(key, shown(sides[0]), shown(sides[1])).second)
        add(fmt::format("{} {}", what, key), shown(sides[0]), shown(sides[1]));
    }
  }

  void add_resources(const Json& a, const Json& b) {
    Amounts before = amounts_in(a);
    Amounts after = amounts_in(b);
    Amounts either = before;
    either.insert(after.begin(), after.end());
    for (const auto& [name, amount] : either) {
      // Ray sizes these by what happens to be free when a node starts.
      if (!name.ends_with("memory") || is_notable(before[name], after[name]))
        add("cluster " + name, format_amount(name, before[name]), format_amount(name, after[name]));
    }
  }

 private:
  boost::json::array found_;
  std::set<std::tuple<std::string, std::string, std::string>> seen_;
};

std::string competitors_of(const Json& cluster) {
  std::vector<std::string> jobs;
  for (const Json& job : elements(member(cluster, "competing_jobs")) | std::views::take(5)) {
    jobs.push_back(fmt::format("{} with {:.0f}% of the cluster", text_of(member(job, "job_id")),
                               figure(job, "mean_share") * 100));
  }
  return join(jobs, ", ");
}

boost::json::array differences_between(const Json& a, const Json& b) {
  Differences differences;
  const auto add_text = [&](const std::string& what, std::string_view part, std::string_view key) {
    const auto shown = [&](const Json& report) {
      const Json& value = member(member(report, part), key);
      return value.is_string() ? std::string(text_of(value)) : to_json(value);
    };
    differences.add(what, shown(a), shown(b));
  };
  add_text("status", "job", "status");
  add_text("entrypoint", "job", "entrypoint");
  add_text("Ray", "cluster", "ray_version");
  add_text("Python", "cluster", "python_version");
  add_text("nodes", "cluster", "nodes");
  const Json& cluster_a = member(a, "cluster");
  const Json& cluster_b = member(b, "cluster");
  differences.add_resources(member(cluster_a, "resources"), member(cluster_b, "resources"));
  differences.add("competing jobs", competitors_of(cluster_a), competitors_of(cluster_b));
  differences.add_environments("runtime_env", member(member(a, "job"), "runtime_env"),
                               member(member(b, "job"), "runtime_env"));
  for (const Json& after : elements(member(b, "work"))) {
    const std::string_view name = text_of(member(after, "name"));
    const Json& before = work_named(a, name);
    if (before.is_null()) continue;
    differences.add(fmt::format("request of {}", name),
                    format_amounts(amounts_in(member(before, "request"))),
                    format_amounts(amounts_in(member(after, "request"))));
    differences.add_environments(fmt::format("{}'s runtime_env", name),
                                 member(before, "runtime_env"), member(after, "runtime_env"));
  }
  return differences.take();
}

Json side_of(const Json& report) {
  const Json& job = member(report, "job");
  boost::json::object side = {{"session_name", member(member(report, "cluster"), "session_name")}};
  for (const char* key : {"job_id", "name", "status", "live", "start_ms", "wall_ms"})
    side[key] = member(job, key);
  side["wall_time"] = member(report, "wall_time");
  boost::json::array all_work = elements(member(report, "work"));
  // An environment may hold secrets.
  for (Json& work : all_work) {
    if (work.is_object()) work.get_object().erase("runtime_env");
  }
  side["work"] = std::move(all_work);
  return side;
}

}  // namespace

boost::json::object compare_reports(const Json& a, const Json& b) {
  const double wall_a = figure(member(a, "job"), "wall_ms");
  const double wall_b = figure(member(b, "job"), "wall_ms");
  const double noise_ms = std::max(kLeastNoiseMs, kNoiseShare * std::min(wall_a, wall_b));
  const bool is_real = std::abs(wall_b - wall_a) > noise_ms;
  const char* direction = wall_b > wall_a ? "slower" : "faster";
  return {{"a", side_of(a)},
          {"b", side_of(b)},
          {"verdict", is_real ? direction : "no real difference"},
          {"difference_ms", std::llround(wall_b - wall_a)},
          {"noise_ms", std::llround(noise_ms)},
          {"changes",
           changes_between(a, b, wall_b >= wall_a ? 1 : -1, is_real ? noise_ms / 5 : noise_ms)},
          {"differences", differences_between(a, b)}};
}

}  // namespace rayscope
