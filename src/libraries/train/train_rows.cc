#include "libraries/train/train_rows.h"

#include <algorithm>

#include "libraries/train/train_logs.h"

namespace rayscope {
namespace {

constexpr std::int64_t kRecentFailureMs = 10 * 60'000;
// One long wait, as for a checkpoint, must not pass for the usual one.
constexpr std::size_t kPeriodsForAUsualWait = 3;

std::optional<double> median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values.empty() ? std::nullopt : std::optional(values[(values.size() - 1) / 2]);
}

std::optional<double> usual_wait_percent(const RecordedSeries& blocked_seconds) {
  std::vector<double> percents;
  const std::vector<MetricSample>& samples = blocked_seconds.samples;
  for (std::size_t i = 1; i < samples.size(); ++i) {
    const double rise = samples[i].value.value_or(0) - samples[i - 1].value.value_or(0);
    const auto ms = static_cast<double>(samples[i].time_ms - samples[i - 1].time_ms);
    if (rise >= 0 && ms > 0) percents.push_back(std::min(100.0, rise * 1000 / ms * 100));
  }
  return percents.size() >= kPeriodsForAUsualWait ? median_of(percents) : std::nullopt;
}

void set_steps(RowBuilder& row, const Json& logged) {
  if (!member(logged, "step").is_number()) return;
  std::vector<double> times;
  for (const Json& ms : elements(member(logged, "step_times")))
    times.push_back(number_of(ms).value_or(0));
  row.set("step", count_value(number_of(member(logged, "step"))))
      .set("step_time_ms", count_value(median_of(times)))
      .set("metrics", object_value(member(logged, "metrics")))
      .set("last_report_ms", time_value(number_of(member(logged, "report_ms"))));
}

void set_checkpoint(RowBuilder& row, const Json& logged) {
  if (!member(logged, "checkpoint").is_string()) return;
  row.text("checkpoint", text_of(member(logged, "checkpoint")))
      .set("checkpoint_ms", time_value(number_of(member(logged, "checkpoint_ms"))));
}

struct Rank {
  std::int64_t number = 0;
  const LibraryActor* actor = nullptr;
  const Json* logged = nullptr;
  std::string_view error;
  // A rank that died logged nothing, and others raise because it is gone, so it counts as first.
  std::int64_t failed_ms = 0;
};

class RunRows {
 public:
  RunRows(const std::string& id, const std::vector<RecordedSeries>& series,
          const std::multimap<std::int64_t, LibraryActor>& workers, const LibraryContext& context)
      : id_(id),
        workers_(workers),
        context_(context),
        record_(context.records.get(std::string(kRunRecord) + id)),
        attempts_(elements(member(record_, "attempts"))) {
    for (const RecordedSeries& one : series) {
      if (one.live && one.name == "ray_train_report_total_blocked_time_s")
        waits_[one.label("ray_train_worker_actor_id")] = usual_wait_percent(one);
    }
  }

  void add(const TrainController& controller, LibraryRows& rows) {
    if (record_.is_null()) return;
    read_state(controller);
    RowBuilder row(Resource::TrainRuns);
    std::int64_t recent_failures = 0;
    for (const Json& attempt : attempts_) {
      const std::vector<Rank> ranks = ranks_of(attempt);
      for (const Rank& rank : ranks) rows[Resource::Ranks].push_back(rank_row(attempt, rank));
      for (const Rank& rank : ranks | std::views::reverse) {
        set_steps(row, *rank.logged);
        set_checkpoint(row, *rank.logged);
      }
      row.set("attempts", count_value(number_of(member(attempt, "number"))))
          .set("workers", count_value(number_of(member(attempt, "workers"))));
      if (const auto failed_ms = integer_of(member(attempt, "failed_ms"))) {
        recent_failures += failed_ms > context_.now_ms - kRecentFailureMs ? 1 : 0;
        set_failure(row.time("last_failure_ms", *failed_ms), attempt, ranks);
      }
    }
    if (attempts_.empty()) row.integer("attempts", 0);
    row.text("run_id", id_)
        .text("name", text_of(member(record_, "name")))
        .text("state", state_)
        .integer("failures", integer_of(member(record_, "failures")).value_or(0))
        .integer("recent_failures", recent_failures)
        .set("job_id", text_value(text_of(member(record_, "job_id"))))
        .set("start_time_ms", time_value(number_of(member(record_, "start_ms"))))
        .time("end_time_ms", end_ms_)
        .flag("live", is_live_);
    rows[Resource::TrainRuns].push_back(row.take());
  }

