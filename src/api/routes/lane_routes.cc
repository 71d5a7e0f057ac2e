// The tasks of a period by worker: each of them if they are few, or else how busy each worker was.

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>

#include "api/answer_json.h"
#include "api/routes/route_lists.h"
#include "api/task_sampling.h"
#include "base/units.h"
#include "net/http/admission.h"

namespace rayscope {
namespace {

constexpr std::size_t kMostDrawnSingly = 3000;
constexpr std::size_t kMaxLanes = 200;
constexpr std::size_t kMaxRuns = 4'000'000;  // 128 MB
constexpr std::int64_t kFarFuture = std::int64_t{1} << 50;

// The first are all that is needed of tasks that are not drawn singly.
enum Field : std::uint8_t { Worker, Node, Start, Duration, State, Id, Attempt, Name };
const std::vector<std::string_view> kFields = {"worker_id",      "node_id", "start_time_ms",
                                               "duration_ms",    "state",   "task_id",
                                               "attempt_number", "name"};

struct Run {
  std::int64_t start = 0;
  std::int64_t end = 0;
  std::int64_t weight = 1;
  bool failed = false;
};

struct Lane {
  std::string worker_id;
  std::string node_id;
  std::int64_t tasks = 0;
  std::vector<Run> runs;
  std::vector<Row> rows;  // if they are drawn singly
};

struct Picture {
  Period wanted;
  Period seen{kFarFuture, 0};
  std::unordered_map<std::string, Lane> lanes;
  std::size_t runs = 0;
  std::int64_t now_ms = 0;
  bool is_exact = true;
  bool is_aggregated = false;

