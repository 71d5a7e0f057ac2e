#include "analysis/metric_chart.h"

#include <re2/re2.h>

#include "base/text.h"
#include "base/units.h"

namespace rayscope {
namespace {

constexpr std::int64_t kMaxSeriesRead = 5000;
constexpr std::size_t kMaxLines = 50;
constexpr std::size_t kMaxLabelValues = 100;

// What the series of one line add up to in one step.
struct StepSum {
  double value = 0;
  double sum = 0;
  double gauges = 0;
  Distribution observations;

  void add(const RecordedSeries& series, const MetricSample& sample, double share) {
    value += sample.increase.value_or(0) * share;
    sum += sample.sum_increase * share;
    observations.add(series.bounds, sample.bucket_increases, share);
  }

  void add_gauge(std::optional<double> reading) {
    value += reading.value_or(0);
    gauges += reading ? 1 : 0;
  }

  MetricFigures figures(MetricKind kind, Period step) const {
    MetricFigures out{step.from};
    if (kind == MetricKind::Gauge)
      return gauges > 0 ? MetricFigures{step.from, value, {}, value / gauges} : out;
    out.value = value;
    if (step.to > step.from) out.rate = value * 1000 / static_cast<double>(step.to - step.from);
    if (kind != MetricKind::Histogram || value <= 0) return out;
    return {step.from,
            value,
            out.rate,
            sum / value,
            observations.percentile(50),
            observations.percentile(95),
            observations.percentile(99)};
  }
};

class LineSum {
 public:
  LineSum(const TimeAxis& axis, std::int64_t now_ms, bool is_whole_life)
      : period_(axis.period),
        now_ms_(now_ms),
        step_ms_(axis.step_ms),
        is_whole_life_(is_whole_life),
        first_ms_(period_.from / step_ms_ * step_ms_),
        steps_(static_cast<std::size_t>((period_.to - first_ms_) / step_ms_ + 1)) {}

  void add(const RecordedSeries& series) {
    ++series_;
    kind_ = series.kind;
    series.kind == MetricKind::Gauge ? add_gauge(series) : add_counts(series);
  }

  // Whether a series was first seen in the period with a count that it had reached before.
  bool misses_a_start() const { return known_from_ms_ > period_.from; }

  MetricLine line(MetricLabels labels) const {
    MetricLine line{std::move(labels), series_};
    const bool has_ended = kind_ == MetricKind::Gauge && overall_.gauges == 0;
    line.overall = (has_ended ? last_gauges_ : overall_).figures(kind_, period_);
    if (misses_a_start() && !is_whole_life_) line.overall.rate.reset();
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      // The newest counts have yet to be reported, and would read as a drop.
      const bool is_known = kind_ == MetricKind::Gauge ||
                            (step(i).from >= known_from_ms_ &&
                             step(i).to <= now_ms_ - (is_live_ ? kReportIntervalMs : 0));
      line.points.push_back(is_known ? steps_[i].figures(kind_, step(i))
                                     : MetricFigures{step(i).from});
    }
    return line;
  }

 private:
  bool is_past() const { return period_.to < now_ms_; }

  Period step(std::size_t index) const {
    const std::int64_t from_ms = first_ms_ + static_cast<std::int64_t>(index) * step_ms_;
    return {std::max(from_ms, period_.from), std::min(from_ms + step_ms_, period_.to)};
  }

  void add_gauge(const RecordedSeries& series) {
    auto next = series.samples.begin();
    std::optional<double> reading;
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      for (; next != series.samples.end() && next->time_ms <= step(i).to; ++next)
        reading = next->value;
      steps_[i].add_gauge(reading);
    }
    if (is_past()) return overall_.add_gauge(reading);
    (series.live ? overall_ : last_gauges_).add_gauge(series.value);
  }