 private:
  // The controller logs nothing when a run ends well, and its metrics are reset.
  void read_state(const TrainController& controller) {
    const Json none;
    const Json& last = attempts_.empty() ? none : attempts_.back();
    if (member(last, "is_final") == true) {
      state_ = "ERRORED";
      end_ms_ = integer_of(member(last, "failed_ms")).value_or(0);
    } else if (controller.call_state == "FINISHED" || controller.call_state == "FAILED") {
      state_ = controller.call_state == "FINISHED" ? "FINISHED" : "ABORTED";
      end_ms_ = controller.call_end_ms;
    } else if (controller.actor != nullptr && !controller.actor->is_live()) {
      state_ = "UNKNOWN";
      end_ms_ = controller.actor->end_ms;
    } else {
      is_live_ = true;
      const bool has_workers =
          member(last, "ranks").is_array() && !member(last, "failed_ms").is_number();
      state_ = has_workers
                   ? "RUNNING"
                   : (member(record_, "failures").is_number() ? "RESTARTING" : "SCHEDULING");
    }
  }

  std::vector<Rank> ranks_of(const Json& attempt) const {
    std::vector<Rank> ranks;
    for (const Json& listed : elements(member(attempt, "ranks"))) {
      Rank& rank = ranks.emplace_back(integer_of(member(listed, "rank")).value_or(0));
      rank.actor = actor_with_pid(workers_, integer_of(member(listed, "pid")).value_or(0),
                                  text_of(member(listed, "ip")));
      rank.logged = &context_.records.get(std::string(kRankRecord) +
                                          (rank.actor != nullptr ? rank.actor->id : ""));
      rank.error = text_of(member(*rank.logged, "error"));
      rank.failed_ms = integer_of(member(*rank.logged, "error_ms")).value_or(0);
      if (rank.error.empty())
        rank.error = text_of(member(member(attempt, "rank_errors"), std::to_string(rank.number)));
    }
    std::ranges::sort(ranks, {}, &Rank::number);
    return ranks;
  }

  static void set_failure(RowBuilder& row, const Json& attempt, const std::vector<Rank>& ranks) {
    const Rank* first = nullptr;
    for (const Rank& rank : ranks) {
      if (!rank.error.empty() && (first == nullptr || rank.failed_ms < first->failed_ms))
        first = &rank;
    }
    row.set("failed_rank", first != nullptr ? Value(first->number) : Value());
    for (const char* column : {"error", "error_site", "traceback"}) row.set(column, {});
    set_error(row, first != nullptr ? first->error : text_of(member(attempt, "error")));
  }

  Row rank_row(const Json& attempt, const Rank& rank) const {
    const std::int64_t number = integer_of(member(attempt, "number")).value_or(0);
    const auto failed_ms = integer_of(member(attempt, "failed_ms"));
    const bool is_last = &attempt == &attempts_.back() && !failed_ms;
    const bool has_actor = rank.actor == nullptr || rank.actor->is_live();
    std::string_view state = "STOPPED";
    // Its actor ends a moment before the run does, either way.
    if (is_last && is_live_) state = has_actor ? "RUNNING" : "UNKNOWN";
    if (is_last && (state_ == "FINISHED" || state_ == "UNKNOWN")) state = state_;
    if (!rank.error.empty()) state = "FAILED";
    const std::int64_t end_ms =
        !has_actor ? rank.actor->end_ms : std::max(failed_ms.value_or(end_ms_), rank.failed_ms);
    const std::string_view run_name = text_of(member(record_, "name"));
    RowBuilder row(Resource::Ranks);
    row.text("rank_id", fmt::format("{}/{}/{}", id_.substr(0, 8), number, rank.number))
        .text("name", fmt::format("{}/{}", run_name, rank.number))
        .text("run_id", id_)
        .text("run_name", run_name)
        .integer("attempt", number)
        .integer("rank", rank.number)
        .text("state", state)
        .set("job_id", text_value(text_of(member(record_, "job_id"))))
        .set("start_time_ms", time_value(number_of(member(attempt, "start_ms"))))
        .time("end_time_ms", state == "RUNNING" ? 0 : end_ms)
        .flag("live", state == "RUNNING");
    if (state == "RUNNING" && rank.actor != nullptr && waits_.contains(rank.actor->id))
      row.set("wait_percent", count_value(waits_.at(rank.actor->id)));
    set_place(row, rank.actor);
    set_steps(row, *rank.logged);
    set_checkpoint(row, *rank.logged);
    set_error(row, rank.error);
    return row.set("history", object_value(member(*rank.logged, "history"))).take();
  }

  const std::string& id_;
  const std::multimap<std::int64_t, LibraryActor>& workers_;
  const LibraryContext& context_;
  const Json& record_;
  const boost::json::array& attempts_;
  std::map<std::string_view, std::optional<double>> waits_;  // by actor
  std::string_view state_;
  bool is_live_ = false;
  std::int64_t end_ms_ = 0;
};

}  // namespace

void add_run_rows(const std::string& run_id, const std::vector<RecordedSeries>& series,
                  const TrainController& controller,
                  const std::multimap<std::int64_t, LibraryActor>& workers,
                  const LibraryContext& context, LibraryRows& rows) {
  RunRows(run_id, series, workers, context).add(controller, rows);
}

}  // namespace rayscope
