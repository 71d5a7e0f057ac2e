#include "cloudwatch/config/cluster_file.h"

#include <yaml-cpp/yaml.h>

#include "base/text.h"

namespace rayscope::cloudwatch {
namespace {

constexpr std::size_t kMaxNameLength = 120;
constexpr int kMaxMerges = 64;

std::string with_spaces_for_tabs(std::string_view text, std::size_t tab_width) {
  std::string spaced;
  for (std::string_view line : split(text, '\n')) {
    std::size_t column = 0;
    for (; line.starts_with(' ') || line.starts_with('\t'); line.remove_prefix(1)) {
      column += line.front() == '\t' ? tab_width - column % tab_width : 1;
    }
    spaced.append(column, ' ').append(line).append("\n");
  }
  return spaced;
}

// YAML allows no tabs in an indent. The widest reading keeps the levels in order, whatever the
// editor's width; only the keys of a list item need the exact one.
Result<YAML::Node> load(const ConfigText& file) {
  const std::string text =
      replace_all(replace_all(decode_saved_text(file.bytes), "\r\n", "\n"), "\r", "\n");
  std::optional<Error> first;
  for (const std::size_t tab_width : {8, 4, 2}) {
    try {
      return YAML::Load(with_spaces_for_tabs(text, tab_width));
    } catch (const YAML::Exception& error) {
      if (first) continue;
      first = invalid("{}:{}: not valid YAML: {}.", file.name, error.mark.line + 1, error.msg);
    }
  }
  return *first;
}

using Entry = std::pair<YAML::Node, YAML::Node>;  // a key and its value

// Also looks through merge keys (`<<: *anchor`), which yaml-cpp leaves as they are.
std::optional<Entry> child(const YAML::Node& parent, std::string_view key, int& merges_left) {
  if (!parent.IsMap()) return std::nullopt;
  std::optional<Entry> found;
  std::vector<YAML::Node> merged;
  for (const auto& entry : parent) {
    if (entry.first.Scalar() == key) found.emplace(entry.first, entry.second);
    if (entry.first.Scalar() != "<<") continue;
    if (entry.second.IsMap()) merged.push_back(entry.second);
    if (!entry.second.IsSequence()) continue;
    for (const auto& item : entry.second) merged.push_back(item);
  }
  for (const YAML::Node& source : merged) {
    if (found || --merges_left < 0) break;
    if (const auto inherited = child(source, key, merges_left)) found.emplace(*inherited);
  }
  return found;
}

class Reader {
 public:
  Reader(std::string name, const YAML::Node& root) : name_(std::move(name)), root_(root) {}

  // Empty if it is absent. A key that was left blank is an error, as a default would hide the slip.
  Result<std::string> text(std::string_view path, bool must_be_plain = false) const {
    std::optional<YAML::Node> node(root_);
    std::optional<YAML::Node> key_node(root_);
    for (const std::string_view key : split(path, '.')) {
      if (node->IsNull()) return std::string();
      if (!node->IsMap())
        return complain(*node, fmt::format("there must be keys here, for {}", path));
      int merges_left = kMaxMerges;
      const auto next = child(*node, key, merges_left);
      if (!next) return std::string();
      key_node.emplace(next->first);
      node.emplace(next->second);
    }
    if (node->IsNull() || (node->IsScalar() && trim(node->Scalar()).empty())) {
      return complain(*key_node, fmt::format("{} has no value", path));
    }
    if (!node->IsScalar()) return complain(*node, fmt::format("{} must be one value", path));
    if (must_be_plain && !is_plain_name(node->Scalar())) {
      return complain(*node, fmt::format("{} takes up to {} letters, digits, - and _, not {}", path,
                                         kMaxNameLength, quote(node->Scalar())));
    }
    return node->Scalar();
  }

 private:
  Error complain(const YAML::Node& node, std::string_view cause) const {
    return invalid("{}:{}: {}.", name_, std::max(node.Mark().line, 0) + 1, cause);
  }

  std::string name_;
  YAML::Node root_;
};

}  // namespace

Result<ClusterFile> parse_cluster_file(const ConfigText& file) {
  if (file.bytes.size() > kMaxConfigBytes) {
    return invalid("{} is larger than {} bytes", file.name, kMaxConfigBytes);
  }
  TRY_ASSIGN(const YAML::Node root, load(file));
  const Reader reader(file.name, root);
  ClusterFile cluster;
  TRY_ASSIGN(cluster.name, reader.text("cluster_name", true));
  cluster.is_named = !cluster.name.empty();
  if (!cluster.is_named) cluster.name = "default";  // as in Ray
  TRY_ASSIGN(cluster.region, reader.text("provider.region", true));
  if (cluster.region.empty()) return invalid("{} lacks provider.region.", file.name);
  TRY_ASSIGN(const std::string max_workers, reader.text("max_workers"));
  cluster.max_workers = parse_int(max_workers);

  for (const char* kind : {"agent", "dashboard", "alarm"}) {
    TRY_ASSIGN(const std::string path,
               reader.text(fmt::format("provider.cloudwatch.{}.config", kind)));
    cluster.uses_rays_integration = cluster.uses_rays_integration || !path.empty();
  }
  // Ray's launcher acts on the second key, and passes over the first.
  for (const std::string key : {"provider.rayscope_cloudwatch", "provider.cloudwatch"}) {
    TRY_ASSIGN(cluster.agent_path, reader.text(key + ".agent.config"));
    TRY_ASSIGN(cluster.dashboard_path, reader.text(key + ".dashboard.config"));
    TRY_ASSIGN(cluster.alarm_path, reader.text(key + ".alarm.config"));
    TRY_ASSIGN(const std::string title, reader.text(key + ".dashboard.name", true));
    cluster.dashboard_name = cluster.name + "-" + (title.empty() ? cluster.name : title);
    if (!(cluster.agent_path + cluster.dashboard_path + cluster.alarm_path).empty()) return cluster;
  }
  return invalid(
      "{} has no agent.config, dashboard.config or alarm.config under provider.cloudwatch. "
      "`rayscope cloudwatch init` writes an example.",
      file.name);
}

bool is_plain_name(std::string_view name) {
  return !name.empty() && name.size() <= kMaxNameLength &&
         std::ranges::all_of(
             name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; });
}

}  // namespace rayscope::cloudwatch
