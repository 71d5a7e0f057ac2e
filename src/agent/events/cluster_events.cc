#include "agent/events/cluster_events.h"

#include <algorithm>
#include <array>

#include "base/counters.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "net/http/http_client.h"
#include "net/http/http_proxy.h"
#include "net/token.h"

namespace rayscope {
namespace {

LossCounter lost_events("cluster_events",
                        "Cluster events that were too long, or that the dashboard refused.");

constexpr auto kScanInterval = 2s;
constexpr auto kCallTime = 2s;
constexpr std::int64_t kBatchBytes = 256 << 10;
constexpr std::int64_t kMaxLineBytes = 2 << 20;  // as in Ray
// The dashboard starts after the agent, so the first few failures are expected.
constexpr int kFailuresBeforeWarning = 3;

constexpr std::array<std::string_view, 7> kSources = {
    "COMMON", "CORE_WORKER", "GCS", "RAYLET", "CLUSTER_LIFECYCLE", "AUTOSCALER", "JOBS"};

// The folder also holds export events, which the dashboard does not accept.
bool holds_cluster_events(std::string_view name) {
  return std::ranges::any_of(
      kSources, [&](auto source) { return name.find(source) != std::string_view::npos; });
}

}  // namespace

Status EventFiles::send_new_lines(const Send& send) {
  const auto names = folder_.find("*.log*");
  if (!names) return names.error().kind == ErrorKind::NotFound ? Status() : names.error();
  std::map<FileId, Position> present;
  Status outcome;
  for (const std::string& name : *names) {
    if (!holds_cluster_events(name)) continue;
    const Result<LogFile> file = folder_.open(name);
    if (!file) continue;
    Position& position = present.try_emplace(file->id(), positions_[file->id()]).first->second;
    if (outcome) outcome = send_file(*file, position, send);
  }
  positions_ = std::move(present);
  return outcome;
}

Status EventFiles::send_file(const LogFile& file, Position& position, const Send& send) {
  const std::int64_t size = file.size();
  if (size < position.offset) position = {};
  while (position.offset < size) {
    const std::int64_t left = size - position.offset;
    TRY_ASSIGN(std::string text, file.read(position.offset, std::min(left, kBatchBytes)));
    if (text.find('\n') == std::string::npos && left > kBatchBytes) {
      TRY_ASSIGN(text, file.read(position.offset, std::min(left, kMaxLineBytes + 1)));
      if (const auto end = text.find('\n'); end != std::string::npos) text.resize(end + 1);
    }
    const std::size_t end = text.rfind('\n');
    if (end == std::string::npos) {
      if (std::ssize(text) <= kMaxLineBytes) break;  // the line is still being written
      if (!position.in_long_line) lost_events.add();
      position = {position.offset + std::ssize(text), true};
      continue;
    }
    const auto parts = split(std::string_view(text).substr(0, end), '\n');
    std::vector<std::string> lines;
    for (std::size_t at = position.in_long_line ? 1 : 0; at < parts.size(); ++at) {
      if (!parts[at].empty()) lines.emplace_back(parts[at]);
    }
    if (!lines.empty()) TRY(send(lines));
    position = {position.offset + static_cast<std::int64_t>(end) + 1, false};
  }
  return {};
}

ClusterEvents::ClusterEvents(AgentOptions options, const Credentials& credentials)
    : options_(std::move(options)),
      gcs_(options_.gcs, credentials),
      files_(options_.log_dir),
      reporter_([this] { return report(); }) {}

Clock::duration ClusterEvents::report() {
  const Status sent = files_.send_new_lines([this](const auto& lines) { return post(lines); });
  failures_ = sent ? 0 : failures_ + 1;
  if (failures_ == kFailuresBeforeWarning) {
    log_warning("cluster events wait in their files until Ray's dashboard takes them: {}",
                sent.error().message);
  }
  return kScanInterval * std::clamp(failures_, 1, 15);
}

Status ClusterEvents::post(const std::vector<std::string>& lines) const {
  TRY_ASSIGN(const Address address, receiver());
  HttpRequest request{.method = "POST",
                      .target = "/report_events",
                      .headers = bearer_headers(gcs_.credentials().token),
                      .body = JsonWriter().texts(lines).take()};
  request.headers.emplace_back("Content-Type", "application/json");
  const auto response = http_fetch(address, request, after(kCallTime), 1U << 20U);
  if (!response) {
    return fail(response.error().kind, "{}: {}", address.to_string(), response.error().message);
  }
  if (response->status == 400 || response->status == 413) {
    lost_events.add(std::ssize(lines));  // retrying them would block all later events
  } else if (response->status != 200) {
    return fail(ErrorKind::Unavailable, "{} answered {}", address.to_string(), response->status);
  }
  return {};
}

HttpResponse ClusterEvents::relay(const HttpRequest& request) const {
  const Result<Address> address = dashboard();
  Result<HttpResponse> response = address ? proxy_request(*address, request) : address.error();
  if (response) return *std::move(response);
  return text_response(503, "Cannot reach Ray's dashboard: " + response.error().message + "\n");
}

Result<std::string> ClusterEvents::look_up(std::string_view space, std::string_view key) const {
  TRY_ASSIGN(auto value, gcs_.kv_get(space, key, after(kCallTime)));
  if (!value) return fail(ErrorKind::Unavailable, "the GCS has no key {}", quote(key));
  return *std::move(value);
}

Result<Address> ClusterEvents::dashboard() const {
  TRY_ASSIGN(const std::string address, look_up("dashboard", "dashboard"));
  return parse_address(replace_all(address, "http://", ""));
}

// A worker node cannot reach a dashboard that listens on the head's loopback address. It then posts
// to the head's agent, which relays the events.
Result<Address> ClusterEvents::receiver() const {
  TRY_ASSIGN(Address direct, dashboard());
  if (options_.is_head || !is_loopback(direct.host) || is_loopback(options_.node_ip)) return direct;
  TRY_ASSIGN(const std::string head, look_up("job", "head_node_id"));
  TRY_ASSIGN(const std::string entry,
             look_up("dashboard", "DASHBOARD_AGENT_ADDR_NODE_ID_PREFIX:" + head));
  TRY_ASSIGN(const Json json, parse_json(entry));
  enum Field : std::uint8_t { kIp, kHttpPort };
  const auto& fields = elements(json);
  if (fields.size() <= kHttpPort || integer_of(fields[kHttpPort]).value_or(0) <= 0) {
    return fail(ErrorKind::Unavailable, "the head's agent has no HTTP port");
  }
  if (text_of(fields[kIp]) == options_.node_ip) return direct;
  return Address{std::string(text_of(fields[kIp])),
                 static_cast<int>(*integer_of(fields[kHttpPort]))};
}

}  // namespace rayscope
