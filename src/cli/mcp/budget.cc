#include "cli/mcp/budget.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "base/units.h"

namespace rayscope::mcp {
namespace {

// What qualifies an answer. It is cut only if it outgrows its own share of the budget.
constexpr std::array<std::string_view, 4> kCaveats = {"warnings", "lost", "unchecked", "columns"};
constexpr std::size_t kCaveatShare = 6;
constexpr std::int64_t kAgeWorthGivingMs = 5000;

bool is_blank(const Json& value) {
  return value.is_null() || value == "" || (value.is_array() && elements(value).empty()) ||
         (value.is_object() && members(value).empty());
}

// No duration is as long as the 31 years at which this range begins.
std::optional<std::int64_t> time_in(std::string_view key, const Json& value) {
  const double ms = number_of(value).value_or(0);
  const bool is_time = (key.ends_with("_ms") || key.ends_with("_time") || key == "timestamp") &&
                       ms >= 1e12 && ms < 1e13;
  return is_time ? std::optional(static_cast<std::int64_t>(ms)) : std::nullopt;
}

Json tidied(std::string_view key, const Json& value) {
  if (const auto time = time_in(key, value)) return Json(with_local_zone(format_local_time(*time)));
  if (value.is_array()) {
    boost::json::array items;
    for (const Json& item : elements(value)) items.push_back(tidied("", item));
    return items;
  }
  if (!value.is_object()) return value;
  boost::json::object fields;
  for (const auto& field : members(value)) {
    if (Json kept = tidied(field.key(), field.value()); !is_blank(kept))
      fields[field.key()] = std::move(kept);
  }
  return fields;
}

std::size_t start_of_character(std::string_view text, std::size_t at) {
  while (at > 0 && at < text.size() && (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80U)
    --at;
  return at;
}

std::string left_out(std::size_t count) {
  return fmt::format("[… {} more cut …]", count);
}

// One number, the scale, bounds lists, texts and nesting together. A few long texts thus keep much
// of their length, and many rows share the room.
class Shrinker {
 public:
  explicit Shrinker(std::size_t scale) : scale_(scale) {}

  Json shrunk(const Json& value, std::size_t depth = 0) const {
    constexpr std::size_t kLeastDepth = 4;
    if (value.is_string()) return Json(text(text_of(value)));
    if (!value.is_structured()) return value;
    if (depth > kLeastDepth + 2 * scale_) return Json("[… cut …]");
    if (value.is_array()) return list(elements(value), depth);
    return object(members(value), depth);
  }

 private:
  std::string text(std::string_view whole) const {
    return cut_in_the_middle(whole, std::max<std::size_t>(200, 40 * scale_));
  }

  // Of lines, as in a traceback, the last matter as much as the first.
  boost::json::array list(const boost::json::array& all, std::size_t depth) const {
    const std::size_t gone = all.size() - std::min(all.size(), scale_);
    const bool are_lines = std::ranges::all_of(all, &Json::is_string);
    const std::size_t first_gone = are_lines ? (scale_ + 1) / 2 : scale_;
    boost::json::array kept;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (gone > 0 && i == first_gone) {
        kept.emplace_back(left_out(gone));
        i += gone - 1;
      } else {
        kept.push_back(all[i].is_array() ? row(elements(all[i]), depth + 1)
                                         : shrunk(all[i], depth + 1));
      }
    }
    return kept;
  }

  // A cell means nothing out of its place.
  Json row(const boost::json::array& cells, std::size_t depth) const {
    boost::json::array kept;
    for (const Json& cell : cells) kept.push_back(shrunk(cell, depth + 1));
    return kept;
  }

  // An object whose values are all of one kind is most likely keyed by data, and is cut like a
  // list. A record keeps its fields.
  boost::json::object object(const boost::json::object& all, std::size_t depth) const {
    const bool is_map = std::ranges::all_of(all, [&](const auto& field) {
      return field.value().kind() == all.begin()->value().kind();
    });
    const std::size_t most = std::max<std::size_t>(scale_, is_map && depth > 0 ? 16 : 64);
    boost::json::object kept;
    for (const auto& field : all | std::views::take(most))
      kept[text(field.key())] = shrunk(field.value(), depth + 1);
    if (kept.size() < all.size()) kept["…"] = left_out(all.size() - kept.size());
    return kept;
  }

  std::size_t scale_;
};

// The largest shrunk form that fits, or the smallest if none does.
Json shrunk_to(const Json& value, std::size_t room) {
  std::size_t fits = 0;
  for (std::size_t too_large = room; too_large - fits > 1;) {
    const std::size_t scale = fits + (too_large - fits) / 2;
    (to_json(Shrinker(scale).shrunk(value)).size() <= room ? fits : too_large) = scale;
  }
  return Shrinker(fits).shrunk(value);
}

}  // namespace

boost::json::object without_noise(const boost::json::object& answer) {
  boost::json::object kept;
  for (const auto& field : answer) {
    const std::string_view key = field.key();
    Json value = tidied(key, field.value());
    const bool is_none = value.is_array() && std::ranges::count(kCaveats, key) == 0;
    const bool is_usual = (key == "partial" && value == false) ||
                          (key == "age_ms" && integer_of(value).value_or(0) <= kAgeWorthGivingMs);
    if ((is_none || !is_blank(value)) && !is_usual) kept[key] = std::move(value);
  }
  return kept;
}

Result<boost::json::object> within_budget(const boost::json::object& answer, std::size_t budget,
                                          std::string_view advice) {
  if (to_json(answer).size() <= budget) return answer;
  boost::json::object content = answer;
  boost::json::object notes;
  for (const std::string_view key : kCaveats) {
    if (const Json* caveat = answer.if_contains(key)) {
      notes[key] = shrunk_to(*caveat, budget / kCaveatShare);
      content.erase(key);
    }
  }
  notes["cut"] = fmt::format("To fit {} bytes, parts were cut where marked. {}", budget, advice);
  const std::size_t room = budget - std::min(budget, to_json(notes).size());
  boost::json::object fitted = members(shrunk_to(content, room));
  for (auto& note : notes) fitted[note.key()] = std::move(note.value());
  if (to_json(fitted).size() <= budget) return fitted;
  return invalid("the answer cannot be cut to {} bytes. {}", budget, advice);
}

std::string cut_in_the_middle(std::string_view text, std::size_t most) {
  constexpr std::size_t kMarkBytes = 32;
  if (text.size() <= most + kMarkBytes) return std::string(text);
  const std::size_t head = start_of_character(text, most / 2);
  const std::size_t tail = start_of_character(text, text.size() - most / 2);
  return fmt::format("{}[… {} bytes cut …]{}", text.substr(0, head), tail - head,
                     text.substr(tail));
}

}  // namespace rayscope::mcp
