#include "agent/agent_options.h"

#include <limits>
#include <map>

#include "base/text.h"

namespace rayscope {
namespace {

constexpr int kMaxPort = 65535;

class Flags {
 public:
  explicit Flags(const std::vector<std::string>& words) {
    for (const std::string_view word : words) {
      if (!word.starts_with("--")) continue;
      const std::size_t equals = std::min(word.find('='), word.size());
      values_[word.substr(2, equals - 2)] = word.substr(std::min(equals + 1, word.size()));
    }
  }

  bool has(std::string_view name) const { return values_.contains(name); }

  void optional(std::string_view name, std::string& target) const {
    if (has(name)) target = values_.at(name);
  }

  Status required(std::string_view name, std::string& target) const {
    optional(name, target);
    if (!target.empty()) return {};
    return invalid("The agent needs --{}=VALUE. The raylet starts it: use `rayscope run`.", name);
  }

  template <typename Integer>
  Status number(std::string_view name, Integer& target,
                Integer most = std::numeric_limits<Integer>::max()) const {
    if (!has(name)) return {};
    const auto value = parse_int(values_.at(name));
    if (!value || *value < 0 || *value > most) {
      return invalid("--{} must be a number from 0 to {}, not {}.", name, most,
                     quote(values_.at(name)));
    }
    target = static_cast<Integer>(*value);
    return {};
  }

 private:
  std::map<std::string_view, std::string_view> values_;
};

}  // namespace

Result<AgentOptions> parse_agent_options(const std::vector<std::string>& words) {
  const Flags flags(words);
  AgentOptions options;
  options.words = words;
  TRY(flags.required("node-id", options.node_id));
  if (!is_hex(options.node_id)) {
    return invalid("--node-id must be hex, not {}.", quote(options.node_id));
  }
  TRY(flags.required("node-ip-address", options.node_ip));
  TRY(flags.required("session-dir", options.session_dir));
  TRY(flags.required("log-dir", options.log_dir));
  std::string gcs;
  TRY(flags.required("gcs-address", gcs));
  TRY_ASSIGN(options.gcs, parse_address(gcs));

  TRY(flags.number("grpc-port", options.grpc_port, kMaxPort));
  TRY(flags.number("listen-port", options.http_port, kMaxPort));
  TRY(flags.number("metrics-export-port", options.metrics_port, kMaxPort));
  TRY(flags.number("node-manager-port", options.raylet_port, kMaxPort));
  TRY(flags.number("logging-rotate-bytes", options.log_rotate_bytes));
  TRY(flags.number("logging-rotate-backup-count", options.log_backup_count));

  flags.optional("cluster-id-hex", options.cluster_id);
  flags.optional("session-name", options.session_name);
  flags.optional("temp-dir", options.temp_dir);
  flags.optional("logging-filename", options.log_file_name);
  flags.optional("stdout-filepath", options.stdout_path);
  flags.optional("stderr-filepath", options.stderr_path);
  flags.optional("python", options.python);
  flags.optional("agent-script", options.agent_script);
  flags.optional("ray-version", options.ray_version);
  options.is_head = flags.has("head");
  options.minimal = flags.has("minimal");
  options.collect_metrics = !flags.has("disable-metrics-collection");
  options.collect_gpu_metrics = !flags.has("no-enable-gpu-metrics");
  return options;
}

}  // namespace rayscope
