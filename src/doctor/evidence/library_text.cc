#include "doctor/evidence/library_text.h"

#include <ranges>

#include "base/text.h"
#include "base/units.h"
#include "doctor/evidence/error_text.h"
#include "model/short_id.h"

namespace rayscope {
namespace {

constexpr std::size_t kValuesShown = 6;
constexpr std::size_t kLinesSearched = 200;
constexpr std::ptrdiff_t kTracebackLines = 9;

// Collects the phrases about those of a row's columns that are not null.
class Phrases {
 public:
  explicit Phrases(const LibraryFact& thing) : thing_(thing) {}

  void add(std::string phrase) {
    if (!phrase.empty()) phrases_.push_back(std::move(phrase));
  }
  void figure(std::string_view column, std::string_view pattern) {
    if (!thing_.has(column)) return;
    const bool is_duration = column.ends_with("_ms");
    add(fmt::format(fmt::runtime(pattern), is_duration ? format_duration(thing_.number(column))
                                                       : format_number(thing_.number(column))));
  }
  void unless_zero(std::string_view column, std::string_view pattern) {
    if (thing_.number(column) > 0) figure(column, pattern);
  }
  void part_of(std::string_view column, std::string_view total, std::string_view noun) {
    if (!thing_.has(column)) return;
    add(thing_.has(total) ? fmt::format("{} of {}", format_count(thing_.integer(column)),
                                        count_of(thing_.integer(total), noun))
                          : count_of(thing_.integer(column), noun));
  }
  void ago(std::string_view column, std::string_view what, const Snapshot& snapshot) {
    if (thing_.has(column) && thing_.is_live())
      add(fmt::format("{} {}", what, how_long_ago(snapshot, thing_.integer(column))));
  }
  std::string joined() const { return join(phrases_, ", "); }

