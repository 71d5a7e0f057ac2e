#include "cli/output/time_report.h"

#include "base/text.h"
#include "base/units.h"
#include "cli/output/document.h"
#include "cli/output/summary_printer.h"
#include "state/usage.h"

namespace rayscope {
namespace {

constexpr std::size_t kLeadingLosses = 3;
constexpr std::size_t kRowsOfATable = 15;

using Cells = std::vector<std::string>;

std::string words(const Json& object, std::string_view key) {
  return std::string(text_of(member(object, key)));
}

double figure_of(const Json& object, std::string_view key) {
  return number_of(member(object, key)).value_or(0);
}

std::string whole(const Json& object, std::string_view key) {
  return format_count(integer_of(member(object, key)).value_or(0));
}

std::string duration_of(const Json& object, std::string_view key) {
  return member(object, key).is_null() ? "-" : format_duration(figure_of(object, key));
}

std::string percent(double part, double all) {
  return all > 0 ? fmt::format("{:.0f}%", 100 * part / all) : "-";
}

TableColumn figures(const char* header) {
  return {header, true, false};
}

void add_table(Document& out, std::string_view title, std::vector<TableColumn> columns,
               const boost::json::array& rows, const std::function<Cells(const Json&)>& cells_of) {
  if (rows.empty()) return;
  out.heading(title, 2);
  Table table{std::move(columns)};
  for (const Json& row : rows | std::views::take(kRowsOfATable))
    table.rows.push_back(cells_of(row));
  out.table(table);
  if (rows.size() > kRowsOfATable)
    out.bullet(fmt::format("{} more are in --format json.", rows.size() - kRowsOfATable));
}

std::string part_of_time(const Json& part) {
  const std::string kind = words(part, "kind");
  const std::string name = words(part, "name");
  if (kind == "wait") return "waiting: " + name;
  if (kind == "node") return "slow node " + name;
  if (kind == "retries") return "failed attempts of " + name;
  return kind == "no task" ? "no task: " + name : name;
}

void add_losses(Document& out, const Json& answer, double wall_ms) {
  const boost::json::array& losses = elements(member(answer, "losses"));
  if (losses.empty()) out.heading("No loss of 1% or more was found.", 2);
  for (const Json& loss : losses | std::views::take(kLeadingLosses)) {
    out.heading(fmt::format("{} lost ({}), {}: {}", duration_of(loss, "lost_ms"),
                            percent(figure_of(loss, "lost_ms"), wall_ms), words(loss, "code"),
                            words(loss, "summary")),
                2);
    out.item("Next", words(loss, "advice"));
  }
  if (losses.size() <= kLeadingLosses) return;
  add_table(
      out, "Smaller losses", {figures("LOST"), {"CODE", false, false}, {"ABOUT"}},
      boost::json::array(losses.begin() + kLeadingLosses, losses.end()), [](const Json& loss) {
        return Cells{duration_of(loss, "lost_ms"), words(loss, "code"), words(loss, "subject")};
      });
}

void add_work(Document& out, const Json& answer) {
  add_table(out, "Tasks",
            {{"NAME"},
             figures("COUNT"),
             figures("RAN"),
             figures("MEDIAN"),
             figures("P95"),
             figures("LONGEST"),
             figures("AT A TIME"),
             {"WAITED FOR"}},
            elements(member(answer, "work")), [](const Json& work) {
              return Cells{words(work, "name"),
                           whole(work, "tasks"),
                           duration_of(work, "ran_ms"),
                           duration_of(work, "median_ms"),
                           duration_of(work, "p95_ms"),
                           duration_of(work, "longest_ms"),
                           fmt::format("{:.1f}", figure_of(work, "at_a_time")),
                           waits_cell(work)};
            });
}

void add_reserved(Document& out, const Json& answer) {
  const auto used = [](const Json& row, std::string_view key) {
    Amounts amounts = amounts_in(member(row, key));
    for (auto& [resource, amount] : amounts) amount = std::round(amount * 100) / 100;
    return amounts.empty() ? "not measured" : format_amounts(amounts);
  };
  add_table(out, "Reserved and used, by each task or actor",
            {{"NAME"}, {"ASKS FOR"}, {"WOULD FIT"}, {"MEAN"}, {"PEAK"}},
            elements(member(answer, "reserved")), [&](const Json& row) {
              const Json& fitting = member(row, "fitting");
              return Cells{words(row, "name"), format_amounts(amounts_in(member(row, "request"))),
                           fitting.is_null() ? "-" : format_amounts(amounts_in(fitting)),
                           used(row, "mean"), used(row, "peak")};
            });
}

std::string job_line(const Json& job, bool with_session) {
  return fmt::format("{}{} {} {}, from {}", words(job, "name"),
                     with_session ? " of " + words(job, "session_name") : "",
                     member(job, "live") == true ? "has run for" : "took",
                     duration_of(job, "wall_ms"),
                     format_local_time(integer_of(member(job, "start_ms")).value_or(0)));
}

}  // namespace

std::string job_report_text(const Json& answer, bool as_markdown) {
  Document out(as_markdown);
  const Json& job = member(answer, "job");
  const Json& cluster = member(answer, "cluster");
  const double wall_ms = figure_of(job, "wall_ms");
  out.heading("Job " + job_line(job, false), 1);
  out.item("Status", words(job, "status"));
  out.item("Command", words(job, "entrypoint"));
  Amounts resources = amounts_in(member(cluster, "resources"));
  resources.erase("object_store_memory");
  out.item("Cluster", fmt::format("{} {}, {}", whole(cluster, "nodes"),
                                  member(cluster, "nodes") == 1 ? "node" : "nodes",
                                  format_amounts(resources)));
  add_losses(out, answer, wall_ms);

  boost::json::array parts;
  std::ranges::copy_if(elements(member(answer, "wall_time")), std::back_inserter(parts),
                       [&](const Json& part) { return figure_of(part, "ms") >= wall_ms / 200; });
  add_table(out, "Where the wall time went", {figures("TIME"), figures("SHARE"), {"WHAT"}}, parts,
            [&](const Json& part) {
              return Cells{duration_of(part, "ms"), percent(figure_of(part, "ms"), wall_ms),
                           part_of_time(part)};
            });
  const boost::json::array& path = elements(member(answer, "critical_path"));
  add_table(out, "Critical path",
            {{"NAME"}, figures("TASKS"), figures("BEFORE"), figures("WAITED"), figures("RAN")},
            path, [](const Json& step) {
              return Cells{words(step, "name"), whole(step, "tasks"),
                           duration_of(step, "before_ms"), duration_of(step, "waited_ms"),
                           duration_of(step, "ran_ms")};
            });
  if (!path.empty() && figure_of(answer, "after_path_ms") > 0)
    out.bullet(fmt::format("Then {} passed without a task.", duration_of(answer, "after_path_ms")));
  add_work(out, answer);
  add_reserved(out, answer);
  return out.take();
}

std::string job_diff_text(const Json& answer, bool as_markdown) {
  Document out(as_markdown);
  const Json& a = member(answer, "a");
  const Json& b = member(answer, "b");
  const double difference_ms = std::abs(figure_of(answer, "difference_ms"));
  const bool is_real = member(answer, "verdict") != "no real difference";
  out.heading(
      is_real
          ? fmt::format("B is {} {} than A ({})", format_duration(difference_ms),
                        words(answer, "verdict"), percent(difference_ms, figure_of(a, "wall_ms")))
          : fmt::format("There is no real difference: {} is within the {} by which like runs vary.",
                        format_duration(difference_ms), duration_of(answer, "noise_ms")),
      1);
  const bool with_sessions = member(a, "session_name") != member(b, "session_name");
  out.item("A", job_line(a, with_sessions));
  out.item("B", job_line(b, with_sessions));
  add_table(out, is_real ? "Where the difference is" : "These changes cancel each other",
            {figures("CHANGE"), figures("A"), figures("B"), {"WHAT"}, {"WHY"}},
            elements(member(answer, "changes")), [](const Json& change) {
              const double ms = figure_of(change, "difference_ms");
              return Cells{(ms < 0 ? "-" : "+") + format_duration(std::abs(ms)),
                           duration_of(change, "a_ms"), duration_of(change, "b_ms"),
                           part_of_time(change), words(change, "reason")};
            });
  add_table(out, "What differed around them", {{"WHAT"}, {"A"}, {"B"}},
            elements(member(answer, "differences")), [](const Json& difference) {
              const auto side = [&](std::string_view key) {
                return words(difference, key).empty() ? "-" : words(difference, key);
              };
              return Cells{words(difference, "what"), side("a"), side("b")};
            });
  return out.take();
}

}  // namespace rayscope
