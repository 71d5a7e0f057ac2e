#include "cli/output/run_tables.h"

#include "base/text.h"
#include "base/units.h"

namespace rayscope {
namespace {

// The cells of one row. What is unknown is a dash.
class RunCells {
 public:
  explicit RunCells(const Json& row) : row_(row) {}

  std::string text(std::string_view key) const {
    const std::string_view text = text_of(member(row_, key));
    return text.empty() ? "-" : std::string(text);
  }
  std::string count(std::string_view key) const { return formatted(key, format_count); }
  std::string time(std::string_view key) const { return formatted(key, format_local_time); }
  std::string size(std::string_view key) const { return formatted(key, format_size); }
  std::string duration(std::string_view key) const { return formatted(key, format_duration); }

  std::string change() const {
    const std::optional<double> change = number_of(member(row_, "change"));
    return change ? fmt::format("{:+.0f}%", *change * 100) : "-";
  }

  std::string lasted() const {
    const auto start_ms = number_of(member(row_, "started_ms"));
    const auto end_ms = number_of(member(row_, "last_seen_ms"));
    return start_ms && end_ms ? format_duration(*end_ms - *start_ms) : "-";
  }

  // Names the first of the distinct values, and counts the others.
  std::string first_of(std::string_view list, std::string_view key) const {
    constexpr std::size_t kNamed = 2;
    std::vector<std::string_view> values;
    for (const Json& part : elements(member(row_, list))) {
      const std::string_view value = text_of(member(part, key));
      if (member(part, "severity") != "info" && std::ranges::count(values, value) == 0)
        values.push_back(value);
    }
    if (values.empty()) return "-";
    const std::string named = join(values | std::views::take(kNamed), ", ");
    return values.size() > kNamed ? fmt::format("{} +{}", named, values.size() - kNamed) : named;
  }

 private:
  template <typename Number>
  std::string formatted(std::string_view key, std::string (*format)(Number)) const {
    const std::optional<std::int64_t> number = integer_of(member(row_, key));
    return number ? format(static_cast<Number>(*number)) : "-";
  }

  const Json& row_;
};

TableColumn uncut_column(std::string header) {
  return {std::move(header), false, false};
}

TableColumn figure_column(std::string header) {
  return {std::move(header), true, false};
}

}  // namespace

Table table_of_runs(const boost::json::array& rows) {
  Table table{{uncut_column("RUN"),
               uncut_column("STATE"),
               uncut_column("OUTCOME"),
               {"JOBS"},
               {"FINDINGS"},
               figure_column("TASKS"),
               figure_column("FAILED"),
               uncut_column("STARTED"),
               figure_column("LASTED"),
               figure_column("SIZE"),
               {"CAUSE"}}};
  for (const Json& row : rows) {
    const RunCells run(row);
    table.rows.push_back({run.text("name"), run.text("state"), run.text("outcome"),
                          run.first_of("jobs", "name"), run.first_of("findings", "code"),
                          run.count("tasks"), run.count("failed_tasks"), run.time("started_ms"),
                          run.lasted(), run.size("size_bytes"), run.text("cause")});
  }
  return table;
}

Table table_of_jobs(const boost::json::array& rows) {
  Table table{{{"JOB"},
               figure_column("RUNS"),
               figure_column("FAILED"),
               figure_column("MEDIAN"),
               uncut_column("LATEST"),
               uncut_column("STATUS"),
               figure_column("TOOK"),
               figure_column("CHANGE")}};
  for (const Json& row : rows) {
    const RunCells job(row);
    const RunCells latest(member(row, "latest"));
    table.rows.push_back({job.text("name"), job.count("runs"), job.count("failed"),
                          job.duration("median_duration_ms"), latest.time("start_ms"),
                          latest.text("status"), latest.duration("duration_ms"), latest.change()});
  }
  return table;
}

Table table_of_job_runs(const boost::json::array& rows) {
  Table table{{uncut_column("RUN"),
               uncut_column("ID"),
               uncut_column("STATUS"),
               figure_column("TOOK"),
               figure_column("CHANGE"),
               uncut_column("STARTED"),
               figure_column("TASKS"),
               {"JOB"},
               {"MESSAGE"}}};
  for (const Json& row : rows) {
    const RunCells job(row);
    table.rows.push_back({job.text("run"), job.text("id"), job.text("status"),
                          job.duration("duration_ms"), job.change(), job.time("start_ms"),
                          job.count("tasks"), job.text("name"), job.text("message")});
  }
  return table;
}

Table table_of_exceptions(const boost::json::array& rows) {
  Table table{{{"EXCEPTION"},
               figure_column("RUNS"),
               figure_column("COUNT"),
               uncut_column("FIRST_SEEN"),
               uncut_column("LAST_SEEN"),
               {"MESSAGE"}}};
  for (const Json& row : rows) {
    const RunCells exception(row);
    table.rows.push_back({exception.text("signature"), exception.count("runs"),
                          exception.count("count"), exception.time("first_seen_ms"),
                          exception.time("last_seen_ms"), exception.text("message")});
  }
  return table;
}

}  // namespace rayscope
