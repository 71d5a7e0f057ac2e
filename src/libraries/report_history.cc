#include "libraries/report_history.h"

#include <algorithm>
#include <cmath>

#include "base/units.h"

namespace rayscope {
namespace {

// A record is sent and stored whole after each report, and a run may have thousands of ranks.
constexpr std::size_t kMaxCurves = 24;
constexpr std::size_t kPointsOfAllCurves = 600;
constexpr std::size_t kPointsOfOneCurve = 120;
constexpr std::size_t kLongestCurveName = 100;

boost::json::object& object_at(boost::json::object& parent, std::string_view key) {
  Json& value = parent[key];
  return value.is_object() ? value.as_object() : value.emplace_object();
}

class Curve {
 public:
  explicit Curve(Json& curve)
      : steps_(or_new(curve).at("steps").as_array()), values_(curve.at("values").as_array()) {}

  void cut_from(std::int64_t step) {
    while (!steps_.empty() && integer_of(steps_.back()) >= step) erase(steps_.size() - 1);
  }

  void add(std::int64_t step, Json value) {
    steps_.emplace_back(step);
    values_.push_back(std::move(value));
  }

  // Drops the points that leave the smallest gaps. The first and the last stay.
  void thin(std::size_t points) {
    const auto gap_without = [&](std::size_t i) {
      return number_of(steps_[i + 1]).value_or(0) - number_of(steps_[i - 1]).value_or(0);
    };
    while (steps_.size() > points) {
      std::size_t densest = 1;
      for (std::size_t i = 2; i + 1 < steps_.size(); ++i) {
        if (gap_without(i) < gap_without(densest)) densest = i;
      }
      erase(densest);
    }
  }

 private:
  static Json& or_new(Json& curve) {
    if (curve.is_null())
      curve = {{"steps", boost::json::array()}, {"values", boost::json::array()}};
    return curve;
  }

  void erase(std::size_t index) {
    steps_.erase(steps_.begin() + index);
    values_.erase(values_.begin() + index);
  }

  boost::json::array& steps_;
  boost::json::array& values_;
};

// Null for what is no finite number, such as the loss of a run that has diverged.
Json point_of(const Json& value) {
  if (!value.is_double()) return value.is_number() ? value : Json();
  if (!std::isfinite(value.get_double())) return nullptr;
  return parse_double(fmt::format("{:.6g}", value.get_double())).value_or(0);
}

void add_points(boost::json::object& curves, std::int64_t step, const std::string& prefix,
                const boost::json::object& metrics) {
  for (const auto& entry : metrics) {
    const std::string name = prefix + std::string(entry.key());
    if (name.size() > kLongestCurveName) continue;
    if (entry.value().is_object()) {
      add_points(curves, step, name + "/", entry.value().get_object());
    } else if (curves.contains(name) || (entry.value().is_number() && curves.size() < kMaxCurves)) {
      Curve curve(curves[name]);
      curve.cut_from(step);  // "a/b" and {"a": {"b"}} share a name
      curve.add(step, point_of(entry.value()));
    }
  }
}

}  // namespace

void add_to_history(boost::json::object& record, std::int64_t step, std::int64_t time_ms,
                    const boost::json::object& metrics) {
  boost::json::object& history = object_at(record, "history");
  boost::json::object& curves = object_at(history, "metrics");
  for (auto& entry : curves) Curve(entry.value()).cut_from(step);
  add_points(curves, step, "", metrics);
  const std::size_t points = std::min(kPointsOfOneCurve, kPointsOfAllCurves / (curves.size() + 1));
  for (auto& entry : curves) Curve(entry.value()).thin(points);

  Curve times(history["time_ms"]);
  times.cut_from(step);
  times.add(step, time_ms);
  times.thin(points);
}

}  // namespace rayscope
