#include "libraries/data/data_rows.h"

#include <algorithm>

#include "base/text.h"
#include "libraries/data/data_log.h"
#include "model/traceback.h"

namespace rayscope {
namespace {

// A live executor updates its dataset's state every 5 s.
constexpr std::int64_t kSilentExecutorMs = 60'000;
constexpr double kLessThanAZoneMs = 10 * 60'000;
constexpr std::int64_t kMissedReportMs = 2 * kReportIntervalMs;

using Figure = std::optional<double>;

struct Stage {
  std::string name;
  SeriesList series;
  std::string_view inferred_state;

  const RecordedSeries* gauge(std::string_view name_end) const {
    return current(series, std::string("ray_data_").append(name_end));
  }
  Figure figure(std::string_view name_end) const {
    const RecordedSeries* found = gauge(name_end);
    return found != nullptr ? Figure(found->value) : std::nullopt;
  }
  double count(std::string_view name_end) const { return figure(name_end).value_or(0); }
  // Ray reports 0 for an estimate that it does not have yet.
  Figure estimate(std::string_view name_end) const {
    return count(name_end) > 0 ? figure(name_end) : std::nullopt;
  }
  bool is_input() const { return name == "Input"; }
  bool has_finished() const { return count("operator_state") == 2 || inferred_state == "FINISHED"; }
};

std::string_view data_state(Figure number) {
  constexpr std::array<std::string_view, 5> kStates = {"UNKNOWN", "RUNNING", "FINISHED", "FAILED",
                                                       "PENDING"};
  return number >= 0 && number < kStates.size() ? kStates.at(static_cast<std::size_t>(*number))
                                                : kStates[0];
}

// The plan lists each operator after its inputs, and only these kinds have several.
std::size_t inputs_of(const std::string& name) {
  if (name == "Input") return 0;
  if (name == "Zip" || name.starts_with("Join")) return 2;
  if (!name.starts_with("UnionOperator(") && !name.starts_with("MixOperator(") &&
      !name.starts_with("ZipOperator("))
    return 1;
  std::size_t inputs = 1;
  int depth = 0;
  for (const char c : name) {
    depth += c == '(' ? 1 : (c == ')' ? -1 : 0);
    if (c == ',' && depth == 1) ++inputs;
  }
  return inputs;
}

// An id is NAME_UUID_EXECUTION.
std::string dataset_name(const std::string& id) {
  const std::size_t last = id.rfind('_');
  return id.substr(0, last == 0 || last == std::string::npos ? last : id.rfind('_', last - 1));
}

class DatasetRows {
 public:
  DatasetRows(const std::string& id, const std::vector<RecordedSeries>& series,
              const LibraryContext& context)
      : id_(id), context_(context), record_(context.records.get(std::string(kDatasetRecord) + id)) {
    SeriesList own;
    for (const RecordedSeries& one : series) {
      const std::string_view label = one.label("operator");
      const std::size_t cut = label.rfind('_');
      const auto position =
          cut != std::string_view::npos ? parse_int(label.substr(cut + 1)) : std::nullopt;
      if (position) stages_[*position].name = label.substr(0, cut);
      (position ? stages_[*position].series : own).push_back(&one);
    }
    const boost::json::array& planned = elements(member(record_, "operators"));
    for (std::int64_t i = 0; i < std::ssize(planned); ++i)
      stages_.try_emplace(i, Stage{std::string(text_of(planned[i]))});
    state_series_ = current(own, "ray_data_dataset_state");
    for (const RecordedSeries* one : own) {
      if (one->name == "ray_data_iter_user_seconds")
        consumed_ms_ = std::max(consumed_ms_, one->changed_ms);
    }
    read_life();
    if (is_live()) bottleneck_ = find_bottleneck();
  }

  void add(const FailedTaskLookup& failed_task, LibraryRows& rows) const {
    if (state_series_ == nullptr && record_.is_null()) return;
    std::vector<std::string> unconsumed;
    for (const auto& [position, stage] : stages_) {
      const std::string operator_id = fmt::format("{}/{}", id_, position);
      const auto first_input = unconsumed.end() - static_cast<std::ptrdiff_t>(std::min(
                                                      unconsumed.size(), inputs_of(stage.name)));
      JsonWriter inputs;
      inputs.texts(std::ranges::subrange(first_input, unconsumed.end()));
      unconsumed.erase(first_input, unconsumed.end());
      unconsumed.push_back(operator_id);
      RowBuilder row = operator_row(stage);
      row.text("operator_id", operator_id)
          .integer("position", position)
          .set("inputs", inputs.take());
      rows[Resource::Operators].push_back(row.take());
    }
    rows[Resource::Datasets].push_back(dataset_row(failed_task));
  }

 private:
  bool is_live() const { return state_ == "RUNNING" || state_ == "PENDING"; }

