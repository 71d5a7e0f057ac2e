// /api/v1: list, summary and get.

#include <algorithm>

#include "api/answer_json.h"
#include "api/routes/route_lists.h"
#include "api/summary_json.h"
#include "base/text.h"

namespace rayscope {
namespace {

constexpr Parameter kFilter{"filter", "string",
                            "An expression such as duration>30s. May repeat; all must hold."};
constexpr Parameter kColumns{"columns", "string", "The columns to return, with commas between."};
const std::vector<Parameter> kListParameters = {
    kFilter,
    kColumns,
    {"detail", "boolean", "Returns every column."},
    {"sort", "string", "Columns to sort by; -COLUMN descends. Newest first by default."},
    {"limit", "integer", "Rows in a page: 100 by default, at most 10,000."},
    {"cursor", "string", "The next_cursor of the page before. It carries the rest of the query."},
    {"paging", "boolean", "false saves the work of making a cursor for a sorted list."},
};
const std::vector<Parameter> kSummaryParameters = {
    kFilter, {"by", "string", "The column to group by; for tasks, also `lineage`."}};
const std::vector<Parameter> kGetParameters = {
    kColumns,
    {"name_or_id", "string",
     "Replaces {id}, for a name such as `summary` that cannot stand there."}};

// "?duration>=30s" arrives as the name "duration>" and the value "30s".
std::string as_expression(const std::string& name, const std::string& value) {
  if (equals_ignoring_case(name, "filter")) return value;
  const std::size_t op = name.find_first_of("<>!~");
  const bool is_whole =
      op != std::string::npos && name.find_first_not_of("<>!~", op) != std::string::npos;
  return is_whole && value.empty() ? name : name + "=" + value;
}

Result<Selection> selection_of(const ResourceSpec& spec, const Fields& query,
                               const std::vector<Parameter>& reserved) {
  Selection selection{&spec};
  std::map<std::string, std::size_t> by_name;
  for (const auto& [typed_name, value] : query) {
    const std::string name = to_lower(typed_name);
    if (name == "timeout" ||
        (name != "filter" && std::ranges::count(reserved, name, &Parameter::name) > 0))
      continue;
    TRY_ASSIGN(Filter filter, parse_filter(spec, as_expression(typed_name, value)));
    // ?state=A&state=B takes either.
    if (name != "filter" && filter.op == Operator::Equal) {
      const auto [place, is_new] = by_name.try_emplace(name, selection.filters.size());
      if (!is_new) {
        std::ranges::move(filter.values,
                          std::back_inserter(selection.filters[place->second].values));
        continue;
      }
    }
    selection.filters.push_back(std::move(filter));
    if (selection.filters.size() > kMaxFilters)
      return invalid("a query may have {} filters.", kMaxFilters);
  }
  return selection;
}

Result<std::vector<const Column*>> columns_of(const ResourceSpec& spec, const Call& call,
                                              bool detail) {
  if (find_field(call.query, "columns")) return parse_columns(spec, call.text("columns"));
  return columns_without(spec, detail ? 0 : column_flags::kDetail);
}

HttpResponse page_response(const Query& query, const Answer<Page>& answer,
                           const std::string& cursor) {
  JsonWriter out;
  out.begin_object().key("rows").begin_array();
  for (const Row& row : answer.content.rows) write_row(out, query.columns, row);
  out.end_array().key("matched").integer(answer.content.matched).key("total").integer(answer.total);
  cursor.empty() ? out.key("next_cursor").null() : out.key("next_cursor").text(cursor);
  return finish_answer(out, answer.notes);
}

// A cursor is "/RESOURCE/POSITION?QUERY" in hex.
struct Resumed {
  std::string position;
  Fields query;
};

Result<Resumed> resume(const ResourceSpec& spec, const Call& call) {
  Resumed resumed{.query = call.query};
  if (!call.text("cursor").empty()) {
    auto stored = parse_target(from_hex(call.text("cursor")).value_or(""));
    if (!stored || stored->segments.size() != 2 || stored->segments[0] != spec.name) {
      return invalid("{} is not a cursor for {}. Pass next_cursor as it came.",
                     quote(call.text("cursor")), spec.name);
    }
    resumed = {stored->segments[1], std::move(stored->query)};
    if (const auto limit = find_field(call.query, "limit")) {
      std::erase_if(resumed.query,
                    [](const auto& field) { return equals_ignoring_case(field.first, "limit"); });
      resumed.query.emplace_back("limit", *limit);
    }
  }
  return resumed;
}

Result<HttpResponse> list(const ResourceSpec& spec, const Call& first_call) {
  TRY_ASSIGN(const Resumed resumed, resume(spec, first_call));
  const Call call{first_call.state, resumed.query};
  Query query;
  QueryOptions options{.deadline = first_call.deadline, .position = resumed.position};
  TRY_ASSIGN(query.selection, selection_of(spec, call.query, kListParameters));
  TRY_ASSIGN(const bool detail, call.flag("detail"));
  TRY_ASSIGN(query.columns, columns_of(spec, call, detail));
  TRY_ASSIGN(query.sort, parse_sort(spec, call.text("sort")));
  TRY_ASSIGN(query.limit, call.integer("limit", kDefaultPageRows, 0, kMaxPageRows));
  TRY_ASSIGN(options.paging, call.flag("paging", true));
  TRY_ASSIGN(const Answer<Page> answer, call.state.list(query, options));
  const std::string& next = answer.content.next;
  return page_response(
      query, answer,
      next.empty() ? "" : to_hex(make_target(fmt::format("/{}/{}", spec.name, next), call.query)));
}

Result<HttpResponse> get_row(const ResourceSpec& spec, const Call& call) {
  Query query;
  TRY_ASSIGN(query.selection, selection_of(spec, call.query, kGetParameters));
  TRY_ASSIGN(query.columns, columns_of(spec, call, true));
  const std::string_view id = find_field(call.query, "name_or_id").value_or(call.id);
  TRY_ASSIGN(const Answer<Page> answer, call.state.get(query, id, {.deadline = call.deadline}));
  return page_response(query, answer, "");
}

Result<HttpResponse> summary(const ResourceSpec& spec, const Call& call) {
  TRY_ASSIGN(const Selection selection, selection_of(spec, call.query, kSummaryParameters));
  JsonWriter out;
  out.begin_object().key("summary");
  const auto finish = [&](const auto& answer) {
    out.key("matched").integer(answer.content.all.count).key("total").integer(answer.total);
    return finish_answer(out, answer.notes);
  };
  const std::string_view typed = call.text("by");
  if (spec.resource == Resource::Tasks && equals_ignoring_case(typed, "lineage")) {
    TRY_ASSIGN(const auto answer,
               call.state.lineage(selection, LineageShape::Merged, {.deadline = call.deadline}));
    write_lineage(out, answer.content, ApiStyle::V1);
    return finish(answer);
  }
  TRY_ASSIGN(const Column* by, spec.resolve(typed.empty() ? spec.summary_column : typed));
  TRY_ASSIGN(const auto answer,
             call.state.summary(selection, *by, {.deadline = call.deadline, .with_times = true}));
  write_summary(out, answer.content, ApiStyle::V1);
  return finish(answer);
}

}  // namespace

void add_state_routes(std::vector<Route>& routes) {
  for (const ResourceSpec& spec : served_resources()) {
    const std::string path = fmt::format("/api/v1/{}", spec.name);
    const std::string plural = replace_all(spec.name, "_", " ");
    routes.push_back({path, fmt::format("Lists {}.", plural),
                      std::bind_front(list, std::cref(spec)), kListParameters, &spec, true});
    routes.push_back({path + "/summary", fmt::format("Counts {} by group and state.", plural),
                      std::bind_front(summary, std::cref(spec)), kSummaryParameters, &spec});
    if (spec.id_column.empty()) continue;
    routes.push_back({path + "/{id}", fmt::format("The current rows of one {}.", spec.singular),
                      std::bind_front(get_row, std::cref(spec)), kGetParameters, &spec, true});
  }
}

}  // namespace rayscope
