#pragma once

#include <boost/json/object.hpp>

#include "base/json.h"

// Makes an answer of the API small enough for a model's context.
namespace rayscope::mcp {

inline constexpr std::size_t kSmallestBudget = 4000;

// Leaves out the fields that are null or empty, and writes times as dates. An empty list at the top
// stays, as it is the answer "none".
boost::json::object without_noise(const boost::json::object& answer);

// Shortens the longest texts and lists until the answer's JSON has at most `budget` bytes. Each cut
// is marked where it is, and the field `cut` then ends in `advice`. The numbers at the top stay,
// and warnings have a part of the budget to themselves.
Result<boost::json::object> within_budget(const boost::json::object& answer, std::size_t budget,
                                          std::string_view advice);

// Keeps `most` bytes from the two ends of a longer text, and says between them how many are gone.
std::string cut_in_the_middle(std::string_view text, std::size_t most);

}  // namespace rayscope::mcp
