#include "cloudwatch/config/cluster_file.h"

#include <yaml-cpp/yaml.h>

#include "base/text.h"

namespace rayscope::cloudwatch {
namespace {

constexpr std::size_t kMaxNameLength = 120;
constexpr int kMaxMerges = 64;

// yaml-cpp itself handles byte order marks and CRLF.
Result<YAML::Node> load(const ConfigText& file) {
  try {
    return YAML::Load(file.bytes);
  } catch (const YAML::Exception& error) {
    const std::vector<std::string_view> lines = split(file.bytes, '\n');
    const auto index = static_cast<std::size_t>(error.mark.line);
    const std::string_view line = index < lines.size() ? lines[index] : "";
    const bool is_indented_with_tab = line.find('\t') < line.find_first_not_of(" \t");
    return invalid(
        "{}:{}: not valid YAML: {}.", file.name, error.mark.line + 1,
        is_indented_with_tab ? "the line is indented with a tab. Use spaces" : error.msg);
  }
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

  // The value at a dotted path, or an empty string if the key is absent. A key without a value is
  // an error, because using a default would hide the mistake.
  Result<std::string> text(std::string_view path, bool must_be_plain = false) const {
    std::optional<YAML::Node> node(root_);
    std::optional<YAML::Node> key_node(root_);
    for (const std::string_view key : split(path, '.')) {
      if (node->IsNull()) return std::string();
      if (!node->IsMap())
        return error_at(*node, fmt::format("there must be keys here, for {}", path));
      int merges_left = kMaxMerges;
      const auto next = child(*node, key, merges_left);
      if (!next) return std::string();
      key_node.emplace(next->first);
      node.emplace(next->second);
    }
    if (node->IsNull() || (node->IsScalar() && trim(node->Scalar()).empty())) {
      return error_at(*key_node, fmt::format("{} has no value", path));
    }
    if (!node->IsScalar()) return error_at(*node, fmt::format("{} must be one value", path));
    if (must_be_plain && !is_plain_name(node->Scalar())) {
      return error_at(*node, fmt::format("{} takes up to {} letters, digits, - and _, not {}", path,
                                         kMaxNameLength, quote(node->Scalar())));
    }
    return node->Scalar();
  }

 private:
  Error error_at(const YAML::Node& node, std::string_view cause) const {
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
  // Ray's launcher also acts on provider.cloudwatch, but ignores provider.rayscope_cloudwatch.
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
