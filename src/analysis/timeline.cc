#include "analysis/timeline.h"

#include "analysis/chrome_trace.h"

namespace rayscope {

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

Result<TaskPages> open_timeline(StateService& state, Selection tasks, Deadline deadline) {
  const Millis page_timeout = time_left(deadline);
  TRY(state.refresh(Resource::Nodes, deadline));
  return TaskPages::open(state, {std::move(tasks), ChromeTrace::columns()}, true, deadline,
                         page_timeout);
}

Status write_timeline(StateService& state, const TaskPages& tasks, const ByteSink& sink) {
  TRY_ASSIGN(const Records nodes,
             state.stored({&spec_of(Resource::Nodes)}, {"node_id", "node_ip"}));
  std::map<std::string, std::string> ips;
  for (const Record& node : nodes) ips[node.text("node_id")] = node.text("node_ip");
  ChromeTrace trace(std::move(ips));
  TRY(sink("["));
  TRY(tasks.write(sink, [&](const Record& task) {
    trace.add(task);
    return trace.take();
  }));
  return sink("\n]\n");
}

}  // namespace rayscope
