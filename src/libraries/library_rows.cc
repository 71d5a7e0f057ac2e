#include "libraries/library_rows.h"

#include <algorithm>

#include "base/text.h"
#include "model/traceback.h"

namespace rayscope {

Value count_value(std::optional<double> count) {
  return count && std::abs(*count) < 1e18 ? Value(std::int64_t{std::llround(*count)}) : Value();
}

Value real_value(std::optional<double> number) {
  return number && std::isfinite(*number) ? Value(std::round(*number * 1000) / 1000) : Value();
}

Value text_value(std::string_view text) {
  return text.empty() ? Value() : Value(valid_utf8(text));
}

Value time_value(std::optional<double> unix_ms) {
  return unix_ms > 0 ? count_value(unix_ms) : Value();
}

Value object_value(const Json& json) {
  return json.is_object() ? Value(to_json(json)) : Value();
}

void set_error(RowBuilder& row, std::string_view text) {
  if (text.empty()) return;
  const RaisedException raised = parse_exception(text);
  row.set("error", raised.line.empty() ? shortened(text.substr(0, text.find('\n'))) : raised.line)
      .set("error_site", text_value(raised.place))
      .text("traceback", text);
}

void set_place(RowBuilder& row, const LibraryActor* actor) {
  if (actor == nullptr) return;
  row.set("actor_id", actor->id)
      .set("node_id", text_value(actor->node_id))
      .set("pid", actor->pid != 0 ? Value(actor->pid) : Value())
      .set("job_id", actor->job_id);
}

const RecordedSeries* current(const SeriesList& series, std::string_view name) {
  const RecordedSeries* best = nullptr;
  for (const RecordedSeries* one : series) {
    if (one->name == name && (best == nullptr || std::pair(one->live, one->reported_ms) >
                                                     std::pair(best->live, best->reported_ms)))
      best = one;
  }
  return best;
}

std::optional<double> current_value(const SeriesList& series, std::string_view name) {
  const RecordedSeries* found = current(series, name);
  return found != nullptr ? std::optional(found->value) : std::nullopt;
}

std::optional<double> value_at(const RecordedSeries& gauge, std::int64_t time_ms) {
  if (time_ms >= gauge.changed_ms) return gauge.value;
  const auto later = std::ranges::upper_bound(gauge.samples, time_ms, {}, &MetricSample::time_ms);
  return later != gauge.samples.begin() ? std::prev(later)->value : std::nullopt;
}

const LibraryActor* actor_with_pid(const std::multimap<std::int64_t, LibraryActor>& actors,
                                   std::int64_t pid, std::string_view ip) {
  const LibraryActor* best = nullptr;
  const auto [first, last] = actors.equal_range(pid);
  for (const auto& [key, actor] : std::ranges::subrange(first, last)) {
    if (actor.node_ip == ip && (best == nullptr || actor.start_ms > best->start_ms)) best = &actor;
  }
  return best;
}

}  // namespace rayscope
