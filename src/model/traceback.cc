// This uses plain searches and no regular expressions, because one answer may read tens of
// thousands of tracebacks.

#include "model/traceback.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "base/format.h"
#include "base/text.h"

namespace rayscope {
namespace {

constexpr std::size_t kLongestLine = 400;
constexpr std::string_view kFrame = "  File \"";
constexpr std::string_view kRaysModule = "ray.exceptions.";
constexpr std::string_view kRaysTaskError = "RayTaskError(";
// Python puts this before each line of an exception group's own traceback.
constexpr std::string_view kGroupMargin = "  | ";
// Ray puts this before what it has kept of a task's error.
constexpr std::string_view kKeptPart = "User exception:\n";

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Ray replaces Python's first line with the name of the task and its process.
bool starts_a_traceback(std::string_view line) {
  return line.ends_with("Traceback (most recent call last):") ||
         (has(line, "ray::") && has(line, "(pid="));
}

bool links_two_exceptions(std::string_view line) {
  return line.starts_with("During handling of the above exception") ||
         line.starts_with("The above exception was the direct cause");
}

bool points_at_code(std::string_view line) {
  return line.starts_with("    ") && line.back() != ' ' &&
         line.find_first_not_of(" ^~") == std::string_view::npos;
}

bool is_installed(std::string_view path) {
  return has(path, "-packages/") || has(path, "/lib/python3") || path.starts_with("<frozen ");
}

// Returns "pkg.Timeout" for "pkg.Timeout: too slow", or empty if the line does not have that form.
std::string_view class_named_by(std::string_view line) {
  const std::string_view name = line.substr(0, line.find(':'));
  const bool is_name = std::ranges::all_of(name, [](char c) {
    const auto byte = static_cast<unsigned char>(c);
    return std::isalnum(byte) != 0 || byte >= 0x80 || has("_.<>()", {&c, 1});
  });
  return is_name && !name.ends_with('.') && !line.starts_with("ray::") ? name : "";
}

bool is_named_as_exceptions_are(std::string_view name) {
  return std::ranges::any_of(std::array{"Error", "Exception", "Error)", "Exception)"},
                             [&](const char* ending) { return name.ends_with(ending); });
}

class TracebackReader {
 public:
  void read(std::string_view line) {
    if (line.starts_with(kGroupMargin)) line.remove_prefix(kGroupMargin.size());
    Frame* const frame_above = std::exchange(awaits_code_, nullptr);
    if (line.starts_with(kFrame)) return read_frame(line);
    if (line.starts_with("    ") && frame_above != nullptr && !points_at_code(line))
      frame_above->code = trim(line);
    if (points_at_code(line) && section_ == Section::Unknown) section_ = Section::Frames;
    if (links_two_exceptions(line)) raised_.rays_error.clear();
    if (!line.empty() && line.front() != ' ' && line.front() != '\t') read_exception(line);
    if (starts_a_traceback(line)) start_traceback();
  }

  void start_traceback() {
    section_ = Section::Frames;
    saw_start_ = true;
    own_ = installed_ = {};
  }

  RaisedException take() { return std::move(raised_); }

 private:
  enum class Section : std::uint8_t { Unknown, Frames, Message };

  struct Frame {
    std::string_view file;
    std::string_view position;  // "12, in parse"
    std::string_view code;
  };

  void read_frame(std::string_view line) {
    constexpr std::string_view kAfterFile = "\", line ";
    section_ = Section::Frames;
    const std::size_t quote_end = line.find(kAfterFile, kFrame.size());
    if (quote_end == std::string_view::npos) return;
    const std::string_view file = line.substr(kFrame.size(), quote_end - kFrame.size());
    if (is_rays_own_file(file)) return;
    awaits_code_ = is_installed(file) ? &installed_ : &own_;
    *awaits_code_ = {file, line.substr(quote_end + kAfterFile.size())};
  }

  void read_exception(std::string_view line) {
    std::string_view name = class_named_by(line);
    // Where the frames were cut off, a line of a message could pass for an exception.
    const bool is_one = section_ == Section::Frames ||
                        (section_ == Section::Unknown && is_named_as_exceptions_are(name));
    if (name.empty() || !is_one) return;
    section_ = Section::Message;
    const bool is_rays = name.starts_with(kRaysModule);
    if (is_rays) name.remove_prefix(kRaysModule.size());
    // Ray Data raises this from what the user's function raised.
    if (is_rays && has(name, "UserCodeException")) return;
    const Frame& frame = own_.file.empty() ? installed_ : own_;
    if (!frame.file.empty()) {
      raised_.place = fmt::format("{}:{}", frame.file.substr(frame.file.rfind('/') + 1),
                                  replace_all(frame.position, ", in ", " in "));
      raised_.code = shortened(frame.code);
    }
    if (is_rays && name.starts_with("RayTaskError")) {
      // The wrapped traceback follows. Should it be unreadable, the class still says what it was.
      raised_.type = raised_.line =
          name.starts_with(kRaysTaskError)
              ? name.substr(kRaysTaskError.size(), name.size() - kRaysTaskError.size() - 1)
              : "";
      return;
    }
    raised_.type = shortened(name);
    raised_.line = shortened(is_rays ? line.substr(kRaysModule.size()) : line);
    raised_.is_whole = saw_start_;
    if (is_rays) raised_.rays_error = name;
  }

  RaisedException raised_;
  Section section_ = Section::Unknown;
  bool saw_start_ = false;
  Frame own_;
  Frame installed_;
  Frame* awaits_code_ = nullptr;
};

}  // namespace

std::string RaisedException::described() const {
  return line.empty() ? "an exception whose name was cut off" : line;
}

RaisedException parse_exception(std::string_view text) {
  TracebackReader reader;
  if (const std::size_t at = text.substr(0, text.find('\n') + 1).find(kKeptPart);
      at != std::string_view::npos) {
    text.remove_prefix(at + kKeptPart.size());
    // The cut may have fallen inside the first line, and so inside an exception's name.
    const std::string_view first = text.substr(0, text.find('\n'));
    if (starts_a_traceback(first)) reader.start_traceback();
    text.remove_prefix(first.size());
  }
  for (const std::string_view line : split(text, '\n')) reader.read(line);
  return reader.take();
}

std::string without_colours(std::string_view text) {
  std::string plain;
  for (std::size_t at = text.find("\x1b["); at != std::string_view::npos; at = text.find("\x1b[")) {
    const std::size_t end = text.find_first_not_of("0123456789;", at + 2);
    const bool is_colour = end != std::string_view::npos && text[end] == 'm';
    plain += text.substr(0, is_colour ? at : at + 2);
    text.remove_prefix(is_colour ? end + 1 : at + 2);
  }
  return plain.append(text);
}

std::string shortened(std::string_view line) {
  return valid_utf8(line.substr(0, kLongestLine)) + (line.size() > kLongestLine ? "…" : "");
}

bool is_rays_own_file(std::string_view path) {
  return path.starts_with("python/ray/") || has(path, "-packages/ray/");
}

}  // namespace rayscope
