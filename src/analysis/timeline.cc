#include "analysis/timeline.h"

#include <set>

#include "analysis/chrome_trace.h"

namespace rayscope {

std::vector<Selection> attempts_in(const Selection& tasks, Period period) {
  using enum Operator;
  return {Selection(tasks)
              .where("end_time_ms", GreaterOrEqual, period.from)
              .where("end_time_ms", LessOrEqual, period.to),
          Selection(tasks)
              .where("end_time_ms", Greater, period.to)
              .where("start_time_ms", LessOrEqual, period.to),
          Selection(tasks).where("live", Equal, 1).where("start_time_ms", LessOrEqual, period.to)};
}

Result<TaskPages> TaskPages::open(StateService& state, Query query, bool with_driver_tasks,
                                  Deadline deadline, Millis page_timeout) {
  constexpr std::int64_t kPageRows = 2000;
  query.limit = kPageRows;
  TaskPages pages(state, std::move(query), with_driver_tasks, page_timeout);
  TRY_ASSIGN(pages.first_, pages.read("", deadline));
  return pages;
}

Status TaskPages::write(const ByteSink& sink,
                        const std::function<std::string(const Record&)>& format,
                        std::int64_t most) const {
  const auto columns = std::make_shared<const std::vector<const Column*>>(query_.columns);
  for (Page page = first_.content;;) {
    std::string text;
    for (Row& row : page.rows) {
      if (most-- > 0) text += format({columns, std::move(row)});
    }
    TRY(sink(text));
    if (page.next.empty() || most <= 0) return {};
    TRY_ASSIGN(Answer<Page> answer, read(page.next, after(page_timeout_)));
    page = std::move(answer.content);
  }
}

Result<Answer<Page>> TaskPages::read(const std::string& position, Deadline deadline) const {
  return state_->list(
      query_,
      {.deadline = deadline, .with_driver_tasks = with_driver_tasks_, .position = position});
}

Result<std::vector<TaskPages>> open_timeline(StateService& state, const Selection& tasks,
                                             Period period, Deadline deadline) {
  const Millis page_timeout = time_left(deadline);
  TRY(state.refresh(Resource::Nodes, deadline));
  std::vector<Selection> selections = {tasks};
  if (period.length() < kAllTime.length()) {
    selections = attempts_in(tasks, period);
    selections.push_back(Selection(tasks)
                             .where("live", Operator::Equal, 1)
                             .where("start_time_ms", Operator::Equal, Value())
                             .where("creation_time_ms", Operator::GreaterOrEqual, period.from)
                             .where("creation_time_ms", Operator::LessOrEqual, period.to));
    // An attempt only moves towards the first of these, so in this order none can slip between two.
    std::ranges::reverse(selections);
  }
  std::vector<TaskPages> parts;
  for (Selection& selection : selections) {
    TRY_ASSIGN(TaskPages part,
               TaskPages::open(state, {std::move(selection), ChromeTrace::columns()}, true,
                               deadline, page_timeout));
    parts.push_back(std::move(part));
  }
  return parts;
}

Status write_timeline(StateService& state, const std::vector<TaskPages>& parts, Period period,
                      const ByteSink& sink) {
  constexpr std::size_t kMostRemembered = 100'000;
  TRY_ASSIGN(const Records nodes,
             state.stored({&spec_of(Resource::Nodes)}, {"node_id", "node_ip"}));
  std::map<std::string, std::string> ips;
  for (const Record& node : nodes) ips[node.text("node_id")] = node.text("node_ip");
  TRY_ASSIGN(const std::int64_t now_ms, state.latest_ms());
  ChromeTrace trace(std::move(ips), period, now_ms);
  TRY(sink("["));
  // An attempt that was live in one part may have moved on into a later one.
  std::set<std::pair<std::string, std::int64_t>> were_live;
  for (const TaskPages& part : parts) {
    TRY(part.write(sink, [&](const Record& task) {
      std::pair attempt(task.text("task_id"), task.integer("attempt_number"));
      if (were_live.contains(attempt)) return std::string();
      if (&part != &parts.back() && !task.has("end_time_ms") && were_live.size() < kMostRemembered)
        were_live.insert(std::move(attempt));
      trace.add(task);
      return trace.take();
    }));
  }
  return sink("\n]\n");
}

}  // namespace rayscope
