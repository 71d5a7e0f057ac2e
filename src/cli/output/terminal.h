#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace rayscope {

// Shows control and direction-changing characters as escapes, so that text stays text.
std::string printable(std::string_view text, bool keep_newlines = false);

// The same for JSON text, with escapes that keep its meaning.
std::string escape_for_json(std::string_view json);

// In terminal cells: East Asian characters take two, combining marks none.
std::size_t display_width(std::string_view text);
std::string cut_to_width(std::string_view text, std::size_t width);

// COLUMNS, else the width of the terminal on stdout. Nothing when the output is piped.
std::optional<std::size_t> terminal_width();
bool stdout_is_terminal();

// Ends the process if stdout cannot take the bytes.
void print_out(std::string_view text);
// A stream's bytes: whole when piped, and without control characters at a terminal.
Status print_bytes(std::string_view bytes);
// Holds `text` back until something else is printed.
void print_before_next(std::string text);
// One line on stderr.
void print_note(std::string_view label, std::string_view message);

}  // namespace rayscope
