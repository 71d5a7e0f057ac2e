#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <mutex>
#include <optional>
#include <set>

#include "metrics/registry.h"
#include "metrics/series.h"

// The registry's insides, for its own files.
namespace rayscope {

struct Registry::State {
  explicit State(MetricsPolicy rules) : policy(std::move(rules)) {}

  // Removes the shares of `family` that `has_ended` picks, and the series that end with them.
  void remove_shares(Family& family, const std::function<bool(const Share&)>& has_ended);
  void remove_empty_families();

  const MetricsPolicy policy;
  std::mutex mutex;
  // A scrape keeps the families that it began with.
  std::map<std::string, std::shared_ptr<Family>, std::less<>> families;
  std::set<std::string, std::less<>> sample_names;
  std::map<std::string, Reporter, std::less<>> reporters;
  boost::unordered_flat_map<std::uint64_t, Share*> index;
  std::size_t weight = 0;
  std::map<std::string, std::int64_t, std::less<>> refused_points;  // by family
};

// Applies one report to the state, whose mutex the caller holds.
class Registry::Update final : public MetricSink {
 public:
  Update(State& state, Clock::time_point now) : state_(state), now_(now) {}
  ~Update() override;

  void begin(const MetricInfo& info) override;
  void add(const MetricPoint& point) override;

 private:
  bool is_exported();
  Share* admit(const MetricPoint& point, std::uint64_t index_key);
  bool has_room_for(std::size_t weight);
  Family* find_family();
  Family& add_family();
  std::string_view reporter_name(const LabelViews& labels) const;
  void note_refused(const MetricPoint& point);

  State& state_;
  Clock::time_point now_;
  MetricInfo info_;
  std::uint64_t info_hash_ = 0;
  std::int64_t points_ = 0;
  bool has_noted_refusal_ = false;
  // Worked out for a metric's first unknown point.
  std::string family_name_;
  std::optional<bool> is_exported_;
  Family* family_ = nullptr;
};

}  // namespace rayscope
