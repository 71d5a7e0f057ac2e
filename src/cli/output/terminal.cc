#include "cli/output/terminal.h"

#include <re2/re2.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utf8.h>
#include <utf8proc.h>

#include <cstdio>
#include <tuple>
#include <utility>

#include "base/system.h"
#include "base/text.h"

namespace rayscope {
namespace {

bool is_control(char32_t c) {
  return c < 0x20 || (c >= 0x7F && c < 0xA0);
}

// Line and paragraph separators, and the marks that change the direction of text.
bool changes_layout(char32_t c) {
  return (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

std::string unicode_escape(char32_t c) {
  return fmt::format("\\u{:04x}", std::uint32_t{c});
}

std::string text_before_next_output;

}  // namespace

std::string escape_for_json(std::string_view json) {
  return escape_characters(json, [](char32_t c) {
    return (c >= 0x7F && is_control(c)) || changes_layout(c) ? unicode_escape(c) : "";
  });
}

std::string printable(std::string_view text, bool keep_newlines) {
  return escape_characters(text, [&](char32_t c) -> std::string {
    if (c == '\n') return keep_newlines ? "" : "\\n";
    if (c == '\t') return keep_newlines ? "" : "\\t";
    if (is_control(c)) return fmt::format("\\x{:02x}", std::uint32_t{c});
    return changes_layout(c) ? unicode_escape(c) : "";
  });
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  for (const char32_t c : utf8::utf8to32(valid_utf8(text))) width += utf8proc_charwidth(c);
  return width;
}

std::string cut_to_width(std::string_view text, std::size_t width) {
  if (display_width(text) <= width) return std::string(text);
  std::string kept;
  std::size_t used = 0;
  for (const char32_t c : utf8::utf8to32(valid_utf8(text))) {
    used += utf8proc_charwidth(c);
    if (used >= width) break;
    utf8::append(c, kept);
  }
  return kept + "…";
}

std::optional<std::size_t> terminal_width() {
  if (const auto columns = parse_int(env("COLUMNS").value_or("")); columns && *columns > 0) {
    return *columns;
  }
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) return size.ws_col;
  return std::nullopt;
}

std::size_t terminal_height() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_row : 0;
}

bool stdout_is_terminal() {
  return isatty(STDOUT_FILENO) == 1;
}

Status print_bytes(std::string_view bytes) {
  static const bool kToTerminal = stdout_is_terminal();
  if (!kToTerminal) {
    print_out(bytes);
    return {};
  }
  // Colour codes in logs are dropped, because they would be shown as escapes.
  static const RE2 kColourOrReturn("\x1b\\[[0-9;]*m|\r(\n)");
  static std::string carried;
  std::string text = whole_characters(carried, bytes);
  RE2::GlobalReplace(&text, kColourOrReturn, "\\1");
  // A carriage return can only redraw its own line, which is how a progress bar is meant to show.
  std::vector<std::string> updates;
  for (const std::string_view update : split(text, '\r'))
    updates.push_back(printable(update, true));
  print_out(join(updates, "\r"));
  return {};
}

void print_before_next(std::string text) {
  text_before_next_output = std::move(text);
}

void print_out(std::string_view text) {
  if (!text_before_next_output.empty()) print_out(std::exchange(text_before_next_output, ""));
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return;
  }
  print_note("error", "cannot write the output: " + errno_text());
  _exit(1);
}

void print_note(std::string_view label, std::string_view message) {
  if (!text_before_next_output.empty()) print_out("");
  std::ignore = std::fputs(fmt::format("{}: {}\n", label, printable(message)).c_str(), stderr);
}

}  // namespace rayscope
