#include "cli/output/document.h"

#include "base/text.h"
#include "cli/output/formats.h"
#include "cli/output/terminal.h"

namespace rayscope {

void Document::heading(std::string_view title, int level) {
  text_ += fmt::format("{}{}{}\n{}", text_.empty() ? "" : "\n",
                       markdown_ ? std::string(level, '#') + " " : "", escaped(title),
                       markdown_ ? "\n" : "");
}

void Document::item(std::string_view label, std::string_view value) {
  if (value.empty()) return;
  text_ += markdown_ ? fmt::format("- **{}** {}\n", label, escaped(value))
                     : fmt::format("  {:<10}{}\n", label, escaped(value));
}

void Document::bullet(std::string_view words) {
  text_ += fmt::format("{} {}\n", markdown_ ? "-" : " ", escaped(words));
}

void Document::block(const Json& lines) {
  if (elements(lines).empty()) return;
  // In Markdown, indenting makes a code block. Unlike a fence, the text cannot close it.
  for (const Json& line : elements(lines))
    text_ += fmt::format("    {}\n", printable(text_of(line)));
  if (markdown_) text_ += "\n";
}

void Document::table(const Table& table) {
  if (!markdown_) {
    constexpr std::size_t kIndent = 2;
    std::optional<std::size_t> width = terminal_width();
    if (width > kIndent) *width -= kIndent;
    const std::string lines = table.render(width);
    for (const std::string_view line : split(lines, '\n')) {
      if (!line.empty()) text_ += fmt::format("{:{}}{}\n", "", kIndent, line);
    }
    return;
  }
  std::string rule;
  for (const TableColumn& column : table.columns) {
    text_ += fmt::format("| {} ", escaped(column.header));
    rule += column.right_aligned ? "|--:" : "|---";
  }
  text_ += fmt::format("|\n{}|\n", rule);
  for (const auto& row : table.rows) {
    for (const std::string& cell : row) text_ += fmt::format("| {} ", escaped(cell));
    text_ += "|\n";
  }
  text_ += "\n";
}

std::string Document::escaped(std::string_view words) const {
  std::string shown;
  for (const char c : printable(words)) {
    if (markdown_ && std::string_view("\\`*_[]<>|~#&@").find(c) != std::string_view::npos)
      shown += '\\';
    shown += c;
  }
  return shown;
}

Result<std::function<std::string(const Json&)>> renderer(std::string_view format,
                                                         std::string (*write)(const Json&, bool)) {
  constexpr std::array<std::string_view, 6> kNames = {"text", "markdown", "json",
                                                      "yaml", "table",    "md"};
  const std::string name = format.empty() ? "text" : to_lower(format);
  if (std::ranges::count(kNames, name) == 0)
    return invalid("{} is not a format here. {}", quote(name),
                   suggest(name, std::span(kNames).first(4)));
  return std::function([=](const Json& answer) {
    if (name == "json" || name == "yaml")
      return document_in(name == "json" ? Format::Json : Format::Yaml, answer);
    return write(answer, name.starts_with('m'));
  });
}

}  // namespace rayscope
