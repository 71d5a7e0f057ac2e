#include "model/metric_text.h"

#include <algorithm>
#include <numeric>

#include "base/counters.h"
#include "base/text.h"

namespace rayscope {
namespace {

constexpr std::size_t kMaxBuckets = 1000;
constexpr std::size_t kMaxRefusedFamilies = 100;
constexpr std::int64_t kMaxAgeMs = 10LL * 365 * 24 * 3600 * 1000;

LossCounter unreadable_samples("metric_sample_unreadable",
                               "Metric samples that were not recorded, as they are malformed or "
                               "not finite.");

struct WrittenLabel {
  std::string_view key;
  std::string_view value;  // with its escapes
  std::string_view whole;
};

// Takes the first label off the text. Returns nothing if no whole one is left.
std::optional<WrittenLabel> take_label(std::string_view& text) {
  const std::size_t opening = text.find("=\"");
  if (opening == std::string_view::npos) return std::nullopt;
  std::size_t closing = opening + 2;
  while (closing < text.size() && text[closing] != '"') closing += text[closing] == '\\' ? 2 : 1;
  if (closing >= text.size()) return std::nullopt;
  const WrittenLabel label{text.substr(0, opening), text.substr(opening + 2, closing - opening - 2),
                           text.substr(0, closing + 1)};
  text.remove_prefix(std::min(text.size(), closing + 2));
  return label;
}

std::string_view written_value(std::string_view labels, std::string_view key) {
  while (const auto label = take_label(labels)) {
    if (label->key == key) return label->value;
  }
  return "";
}

}  // namespace

MetricLabels parse_labels(std::string_view text) {
  MetricLabels labels;
  while (const auto label = take_label(text)) {
    std::string value;
    for (std::size_t i = 0; i < label->value.size(); ++i) {
      const bool is_escape = label->value[i] == '\\';
      const char c = label->value[is_escape ? ++i : i];
      value += is_escape && c == 'n' ? '\n' : c;
    }
    if (!value.empty()) labels[valid_utf8(label->key)] = valid_utf8(value);
  }
  return labels;
}

void MetricTextReader::read_comment(std::string_view line) {
  constexpr std::string_view kType = "# TYPE ";
  finish();
  if (line.starts_with(kAgeComment))
    age_ms_ = std::clamp<std::int64_t>(parse_int(line.substr(kAgeComment.size())).value_or(0), 0,
                                       kMaxAgeMs);
  if (!line.starts_with(kType)) return;
  line.remove_prefix(kType.size());
  family_ = line.substr(0, line.find(' '));
  kind_ = line.ends_with(" histogram")
              ? MetricKind::Histogram
              : (line.ends_with(" counter") ? MetricKind::Counter : MetricKind::Gauge);
}

void MetricTextReader::read_line(std::string_view line) {
  if (line.starts_with('#')) return read_comment(line);
  const std::size_t opening = line.find('{');
  const std::size_t closing = line.rfind('}');
  if (opening >= closing || closing == std::string_view::npos) return;
  const std::string_view name = line.substr(0, opening);
  const std::string_view labels = line.substr(opening + 1, closing - opening - 1);
  const std::optional<double> value = parse_double(trim(line.substr(closing + 1)));
  if (name == kRefusedPointsMetric && refused_points_.size() < kMaxRefusedFamilies) {
    refused_points_[std::string(written_value(labels, "family"))] =
        static_cast<std::int64_t>(std::clamp(value.value_or(0), 0.0, 1e15));
  }
  if (!name.starts_with(family_) ||
      !is_recorded_metric(family_, written_value(labels, "Component")))
    return;
  if (!value) return unreadable_samples.add();
  if (kind_ == MetricKind::Histogram)
    return add_to_histogram(name.substr(family_.size()), labels, *value);
  take_({.name = valid_utf8(name),
         .kind = kind_,
         .labels = std::string(labels),
         .value = *value,
         .age_ms = age_ms_});
}

void MetricTextReader::add_to_histogram(std::string_view part, std::string_view labels,
                                        double value) {
  std::string own_labels;
  std::string_view bound;
  while (const auto label = take_label(labels)) {
    if (label->key == "le") bound = label->value;
    if (label->key != "le") own_labels.append(own_labels.empty() ? "" : ",").append(label->whole);
  }
  if (histogram_ && histogram_->labels != own_labels) finish();
  if (!histogram_) {
    histogram_ = {.name = valid_utf8(family_),
                  .kind = MetricKind::Histogram,
                  .labels = std::move(own_labels),
                  .age_ms = age_ms_};
  }
  if (part == "_sum") histogram_->sum = value;
  if (part != "_bucket" || histogram_->buckets.size() == kMaxBuckets) return;
  if (const auto finite = parse_double(bound)) histogram_->bounds.push_back(*finite);
  histogram_->buckets.push_back(value);
}

void MetricTextReader::finish() {
  if (!histogram_) return;
  MetricReading reading = *std::exchange(histogram_, std::nullopt);
  std::vector<double>& buckets = reading.buckets;
  if (buckets.size() != reading.bounds.size() + 1 || !std::ranges::is_sorted(buckets) ||
      !std::ranges::is_sorted(reading.bounds) || buckets.front() < 0)
    return unreadable_samples.add();
  reading.value = buckets.back();
  std::adjacent_difference(buckets.begin(), buckets.end(), buckets.begin());
  take_(std::move(reading));
}

}  // namespace rayscope
