#include "cloudwatch/config/json_file.h"

#include <boost/json/parse.hpp>
#include <boost/json/stream_parser.hpp>

#include "base/text.h"

namespace rayscope::cloudwatch {
namespace {

constexpr std::size_t kMaxWarnings = 50;
constexpr std::size_t kMaxShownKey = 80;

// From the root to a value: ".key" or "[index]" for each level.
using Steps = std::vector<std::string>;

bool find_steps(const Json& from, const Json* target, Steps& steps) {
  if (&from == target) return true;
  for (const auto& entry : members(from)) {
    steps.push_back("." + std::string(entry.key()));
    if (find_steps(entry.value(), target, steps)) return true;
    steps.pop_back();
  }
  for (std::size_t index = 0; index < elements(from).size(); ++index) {
    steps.push_back(fmt::format("[{}]", index));
    if (find_steps(elements(from)[index], target, steps)) return true;
    steps.pop_back();
  }
  return false;
}

// Boost.JSON keeps no positions, so the text, which is valid, is walked again.
int line_of(std::string_view text, const Steps& target) {
  Steps steps;
  std::vector<int> indexes;  // -1 in an object
  bool wants_key = false;
  int line = 1;
  int found = 1;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    const std::size_t start = at;
    if (c == '"') {
      for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
    }
    if (c == '\n') {
      ++line;
    } else if (c == '}' || c == ']') {
      steps.pop_back();
      indexes.pop_back();
      wants_key = false;
    } else if (c == ',') {
      wants_key = indexes.back() < 0;
      if (!wants_key) steps.back() = fmt::format("[{}]", ++indexes.back());
    } else if (c == '"' && wants_key) {
      steps.back() = "." + std::string(text.substr(start + 1, at - start - 1));
      wants_key = false;
    } else if (c > ' ' && c != ':') {
      if (steps == target) found = line;
      if (c != '{' && c != '[') continue;
      wants_key = c == '{';
      steps.emplace_back(wants_key ? "" : "[0]");
      indexes.push_back(wants_key ? -1 : 0);
    }
  }
  return found;
}

std::string cause_of(const boost::json::error_code& error, std::string_view before,
                     std::string_view rest) {
  if (error == boost::json::error::too_deep) {
    return fmt::format("it is nested more than {} levels deep", kMaxConfigDepth);
  }
  if (trim(before).ends_with(',') && (rest.starts_with('}') || rest.starts_with(']'))) {
    return fmt::format("JSON allows no comma before this {}", rest.front());
  }
  if (rest.starts_with('/') || rest.starts_with('#')) return "JSON allows no comments";
  if (valid_utf8(rest) != rest) return "it is not UTF-8. Save the file as UTF-8";
  if (trim(rest).empty()) return "a quote is not closed on this line";
  return fmt::format("{} at {}. Look for a missing comma, bracket or straight double quote",
                     error.message(), quote(trim(rest)));
}

}  // namespace

void fill_in(Json& value, const Placeholders& placeholders) {
  if (value.is_object()) {
    for (auto& entry : value.get_object()) fill_in(entry.value(), placeholders);
  } else if (value.is_array()) {
    for (Json& element : value.get_array()) fill_in(element, placeholders);
  } else if (value.is_string()) {
    std::string text(text_of(value));
    for (const auto& [from, to] : placeholders) text = replace_all(text, from, to);
    value = text;
  }
}

Result<Json> parse_config_json(const ConfigText& file) {
  if (file.bytes.size() > kMaxConfigBytes) {
    return invalid("{} is larger than {} bytes", file.name, kMaxConfigBytes);
  }
  const std::string text = decode_saved_text(file.bytes);
  if (trim(text).empty()) return invalid("{}:1: the file is empty.", file.name);
  boost::json::parse_options options;
  options.max_depth = kMaxConfigDepth;
  boost::json::stream_parser parser({}, options);
  boost::json::error_code error;
  int line = 0;
  for (std::size_t start = 0; start < text.size(); ++line) {
    const std::size_t end = std::min(text.find('\n', start), text.size() - 1) + 1;
    const std::size_t stop =
        std::min(end, start + parser.write(text.data() + start, end - start, error));
    if (error) {
      return invalid("{}:{}: not valid JSON: {}.", file.name, line + 1,
                     cause_of(error, text.substr(0, stop), text.substr(stop, end - stop)));
    }
    start = end;
  }
  parser.finish(error);
  if (error) return invalid("{}:{}: not valid JSON: it ends with a bracket open.", file.name, line);
  return {parser.release()};
}

