#include "cli/output/terminal.h"

#include <re2/re2.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdio>
#include <tuple>
#include <utility>

#include "base/system.h"
#include "base/text.h"

namespace rayscope {
namespace {

struct Character {
  std::string_view bytes;
  utf8proc_int32_t codepoint = 0xFFFD;
};

Character take_character(std::string_view& text) {
  Character character;
  const auto length =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                       static_cast<utf8proc_ssize_t>(text.size()), &character.codepoint);
  character.bytes = text.substr(0, length > 0 ? length : 1);
  text.remove_prefix(character.bytes.size());
  return length > 0 ? character : Character{"\xEF\xBF\xBD"};
}

bool changes_layout(utf8proc_int32_t c) {
  return (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

std::string held_back;

}  // namespace

std::string escape_for_json(std::string_view json) {
  if (std::ranges::all_of(json, [](char c) { return c >= ' ' && c <= '~'; }))
    return std::string(json);
  std::string shown;
  while (!json.empty()) {
    const auto [bytes, c] = take_character(json);
    shown += (c >= 0x7F && c < 0xA0) || changes_layout(c) ? fmt::format("\\u{:04x}", c) : bytes;
  }
  return shown;
}

std::string printable(std::string_view text, bool keep_newlines) {
  std::string shown;
  while (!text.empty()) {
    const auto [bytes, c] = take_character(text);
    if (c == '\n' || c == '\t') {
      shown += keep_newlines ? bytes : (c == '\n' ? "\\n" : "\\t");
    } else if (c < 0x20 || (c >= 0x7F && c < 0xA0)) {
      shown += fmt::format("\\x{:02x}", c);
    } else if (changes_layout(c)) {
      shown += fmt::format("\\u{:04x}", c);
    } else {
      shown += bytes;
    }
  }
  return shown;
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) width += utf8proc_charwidth(take_character(text).codepoint);
  return width;
}

std::string cut_to_width(std::string_view text, std::size_t width) {
  if (display_width(text) <= width) return std::string(text);
  std::string kept;
  for (std::size_t used = 0; !text.empty();) {
    const Character character = take_character(text);
    used += utf8proc_charwidth(character.codepoint);
    if (used >= width) break;
    kept += character.bytes;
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

bool stdout_is_terminal() {
  return isatty(STDOUT_FILENO) == 1;
}

Status print_bytes(std::string_view bytes) {
  static const bool kToTerminal = stdout_is_terminal();
  if (!kToTerminal) {
    print_out(bytes);
    return {};
  }
  // Colours in logs are dropped rather than spelt out.
  static const RE2 kColourOrReturn("\x1b\\[[0-9;]*m|\r(\n)");
  static std::string carried;
  std::string text = whole_characters(carried, bytes);
  RE2::GlobalReplace(&text, kColourOrReturn, "\\1");
  print_out(printable(text, true));
  return {};
}

void print_before_next(std::string text) {
  held_back = std::move(text);
}

void print_out(std::string_view text) {
  if (!held_back.empty()) print_out(std::exchange(held_back, ""));
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return;
  }
  print_note("error", "cannot write the output: " + errno_text());
  _exit(1);
}

void print_note(std::string_view label, std::string_view message) {
  if (!held_back.empty()) print_out("");
  std::ignore = std::fputs(fmt::format("{}: {}\n", label, printable(message)).c_str(), stderr);
}

}  // namespace rayscope
