#include "api/answer_json.h"

#include <re2/re2.h>

#include <limits>

#include "base/text.h"

namespace rayscope {
namespace {

using namespace column_flags;

void write_as_ray(JsonWriter& out, const Column& column, const Value& value) {
  const auto number = integer_in(value);
  if (number && column.has(kRayQuotes)) {
    out.text(std::to_string(*number));
  } else if (number && column.has(kRayFloat)) {
    out.raw(fmt::format("{}.0", *number));
  } else if (!number && column.has(kRayZeroIfUnset)) {
    out.integer(0);
  } else if (!number && column.has(kRayMaxIfUnset)) {
    out.raw(std::to_string(std::numeric_limits<std::uint64_t>::max()));
  } else {
    write_value(out, column, value);
  }
}

}  // namespace

void write_row(JsonWriter& out, const std::vector<const Column*>& columns, const Row& row) {
  out.begin_object();
  for (std::size_t i = 0; i < columns.size(); ++i)
    write_value(out.key(columns[i]->name), *columns[i], row[i]);
  out.end_object();
}

void write_ray_row(JsonWriter& out, const ResourceSpec& spec,
                   const std::vector<const Column*>& columns, const Row& row) {
  const auto type = spec.resource == Resource::Jobs
                        ? std::ranges::find(columns, "type", &Column::name)
                        : columns.end();
  const bool is_driver = type != columns.end() && text_in(row[type - columns.begin()]) == "DRIVER";
  out.begin_object();
  for (std::size_t i = 0; i < row.size(); ++i) {
    const Column& column = *columns[i];
    if (is_driver && column.name == "end_time") {
      out.key(column.name).integer(integer_in(row[i]).value_or(0));
    } else {
      write_as_ray(out.key(column.name), column, row[i]);
    }
  }
  out.end_object();
}

HttpResponse finish_answer(JsonWriter& out, const Notes& notes) {
  out.key("age_ms").integer(notes.age_ms).key("partial").boolean(notes.partial());
  std::vector<std::string> warnings = notes.unreachable;
  warnings.insert(warnings.end(), notes.warnings.begin(), notes.warnings.end());
  out.key("warnings").texts(warnings).key("lost").begin_object();
  for (const auto& [kind, count] : notes.lost) out.key(kind).integer(count);
  return {.body = out.end_object().end_object().take()};
}

std::string with_history_option(const StateService& state, std::string_view advice) {
  static const RE2 kCommand(
      "(`rayscope "
      "(?:doctor|explain|get|list|logs|metrics|report|resources|sql|stack "
      "--job|summary|top)\\b[^`]*)`",
      RE2::Latin1);
  std::string text(advice);
  if (const std::optional<std::string> path = state.recording_name()) {
    const std::string word = shell_word(*path);
    RE2::GlobalReplace(&text, kCommand,
                       fmt::format("\\1 --history {}`", replace_all(word, "\\", "\\\\")));
  }
  return text;
}

HttpResponse ray_envelope(std::string_view result_json) {
  std::string body = R"({"result":true,"msg":"","data":{"result":)";
  body.reserve(body.size() + result_json.size() + 2);
  body.append(result_json).append("}}");
  return {.body = std::move(body)};
}

HttpResponse streamed_answer(std::string content_type, Notes notes) {
  constexpr std::size_t kFitInAHeader = 5;
  for (auto* sentences : {&notes.unreachable, &notes.warnings}) {
    if (sentences->size() <= kFitInAHeader) continue;
    const std::size_t more = sentences->size() - kFitInAHeader;
    sentences->resize(kFitInAHeader);
    sentences->push_back(fmt::format("There are {} more warnings.", more));
  }
  JsonWriter out;
  return {
      .content_type = std::move(content_type),
      .headers = {{kNotesHeader, percent_encode(finish_answer(out.begin_object(), notes).body)}}};
}

}  // namespace rayscope