  void read_life() {
    start_ms_ = integer_of(member(record_, "start_ms")).value_or(0);
    end_ms_ = integer_of(member(record_, "end_ms")).value_or(0);
    state_ = text_of(member(record_, "outcome"));
    if (state_series_ == nullptr) {
      const bool is_new = start_ms_ > context_.now_ms - kSilentExecutorMs;
      if (state_.empty()) state_ = is_new ? "RUNNING" : "UNKNOWN";
      return;
    }
    const RecordedSeries& reported = *state_series_;
    job_id_ = reported.label("job_id");
    // The label is late if Ray's stats actor was busy, and the log's zone is only inferred.
    if (const auto seconds = parse_double(reported.label("start_time"));
        seconds > 0 && seconds < 1e11 &&
        std::abs(*seconds * 1000 - static_cast<double>(start_ms_)) >= kLessThanAZoneMs) {
      const std::int64_t logged_ms = std::exchange(start_ms_, std::llround(*seconds * 1000));
      end_ms_ = end_ms_ != 0 && logged_ms != 0 ? start_ms_ + end_ms_ - logged_ms : 0;
    }
    if (const Figure seconds = number_of(member(record_, "seconds")); seconds && seconds < 1e9)
      end_ms_ = start_ms_ + std::llround(*seconds * 1000);
    // The log learns of the end first. Without the last report, the counts would not yet be final.
    const std::string_view logged = std::exchange(state_, data_state(reported.value));
    const auto polled = context_.polled_ms.find(reported.node_id);
    const std::int64_t silent_ms =
        polled != context_.polled_ms.end() ? polled->second - reported.reported_ms : 0;
    if (is_live() && logged.empty() && silent_ms > kMissedReportMs)
      consumed_ms_ > reported.reported_ms + kMissedReportMs ? note_only_consumed() : note_shuffle();
    const std::int64_t unheard_ms =
        silent_ms - (is_only_consumed_ ? consumed_ms_ - reported.reported_ms : 0);
    const bool is_silent = !reported.live || (unheard_ms > kSilentExecutorMs && !is_in_shuffle_);
    const bool has_lost_its_job =
        context_.ended_jobs.contains(job_id_) &&
        context_.ended_jobs.at(job_id_) < context_.now_ms - 2 * kReportIntervalMs;
    if (is_live() && (is_silent || has_lost_its_job || logged == "FAILED"))
      state_ = logged.empty() ? "ABANDONED" : logged;
    if (end_ms_ == 0)
      end_ms_ = state_ == "ABANDONED" ? std::max(reported.reported_ms, consumed_ms_)
                                      : reported.changed_ms;
  }

  // An executor that has made its last block is silent until the consumer has read them all, so
  // its last figures are out of date.
  void note_only_consumed() {
    is_only_consumed_ = true;
    for (Stage& stage : stages_ | std::views::values) {
      if (stage.has_finished()) continue;
      stage.series.clear();
      stage.inferred_state = "UNKNOWN";
    }
  }

  // The executor does nothing else during a shuffle, so its last figures are out of date.
  void note_shuffle() {
    std::vector<std::int64_t> left;
    for (const Json& entry : elements(member(record_, "shuffles"))) {
      const auto stage = stages_.find(integer_of(entry).value_or(-1));
      if (stage != stages_.end() && !stage->second.has_finished()) left.push_back(stage->first);
    }
    if (left.empty()) return;
    is_in_shuffle_ = true;
    for (auto& [position, stage] : stages_) {
      if (position > left.back() || stage.has_finished()) continue;
      stage.series.clear();
      stage.inferred_state =
          position < left[0] ? "FINISHED" : (left.size() == 1 ? "RUNNING" : "UNKNOWN");
    }
    if (left.size() == 1) shuffle_ = &stages_.at(left[0]);
  }

  // Work piles up in front of the slowest operator, and those behind it run dry. The ones before
  // it have queues too, but only because they are held back.
  const Stage* find_bottleneck() const {
    if (is_in_shuffle_) return shuffle_;
    if (waits_for_consumer()) return nullptr;
    const Stage* busiest = nullptr;
    for (const Stage& stage : stages_ | std::views::values | std::views::reverse) {
      if (stage.has_finished() || stage.count("num_tasks_running") == 0) continue;
      if (stage.count("operator_queued_blocks") > 0) return &stage;
      if (busiest == nullptr ||
          stage.count("block_generation_time") > busiest->count("block_generation_time"))
        busiest = &stage;
    }
    return busiest;
  }

  bool waits_for_consumer() const {
    if (is_only_consumed_) return true;
    return !stages_.empty() && stages_.rbegin()->second.count("num_external_outqueue_blocks") > 1;
  }