  void add_counts(const RecordedSeries& series) {
    is_live_ = is_live_ || series.live;
    if (is_whole_life_)
      overall_.add(series,
                   {.increase = series.value,
                    .sum_increase = series.sum,
                    .bucket_increases = series.buckets},
                   1);
    for (MetricSample sample : series.samples) {
      const std::int64_t until_ms = is_past() ? period_.to : std::max(period_.to, sample.time_ms);
      if (!sample.increase) known_from_ms_ = std::max(known_from_ms_, sample.time_ms);
      if (!is_whole_life_) overall_.add(series, sample, sample.share_in(period_.from, until_ms));
      // A report counts what happened since the one before, which may have been in another step.
      sample.span_ms = std::max(sample.span_ms, kReportIntervalMs);
      const std::int64_t begin_ms = std::max(first_ms_, sample.time_ms - sample.span_ms);
      for (auto i = static_cast<std::size_t>((begin_ms - first_ms_) / step_ms_);
           i < steps_.size() && step(i).from < sample.time_ms; ++i)
        steps_[i].add(series, sample, sample.share_in(step(i).from, step(i).to));
    }
  }

  const Period period_;
  const std::int64_t now_ms_;
  const std::int64_t step_ms_;
  const bool is_whole_life_;
  const std::int64_t first_ms_;
  std::vector<StepSum> steps_;
  StepSum overall_;
  StepSum last_gauges_;  // of the processes that have ended
  MetricKind kind_ = MetricKind::Gauge;
  std::int64_t series_ = 0;
  std::int64_t known_from_ms_ = 0;
  bool is_live_ = false;
};

Selection series_named(const std::string& name) {
  return Selection{&spec_of(Resource::Metrics)}
      .where("name", Operator::GreaterOrEqual, name)
      .where("name", Operator::LessOrEqual, name);
}

Result<Record> find_metric(StateView& view, const std::string& typed) {
  for (const std::string& name :
       {typed, "ray_" + typed, typed + "_total", "ray_" + typed + "_total"}) {
    const Records found = view.newest(series_named(name), {"name", "type", "labels"}, 1);
    if (!found.empty()) return found.front();
  }
  std::vector<std::string> names;
  for (const Record& row : view.most_frequent({&spec_of(Resource::Metrics)}, {"name"}, -1))
    names.push_back(row.text("name"));
  const std::vector<std::string_view> known(names.begin(), names.end());
  const auto near = nearest(typed.starts_with("ray_") ? typed : "ray_" + typed, known);
  return fail(
      ErrorKind::NotFound, "no metric is recorded as {}. {}", quote(typed),
      near ? fmt::format("Did you mean {}?", quote(*near)) : "`rayscope metrics` lists them.");
}

bool is_place(std::string_view label) {
  return label == "node_id" || label == "worker_id";
}

// `rest` is the start of the label's value, as JSON.
Selection& with_label(Selection& selection, const std::string& label, const std::string& rest) {
  return selection.where(
      "labels", Operator::Matches,
      "(?-i)[{,]" + RE2::QuoteMeta(JsonWriter().text(label).take() + ":" + rest));
}

Status check_labels(StateView& view, const MetricQuery& query, const Record& metric) {
  const Json own = metric.json("labels");
  std::vector<std::string_view> known = {"node_id", "worker_id"};
  for (const auto& entry : members(own)) known.push_back(entry.key());
  std::vector<std::string> used = query.by.value_or(std::vector<std::string>());
  for (const auto& [label, value] : query.labels) used.push_back(label);
  for (const std::string& label : used) {
    // An older series may have a label that the newest lacks.
    Selection having = series_named(metric.text("name"));
    if (std::ranges::count(known, label) == 0 && view.count(with_label(having, label, "")) == 0)
      return invalid("{} has no label {}. {}", metric.text("name"), quote(label),
                     suggest(label, known));
  }
  return {};
}

