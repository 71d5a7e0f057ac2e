// /api/v0: lists and summaries as Ray's own clients expect them.

#include "api/answer_json.h"
#include "api/routes/route_lists.h"
#include "api/summary_json.h"
#include "base/text.h"
#include "base/units.h"

namespace rayscope {
namespace {

using namespace column_flags;

constexpr std::int64_t kAgeWorthAWarningMs = 5000;

std::vector<std::string_view> all_of(const Fields& query, std::string_view name) {
  std::vector<std::string_view> values;
  for (const auto& [key, value] : query) {
    if (key == name) values.push_back(value);
  }
  return values;
}

Result<Selection> selection_of(const ResourceSpec& spec, const Fields& query) {
  const auto keys = all_of(query, "filter_keys");
  const auto predicates = all_of(query, "filter_predicates");
  const auto values = all_of(query, "filter_values");
  if (keys.size() != predicates.size() || keys.size() != values.size() || keys.size() > 64) {
    return invalid(
        "send up to 64 filters, each with filter_keys, filter_predicates and filter_values.");
  }
  Selection selection{&spec};
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (predicates[i] != "=" && predicates[i] != "!=") {
      return invalid("{} is not a predicate here. Use = or !=, or /api/v1 for more.",
                     quote(predicates[i]));
    }
    TRY_ASSIGN(
        selection.filters.emplace_back(),
        make_filter(spec, keys[i], predicates[i] == "=" ? Operator::Equal : Operator::NotEqual,
                    values[i], false));
  }
  return selection;
}

// Ray's client gives up at its timeout, so the answer has to leave before that.
QueryOptions options_of(const Call& call) {
  return {
      .deadline = after(time_left(call.deadline) * 4 / 5), .resolve_ids = false, .paging = false};
}

std::vector<SortKey> rays_order(const ResourceSpec& spec) {
  if (spec.resource == Resource::RuntimeEnvs) return {{&spec.column("creation_time_ms"), true}};
  if (spec.resource == Resource::ClusterEvents) return {{&spec.column("time_ms")}};
  std::vector<SortKey> sort = {{&spec.column(spec.id_column)}};
  if (spec.resource == Resource::Tasks) sort.push_back({&spec.column("attempt_number")});
  return sort;
}

// Adds Ray's counts and warnings to the open object in `out`, which already has the result.
HttpResponse finish(JsonWriter& out, std::int64_t total, std::int64_t matched, Notes notes) {
  // Ray's SDK raises unless these two are equal.
  out.key("total")
      .integer(total)
      .key("num_after_truncation")
      .integer(total)
      .key("num_filtered")
      .integer(matched);
  out.key("partial_failure_warning").text(join(notes.unreachable, " "));
  if (notes.age_ms > kAgeWorthAWarningMs) {
    notes.warnings.push_back(
        fmt::format("This answer is {} old.", format_duration(static_cast<double>(notes.age_ms))));
  }
  notes.warnings.empty() ? out.key("warnings").null() : out.key("warnings").texts(notes.warnings);
  return ray_envelope(out.end_object().take());
}

Result<HttpResponse> rays_list(const ResourceSpec& spec, const Call& call) {
  Query query{.sort = rays_order(spec)};
  TRY_ASSIGN(query.selection, selection_of(spec, call.query));
  TRY_ASSIGN(query.limit, call.integer("limit", kDefaultPageRows, 0, kMaxPageRows));
  TRY_ASSIGN(const bool detail, call.flag("detail"));
  TRY_ASSIGN(const bool exclude_driver, call.flag("exclude_driver", true));
  query.columns = columns_without(spec, detail ? kNotInRay : kNotInRay | kDetail);
  QueryOptions options = options_of(call);
  options.with_driver_tasks = !exclude_driver;
  TRY_ASSIGN(Answer<Page> answer, call.state.list(query, options));
  const Page& page = answer.content;
  if (std::ssize(page.rows) < std::min(query.limit, page.matched)) {
    answer.notes.warnings.emplace_back(
        "The rows were cut short at the size that one answer may have.");
  }
  JsonWriter out;
  out.begin_object().key("result").begin_array();
  for (const Row& row : page.rows) write_ray_row(out, spec, query.columns, row);
  return finish(out.end_array(), answer.total, page.matched, answer.notes);
}

Result<HttpResponse> rays_summary(const ResourceSpec& spec, const Call& call) {
  TRY_ASSIGN(const Selection selection, selection_of(spec, call.query));
  JsonWriter out;
  out.begin_object()
      .key("result")
      .begin_object()
      .key("node_id_to_summary")
      .begin_object()
      .key("cluster");
  const auto close = [&](const auto& answer) {
    return finish(out.end_object().end_object(), answer.total, answer.content.all.count,
                  answer.notes);
  };
  std::string_view by = spec.summary_column;
  if (spec.resource == Resource::Tasks) {
    const std::string_view asked = call.text("summary_by");
    if (asked == "lineage") {
      TRY_ASSIGN(const auto answer,
                 call.state.lineage(selection, LineageShape::Grouped, options_of(call)));
      write_lineage(out, answer.content, ApiStyle::Ray);
      return close(answer);
    }
    if (!asked.empty() && asked != "func_name" && asked != "task_name") {
      return invalid("summary_by takes func_name, task_name or lineage, not {}.", quote(asked));
    }
    if (asked == "task_name" || call.state.identity().dialect().summarises_tasks_by_name)
      by = "name";
  }
  TRY_ASSIGN(const auto answer, call.state.summary(selection, spec.column(by), options_of(call)));
  write_summary(out, answer.content, ApiStyle::Ray);
  return close(answer);
}

}  // namespace

void add_ray_state_routes(std::vector<Route>& routes) {
  for (const ResourceSpec& spec : served_resources()) {
    routes.push_back({fmt::format("/api/v0/{}", spec.name), "Ray's list.",
                      std::bind_front(rays_list, std::cref(spec))});
  }
  for (const Resource resource : {Resource::Tasks, Resource::Actors, Resource::Objects}) {
    const ResourceSpec& spec = spec_of(resource);
    routes.push_back({fmt::format("/api/v0/{}/summarize", spec.name), "Ray's summary.",
                      std::bind_front(rays_summary, std::cref(spec))});
  }
}

}  // namespace rayscope