  // By how much a count rises in a second.
  Figure pace_of(const RecordedSeries* gauge, bool is_running) const {
    if (gauge == nullptr) return std::nullopt;
    const auto per_second = [](double rise, std::int64_t ms) {
      return ms > 0 ? Figure(rise * 1000 / static_cast<double>(ms)) : std::nullopt;
    };
    if (!is_running)
      return per_second(gauge->value, (is_live() ? gauge->changed_ms : end_ms_) - start_ms_);
    // Until the next report is overdue, the time since the last one says nothing.
    const std::int64_t to_ms = std::max(gauge->changed_ms, context_.now_ms - 2 * kReportIntervalMs);
    const auto from = std::ranges::find_if(gauge->samples, [&](const MetricSample& sample) {
      return sample.value > 0 && sample.time_ms < gauge->changed_ms;
    });
    if (from == gauge->samples.end()) return per_second(gauge->value, to_ms - start_ms_);
    return per_second(gauge->value - *from->value, to_ms - from->time_ms);
  }

  bool is_running(const Stage& stage) const { return is_live() && !stage.has_finished(); }

  Figure time_left_ms(const Stage& stage) const {
    const Figure total = stage.estimate("operator_estimated_total_blocks");
    const Figure pace = pace_of(stage.gauge("block_outputs_taken"), true);
    if (!is_running(stage) || !total || !(pace > 0)) return std::nullopt;
    // After a pause far longer than its blocks have taken, there is no pace to go by.
    const auto block_ms =
        static_cast<double>(progress_ms(stage) - start_ms_) / stage.count("block_outputs_taken");
    if (static_cast<double>(context_.now_ms - progress_ms(stage) - 2 * kReportIntervalMs) >
        2 * block_ms)
      return std::nullopt;
    return std::max(0.0, *total - stage.count("block_outputs_taken")) / *pace * 1000;
  }

  std::int64_t progress_ms(const Stage& stage) const {
    std::int64_t latest = start_ms_;
    for (const char* name :
         {"block_outputs_taken", "num_tasks_finished", "num_task_outputs_generated"}) {
      if (stage.count(name) > 0 && !stage.is_input())
        latest = std::max(latest, stage.gauge(name)->changed_ms);
    }
    return latest;
  }

  void set_output(RowBuilder& row, const Stage& stage) const {
    row.set("blocks", count_value(stage.figure("block_outputs_taken")))
        .set("total_blocks", count_value(stage.estimate("operator_estimated_total_blocks")));
    // An input's rows are read tasks, and a write's are write tasks.
    if (stage.is_input()) return;
    Figure rows = stage.figure("output_rows");
    Figure total = stage.estimate("operator_estimated_total_rows");
    Figure rate = pace_of(stage.gauge("output_rows"), is_running(stage));
    if (is_write(stage.name)) {
      rows = total = number_of(member(record_, "written_rows"));
      // Alone, it has written its share of what it was given. Fused, it may have filtered that.
      const bool is_alone = stage.name == "Write" && stage.figure("num_row_inputs_received");
      if (!rows && is_alone && stage.has_finished())
        rows = total = stage.figure("num_row_inputs_received");
      rate = rows && end_ms_ > start_ms_
                 ? Figure(*rows * 1000 / static_cast<double>(end_ms_ - start_ms_))
                 : std::nullopt;
    }
    row.set("rows", count_value(rows))
        .set("total_rows", count_value(total))
        .set("row_rate", real_value(rate));
  }

  void set_life(RowBuilder& row, std::string_view state, std::int64_t end_ms) const {
    const bool live = state == "RUNNING" || state == "PENDING";
    row.text("state", state)
        .flag("live", live)
        .set("job_id", text_value(job_id_))
        .time("start_time_ms", start_ms_)
        .time("end_time_ms", live ? 0 : end_ms);
  }

  std::string_view state_of(const Stage& stage) const {
    // Ray may report the operator that raised as finished.
    if (state_ == "FAILED" && stage.name == failed_operator()) return "FAILED";
    if (stage.has_finished() || state_ == "FINISHED") return "FINISHED";
    if (!is_live()) return state_ == "UNKNOWN" ? state_ : "ABANDONED";
    if (!stage.inferred_state.empty()) return stage.inferred_state;
    return stage.figure("operator_state") ? data_state(stage.figure("operator_state")) : "PENDING";
  }

  std::string_view failed_operator() const {
    if (const Json& logged = member(record_, "failed_operator"); logged.is_string())
      return text_of(logged);
    for (const Stage& stage : stages_ | std::views::values) {
      const bool has_raised_in_constructor =
          text_of(member(record_, "error")).find(pool_class_of(stage.name) + ".__init__") !=
          std::string_view::npos;
      if (stage.count("num_tasks_failed") > 0 || has_raised_in_constructor) return stage.name;
    }
    return "";
  }

