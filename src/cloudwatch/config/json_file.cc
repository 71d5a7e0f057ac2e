#include "cloudwatch/config/json_file.h"

#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/stream_parser.hpp>

#include "base/text.h"

namespace rayscope::cloudwatch {
namespace {

constexpr std::size_t kMaxWarnings = 50;
constexpr std::size_t kMaxShownKey = 80;

// The path from the root to a value, as ".key" or "[index]" for each level.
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

// A handler for Boost.JSON's event parser that notes the line on which one value starts.
struct LineFinder {
  using Text = boost::json::string_view;
  // NOLINTBEGIN(readability-identifier-naming): Boost.JSON chooses these names.
  static constexpr std::size_t max_object_size = kMaxConfigBytes;
  static constexpr std::size_t max_array_size = kMaxConfigBytes;
  static constexpr std::size_t max_key_size = kMaxConfigBytes;
  static constexpr std::size_t max_string_size = kMaxConfigBytes;
  // NOLINTEND(readability-identifier-naming)

  bool on_object_begin(auto&&...) { return enter(-1); }
  bool on_array_begin(auto&&...) { return enter(0); }
  bool on_object_end(auto&&...) { return leave(); }
  bool on_array_end(auto&&...) { return leave(); }
  bool on_string(Text, auto&&...) { return note_value(); }
  bool on_int64(auto, Text, auto&&) { return note_value(); }
  bool on_uint64(auto, Text, auto&&) { return note_value(); }
  bool on_double(auto, Text, auto&&) { return note_value(); }
  bool on_bool(auto&&...) { return note_value(); }
  bool on_null(auto&&...) { return note_value(); }
  bool on_document_begin(auto&&...) { return true; }
  bool on_document_end(auto&&...) { return true; }
  bool on_string_part(Text, auto&&...) { return true; }
  bool on_number_part(Text, auto&&...) { return true; }
  bool on_comment_part(Text, auto&&...) { return true; }
  bool on_comment(Text, auto&&...) { return true; }
  bool on_key(Text part, auto&&... rest) { return on_key_part(part, rest...); }
  bool on_key_part(Text part, std::size_t size_so_far, auto&&) {
    if (size_so_far == part.size()) steps.back() = ".";
    steps.back().append(part.data(), part.size());
    return true;
  }

  bool note_value() {
    if (!next_indexes.empty() && next_indexes.back() >= 0) {
      steps.back() = fmt::format("[{}]", next_indexes.back()++);
    }
    if (steps == target) found_line = line;
    return true;
  }
  bool enter(int first_index) {
    note_value();
    steps.emplace_back();
    next_indexes.push_back(first_index);
    return true;
  }
  bool leave() {
    steps.pop_back();
    next_indexes.pop_back();
    return true;
  }

  Steps target;
  Steps steps;
  std::vector<int> next_indexes;  // -1 for an object
  int line = 0;
  int found_line = 1;
};

// Parsed values keep no positions, so the text, which is valid, is parsed again line by line.
int line_of(std::string_view text, const Steps& target) {
  boost::json::parse_options options;
  options.max_depth = kMaxConfigDepth;
  boost::json::basic_parser<LineFinder> parser(options, LineFinder{target});
  boost::json::error_code error;
  for (const std::string_view line : split(text, '\n')) {
    ++parser.handler().line;
    // The line break ends a number that comes last on the line.
    for (const std::string_view piece : {line, std::string_view("\n")}) {
      if (!parser.done()) parser.write_some(true, piece.data(), piece.size(), error);
    }
  }
  return parser.handler().found_line;
}

// Explains a syntax error, given the text before it and the rest of its line.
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

void Setting::reject(std::string_view problem) const {
  if (value_ == nullptr || !file_->status_) return;
  file_->status_ = invalid("{} {}{}", file_->place_of(value_), problem,
                           problem.ends_with('.') || problem.ends_with('?') ? "" : ".");
}

void Setting::warn(std::string_view problem) const {
  std::vector<std::string>& warnings = file_->warnings_;
  if (value_ == nullptr || warnings.size() > kMaxWarnings) return;
  warnings.push_back(warnings.size() == kMaxWarnings
                         ? fmt::format("{} has more warnings than these.", file_->name_)
                         : fmt::format("{} {}.", file_->place_of(value_), problem));
}

}  // namespace rayscope::cloudwatch
