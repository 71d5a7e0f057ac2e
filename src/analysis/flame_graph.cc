#include "analysis/flame_graph.h"

#include <algorithm>

#include "base/format.h"
#include "base/markup.h"
#include "base/text.h"
#include "base/units.h"

namespace rayscope {
namespace {

constexpr double kImageWidth = 1200;
constexpr double kNarrowestBox = 0.2;
constexpr double kLetterWidth = 7.3;
constexpr std::size_t kRowHeight = 18;
constexpr std::size_t kTitleHeight = 30;

// XML allows no control characters, not even as references.
std::string xml_text(std::string_view text) {
  return escape_characters(escape_markup(text), [](char32_t c) {
    return c < 0x20 || c == 0xfffe || c == 0xffff ? "?" : "";
  });
}

}  // namespace

// Neighbouring stacks share a box for as deep as they agree, which their sorted order makes easy.
std::vector<FlameBox> FlameGraph::boxes() const {
  std::vector<FlameBox> boxes;
  std::vector<std::size_t> open;  // the index of the box at each depth
  double at_ms = 0;
  for (const auto& [frames, milliseconds] : stacks_) {
    std::size_t shared = 0;
    while (shared < std::min(open.size(), frames.size()) &&
           *boxes[open[shared]].name == frames[shared])
      ++shared;
    open.resize(shared);
    for (std::size_t depth = shared; depth < frames.size(); ++depth) {
      open.push_back(boxes.size());
      boxes.push_back({&frames[depth], depth, at_ms, at_ms});
    }
    at_ms += milliseconds;
    for (const std::size_t index : open) boxes[index].end_ms = at_ms;
  }
  return boxes;
}

void keep_widest_boxes(std::vector<FlameBox>& boxes, std::size_t limit) {
  if (boxes.size() <= limit) return;
  const auto width = [](const FlameBox& box) { return box.end_ms - box.start_ms; };
  std::vector<double> widths;
  std::ranges::transform(boxes, std::back_inserter(widths), width);
  const auto too_narrow = widths.begin() + static_cast<std::ptrdiff_t>(limit);
  std::ranges::nth_element(widths, too_narrow, std::greater());
  std::erase_if(boxes, [&](const FlameBox& box) { return width(box) <= *too_narrow; });
}

void FlameGraph::add(const std::string& label, const std::vector<ProfileSample>& samples) {
  for (const ProfileSample& sample : samples) {
    std::vector<std::string> frames = {label};
    frames.insert(frames.end(), sample.frames.begin(), sample.frames.end());
    if (sample.milliseconds > 0) stacks_[frames] += sample.milliseconds;
  }
}

std::string FlameGraph::to_speedscope(std::string_view title) const {
  std::map<std::string_view, std::int64_t> indexes;
  std::vector<std::string_view> names;
  double total_ms = 0;
  JsonWriter out;
  out.begin_object().key("$schema").text("https://www.speedscope.app/file-format-schema.json");
  out.key("name")
      .text(title)
      .key("exporter")
      .text("rayscope")
      .key("profiles")
      .begin_array()
      .begin_object();
  out.key("type")
      .text("sampled")
      .key("name")
      .text(title)
      .key("unit")
      .text("milliseconds")
      .key("samples")
      .begin_array();
  for (const auto& [frames, milliseconds] : stacks_) {
    out.begin_array();
    for (const std::string& frame : frames) {
      const auto [entry, is_new] = indexes.try_emplace(frame, std::ssize(names));
      if (is_new) names.push_back(frame);
      out.integer(entry->second);
    }
    out.end_array();
    total_ms += milliseconds;
  }
  out.end_array().key("weights").begin_array();
  for (const auto& [frames, milliseconds] : stacks_) out.number(milliseconds);
  out.end_array()
      .key("startValue")
      .integer(0)
      .key("endValue")
      .number(total_ms)
      .end_object()
      .end_array();
  out.key("shared").begin_object().key("frames").begin_array();
  for (const std::string_view name : names) out.begin_object().key("name").text(name).end_object();
  return out.end_array().end_object().end_object().take();
}

std::string FlameGraph::to_svg(std::string_view title) const {
  const std::vector<FlameBox> boxes = this->boxes();
  const double total_ms = boxes.empty() ? 0 : boxes.back().end_ms;
  std::size_t rows = 0;
  std::string shapes;
  for (const FlameBox& box : boxes) {
    const double share = (box.end_ms - box.start_ms) / total_ms;
    const double width = share * kImageWidth;
    if (width < kNarrowestBox) continue;
    rows = std::max(rows, box.depth + 1);
    const std::string name = xml_text(*box.name);
    // A nested image clips the name to its box.
    shapes += fmt::format(
        R"svg(<svg x="{:.2f}" y="{}" width="{:.2f}" height="{}"><title>{}: {}, {:.1f}%</title>)svg"
        R"svg(<rect width="100%" height="100%" fill="hsl({},80%,68%)" stroke="#fff"/>{}</svg>)svg"
        "\n",
        box.start_ms / total_ms * kImageWidth, kTitleHeight + box.depth * kRowHeight, width,
        kRowHeight, name, format_duration(box.end_ms - box.start_ms), 100 * share,
        stable_hash(*box.name) % 50,
        width > 3 * kLetterWidth ? fmt::format(R"(<text x="3" y="13">{}</text>)", name) : "");
  }
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {} {}" font-family="monospace" font-size="12">)"
      "\n"
      R"(<rect width="100%" height="100%" fill="#fff"/><text x="3" y="19" font-size="14">{}</text>)"
      "\n{}</svg>\n",
      kImageWidth, kTitleHeight + rows * kRowHeight, xml_text(title), shapes);
}

}  // namespace rayscope
