#include "metrics/registry.h"

#include "base/log.h"
#include "metrics/prometheus_text.h"
#include "metrics/registry_state.h"
#include "model/library_metrics.h"
#include "model/metric_text.h"

namespace rayscope {
namespace {

constexpr std::size_t kPieceBytes = 128U << 10U;
// Bounds the time for which a search for changes holds the lock.
constexpr std::size_t kPassedOverPerPiece = 20'000;
constexpr int kMissedReports = 3;

// Most gauges keep their value while their process lives, because Ray sends some only when they
// change. These expire sooner, or one would remain for every past job and task name.
bool expires_early(const Family& family, const Share& share) {
  if (family.name == "ray_job_duration_s") return true;
  return share.reading.value == 0 && (family.name == "ray_tasks" || family.name == "ray_actors");
}

void append_cap_report(std::string& out, std::size_t series,
                       const std::map<std::string, std::int64_t, std::less<>>& refused_points) {
  constexpr std::string_view kSeries = "rayscope_metric_series";
  append_family_header(out, kSeries, "Series held, as the cap counts them.", MetricKind::Gauge);
  append_sample(out, kSeries, "", static_cast<double>(series));
  if (refused_points.empty()) return;
  append_family_header(out, kRefusedPointsMetric, "Points refused by the cap on series, by family.",
                       MetricKind::Counter);
  for (const auto& [family, points] : refused_points) {
    append_sample(out, kRefusedPointsMetric, label_text({{"family", family}}, MetricKind::Counter),
                  static_cast<double>(points));
  }
}

// A scrape's position among the families, which it keeps while the lock is released.
class ScrapeCursor {
 public:
  using Families = std::vector<std::shared_ptr<const Family>>;

  ScrapeCursor(Families families, std::optional<Clock::time_point> changed_since)
      : families_(std::move(families)), changed_since_(changed_since) {}

  // Appends series until `piece` is full. Returns true once every family has been written.
  bool fill(std::string& piece) {
    const Clock::time_point now = Clock::now();
    std::size_t passed_over = 0;
    for (; next_family_ < families_.size(); ++next_family_, last_written_.reset()) {
      const Family& family = *families_[next_family_];
      if (!last_written_) append_family_header(piece, family.name, family.help, family.kind);
      for (auto entry = last_written_ ? family.series.upper_bound(*last_written_)
                                      : family.series.begin();
           entry != family.series.end(); ++entry) {
        const auto& [labels, series] = *entry;
        if (series.changed < changed_since_) {
          ++passed_over;
        } else {
          if (changed_since_)
            piece += fmt::format("{}{}\n", kAgeComment, to_ms(now - series.changed));
          family.append_series(piece, labels, series);
        }
        if (piece.size() < kPieceBytes && passed_over < kPassedOverPerPiece) continue;
        last_written_ = entry->first;
        return false;
      }
    }
    return true;
  }

 private:
  const Families families_;
  const std::optional<Clock::time_point> changed_since_;
  std::size_t next_family_ = 0;
  std::optional<std::string> last_written_;  // the labels of a series in that family
};

}  // namespace

void Registry::State::remove_shares(Family& family,
                                    const std::function<bool(const Share&)>& has_ended) {
  const auto counted_weight = [](const Series& series) {
    return series.weight() * std::max<std::size_t>(1, series.shares.size());
  };
  for (auto entry = family.series.begin(); entry != family.series.end();) {
    Series& series = entry->second;
    std::size_t freed = counted_weight(series);
    std::erase_if(series.shares, [&](const std::unique_ptr<Share>& share) {
      if (!has_ended(*share)) return false;
      if (family.kind != MetricKind::Gauge) {
        series.retired.add(share->reading.value, share->reading.buckets);
      }
      index.erase(share->index_key);
      --share->reporter->shares;
      return true;
    });
    if (series.shares.empty() &&
        (family.kind == MetricKind::Gauge || series.belongs_to_one_worker)) {
      entry = family.series.erase(entry);
    } else {
      freed -= counted_weight(series);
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
  Status status;
  std::vector<std::string> warnings;
  {
    const MutexLock lock(mutex_);
    Update update(*state_, now);
    status = report(update);
    warnings.swap(state_->warnings);
  }
  for (const std::string& warning : warnings) log_warning("{}", warning);
  return status;
}

void Registry::replace_own(Clock::time_point now, const std::function<void(MetricSink&)>& report) {
  const MutexLock lock(mutex_);
  Update update(*state_, now);
  report(update);
  for (const auto& [name, family] : state_->families) {
    if (!family->is_from_agent) continue;
    state_->remove_shares(*family, [now](const Share& share) { return share.updated != now; });
  }
  state_->remove_empty_families();
}

void Registry::expire(Clock::time_point now, Millis report_interval) {
  const Millis silence = kMissedReports * report_interval;
  const MutexLock lock(mutex_);
  const Millis timeout = std::max(state_->policy.worker_timeout, silence);
  bool any_has_died = false;
  for (auto& [name, reporter] : state_->reporters) {
    reporter.is_silent = now - reporter.last_report > silence;
    any_has_died |= now - reporter.last_report > timeout;
  }
  // One actor reports every dataset that has ever run, and never ends. Near the cap, old datasets
  // must make room for new ones.
  const bool is_crowded = state_->weight > state_->policy.max_series / 10 * 9;
  for (const auto& entry : state_->families) {
    Family& family = *entry.second;
    const bool makes_room = is_crowded && library_of_metric(family.name) == Library::Data;
    if (family.is_from_agent || !(any_has_died || makes_room || expires_early(family, {})))
      continue;
    state_->remove_shares(family, [&](const Share& share) {
      return now - (makes_room ? share.updated : share.reporter->last_report) > timeout ||
             (now - share.updated > silence && expires_early(family, share));
    });
  }
  state_->remove_empty_families();
}

struct Registry::Selector {
  std::optional<Clock::time_point> changed_since;
  bool only_facts = false;

  bool takes(const Family& family) const {
    return !changed_since || (family.is_recorded && family.changed >= changed_since &&
                              (!only_facts || is_fact_metric(family.name)));
  }
};

Status Registry::scrape(const std::function<Status(std::string_view)>& write) const {
  return write_series({}, write);
}

Status Registry::scrape_changes(Clock::time_point since, bool only_facts,
                                const std::function<Status(std::string_view)>& write) const {
  return write_series({since, only_facts}, write);
}

Status Registry::write_series(const Selector& selector,
                              const std::function<Status(std::string_view)>& write) const {
  std::optional<ScrapeCursor> cursor;
  std::string piece;
  for (bool is_last = false; !is_last; piece.clear()) {
    {
      const MutexLock lock(mutex_);
      if (!cursor) {
        ScrapeCursor::Families families;
        for (const auto& [name, family] : state_->families) {
          if (selector.takes(*family)) families.push_back(family);
        }
        cursor.emplace(std::move(families), selector.changed_since);
      }
      is_last = cursor->fill(piece);
      if (is_last) append_cap_report(piece, state_->weight, state_->refused_points);
    }
    if (!piece.empty()) TRY(write(piece));
  }
  return {};
}

}  // namespace rayscope