JsonFile::JsonFile(const ConfigText& file, const Placeholders& placeholders) : name_(file.name) {
  auto parsed = parse_config_json(file);
  if (!parsed) {
    status_ = parsed.error();
    return;
  }
  text_ = decode_saved_text(file.bytes);
  root_ = *std::move(parsed);
  fill_in(root_, placeholders);
}

void JsonFile::warn_of_unread_keys(const Json& value) {
  for (const Json& element : elements(value)) warn_of_unread_keys(element);
  for (const auto& entry : members(value)) {
    if (read_.contains(&entry.value())) {
      warn_of_unread_keys(entry.value());
    } else {
      Setting(*this, &entry.value()).warn("is not supported, and has no effect");
    }
  }
}

std::string JsonFile::place_of(const Json* value) const {
  Steps steps;
  find_steps(root_, value, steps);
  std::string path;
  for (const std::string& step : steps) path += valid_utf8(step.substr(0, kMaxShownKey));
  return fmt::format("{}:{}: {}", name_, line_of(text_, steps),
                     path.empty() ? "the file" : path.substr(path.starts_with('.') ? 1 : 0));
}

const Json& Setting::json() const {
  static const Json kNull;
  return value_ != nullptr ? *value_ : kNull;
}

bool Setting::expect(bool is_right_kind, std::string_view kind) const {
  if (!is_right_kind && value_ != nullptr && file_->status_) {
    reject(fmt::format("must be {}, not {}", kind, quote(to_json(*value_))));
  }
  return is_right_kind;
}

Setting Setting::operator[](std::string_view key) const {
  expect(json().is_object(), "an object in { }");
  const Json* found = members(json()).if_contains(key);
  file_->read_.insert(found);
  return {*file_, found};
}

Setting Setting::required(std::string_view key) const {
  const Setting found = (*this)[key];
  if (!found) reject(fmt::format("lacks \"{}\"", key));
  return found;
}

std::vector<Setting> Setting::items() const {
  expect(json().is_array(), "a list in [ ]");
  std::vector<Setting> items;
  if (elements(json()).size() > kMaxListItems) {
    reject(fmt::format("has more than {} items", kMaxListItems));
    return items;
  }
  for (const Json& element : elements(json())) items.emplace_back(*file_, &element);
  return items;
}

std::vector<std::pair<std::string, Setting>> Setting::entries() const {
  expect(json().is_object(), "an object in { }");
  std::vector<std::pair<std::string, Setting>> entries;
  for (const auto& entry : members(json())) entries.emplace_back(entry.key(), (*this)[entry.key()]);
  return entries;
}

std::string Setting::text(std::string_view fallback) const {
  return std::string(expect(json().is_string(), "text in quotes") ? text_of(json()) : fallback);
}

std::vector<std::string> Setting::texts() const {
  std::vector<std::string> texts;
  for (const Setting& item : items()) texts.push_back(item.text());
  return texts;
}

std::int64_t Setting::integer(std::int64_t fallback, std::int64_t least, std::int64_t most) const {
  const auto whole = integer_of(json());
  const bool fits = whole && number_of(json()) == *whole && *whole >= least && *whole <= most;
  return expect(fits, fmt::format("a whole number from {} to {}", least, most)) ? *whole : fallback;
}

bool Setting::flag(bool fallback) const {
  return expect(json().is_bool(), "true or false") ? json().get_bool() : fallback;
}

void Setting::reject(std::string_view complaint) const {
  if (value_ == nullptr || !file_->status_) return;
  file_->status_ = invalid("{} {}{}", file_->place_of(value_), complaint,
                           complaint.ends_with('.') || complaint.ends_with('?') ? "" : ".");
}

void Setting::warn(std::string_view complaint) const {
  std::vector<std::string>& warnings = file_->warnings_;
  if (value_ == nullptr || warnings.size() > kMaxWarnings) return;
  warnings.push_back(warnings.size() == kMaxWarnings
                         ? fmt::format("{} has more warnings than these.", file_->name_)
                         : fmt::format("{} {}.", file_->place_of(value_), complaint));
}

}  // namespace rayscope::cloudwatch
