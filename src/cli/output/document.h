#pragma once

#include <functional>

#include "base/json.h"
#include "cli/output/table.h"

namespace rayscope {

// Builds a text for a terminal, or Markdown. What it is given stays text in both.
class Document {
 public:
  explicit Document(bool as_markdown) : markdown_(as_markdown) {}

  std::string take() { return std::move(text_); }

  void heading(std::string_view title, int level);
  // Left out if the value is empty.
  void item(std::string_view label, std::string_view value);
  void bullet(std::string_view words);
  // `lines` is an array of texts, which are shown as they are.
  void block(const Json& lines);
  void table(const Table& table);

 private:
  std::string escaped(std::string_view words) const;

  bool markdown_;
  std::string text_;
};

// Returns what prints an answer in this format: text, markdown, json or yaml. `write` makes the
// first two, and is told whether Markdown is wanted.
Result<std::function<std::string(const Json&)>> renderer(std::string_view format,
                                                         std::string (*write)(const Json&, bool));

}  // namespace rayscope
