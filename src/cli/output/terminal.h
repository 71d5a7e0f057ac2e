#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace rayscope {

// Replaces control and direction-changing characters with escapes, so that a terminal cannot act
// on them. `keep_newlines` keeps tabs too.
std::string printable(std::string_view text, bool keep_newlines = false);

// Does the same for JSON text, with escapes that do not change its value.
std::string escape_for_json(std::string_view json);

// Widths are in terminal cells. East Asian characters take two, and combining marks none.
std::size_t display_width(std::string_view text);
std::string cut_to_width(std::string_view text, std::size_t width);

// Returns $COLUMNS if it is set, or else the width of the terminal, or nothing if stdout is piped.
std::optional<std::size_t> terminal_width();
std::size_t terminal_height();  // 0 if stdout is piped
bool stdout_is_terminal();

// Ends the process if stdout cannot take the bytes.
void print_out(std::string_view text);
// Prints a piece of a stream: unchanged to a pipe, and with control characters escaped to a
// terminal.
Status print_bytes(std::string_view bytes);
// Holds `text` back until something else is printed.
void print_before_next(std::string text);
// Prints "label: message" as one line on stderr.
void print_note(std::string_view label, std::string_view message);

}  // namespace rayscope
