#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <optional>
#include <set>

#include "metrics/registry.h"
#include "metrics/series.h"

// The registry's private state. Only registry.cc and registry_update.cc include this.
namespace rayscope {

struct Registry::State {
  explicit State(MetricsPolicy rules) : policy(std::move(rules)) {}

  // Removes the shares of `family` that `has_ended` picks, and the series that end with them.
  void remove_shares(Family& family, const std::function<bool(const Share&)>& has_ended);
  void remove_empty_families();

  const MetricsPolicy policy;
  // The pointers are shared, so that a scrape under way keeps the families that it began with.
  std::map<std::string, std::shared_ptr<Family>, std::less<>> families;
  std::set<std::string, std::less<>> sample_names;  // every name that starts a line of a scrape
  std::map<std::string, Reporter, std::less<>> reporters;
  boost::unordered_flat_map<std::uint64_t, Share*> index;  // by a hash of metric and labels
  std::size_t weight = 0;  // the number of series, as the cap counts them
  std::map<std::string, std::int64_t, std::less<>> refused_points;  // by family
  // Lines that record() logs once it has released the lock.
  std::vector<std::string> warnings;
};

// Applies one report to the state. The registry's mutex must be held for the Update's whole life.
class Registry::Update final : public MetricSink {
 public:
  Update(State& state, Clock::time_point now) : state_(state), now_(now) {}
  ~Update() override;

  void begin(const MetricInfo& info) override;
  void add(const MetricPoint& point) override;

 private:
  bool is_exported();
  Share* find_or_add_share(const MetricPoint& point, std::uint64_t index_key);
  bool has_room_for(std::size_t weight);
  Family* find_family();
  Family& add_family();
  std::string_view reporter_name(const LabelViews& labels) const;
  void note_refused(const MetricPoint& point);

  State& state_;
  Clock::time_point now_;
  // Read under the lock, so that no change is dated before a read that has missed it.
  const Clock::time_point applied_at_ = Clock::now();
  MetricInfo info_;
  std::uint64_t info_hash_ = 0;
  std::int64_t points_ = 0;
  bool has_noted_refusal_ = false;
  // These are computed only when a metric has a point that is not in the index.
  std::string family_name_;
  std::optional<bool> is_exported_;
  Family* family_ = nullptr;
};

}  // namespace rayscope
