#include "cli/output/table.h"

#include <algorithm>
#include <numeric>

#include "cli/output/formats.h"
#include "cli/output/terminal.h"

namespace rayscope {
namespace {

constexpr std::size_t kGap = 2;
constexpr std::size_t kNarrowestText = 16;
// Without a terminal nothing is cut, but one long cell must not pad every row.
constexpr std::size_t kWidestPadding = 80;

using Widths = std::vector<std::size_t>;

std::size_t total(const Widths& widths) {
  return std::reduce(widths.begin(), widths.end()) + kGap * (widths.size() - 1);
}

Widths fit(const std::vector<TableColumn>& columns, Widths wanted, std::size_t width) {
  Widths widths;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    widths.push_back(columns[i].may_cut ? std::min(wanted[i], kNarrowestText) : wanted[i]);
  }
  while (widths.size() > 1 && total(widths) > width) widths.pop_back();
  widths[0] = std::min(widths[0], width);
  for (bool grew = true; grew;) {
    grew = false;
    for (std::size_t i = 0; i < widths.size() && total(widths) < width; ++i) {
      if (widths[i] >= wanted[i]) continue;
      ++widths[i];
      grew = true;
    }
  }
  return widths;
}

}  // namespace

std::string Table::render(std::optional<std::size_t> width) const {
  if (columns.empty()) return "";
  std::vector<std::vector<std::string>> lines;
  if (has_headers())
    std::ranges::transform(columns, std::back_inserter(lines.emplace_back()), &TableColumn::header);
  lines.insert(lines.end(), rows.begin(), rows.end());
  Widths widths(columns.size());
  for (auto& line : lines) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      line[i] = printable(line[i]);
      widths[i] =
          std::max(widths[i], std::min(display_width(line[i]), width.value_or(kWidestPadding)));
    }
  }
  if (width) widths = fit(columns, widths, *width);

  std::string text;
  for (const auto& line : lines) {
    std::string shown;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      const std::string cell = width ? cut_to_width(line[i], widths[i]) : line[i];
      const std::string padding(widths[i] - std::min(widths[i], display_width(cell)), ' ');
      shown +=
          (columns[i].right_aligned ? padding + cell : cell + padding) + std::string(kGap, ' ');
    }
    text.append(shown, 0, shown.find_last_not_of(' ') + 1).append("\n");
  }
  return text;
}

}  // namespace rayscope
