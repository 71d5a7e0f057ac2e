#include "cli/output/formats.h"

#include <re2/re2.h>
#include <yaml-cpp/emitter.h>

#include "base/rapidjson.h"
#include "base/text.h"
#include "cli/output/terminal.h"

namespace rayscope {
namespace {

bool headers_are_left_out = false;

struct IndentingWriter : rapidjson::PrettyWriter<rapidjson::StringBuffer> {
  using PrettyWriter::PrettyWriter;
  // RapidJSON 1.1 would put the number in quotes.
  bool RawNumber(const char* text, std::size_t size, bool) {  // NOLINT(*-identifier-naming)
    return RawValue(text, size, rapidjson::kNumberType);
  }
};

// Whether every YAML reader takes `text` for a string if it has no quotes. Hex ids such as 01000000
// or 1e10 would be read as numbers.
bool is_plain_yaml(std::string_view text) {
  static const RE2 kPlain(R"([A-Za-z_/][\w./-]*( [\w./-]+)*)");
  static const RE2 kWord("(?i)y|n|yes|no|on|off|true|false|null|e[0-9]+");
  const re2::StringPiece piece(text.data(), text.size());
  return RE2::FullMatch(piece, kPlain) && !RE2::FullMatch(piece, kWord);
}

// Whether `text` survives unchanged as a literal block, which is how a traceback reads best.
bool suits_block(std::string_view text) {
  return text.ends_with('\n') && !text.ends_with("\n\n") && text.find_first_of(" \t\n") != 0 &&
         printable(text, true) == text && text.find("\xEF\xBF") == std::string_view::npos &&
         text.find("\xEF\xBB\xBF") == std::string_view::npos;
}

void emit_text(YAML::Emitter& out, std::string_view text, bool is_key) {
  if (is_plain_yaml(text)) {
    out << std::string(text);
  } else if (!is_key && suits_block(text)) {
    out << YAML::Literal << std::string(text.substr(0, text.size() - 1));
  } else {
    out.SetOutputCharset(printable(text, true) == text ? YAML::EmitNonAscii : YAML::EscapeNonAscii);
    out << YAML::DoubleQuoted << std::string(text);
  }
}

void emit(YAML::Emitter& out, const Json& value) {
  if (value.is_object()) {
    out << (members(value).empty() ? YAML::Flow : YAML::Block) << YAML::BeginMap;
    for (const auto& entry : members(value)) {
      emit_text(out << YAML::Key, entry.key(), true);
      emit(out << YAML::Value, entry.value());
    }
    out << YAML::EndMap;
  } else if (value.is_array()) {
    const bool is_of_numbers = std::ranges::all_of(
        elements(value), [](const Json& one) { return one.is_number() || one.is_null(); });
    out << (is_of_numbers ? YAML::Flow : YAML::Block) << YAML::BeginSeq;
    for (const Json& element : elements(value)) emit(out, element);
    out << YAML::EndSeq;
  } else if (value.is_string()) {
    emit_text(out, text_of(value), false);
  } else if (value.is_null()) {
    out << YAML::LowerNull << YAML::Null;
  } else {
    std::string number = to_json(value);
    // YAML 1.1 reads 1e+20 as text.
    if (value.is_double() && number.find('.') == std::string::npos)
      number.insert(std::min(number.find('e'), number.size()), ".0");
    out << number;
  }
}

std::string csv_cell(const Json& value) {
  if (value.is_null()) return "";
  if (value.is_number() || value.is_bool()) return to_json(value);
  std::string text = value.is_string() ? printable(text_of(value), true) : json_line(value);
  const std::size_t first = text.find_first_not_of(" \n");
  if (first != std::string::npos &&
      std::string_view("=+-@\t").find(text[first]) != std::string_view::npos)
    text.insert(0, "'");
  if (text.find_first_of(",;\"\n\t") == std::string::npos) return text;
  return fmt::format("\"{}\"", replace_all(text, "\"", "\"\""));
}

}  // namespace

Result<Format> parse_format(std::string_view text, Format fallback) {
  const std::string name = to_lower(text);
  if (name.empty() || name == "default") return fallback;
  const auto* found = std::ranges::find(kFormatNames, name);
  if (found != kFormatNames.end()) return static_cast<Format>(found - kFormatNames.begin());
  return invalid("{} is not a format. {}", quote(text), suggest(name, kFormatNames));
}

std::string json_line(const Json& value) {
  return escape_for_json(to_json(value));
}

std::string pretty_json(const Json& value) {
  const std::string compact = to_json(value);
  rapidjson::StringStream input(compact.c_str());
  rapidjson::StringBuffer output;
  IndentingWriter writer(output);
  writer.SetIndent(' ', 2);
  rapidjson::Reader().Parse<rapidjson::kParseNumbersAsStringsFlag>(input, writer);
  return escape_for_json({output.GetString(), output.GetSize()});
}

std::string to_yaml(const Json& value) {
  YAML::Emitter out;
  emit(out, value);
  return std::string(out.c_str(), out.size()) + "\n";
}

void leave_out_headers() {
  headers_are_left_out = true;
}

bool has_headers() {
  return !headers_are_left_out;
}

std::string csv_header(const boost::json::array& names) {
  return has_headers() ? csv_line(names) : "";
}

std::string csv_line(const boost::json::array& cells) {
  std::vector<std::string> texts;
  for (const Json& cell : cells) texts.push_back(csv_cell(cell));
  if (texts.size() == 1 && texts[0].empty()) return "\"\"\n";  // readers skip a blank line
  return join(texts, ",") + "\n";
}

std::string document_in(Format format, const Json& value) {
  return format == Format::Yaml ? to_yaml(value) : pretty_json(value) + "\n";
}

std::string objects_in(Format format, const boost::json::array& objects,
                       const std::vector<std::string>& keys) {
  if (format == Format::Json || format == Format::Yaml) return document_in(format, objects);
  std::string text =
      format == Format::Csv ? csv_header(boost::json::array(keys.begin(), keys.end())) : "";
  for (const Json& object : objects) {
    boost::json::array cells;
    for (const std::string& key : keys) cells.push_back(member(object, key));
    text += format == Format::Csv ? csv_line(cells) : json_line(object) + "\n";
  }
  return text;
}

}  // namespace rayscope
