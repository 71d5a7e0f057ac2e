#include <algorithm>

#include "base/counters.h"
#include "metrics/prometheus_text.h"
#include "metrics/registry_state.h"
#include "model/library_metrics.h"

namespace rayscope {
namespace {

constexpr std::size_t kMaxNameBytes = 1024;
constexpr std::size_t kMaxHelpBytes = 2048;
constexpr std::size_t kMaxLabelBytes = 8192;
constexpr std::size_t kMaxNamedFamilies = 100;

Counter points_taken("metric_points", "Metric points taken in.");
LossCounter over_cap("metric_series_cap", "Metric points refused by the cap on series.");
LossCounter invalid_points("metric_point_unsound",
                           "Metric points refused for a falling or non-finite count, buckets that "
                           "do not fit their series, or an oversized name or labels.");

std::string_view find_label(const LabelViews& labels, std::string_view key) {
  const auto found = std::ranges::find(labels, key, &LabelViews::value_type::first);
  return found == labels.end() ? std::string_view() : found->second;
}

bool has_same_bounds(const Series& series, const MetricPoint& point) {
  return !series.bounds || std::ranges::equal(series.bounds->values, point.bounds);
}

std::string_view clash_suffix(MetricKind kind) {
  if (kind == MetricKind::Histogram) return "_histogram";
  return kind == MetricKind::Counter ? "_counter_total" : "_gauge";
}

}  // namespace

Registry::Update::~Update() {
  points_taken.add(points_);
}

void Registry::Update::begin(const MetricInfo& info) {
  info_ = info;
  const auto variant =
      (static_cast<std::uint64_t>(info.kind) << 8U) | static_cast<std::uint64_t>(info.origin);
  info_hash_ = hash_with(hash_with(variant, info.name), info.reporter);
  is_exported_.reset();
  family_ = nullptr;
  has_noted_refusal_ = false;
}

void Registry::Update::add(const MetricPoint& point) {
  const std::uint64_t index_key = info_hash_ ^ point.label_hash;
  if (!Series::is_valid(info_, point)) {
    invalid_points.add();
    return;
  }
  const auto known = state_.index.find(index_key);
  const bool is_new = known == state_.index.end();
  Share* const share = is_new ? find_or_add_share(point, index_key) : known->second;
  if (share == nullptr) {
    note_refused(point);
    return;
  }
  if (!has_same_bounds(*share->series, point)) {
    invalid_points.add();
    return;
  }
  Series& series = *share->series;
  if (series.apply(*share, info_, point) || is_new || series.family->is_heartbeat)
    series.changed = series.family->changed = applied_at_;
  share->updated = now_;
  share->reporter->note_report(now_);
  ++points_;
}

bool Registry::Update::is_exported() {
  if (!is_exported_) {
    family_name_ = family_name(info_);
    is_exported_ = state_.policy.exports(family_name_);
    if (*is_exported_) family_ = find_family();
  }
  return *is_exported_;
}

// Prometheus allows one type for each name, so a later metric of another type gets a suffix.
Family* Registry::Update::find_family() {
  while (true) {
    const auto found = state_.families.find(family_name_);
    if (found != state_.families.end() && found->second->kind == info_.kind &&
        found->second->is_from_agent == (info_.origin == MetricOrigin::Agent)) {
      return found->second.get();
    }
    const auto is_taken = [&](const auto& name) { return state_.sample_names.contains(name); };
    if (std::ranges::none_of(Family::sample_names(family_name_, info_.kind), is_taken)) {
      return nullptr;
    }
    family_name_ += clash_suffix(info_.kind);
  }
}

Family& Registry::Update::add_family() {
  const auto family = std::make_shared<Family>();
  family->name = family_name_;
  family->help = info_.help.substr(0, kMaxHelpBytes);
  family->kind = info_.kind;
  family->is_heartbeat = is_heartbeat_metric(family_name_);
  family->is_from_agent = info_.origin == MetricOrigin::Agent;
  state_.families.emplace(family_name_, family);
  for (auto& name : Family::sample_names(family_name_, info_.kind)) {
    state_.sample_names.insert(std::move(name));
  }
  return *family;
}

// A family may grow only while it is smaller than the room left under the cap. A family that grows
// without bound therefore stops at half the cap, and small families can still add series.
bool Registry::Update::has_room_for(std::size_t weight) {
  const std::size_t own = family_ != nullptr ? family_->weight : 0;
  if (info_.origin == MetricOrigin::Agent ||
      state_.weight + own + weight <= state_.policy.max_series) {
    return true;
  }
  over_cap.add();
  auto& refused = state_.refused_points;
  if (refused.size() < kMaxNamedFamilies && refused.try_emplace(family_name_).second) {
    state_.warnings.push_back(fmt::format(
        "{} has {} series and gets no more; see RAYSCOPE_METRICS_MAX_SERIES", family_name_, own));
  }
  if (const auto found = refused.find(family_name_); found != refused.end()) ++found->second;
  return false;
}

std::string_view Registry::Update::reporter_name(const LabelViews& labels) const {
  if (info_.origin == MetricOrigin::Agent) return "rayscope agent";
  std::string_view name = info_.reporter;
  if (name.empty()) name = find_label(labels, "WorkerId");
  if (name.empty()) name = find_label(labels, "Component");
  return name.substr(0, kMaxNameBytes);
}

// A refused point still shows that its process is alive, so that process's gauges must not expire.
void Registry::Update::note_refused(const MetricPoint& point) {
  if (std::exchange(has_noted_refusal_, true)) return;
  const auto found = state_.reporters.find(reporter_name(point.labels()));
  if (found != state_.reporters.end()) found->second.note_report(now_);
}

Share* Registry::Update::find_or_add_share(const MetricPoint& point, std::uint64_t index_key) {
  if (!is_exported()) return nullptr;
  const LabelViews reported = point.labels();
  LabelViews shown;
  LabelViews merged;
  for (const auto& label : reported) {
    (state_.policy.sums_over(info_, label.first) ? merged : shown).push_back(label);
  }
  const std::string text = label_text(shown, info_.kind);
  if (text.size() > kMaxLabelBytes || family_name_.size() > kMaxNameBytes) {
    invalid_points.add();
    return nullptr;
  }
  const std::uint64_t merged_labels = hash_with(hash_of(merged), info_.reporter);

  Series* series = nullptr;
  if (family_ != nullptr) {
    if (const auto found = family_->series.find(text); found != family_->series.end()) {
      series = &found->second;
    }
  }
  if (series != nullptr) {
    if (!has_same_bounds(*series, point)) {
      invalid_points.add();
      return nullptr;
    }
    // A known share may come with a new hash, if its labels' order or its empty labels changed.
    for (const auto& share : series->shares) {
      if (share->merged_labels != merged_labels) continue;
      state_.index.erase(std::exchange(share->index_key, index_key));
      return state_.index[index_key] = share.get();
    }
  }

  const bool is_histogram = info_.kind == MetricKind::Histogram;
  // A series whose shares have all ended is still counted once, which covers its next share.
  const bool is_counted = series != nullptr && series->shares.empty();
  const std::size_t weight = is_counted ? 0 : Series::weight_of(is_histogram, point.bounds.size());
  if (weight > 0 && !has_room_for(weight)) return nullptr;
  if (family_ == nullptr) family_ = &add_family();
  family_->weight += weight;
  state_.weight += weight;
  if (series == nullptr) {
    series = &family_->series[text];
    series->family = family_;
    family_->is_recorded |= is_recorded_metric(family_name_, find_label(reported, "Component"));
    series->belongs_to_one_worker = !find_label(shown, "WorkerId").empty();
    auto& latest = family_->latest_bounds;
    if (is_histogram && !(latest && std::ranges::equal(latest->values, point.bounds))) {
      latest = std::make_shared<const BucketBounds>(point.bounds);
    }
    series->bounds = latest;
  }
  Share& share = *series->shares.emplace_back(std::make_unique<Share>());
  share.series = series;
  share.reporter = &state_.reporters[std::string(reporter_name(reported))];
  share.index_key = index_key;
  share.merged_labels = merged_labels;
  ++share.reporter->shares;
  return state_.index[index_key] = &share;
}

}  // namespace rayscope
