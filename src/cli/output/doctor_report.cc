#include "cli/output/doctor_report.h"

#include <ranges>

#include "base/text.h"
#include "base/units.h"
#include "cli/output/document.h"
#include "model/short_id.h"
#include "state/usage.h"

namespace rayscope {
namespace {

constexpr std::size_t kShown = 5;

std::string_view text(const Json& object, std::string_view key) {
  return text_of(member(object, key));
}

std::string count(const Json& object, std::string_view key) {
  return format_count(integer_of(member(object, key)).value_or(0));
}

std::string first_few(std::vector<std::string> parts, std::string_view separator) {
  const std::size_t all = parts.size();
  parts.resize(std::min(all, kShown));
  return join(parts, separator) +
         (all > kShown ? fmt::format("{}and {} more", separator, all - kShown) : "");
}

std::string counts_by_state(const Json& by_name) {
  std::vector<std::string> parts;
  for (const auto& entry : members(by_name)) {
    std::vector<std::string> states;
    for (const auto& state : members(entry.value()))
      states.push_back(fmt::format("{} {}", to_json(state.value()), std::string_view(state.key())));
    parts.push_back(fmt::format("{}: {}", std::string_view(entry.key()), join(states, ", ")));
  }
  return first_few(parts, "; ");
}

class Report : public Document {
 public:
  using Document::Document;

  void overview(const Json& cluster) {
    heading(fmt::format("Cluster {}", text(cluster, "session_name")), 1);
    const bool has_ended = member(cluster, "has_ended") == true;
    if (has_ended) {
      const char* const ended = member(cluster, "upload_stopped") == true ? "Cut off" : "Ended";
      item(member(cluster, "was_killed") == true ? "Killed" : ended,
           "as it was when last seen, at " +
               format_local_time(integer_of(member(cluster, "time_ms")).value_or(0)));
    }
    item("Versions", fmt::format("Ray {}, Python {}", text(cluster, "ray_version"),
                                 text(cluster, "python_version")));
    item("Nodes", fmt::format("{} {}, {} dead", count(cluster, "alive_nodes"),
                              has_ended ? "interrupted" : "alive", count(cluster, "dead_nodes")));
    std::vector<std::string> parts;
    for (const auto& entry : members(member(cluster, "resources"))) {
      const auto amount = [&](std::string_view key) {
        return format_amount(entry.key(), number_of(member(entry.value(), key)).value_or(0));
      };
      parts.push_back(
          fmt::format("{} {}/{}", std::string_view(entry.key()), amount("used"), amount("total")));
    }
    item("Resources", first_few(std::exchange(parts, {}), ", "));
    item("Tasks", fmt::format("{} running, {} waiting, {} ended in the last minute",
                              count(cluster, "running_tasks"), count(cluster, "waiting_tasks"),
                              count(cluster, "tasks_ended_last_minute")));
    jobs(elements(member(cluster, "jobs")));
    libraries(elements(member(cluster, "libraries")));
    item("Trials", counts_by_state(member(cluster, "experiments")));
    item("Actors", counts_by_state(member(cluster, "actors")));
    for (const Json& actor : elements(member(cluster, "named_actors"))) {
      parts.push_back(fmt::format("{}{}",
                                  text(actor, text(actor, "name").empty() ? "class_name" : "name"),
                                  member(actor, "is_detached") == true ? " (detached)" : ""));
    }
    item("Named", first_few(parts, ", "));
  }

  void findings(const Json& answer) {
    for (const Json& finding : elements(member(answer, "findings"))) {
      heading(fmt::format("{} {}: {}", to_upper(text(finding, "severity")), text(finding, "code"),
                          text(finding, "summary")),
              2);
      block(member(finding, "evidence"));
      stacks(member(finding, "stacks"));
      std::vector<std::string> subjects;
      for (const Json& subject : elements(member(finding, "subjects")))
        subjects.push_back(name_of(subject));
      item("About", first_few(subjects, ", "));
      item("Next", text(finding, "remedy"));
    }
  }

  void harmless(const Json& answer) {
    if (!elements(member(answer, "harmless")).empty())
      heading("Failed tasks that need no finding", 2);
    for (const Json& kind : elements(member(answer, "harmless"))) {
      bullet(fmt::format("{} {}", count(kind, "tasks"), text(kind, "reason")));
    }
  }

