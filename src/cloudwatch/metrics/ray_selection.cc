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

void RaySelection::read(std::string_view text, const std::string& source) {
  Totals& totals = totals_[source];
  totals.was_read = true;
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with("# TYPE ")) {
      read_type(line);
    } else if (!line.empty() && !line.starts_with('#')) {
      read_sample(line, source.empty(), totals);
    }
  }
}

void RaySelection::read_type(std::string_view line) {
  is_histogram_ = line.ends_with(" histogram");
  is_cumulative_ = !line.ends_with(" gauge") && !line.ends_with(" untyped");
  if (!is_cumulative_) return;
  // Python's Prometheus client adds a NAME_created series to each such family. It is not sent.
  std::string_view family = split(line, ' ').at(2);
  if (family.ends_with("_total")) family = family.substr(0, family.rfind('_'));
  creation_time_name_ = fmt::format("{}_created", family);
}

void RaySelection::read_sample(std::string_view line, bool is_own, Totals& totals) {
  const std::string_view series = line.substr(0, line.rfind(' '));
  if (const std::string_view name = series.substr(0, series.find('{')); name != name_) {
    name_ = name;
    matching_declarations_.clear();
    const auto selects = [&](const Pattern& pattern) { return RE2::PartialMatch(name_, *pattern); };
    for (const Declaration& entry : config_.declarations) {
      if (std::ranges::any_of(entry.selectors, selects)) matching_declarations_.push_back(&entry);
    }
  }
  if (matching_declarations_.empty() || (is_histogram_ && name_.ends_with("_bucket"))) return;
  if (!is_own && name_ == creation_time_name_) return;
  Dimensions labels = parse_labels(series.substr(name_.size()));
  // Another cluster on this machine may have taken the port that ours advertises.
  const auto session = labels.find("SessionName");
  if (!is_own && session != labels.end() && session->second != session_) return;
  double value = parse_double(trim(line.substr(series.size()))).value_or(NAN);
  if (is_cumulative_) {
    const std::uint64_t id = stable_hash(series);
    totals.now[id] = value;
    if (!totals.has_before) return;
    const auto before = totals.before.find(id);
    if (before != totals.before.end() && before->second <= value) value -= before->second;
  }
  for (const Dimensions& dimensions : dimensions_for(std::move(labels))) {
    const std::pair key(name_, dimensions);
    if (sums_.size() < kMaxRaySeries || sums_.contains(key)) {
      sums_[key] += value;
    } else {
      over_cap.add();
    }
  }
}

std::set<Dimensions> RaySelection::dimensions_for(Dimensions labels) const {
  labels["job"] = "ray";
  labels["instance"] = instance_id_;
  std::set<Dimensions> all;
  for (const Declaration* entry : matching_declarations_) {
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
  // A source that missed this round keeps its totals, so that its next increase is correct.
  for (auto& [source, totals] : totals_) {
    if (!std::exchange(totals.was_read, false)) continue;
    totals.before = std::exchange(totals.now, {});
    totals.has_before = true;
  }
  return points;
}

}  // namespace rayscope::cloudwatch
