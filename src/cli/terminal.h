#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace rayscope {

// Shows control and direction-changing characters as escapes, so that text stays text.
std::string printable(std::string_view text, bool keep_newlines = false);

// In terminal cells: East Asian characters take two, combining marks none.
std::size_t display_width(std::string_view text);
std::string cut_to_width(std::string_view text, std::size_t width);

// COLUMNS, else the width of the terminal on stdout. Nothing when the output is piped.
std::optional<std::size_t> terminal_width();
bool stdout_is_terminal();

// Ends the process if stdout cannot take the bytes.
void print_out(std::string_view text);
// One line on stderr.
void print_note(std::string_view label, std::string_view message);

}  // namespace rayscope
