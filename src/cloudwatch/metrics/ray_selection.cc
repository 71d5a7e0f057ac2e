#include "cloudwatch/metrics/ray_selection.h"

#include <re2/re2.h>

#include <cmath>

#include "base/counters.h"
#include "base/text.h"

namespace rayscope::cloudwatch {
namespace {

LossCounter over_cap("cloudwatch_series_cap", "Points of Ray's metrics beyond a node's allowance.");

Dimensions parse_labels(std::string_view text) {
  static const RE2 kLabel(R"re([{,](\w+)="((?:[^"\\]|\\.)*)")re");
  static const RE2 kEscape(R"(\\(["\\]))");
  Dimensions labels;
  re2::StringPiece rest(text.data(), text.size());
  for (std::string name, value; RE2::Consume(&rest, kLabel, &name, &value);) {
    RE2::GlobalReplace(&value, kEscape, "\\1");
    labels[name] = value;
  }
  return labels;
}

}  // namespace

void RaySelection::read(std::string_view text) {
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with("# TYPE ")) {
      is_histogram_ = line.ends_with(" histogram");
      is_cumulative_ = !line.ends_with(" gauge");
    } else if (!line.empty() && !line.starts_with('#')) {
      read_sample(line);
    }
  }
}

void RaySelection::read_sample(std::string_view line) {
  const std::string_view series = line.substr(0, line.rfind(' '));
  if (const std::string_view name = series.substr(0, series.find('{')); name != name_) {
    name_ = name;
    selecting_name_.clear();
    const auto selects = [&](const Pattern& pattern) { return RE2::PartialMatch(name_, *pattern); };
    for (const Declaration& entry : config_.declarations) {
      if (std::ranges::any_of(entry.selectors, selects)) selecting_name_.push_back(&entry);
    }
  }
  if (selecting_name_.empty() || (is_histogram_ && name_.ends_with("_bucket"))) return;
  double value = parse_double(trim(line.substr(series.size()))).value_or(NAN);
  if (is_cumulative_) {
    const std::uint64_t id = stable_hash(series);
    totals_[id] = value;
    if (is_first_round_) return;
    const auto before = previous_totals_.find(id);
    if (before != previous_totals_.end() && before->second <= value) value -= before->second;
  }
  for (const Dimensions& dimensions : dimensions_for(series.substr(name_.size()))) {
    const std::pair key(name_, dimensions);
    if (sums_.size() < kMaxRaySeries || sums_.contains(key)) {
      sums_[key] += value;
    } else {
      over_cap.add();
    }
  }
}

std::set<Dimensions> RaySelection::dimensions_for(std::string_view label_text) const {
  Dimensions labels = parse_labels(label_text);
  labels["job"] = "ray";
  labels["instance"] = instance_id_;
  std::set<Dimensions> all;
  for (const Declaration* entry : selecting_name_) {
    std::vector<std::string_view> values;
    for (const std::string& label : entry->source_labels) values.push_back(labels[label]);
    if (!RE2::PartialMatch(join(values, entry->separator), *entry->label_matcher)) continue;
    for (const auto& names : entry->dimension_sets) {
      if (auto picked = pick_dimensions(labels, names)) all.insert(*std::move(picked));
    }
  }
  return all;
}

std::vector<Point> RaySelection::finish_round() {
  std::vector<Point> points;
  for (const auto& [key, sum] : std::exchange(sums_, {})) {
    const auto unit = config_.units.find(key.first);
    points.push_back(
        {key.first, key.second, unit == config_.units.end() ? "None" : unit->second, sum});
  }
  previous_totals_ = std::exchange(totals_, {});
  is_first_round_ = false;
  return points;
}

}  // namespace rayscope::cloudwatch
