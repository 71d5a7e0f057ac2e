#include "metrics/registry.h"

#include "metrics/prometheus_text.h"
#include "metrics/registry_state.h"

namespace rayscope {
namespace {

constexpr std::size_t kPieceBytes = 128U << 10U;
constexpr int kMissedReports = 3;

// Most gauges keep their value while their process lives, because Ray sends some only when they
// change. These would pile up, one for each task name or job that has come and gone.
bool is_left_over(const Family& family, const Share& share) {
  if (family.name == "ray_job_duration_s") return true;
  return share.reading.value == 0 && (family.name == "ray_tasks" || family.name == "ray_actors");
}

void append_cap_report(std::string& out, std::size_t series,
                       const std::map<std::string, std::int64_t, std::less<>>& refused_points) {
  constexpr std::string_view kSeries = "rayscope_metric_series";
  constexpr std::string_view kRefused = "rayscope_metric_points_over_cap_total";
  append_family_header(out, kSeries, "Series held, as the cap counts them.", MetricKind::Gauge);
  append_sample(out, kSeries, "", static_cast<double>(series));
  if (refused_points.empty()) return;
  append_family_header(out, kRefused, "Points refused by the cap on series, by family.",
                       MetricKind::Counter);
  for (const auto& [family, points] : refused_points) {
    append_sample(out, kRefused, label_text({{"family", family}}, MetricKind::Counter),
                  static_cast<double>(points));
  }
}

}  // namespace

void Registry::State::remove_shares(Family& family,
                                    const std::function<bool(const Share&)>& has_ended) {
  const auto paid_for = [](const Series& series) {
    return series.weight() * std::max<std::size_t>(1, series.shares.size());
  };
  for (auto entry = family.series.begin(); entry != family.series.end();) {
    Series& series = entry->second;
    std::size_t freed = paid_for(series);
    std::erase_if(series.shares, [&](const std::unique_ptr<Share>& share) {
      if (!has_ended(*share)) return false;
      if (family.kind != MetricKind::Gauge) {
        series.retired.add(share->reading.value, share->reading.buckets);
      }
      index.erase(share->index_key);
      --share->reporter->shares;
      return true;
    });
    if (series.shares.empty() && (family.kind == MetricKind::Gauge || series.is_of_one_worker)) {
      entry = family.series.erase(entry);
    } else {
      freed -= paid_for(series);
      ++entry;
    }
    family.weight -= freed;
    weight -= freed;
  }
}

void Registry::State::remove_empty_families() {
  std::erase_if(families, [this](const auto& entry) {
    const Family& family = *entry.second;
    if (!family.series.empty()) return false;
    for (const auto& name : Family::sample_names(family.name, family.kind))
      sample_names.erase(name);
    return true;
  });
  std::erase_if(reporters, [](const auto& entry) { return entry.second.shares == 0; });
}

Registry::Registry(MetricsPolicy policy) : state_(std::make_unique<State>(std::move(policy))) {}

Registry::~Registry() = default;

Status Registry::record(Clock::time_point now, const std::function<Status(MetricSink&)>& report) {
  const std::scoped_lock lock(state_->mutex);
  Update update(*state_, now);
  return report(update);
}

void Registry::replace_own(Clock::time_point now, const std::function<void(MetricSink&)>& report) {
  const std::scoped_lock lock(state_->mutex);
  Update update(*state_, now);
  report(update);
  for (const auto& [name, family] : state_->families) {
    if (!family->is_agents) continue;
    state_->remove_shares(*family, [now](const Share& share) { return share.updated != now; });
  }
  state_->remove_empty_families();
}

void Registry::expire(Clock::time_point now, Millis report_interval) {
  const Millis silence = kMissedReports * report_interval;
  const Millis timeout = std::max(state_->policy.worker_timeout, silence);
  const std::scoped_lock lock(state_->mutex);
  bool any_has_died = false;
  for (auto& [name, reporter] : state_->reporters) {
    reporter.is_silent = now - reporter.last_heard > silence;
    any_has_died |= now - reporter.last_heard > timeout;
  }
  for (const auto& entry : state_->families) {
    Family& family = *entry.second;
    if (family.is_agents || !(any_has_died || is_left_over(family, {}))) continue;
    state_->remove_shares(family, [&](const Share& share) {
      return now - share.reporter->last_heard > timeout ||
             (now - share.updated > silence && is_left_over(family, share));
    });
  }
  state_->remove_empty_families();
}

Status Registry::scrape(const std::function<Status(std::string_view)>& write) const {
  std::unique_lock lock(state_->mutex);
  std::vector<std::shared_ptr<const Family>> families;
  families.reserve(state_->families.size());
  for (const auto& [name, family] : state_->families) families.push_back(family);

  std::string piece;
  for (const auto& family : families) {
    append_family_header(piece, family->name, family->help, family->kind);
    for (auto entry = family->series.begin(); entry != family->series.end();) {
      family->append_series(piece, entry->first, entry->second);
      if (piece.size() < kPieceBytes) {
        ++entry;
        continue;
      }
      const std::string last_written = entry->first;
      lock.unlock();
      TRY(write(piece));
      piece.clear();
      lock.lock();
      entry = family->series.upper_bound(last_written);
    }
  }
  append_cap_report(piece, state_->weight, state_->refused_points);
  lock.unlock();
  return write(piece);
}

}  // namespace rayscope
