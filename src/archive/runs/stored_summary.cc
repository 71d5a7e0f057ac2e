// A summary as the archive holds it. Readers ignore keys that they do not know, so a new key needs
// no new format.

#include "archive/runs/run_fields.h"
#include "base/text.h"

namespace rayscope {
namespace {

constexpr std::string_view kFormatKey = "rayscope_run";
constexpr std::int64_t kSummaryFormat = 1;

void write_stored_fields(JsonWriter& out, const auto& part) {
  visit_fields(part, [&]<typename Field>(std::string_view name, const Field& field) {
    out.key(name);
    if constexpr (std::is_enum_v<Field>) {
      out.text(name_of(field));
    } else if constexpr (std::same_as<Field, bool>) {
      out.boolean(field);
    } else if constexpr (std::same_as<Field, std::string>) {
      out.text(field);
    } else {
      out.integer(field);
    }
  });
}

void read_stored_fields(const Json& stored, auto& part) {
  visit_fields(part, [&]<typename Field>(std::string_view name, Field& field) {
    const Json& value = member(stored, name);
    if constexpr (std::is_enum_v<Field>) {
      field = value_named<Field>(text_of(value)).value_or(field);
    } else if constexpr (std::same_as<Field, bool>) {
      field = value == true;
    } else if constexpr (std::same_as<Field, std::string>) {
      field = text_of(value);
    } else {
      field = std::clamp<std::int64_t>(integer_of(value).value_or(0), 0, largest_value_of(name));
    }
  });
}

Result<Json> parse_summary_json(std::string_view stored) {
  if (stored.size() > kLargestSummaryBytes) return invalid("its summary is too large to be one.");
  auto json = parse_json(stored);
  if (!json) return invalid("its summary is damaged: it is {}.", json.error().message);
  const std::int64_t format = integer_of(member(*json, kFormatKey)).value_or(0);
  if (format < 1) return invalid("its summary is not one that rayscope wrote.");
  if (format > kSummaryFormat) {
    return fail(ErrorKind::Unsupported,
                "its summary has format {}, and this rayscope reads up to {}. Upgrade rayscope.",
                format, kSummaryFormat);
  }
  return json;
}

}  // namespace

std::string cut_text(std::string_view text, std::size_t most) {
  constexpr std::string_view kEllipsis = "…";
  std::string valid = valid_utf8(text);
  if (valid.size() <= most) return valid;
  std::size_t end = most - kEllipsis.size();
  while ((static_cast<unsigned char>(valid[end]) & 0xC0U) == 0x80U) --end;
  return valid.substr(0, end).append(kEllipsis);
}

void keep_within_bounds(RunSummary& summary) {
  visit_lists(summary, [](std::string_view, auto& list, std::size_t most, std::int64_t& left_out) {
    if (list.size() <= most) return;
    left_out = std::min(left_out + static_cast<std::int64_t>(list.size() - most), kLargestNumber);
    list.resize(most);
    list.shrink_to_fit();
  });
  visit_texts(summary, [](std::string& text) {
    if (text.size() > kLongestText) text = cut_text(text, kLongestText);
  });
}

std::string to_stored_summary(const RunSummary& summary) {
  JsonWriter out;
  write_stored_fields(out.begin_object().key(kFormatKey).integer(kSummaryFormat), summary);
  write_stored_fields(out.key("upload").begin_object(), summary.upload);
  out.end_object();
  visit_lists(summary, [&](std::string_view name, const auto& list, std::size_t, std::int64_t) {
    out.key(name).begin_array();
    for (const auto& part : list) {
      write_stored_fields(out.begin_object(), part);
      out.end_object();
    }
    out.end_array();
  });
  return out.end_object().take();
}

Result<RunSummary> parse_stored_summary(std::string_view stored) {
  TRY_ASSIGN(const Json json, parse_summary_json(stored));
  RunSummary summary;
  read_stored_fields(json, summary);
  if (summary.state == RunState::Unreadable) return invalid("its summary has no known state.");
  read_stored_fields(member(json, "upload"), summary.upload);
  visit_lists(summary,
              [&](std::string_view name, auto& list, std::size_t most, std::int64_t& left_out) {
                for (const Json& part : elements(member(json, name))) {
                  if (list.size() < most) {
                    read_stored_fields(part, list.emplace_back());
                  } else if (left_out < kLargestNumber) {
                    ++left_out;
                  }
                }
              });
  keep_within_bounds(summary);
  return summary;
}

Result<UploadProgress> upload_progress_in(std::string_view stored) {
  TRY_ASSIGN(const Json json, parse_summary_json(stored));
  UploadProgress upload;
  read_stored_fields(member(json, "upload"), upload);
  return upload;
}

}  // namespace rayscope
