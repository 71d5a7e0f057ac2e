#include "metrics/prometheus_text.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/format.h"
#include "base/text.h"

namespace rayscope {
namespace {

constexpr std::size_t kMaxNumberChars = 32;

// Replaces each character that Prometheus forbids with '_', or each run of them if `merge_runs`.
std::string legal_name(std::string_view name, bool allow_colon, bool merge_runs) {
  std::string legal;
  for (const char c : name) {
    if (absl::ascii_isalnum(c) || (allow_colon && c == ':')) {
      legal += c;
    } else if (!merge_runs || !legal.ends_with('_')) {
      legal += '_';
    }
  }
  return legal;
}

std::string label_name(std::string_view key, MetricKind kind) {
  if (key.empty() || absl::ascii_isdigit(key.front())) {
    return label_name("_" + std::string(key.substr(key.empty() ? 0 : 1)), kind);
  }
  if (kind == MetricKind::Histogram && key == "le") return "exported_le";
  return legal_name(key, false, true);
}

void append_escaped(std::string& out, std::string_view text, bool in_quotes) {
  for (const char c : valid_utf8(text)) {
    if (c == '\\' || c == '\n' || (in_quotes && c == '"')) out += '\\';
    out += c == '\n' ? 'n' : c;
  }
}

}  // namespace

std::string family_name(const MetricInfo& info) {
  if (info.origin == MetricOrigin::Agent) return std::string(info.name);
  const std::string prefixed = "ray_" + std::string(info.name);
  std::string name = info.origin == MetricOrigin::Otlp ? legal_name(to_lower(prefixed), true, true)
                                                       : legal_name(prefixed, true, false);
  if (info.kind == MetricKind::Counter && !name.ends_with("_total")) name += "_total";
  return name;
}

std::string label_text(const LabelViews& labels, MetricKind kind) {
  std::vector<std::pair<std::string, std::string_view>> named;
  named.reserve(labels.size());
  for (const auto& [key, value] : labels) {
    if (!value.empty()) named.emplace_back(label_name(key, kind), value);
  }
  std::ranges::sort(named);
  std::string text;
  std::string_view previous;
  for (const auto& [name, value] : named) {
    if (name == previous) {
      text.back() = ';';
    } else {
      text.append(text.empty() ? "" : ",").append(name).append("=\"");
    }
    append_escaped(text, value, true);
    text += '"';
    previous = name;
  }
  return text;
}

std::string bound_text(double bound) {
  const std::string text = fmt::format("{}", bound);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

void append_family_header(std::string& out, std::string_view name, std::string_view help,
                          MetricKind kind) {
  if (!trim(help).empty()) {
    out.append("# HELP ").append(name).append(" ");
    append_escaped(out, trim(help), false);
    out += '\n';
  }
  out.append("# TYPE ").append(name);
  if (kind == MetricKind::Histogram) {
    out += " histogram\n";
  } else {
    out += kind == MetricKind::Counter ? " counter\n" : " gauge\n";
  }
}

void append_number(std::string& out, double value) {
  if (std::isnan(value)) {
    out += "NaN";
  } else if (std::isinf(value)) {
    out += value > 0 ? "+Inf" : "-Inf";
  } else {
    std::array<char, kMaxNumberChars> digits{};
    out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
  }
}

void append_sample(std::string& out, std::string_view name, std::string_view labels, double value) {
  out += name;
  if (!labels.empty()) {
    out += '{';
    out += labels;
    out += '}';
  }
  out += ' ';
  append_number(out, value);
  out += '\n';
}

}  // namespace rayscope