  RowBuilder operator_row(const Stage& stage) const {
    RowBuilder row(Resource::Operators);
    const auto while_running = [&](std::string_view name) {
      return count_value(is_running(stage) ? stage.figure(name) : 0);
    };
    const double actors = is_running(stage) ? stage.count("num_alive_actors") : 0;
    // Older Rays do not count idle actors.
    const double busy = stage.figure("num_idle_actors") ? actors - stage.count("num_idle_actors")
                                                        : stage.count("num_tasks_running");
    const double finished = stage.count("num_tasks_finished");
    row.text("name", stage.name)
        .text("dataset_id", id_)
        .flag("is_bottleneck", &stage == bottleneck_)
        .flag("is_shuffling", is_live() && &stage == shuffle_)
        .set("running_tasks", while_running("num_tasks_running"))
        .set("finished_tasks", count_value(stage.figure("num_tasks_finished")))
        .set("failed_tasks", count_value(stage.figure("num_tasks_failed")))
        .set("task_time_ms",
             finished > 0 ? count_value(stage.count("block_generation_time") * 1000 / finished)
                          : Value())
        .set("actors", while_running("num_alive_actors"))
        .set("pending_actors", while_running("num_pending_actors"))
        .set("pool_percent",
             actors > 0 ? count_value(std::clamp(busy / actors, 0.0, 1.0) * 100) : Value())
        .set("unread_blocks",
             count_value(is_live() ? stage.figure("num_external_outqueue_blocks") : 0))
        .set("time_left_ms", count_value(time_left_ms(stage)))
        .set("queued_blocks", while_running("operator_queued_blocks"))
        .set("spilled_bytes", count_value(stage.figure("spilled_bytes")))
        .time("progress_ms", stage.series.empty() ? 0 : progress_ms(stage));
    set_output(row, stage);
    set_life(row, state_of(stage), is_live() ? progress_ms(stage) : end_ms_);
    // The first report takes 10 to 20 s, and by then the operator may have long been at work.
    if (state_of(stage) == "PENDING" && !stage.figure("operator_state"))
      row.text("state", "UNKNOWN");
    return row;
  }

  Row dataset_row(const FailedTaskLookup& failed_task) const {
    RowBuilder row(Resource::Datasets);
    row.text("dataset_id", id_).text("name", dataset_name(id_));
    set_life(row, state_, end_ms_);
    if (!stages_.empty()) set_output(row, stages_.rbegin()->second);
    if (state_series_ != nullptr) {
      Figure left_ms;
      double queued = 0;
      double spilled = 0;
      std::int64_t progressed_ms = is_only_consumed_ ? consumed_ms_ : 0;
      for (const Stage& stage : stages_ | std::views::values) {
        left_ms = std::max(left_ms, time_left_ms(stage));
        queued += is_running(stage) ? stage.count("operator_queued_blocks") : 0;
        spilled += stage.count("spilled_bytes");
        progressed_ms = std::max(progressed_ms, progress_ms(stage));
      }
      row.set("time_left_ms", count_value(left_ms))
          .set("queued_blocks", count_value(queued))
          .set("spilled_bytes", count_value(spilled))
          .time("progress_ms", progressed_ms);
    }
    if (bottleneck_ != nullptr) row.text("bottleneck", bottleneck_->name);
    if (is_live() && waits_for_consumer()) row.text("bottleneck", "consumer");
    if (state_ == "FAILED") {
      std::string error(text_of(member(record_, "error")));
      if (parse_exception(error).type.empty() && !failed_operator().empty()) {
        const std::string of_task = failed_task(job_id_, std::string(failed_operator()), start_ms_);
        if (!of_task.empty()) error = kept_error(of_task);
      }
      set_error(row.set("failed_operator", text_value(failed_operator())), error);
    }
    return row.take();
  }

  const std::string& id_;
  const LibraryContext& context_;
  const Json& record_;
  std::map<std::int64_t, Stage> stages_;  // by position
  const RecordedSeries* state_series_ = nullptr;
  const Stage* bottleneck_ = nullptr;
  std::int64_t consumed_ms_ = 0;  // when a consumer was last reported to have taken a batch
  bool is_only_consumed_ = false;
  bool is_in_shuffle_ = false;
  const Stage* shuffle_ = nullptr;  // which one, if only one is left
  std::string_view state_;
  std::string job_id_;
  std::int64_t start_ms_ = 0;
  std::int64_t end_ms_ = 0;
};

}  // namespace

void add_dataset_rows(const std::string& id, const std::vector<RecordedSeries>& series,
                      const LibraryContext& context, const FailedTaskLookup& failed_task,
                      LibraryRows& rows) {
  DatasetRows(id, series, context).add(failed_task, rows);
}

}  // namespace rayscope
