#pragma once

#include <cstddef>
#include <string_view>

// Where to cut a log's bytes, so that lines and characters stay whole.
//
// A progress bar is one line of many updates, each of which ends in a carriage return. A cut may
// fall between two updates. Those that are drawn over take no room on a screen, so they do not
// count towards `room`.

namespace rayscope {

// The first position from `at` on that is not inside a UTF-8 character.
std::size_t next_character(std::string_view bytes, std::size_t at);

// The length of the first line or update, or npos if it does not end in `bytes`.
std::size_t first_line_length(std::string_view bytes);

struct LogCut {
  std::size_t length = 0;
  std::size_t drawn_over = 0;  // how many of those bytes
};

// These take whole lines from one end of `bytes`, or part of a line if no whole one fits. `is_cut`
// says that the other end may be inside a line.
LogCut leading_lines(std::string_view bytes, std::size_t room, bool is_cut);
LogCut trailing_lines(std::string_view bytes, std::size_t room, bool is_cut);

}  // namespace rayscope
