#include "state/query/id_resolver.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "model/library.h"
#include "model/short_id.h"
#include "state/state_view.h"

namespace rayscope {
namespace {

constexpr std::size_t kCandidatesShown = 8;
constexpr std::int64_t kFreshEnoughMs = 5000;

Selection with_prefix(const ResourceSpec& spec, std::string_view column,
                      const std::string& prefix) {
  Selection selection{&spec};
  if (column != spec.id_column || spec.id_length == 0) {
    return selection.where(column, Operator::GreaterOrEqual, prefix)
        .where(column, Operator::Less, prefix + "\x7f");
  }
  const std::size_t missing = spec.id_length - std::min(spec.id_length, prefix.size());
  return selection.where(column, Operator::GreaterOrEqual, prefix + std::string(missing, '0'))
      .where(column, Operator::LessOrEqual, prefix + std::string(missing, 'f'));
}

// Uses a range, because the = filter ignores letter case and Ray's names do not.
Selection& exactly(Selection& selection, std::string_view column, std::string_view text) {
  return selection.where(column, Operator::GreaterOrEqual, std::string(text))
      .where(column, Operator::LessOrEqual, std::string(text));
}

// A library's things have names for ids, and most have a shorter name too.
std::vector<Selection> library_interpretations(const ResourceSpec& spec, std::string_view typed) {
  std::vector<Selection> ways;
  const auto add = [&]() -> Selection& { return ways.emplace_back(&spec); };
  exactly(add(), spec.id_column, typed);
  for (const std::int64_t live : {1, 0}) {
    if (spec.find("name") != nullptr)
      exactly(add(), "name", typed).where("live", Operator::Equal, live);
  }
  for (const std::int64_t live : {1, 0}) {
    if (spec.resource != Resource::Operators) break;
    add()
        .where("name", Operator::Matches,
               fmt::format(R"((^|\(|->){}(\)|->|$))", RE2::QuoteMeta(std::string(typed))))
        .where("live", Operator::Equal, live);
  }
  // The others' ids begin with the name of what holds them.
  if (spec.resource == Resource::Datasets || spec.resource == Resource::Replicas ||
      spec.resource == Resource::Trials || spec.resource == Resource::TrainRuns)
    ways.push_back(with_prefix(spec, spec.id_column, std::string(typed)));
  return ways;
}

// Of the runs or datasets that have had one name, the last is meant.
bool means_the_latest(const Selection& way) {
  const std::optional<Library> library = library_of(way.spec->resource);
  return (library == Library::Data || library == Library::Train) && way.mentions("name") &&
         way.filters.back().values[0] == Value(0);
}

// The ways to interpret `typed`, best first. The first that matches anything is used.
std::vector<Selection> interpretations(const ResourceSpec& spec, std::string_view typed) {
  if (library_of(spec.resource)) return library_interpretations(spec, typed);
  std::vector<Selection> ways;
  const auto add = [&]() -> Selection& { return ways.emplace_back(&spec); };
  if (spec.resource == Resource::Jobs) {
    exactly(add(), "submission_id", typed);
  } else if (spec.resource == Resource::Processes) {
    for (const std::int64_t live : {1, 0}) {
      if (const auto pid = parse_int(typed))
        add().where("pid", Operator::Equal, *pid).where("live", Operator::Equal, live);
    }
  } else if (spec.resource != Resource::Tasks && spec.find("name") != nullptr &&
             spec.find("ray_namespace") != nullptr) {
    // Names are reused, so a live holder of the name comes before the dead ones.
    for (const std::int64_t live : {1, 0}) {
      exactly(add(), "name", typed).where("live", Operator::Equal, live);
      for (std::size_t slash = typed.find('/'); slash != std::string_view::npos && ways.size() < 16;
           slash = typed.find('/', slash + 1)) {
        exactly(exactly(add(), "ray_namespace", typed.substr(0, slash)), "name",
                typed.substr(slash + 1))
            .where("live", Operator::Equal, live);
      }
    }
  } else if (spec.resource == Resource::Nodes) {
    for (const std::int64_t live : {1, 0}) {
      for (const char* column : {"node_name", "node_ip"})
        exactly(add(), column, typed).where("live", Operator::Equal, live);
    }
  }
  if (spec.id_length == 0) {
    ways.push_back(with_prefix(spec, spec.id_column, std::string(typed)));
  } else if (const auto pattern = parse_short_id(spec.resource, typed)) {
    ways.push_back(with_prefix(spec, spec.id_column, pattern->prefix));
    if (!pattern->regex.empty())
      ways.back().where(spec.id_column, Operator::Matches, pattern->regex);
  }
  if (spec.resource == Resource::Jobs)
    ways.push_back(with_prefix(spec, "submission_id", std::string(typed)));
  return ways;
}

// Helps a user to tell candidates apart.
std::string label_of(Resource resource, const Record& row) {
  std::string name;
  if (resource == Resource::Jobs) name = row.text("submission_id");
  if (resource == Resource::Tasks) name = row.text("name");
  if (resource == Resource::Actors && !row.text("class_name").empty())
    name = fmt::format("{} in {}", row.text("class_name"), row.text("ray_namespace"));
  return name.empty() ? "" : fmt::format("({})", name);
}

}  // namespace

Result<Filter> IdResolver::resolve(const ResourceSpec& spec, std::string_view typed) {
  if (spec.id_column.empty())
    return invalid("{} have no ids. List them with a filter instead.", spec.name);
  const Column* id_column = &spec.column(spec.id_column);
  if (is_whole_id(spec, typed) && spec.resource != Resource::Jobs)
    return Filter{id_column, Operator::Equal, {to_lower(typed)}};
  TRY_ASSIGN(const Candidate found, find(spec, typed));
  if (found.submission_id.empty()) return Filter{id_column, Operator::Equal, {found.id}};
  return Filter{&spec.column("submission_id"), Operator::Equal, {found.submission_id}};
}

Status IdResolver::resolve_filters(Selection& selection) {
  for (Filter& filter : selection.filters) {
    if (!filter.column->refers_to ||
        (filter.op != Operator::Equal && filter.op != Operator::NotEqual))
      continue;
    const ResourceSpec& target = spec_of(*filter.column->refers_to);
    for (Value& value : filter.values) {
      const std::string typed(text_in(value));
      if (typed.empty() || is_whole_id(target, typed)) continue;
      TRY_ASSIGN(const Candidate found, find(target, typed));
      if (found.id.empty())
        return fail(ErrorKind::NotFound, "job {} has no driver yet.", quote(typed));
      value = found.id;
    }
  }
  return {};
}

Result<IdResolver::Candidate> IdResolver::find(const ResourceSpec& spec, std::string_view typed) {
  if (typed.empty()) return invalid("the {}'s id is empty.", spec.singular);
  TRY_ASSIGN(const Notes notes, spec.resource == Resource::Jobs || library_of(spec.resource)
                                    ? sources_.fetch(spec.resource, typed, deadline_)
                                    : sources_.refresh_patiently(spec.resource, deadline_));
  for (const Selection& interpretation : interpretations(spec, typed)) {
    TRY_ASSIGN(std::vector<Candidate> found, search(interpretation));
    if (found.empty()) continue;
    if (found.size() == 1) return std::move(found.front());
    std::vector<std::string> shown;
    for (const Candidate& candidate : found) {
      shown.push_back(shown.size() == kCandidatesShown
                          ? "and more"
                          : std::string(trim(fmt::format("{} {}", candidate.id, candidate.label))));
    }
    return invalid("{} could be several {}: {}.", quote(typed), spec.name, join(shown, ", "));
  }
  if (notes.partial()) return Error{ErrorKind::Unavailable, notes.unreachable.front()};
  if (sources_.is_live() && notes.age_ms > kFreshEnoughMs + to_ms(Clock::now() - began_)) {
    return fail(ErrorKind::Unavailable,
                "no {} matched {} as of {} ago. Try again, or give the whole id.", spec.singular,
                quote(typed), format_duration(static_cast<double>(notes.age_ms)));
  }
  return fail(ErrorKind::NotFound, "no {} matches {}. `rayscope list {}` shows them.",
              spec.singular, quote(typed), replace_all(spec.name, "_", "-"));
}

Result<std::vector<IdResolver::Candidate>> IdResolver::search(const Selection& selection) {
  const ResourceSpec& spec = *selection.spec;
  std::vector<std::string_view> names = {spec.id_column};
  if (spec.resource == Resource::Jobs) names.emplace_back("submission_id");
  if (spec.resource == Resource::Actors) names.insert(names.end(), {"class_name", "ray_namespace"});
  if (spec.resource == Resource::Tasks) names.emplace_back("name");
  std::vector<Candidate> found;
  TRY(store_.read(deadline_, [&](Reader& reader) {
    if (means_the_latest(selection)) {
      for (const Record& row : latest_records(reader, selection, names, 1))
        found.push_back({row.text(spec.id_column)});
      return;
    }
    StateView(reader).scan(selection, names, [&](const Record& row) {
      Candidate candidate{.id = row.text(spec.id_column), .label = label_of(spec.resource, row)};
      if (spec.resource == Resource::Jobs) candidate.submission_id = row.text("submission_id");
      // A task has a row for each attempt, and an object for each holder.
      if (candidate.id.empty() || std::ranges::count(found, candidate.id, &Candidate::id) == 0)
        found.push_back(std::move(candidate));
      return found.size() <= kCandidatesShown;
    });
  }));
  return found;
}

}  // namespace rayscope
