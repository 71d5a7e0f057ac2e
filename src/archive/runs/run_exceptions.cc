#include "archive/runs/run_exceptions.h"

#include <re2/re2.h>

#include "model/traceback.h"

namespace rayscope {
namespace {

constexpr std::int64_t kMostFailingFunctions = 40;

class ExceptionGroups {
 public:
  void add_newest(StateView& view, const Selection& failed, std::int64_t most) {
    const std::int64_t end = read_ + most;
    view.scan_newest(
        failed,
        {"job_id", "exception_type", "exception_site", "func_or_class_name", "error_message"},
        [&](const Record& task) {
          add(task);
          return ++read_ < end;
        });
  }

  std::int64_t read() const { return read_; }
  std::vector<RunException> take() {
    std::vector<RunException> all;
    for (auto& [key, group] : groups_) all.push_back(std::move(group.exception));
    return all;
  }

 private:
  struct Group {
    RunException exception;
    std::size_t shortest_error = std::string::npos;
  };

  void add(const Record& task) {
    const std::array key = {task.text("job_id"), task.text("exception_type"),
                            task.text("exception_site")};
    Group& group = groups_[key];
    const std::int64_t count = ++group.exception.count;
    // A task that only passes on another's exception has the longer traceback.
    const std::string_view error = text_in(task.value("error_message"));
    if (error.size() >= group.shortest_error) return;
    group = {{key[1], key[2], task.text("func_or_class_name"),
              without_colours(parse_exception(error).line), key[0], count},
             error.size()};
  }

  std::map<std::array<std::string, 3>, Group> groups_;
  std::int64_t read_ = 0;
};

}  // namespace

std::string RunException::signature() const {
  static const RE2 kLineNumber(R"(:\d+( in |$))");
  if (site.empty()) return function.empty() ? type : fmt::format("{} in {}", type, function);
  std::string place = site;
  RE2::Replace(&place, kLineNumber, "\\1");
  return fmt::format("{} at {}", type, place);
}

void add_task_exceptions(StateView& view, std::int64_t most_read, RunSummary& summary) {
  const Selection raised = Selection{&spec_of(Resource::Tasks)}
                               .where("last_state", Operator::Equal, "FAILED")
                               .where("error_type", Operator::Equal, "TASK_EXECUTION_EXCEPTION");
  const std::int64_t stored = view.count(raised);
  ExceptionGroups groups;
  if (stored > most_read) {
    // Each function gets a share, so that a flood of one failure cannot hide another.
    const Records kinds =
        view.most_frequent(raised, {"job_id", "func_or_class_name"}, kMostFailingFunctions);
    std::int64_t kinds_left = std::ssize(kinds);
    for (const Record& kind : kinds | std::views::reverse) {
      groups.add_newest(
          view,
          Selection(raised)
              .where("job_id", Operator::Equal, kind.value("job_id"))
              .where("func_or_class_name", Operator::Equal, kind.value("func_or_class_name")),
          (most_read - groups.read()) / kinds_left--);
    }
  } else if (stored > 0) {
    groups.add_newest(view, raised, stored);
  }
  summary.failures_not_read = stored + view.count_retired(raised) - groups.read();
  summary.exceptions = groups.take();
}

}  // namespace rayscope