  void unchecked(const Json& answer) {
    std::map<std::string_view, std::vector<std::string_view>> codes;
    for (const Json& gap : elements(member(answer, "unchecked")))
      codes[text(gap, "reason")].push_back(text(gap, "code"));
    if (!codes.empty()) heading("Not fully checked", 2);
    for (const auto& [reason, affected] : codes)
      bullet(fmt::format("{}: {}", join(affected, ", "), reason));
  }

  static std::string name_of(const Json& subject) {
    const auto spec = resolve_resource(text(subject, "kind"));
    const bool is_hex_id = spec && (*spec)->resource != Resource::Jobs;
    return fmt::format("{} {}", replace_all(text(subject, "kind"), "_", " "),
                       is_hex_id ? short_id((*spec)->resource, text(subject, "id"))
                                 : std::string(text(subject, "id")));
  }

 private:
  void stacks(const Json& all) {
    boost::json::array lines;
    for (const Json& stack : elements(all)) {
      lines.emplace_back(fmt::format("Stack of {}:", text(stack, "title")));
      for (const Json& frame : elements(member(stack, "frames")))
        lines.emplace_back(fmt::format("  {}", text_of(frame)));
    }
    block(lines);
  }

  void libraries(const boost::json::array& all) {
    constexpr std::size_t kLines = 30;
    for (const Json& line : all | std::views::take(kLines)) {
      const Json& subject = member(line, "subject");
      const std::string_view kind = text(subject, "kind");
      item(kind == "dataset" ? "Dataset" : (kind == "application" ? "App" : "Run"),
           fmt::format("{} {}{}{}", text(subject, kind == "train_run" ? "name" : "id"),
                       text(line, "state"), text(line, "figures").empty() ? "" : ", ",
                       text(line, "figures")));
    }
    if (all.size() > kLines) item("More", fmt::format("and {} others", all.size() - kLines));
  }

  void jobs(const boost::json::array& all) {
    for (const Json& job : all | std::views::take(kShown)) {
      const auto rate = number_of(member(job, "success_rate"));
      // Rounded down, so that one failure in a million does not read as none.
      const std::string success =
          rate ? fmt::format(", {} tasks finished and {} failed ({}% success)",
                             count(job, "finished_tasks"), count(job, "failed_tasks"),
                             static_cast<int>(*rate * 1000) / 10.0)
               : "";
      item("Job", fmt::format("{} {}{}", text(job, "job"), text(job, "status"), success));
    }
    if (all.size() > kShown) item("Jobs", fmt::format("and {} more", all.size() - kShown));
  }
};

}  // namespace

std::string doctor_report(const Json& answer, bool as_markdown) {
  Report report(as_markdown);
  if (const auto at_ms = integer_of(member(answer, "at_ms"))) {
    report.heading("What the server found at " + format_local_time(*at_ms), 1);
  } else {
    report.overview(member(answer, "cluster"));
  }
  report.findings(answer);
  std::vector<std::string> unseen;
  for (const Json& library : elements(member(member(answer, "cluster"), "unseen_libraries")))
    unseen.push_back(fmt::format("Ray {}", text_of(library)));
  if (!unseen.empty()) {
    report.heading(fmt::format("Not checked: {}.", join(unseen, ", ")), 2);
  } else if (elements(member(answer, "findings")).empty()) {
    report.heading("Nothing was found to be wrong.", 2);
  }
  report.harmless(answer);
  report.unchecked(answer);
  return report.take();
}

std::string explanation_report(const Json& answer, bool as_markdown) {
  Report report(as_markdown);
  const Json& subject = member(answer, "subject");
  const bool has_ended = member(answer, "has_ended") == true;
  const std::string name = text(subject, "name").empty()
                               ? ""
                               : fmt::format(" ({})", text(subject, "name").substr(0, 80));
  report.heading(fmt::format("{}{} {} {}{}. {}", Report::name_of(subject), name,
                             has_ended ? "was" : "is", text(answer, "state"),
                             has_ended ? " when last seen" : "", text(answer, "reason")),
                 1);
  report.block(member(answer, "details"));
  report.findings(answer);
  return report.take();
}

}  // namespace rayscope