 private:
  const LibraryFact& thing_;
  std::vector<std::string> phrases_;
};

void add_data_phrases(Phrases& phrases, const LibraryFact& thing) {
  thing.has("rows") ? phrases.part_of("rows", "total_rows", "row")
                    : phrases.part_of("blocks", "total_blocks", "block");
  phrases.unless_zero("row_rate", "{} rows/s");
  phrases.figure("time_left_ms", "about {} left");
  if (thing.number("spilled_bytes") > 0)
    phrases.add(format_size(thing.number("spilled_bytes")) + " spilled");
  if (thing.resource == Resource::Datasets) {
    if (thing.has("bottleneck")) phrases.add("bottleneck " + thing.text("bottleneck"));
    return;
  }
  phrases.unless_zero("queued_blocks", "{} queued");
  phrases.unless_zero("running_tasks", "{} in tasks");
  if (thing.integer("actors") > 0) phrases.add(count_of(thing.integer("actors"), "actor"));
  phrases.figure("pool_percent", "{}% busy");
  phrases.unless_zero("pending_actors", "{} more yet to start");
  phrases.figure("task_time_ms", "{} a task");
}

void add_serve_phrases(Phrases& phrases, const LibraryFact& thing) {
  if (thing.resource != Resource::Replicas)
    phrases.part_of("replicas", "target_replicas", "replica");
  if (thing.number("request_rate") > 0) {
    phrases.figure("request_rate", "{} requests/s");
  } else if (thing.has("requests")) {
    phrases.add(count_of(thing.integer("requests"), "request") + " ended so far");
  }
  phrases.unless_zero("error_percent", "{}% errors");
  phrases.figure("p50_ms", "p50 {}");
  phrases.figure("p99_ms", "p99 {}");
  phrases.unless_zero("ongoing", "{} in progress");
  if (thing.resource != Resource::Replicas) phrases.unless_zero("queued", "{} queued");
}

void add_train_phrases(Phrases& phrases, const LibraryFact& thing, const Snapshot& snapshot) {
  const bool is_run = thing.resource == Resource::TrainRuns;
  if (is_run && thing.has("workers")) phrases.add(count_of(thing.integer("workers"), "worker"));
  if (is_run && thing.integer("attempts") > 1) phrases.figure("attempts", "attempt {}");
  thing.has("step") ? phrases.figure("step", "step {}") : phrases.add("no report");
  phrases.figure("step_time_ms", "{} a step");
  if (!is_run) phrases.figure("wait_percent", "{}% of it in report");
  phrases.ago("last_report_ms", "last report", snapshot);
  phrases.add(describe_values(thing.json("metrics")));
}

}  // namespace

Subject subject_of(const LibraryFact& thing) {
  const std::string kind = replace_all(spec_of(thing.resource).singular, " ", "_");
  const std::string name = thing.resource != Resource::Replicas ? thing.text("name") : "";
  return {*std::ranges::find(kSubjectKinds, kind), thing.id(), name != thing.id() ? name : ""};
}

std::string mention(const LibraryFact& thing) {
  switch (thing.resource) {
    case Resource::Replicas:
      return fmt::format("replica {} of deployment {}", thing.id(),
                         thing.text("deployment_id").substr(thing.text("application").size() + 1));
    case Resource::Ranks:
      return fmt::format("rank {} of {}", thing.integer("rank"), thing.text("run_name"));
    case Resource::TrainRuns:
      return "run " + thing.text("name");
    case Resource::Datasets:
      return "dataset " + (thing.text("name") == "dataset" ? thing.id() : thing.text("name"));
    case Resource::Trials:
      return fmt::format("{} {}", spec_of(thing.resource).singular, thing.id());
    default:
      return fmt::format("{} {}", spec_of(thing.resource).singular, thing.text("name"));
  }
}

std::string describe_progress(const Snapshot& snapshot, const LibraryFact& thing) {
  Phrases phrases(thing);
  switch (*library_of(thing.resource)) {
    case Library::Data:
      add_data_phrases(phrases, thing);
      break;
    case Library::Serve:
      add_serve_phrases(phrases, thing);
      break;
    case Library::Train:
      add_train_phrases(phrases, thing, snapshot);
      break;
    case Library::Tune:
      phrases.add(count_of(thing.integer("iterations"), "iteration"));
      phrases.ago("last_report_ms", "last report", snapshot);
      phrases.add(describe_values(thing.json("metrics")));
      break;
  }
  return phrases.joined();
}

std::string describe_status(const Snapshot& snapshot, const LibraryFact& thing) {
  const std::string progress = describe_progress(snapshot, thing);
  const std::string name =
      thing.resource == Resource::Deployments ? "deployment " + thing.id() : mention(thing);
  return fmt::format("{} is {}{}{}.", capitalized(name), thing.state(),
                     progress.empty() ? "" : ": ", progress);
}

std::string describe_values(const Json& object) {
  std::vector<std::string> pairs;
  for (const auto& entry : members(object)) {
    if (pairs.size() == kValuesShown) return join(pairs, ", ") + ", ...";
    const Json& value = entry.value();
    pairs.push_back(fmt::format(
        "{}={}", std::string_view(entry.key()),
        value.is_double() ? fmt::format("{:.6g}", value.get_double()) : shortened(to_json(value))));
  }
  return join(pairs, ", ");
}

std::string describe_error(const LibraryFact& thing) {
  return thing.text("error") + (thing.has("error_site") ? ", at " + thing.text("error_site") : "");
}

std::vector<std::string> traceback_lines(std::string_view traceback) {
  // The libraries wrap the user's exception in their own, and call the user's code from deep down.
  const std::string raised = parse_exception(traceback).line;
  std::vector<std::string> lines = last_lines(traceback, kLinesSearched);
  if (const auto last = std::ranges::find(lines.rbegin(), lines.rend(), raised);
      last != lines.rend())
    lines.erase(last.base(), lines.end());
  auto first = lines.end() - std::min(std::ssize(lines), kTracebackLines);
  const auto is_of_user = [](const std::string& line) {
    return trim(line).starts_with("File \"") && line.find("-packages/") == std::string::npos &&
           line.find("/lib/python3") == std::string::npos;
  };
  if (const auto own = std::find_if(first, lines.end(), is_of_user); own != lines.end())
    first = own;
  lines.erase(lines.begin(), first);
  for (std::string& line : lines) line.insert(0, "  ");
  return lines;
}

std::string command_for(std::string_view verb, const LibraryFact& thing) {
  return fmt::format("`rayscope {} {} {}`", verb,
                     replace_all(spec_of(thing.resource).singular, " ", "-"),
                     shell_word(short_id(thing.resource, thing.id())));
}

void add_thing(Finding& finding, const LibraryFact& thing) {
  finding.add(subject_of(thing),
              library_of(thing.resource) != Library::Serve ? thing.text("job_id") : "");
}

}  // namespace rayscope