  void add(const Row& row, std::int64_t weight) {
    const auto start = integer_in(row[Start]);
    if (!start) return;
    const Run run{*start, *start + integer_in(row[Duration]).value_or(0), weight,
                  text_in(row[State]) == "FAILED"};
    if (run.start > wanted.to || run.end < wanted.from) return;
    const auto [place, is_new] = lanes.try_emplace(std::string(text_in(row[Worker])));
    Lane& lane = place->second;
    if (is_new && !place->first.empty()) lane = {place->first, std::string(text_in(row[Node]))};
    lane.tasks += weight;
    lane.runs.push_back(run);
    if (!is_aggregated) lane.rows.push_back(row);
    seen = {std::min(seen.from, run.start), std::max(seen.to, run.end)};
    ++runs;
  }
};

std::vector<const Column*> columns_for(const Picture& picture) {
  return columns_named(
      spec_of(Resource::Tasks),
      {kFields.begin(), picture.is_aggregated ? kFields.begin() + Id : kFields.end()});
}

// False if there are more than `most`.
bool scan_period(Reader& reader, Selection tasks, std::size_t most, Picture& picture) {
  tasks.where("start_time_ms", Operator::LessOrEqual, picture.wanted.to);
  for (const Selection& part :
       {Selection(tasks).where("live", Operator::Equal, 1),
        Selection(tasks)
            .where("live", Operator::Equal, 0)
            .where("end_time_ms", Operator::GreaterOrEqual, picture.wanted.from)}) {
    reader.scan(part, columns_for(picture), [&](const Row& row) {
      picture.add(row, 1);
      return picture.runs <= most;
    });
  }
  return picture.runs <= most;
}

Picture take_picture(Reader& reader, const ChosenTasks& tasks, Period period, bool may_estimate) {
  const Picture blank{.wanted = period, .now_ms = reader.view_time().now_ms};
  Picture aggregated = blank;
  aggregated.is_aggregated = true;
  if (may_estimate) {
    aggregated.is_exact =
        sample_tasks(reader, tasks, columns_for(aggregated), period,
                     [&](const Row& row, std::int64_t weight) { aggregated.add(row, weight); });
    if (!aggregated.is_exact || aggregated.runs > kMostDrawnSingly) return aggregated;
  }
  Picture singly = blank;
  if (scan_period(reader, tasks.selection, kMostDrawnSingly, singly)) return singly;
  if (!may_estimate) scan_period(reader, tasks.selection, kMaxRuns, aggregated);
  return aggregated;
}

void write_spans(JsonWriter& out, const Lane& lane) {
  out.key("spans").begin_array();
  for (std::size_t i = 0; i < lane.runs.size(); ++i) {
    const Row& row = lane.rows[i];
    out.begin_object().key("task_id").text(text_in(row[Id]));
    out.key("attempt_number").integer(integer_in(row[Attempt]).value_or(0));
    out.key("name").text(text_in(row[Name])).key("state").text(text_in(row[State]));
    out.key("start_ms").integer(lane.runs[i].start).key("end_ms").integer(lane.runs[i].end);
    out.end_object();
  }
  out.end_array();
}

void write_counts(JsonWriter& out, std::string_view key, const std::vector<std::int64_t>& counts) {
  out.key(key).begin_array();
  for (const std::int64_t count : counts) out.integer(count);
  out.end_array();
}

// For each bucket: the mean number of tasks that ran, and those that ended and failed in it.
void write_buckets(JsonWriter& out, const Lane& lane, Period period, std::int64_t count) {
  const double per_ms = static_cast<double>(count) / static_cast<double>(period.to - period.from);
  const auto position = [&](std::int64_t ms) {
    return static_cast<double>(std::clamp(ms, period.from, period.to) - period.from) * per_ms;
  };
  const auto bucket = [&](double at) { return std::min(static_cast<std::int64_t>(at), count - 1); };
  // A run adds to the level from its first bucket on, so a long one costs no more than a short one.
  std::vector<double> level_changes(count);
  std::vector<double> parts(count);
  std::vector<std::int64_t> ended(count);
  std::vector<std::int64_t> failed(count);
  for (const Run& run : lane.runs) {
    const auto weight = static_cast<double>(run.weight);
    for (const auto& [at, sign] :
         {std::pair(position(run.start), weight), std::pair(position(run.end), -weight)}) {
      level_changes[bucket(at)] += sign;
      parts[bucket(at)] -= sign * (at - static_cast<double>(bucket(at)));
    }
    if (run.end > period.to) continue;
    ended[bucket(position(run.end))] += run.weight;
    if (run.failed) failed[bucket(position(run.end))] += run.weight;
  }
  double level = 0;
  out.key("running").begin_array();
  for (std::int64_t i = 0; i < count; ++i) {
    level += level_changes[i];
    out.number(std::abs(std::round((level + parts[i]) * 1000)) / 1000);
  }
  out.end_array();
  write_counts(out, "ended", ended);
  write_counts(out, "failed", failed);
}

// The busiest, by node.
std::vector<const Lane*> shown_lanes(const Picture& picture, Notes& notes) {
  std::vector<const Lane*> lanes;
  for (const auto& [id, lane] : picture.lanes) lanes.push_back(&lane);
  std::ranges::sort(lanes, {}, [](const Lane* lane) {
    return std::pair(-lane->tasks, std::string_view(lane->worker_id));
  });
  if (lanes.size() > kMaxLanes) {
    notes.warnings.push_back(fmt::format(
        "Only the {} workers with the most tasks are shown, of {}. Filter by node, job or name.",
        kMaxLanes, format_count(std::ssize(lanes))));
    lanes.resize(kMaxLanes);
  }
  std::ranges::sort(lanes, {}, [](const Lane* lane) {
    return std::tuple(lane->worker_id.empty(), std::string_view(lane->node_id),
                      std::string_view(lane->worker_id));
  });
  return lanes;
}

Result<HttpResponse> lanes(const Call& call) {
  static AdmissionGate few_at_once(2, 16, 10s);  // each may take much memory
  Period period;
  TRY_ASSIGN(period.from, call.integer("from", 0, 0, kFarFuture));
  TRY_ASSIGN(period.to, call.integer("to", kFarFuture, 0, kFarFuture));
  if (period.from >= period.to) return invalid("`from` must be before `to`.");
  TRY_ASSIGN(const std::int64_t buckets, call.integer("buckets", 300, 1, 2000));
  TRY_ASSIGN(const bool may_estimate, call.flag("estimate"));
  TRY_ASSIGN(ChosenTasks tasks, choose_tasks(call));
  const AdmissionGate::Ticket ticket = may_estimate ? nullptr : few_at_once.enter();
  if (!ticket && !may_estimate)
    return Error{ErrorKind::Overloaded, "other timelines are being made. Try again shortly."};
  Picture picture;
  TRY(call.state.store().read(std::max(call.deadline, after(1s)), [&](Reader& reader) {
    picture = take_picture(reader, tasks, period, may_estimate);
  }));
  if (picture.runs > kMaxRuns)
    return invalid("a timeline takes up to {} tasks. Filter them, or give a shorter period.",
                   format_count(kMaxRuns));

  const Period seen = picture.runs > 0 ? picture.seen : Period{picture.now_ms, picture.now_ms};
  if (period.from == 0) period.from = std::min(seen.from, period.to - 1);
  if (period.to == kFarFuture) period.to = std::max(seen.to, period.from + 1);
  std::int64_t ran = 0;
  for (const auto& [id, lane] : picture.lanes) ran += lane.tasks;
  JsonWriter out;
  out.begin_object().key("from_ms").integer(period.from).key("to_ms").integer(period.to);
  const std::int64_t workers = std::ssize(picture.lanes) - (picture.lanes.contains("") ? 1 : 0);
  out.key("tasks").integer(ran).key("workers").integer(workers);
  out.key("aggregated").boolean(picture.is_aggregated).key("estimated").boolean(!picture.is_exact);
  out.key("lanes").begin_array();
  for (const Lane* lane : shown_lanes(picture, tasks.notes)) {
    out.begin_object().key("worker_id").text(lane->worker_id).key("node_id").text(lane->node_id);
    out.key("tasks").integer(lane->tasks);
    picture.is_aggregated ? write_buckets(out, *lane, period, buckets) : write_spans(out, *lane);
    out.end_object();
  }
  return finish_answer(out.end_array(), tasks.notes);
}

}  // namespace

void add_lane_routes(std::vector<Route>& routes) {
  routes.push_back(
      {"/api/v1/timeline/lanes",
       "The tasks of a period by worker: singly up to 3,000, and otherwise in buckets of time.",
       lanes,
       {{"filter", "string", "A filter on tasks. May repeat."},
        {"from", "integer", "Unix milliseconds; the first task's start by default."},
        {"to", "integer", "Unix milliseconds; the last task's end by default."},
        {"buckets", "integer", "How many the period is cut into: 300 by default."},
        {"estimate", "boolean", "Answers from a sample if there are very many tasks."}}});
}

}  // namespace rayscope