Selection matching_series(const MetricQuery& query, const Record& metric) {
  Selection selection = series_named(metric.text("name"));
  for (const auto& [label, value] : query.labels) {
    if (is_place(label) && member(metric.json("labels"), label).is_null()) {
      selection.where(label, Operator::Matches, "^" + RE2::QuoteMeta(value));
    } else {
      with_label(selection, label, JsonWriter().text(value).take());
    }
  }
  return selection;
}

MetricLabels line_of(const RecordedSeries& series, const MetricQuery& query) {
  if (!query.by) return series.labels;
  MetricLabels labels;
  for (const std::string& label : *query.by) {
    const bool is_own = !is_place(label) || series.labels.contains(label);
    labels[label] =
        is_own ? series.label(label) : (label == "node_id" ? series.node_id : series.worker_id);
  }
  return labels;
}

void note_labels(const RecordedSeries& series, MetricChart& chart) {
  MetricLabels labels = series.labels;
  labels.emplace("node_id", series.node_id);
  labels.emplace("worker_id", series.worker_id);
  for (const auto& [label, value] : labels) {
    std::set<std::string>& values = chart.label_values[label];
    if (values.size() < kMaxLabelValues) values.insert(value);
  }
}

Status draw_lines(StateView& view, const MetricQuery& query, std::int64_t now_ms,
                  Answer<MetricChart>& answer) {
  MetricChart& chart = answer.content;
  TRY_ASSIGN(const Record metric, find_metric(view, query.name));
  TRY(check_labels(view, query, metric));
  chart.name = metric.text("name");
  chart.type = metric.text("type");
  const Selection selection = matching_series(query, metric);
  std::map<MetricLabels, LineSum> sums;
  std::int64_t drawn = 0;
  view.scan_metrics(
      selection, kMaxSeriesRead, chart.axis.period.from, [&](const RecordedSeries& series) {
        note_labels(series, chart);
        MetricLabels labels = line_of(series, query);
        if (sums.size() == kMaxLines && !sums.contains(labels)) return;
        sums.try_emplace(std::move(labels), chart.axis, now_ms, !query.last_ms && !query.period)
            .first->second.add(series);
        ++drawn;
      });
  bool misses_a_start = false;
  for (const auto& [labels, sum] : sums) {
    chart.lines.push_back(sum.line(labels));
    misses_a_start = misses_a_start || sum.misses_a_start();
  }
  if (const std::int64_t all = view.count(selection); drawn < all) {
    answer.notes.warnings.push_back(
        fmt::format("Only {} of its {} series are included, the newest first. Filter them, or "
                    "group them by fewer labels.",
                    format_count(drawn), format_count(all)));
  }
  if (misses_a_start) {
    answer.notes.warnings.emplace_back(
        "Some series were counting before they were first read, so it is not known when those "
        "counts rose. A server records them from the start.");
  }
  return {};
}

}  // namespace

Result<Answer<MetricChart>> metric_chart(StateService& state, const MetricQuery& query,
                                         Deadline deadline) {
  Answer<MetricChart> answer;
  TRY_ASSIGN(answer.notes, state.refresh_patiently(Resource::Metrics, deadline));
  TimeAxis& axis = answer.content.axis;
  TRY_ASSIGN(axis, chart_axis(state, query.last_ms, deadline));
  const Period life = axis.period;
  if (query.period) {
    const std::int64_t to = std::clamp(query.period->to, life.from + 1, life.to);
    const Period period{std::clamp(query.period->from, life.from, to - 1), to};
    TRY_ASSIGN(axis, chart_axis(state, static_cast<double>(period.length()), deadline));
    axis.period = period;
  }
  axis.step_ms = std::max(axis.step_ms, kReportIntervalMs);
  Status drawn;
  TRY(state.read(std::max(deadline, after(1s)),
                 [&](StateView& view) { drawn = draw_lines(view, query, life.to, answer); }));
  if (!drawn && answer.notes.partial())
    return Error{ErrorKind::Unavailable, answer.notes.unreachable.front()};
  if (!drawn) return drawn.error();
  return answer;
}

}  // namespace rayscope
