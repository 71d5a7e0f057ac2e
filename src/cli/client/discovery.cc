#include "cli/client/discovery.h"

#include <algorithm>

#include "base/json.h"
#include "base/system.h"
#include "base/text.h"
#include "net/http/http_client.h"
#include "net/socket.h"
#include "net/token.h"
#include "ray/gcs/server_registry.h"
#include "server/server.h"

namespace rayscope {
namespace {

constexpr int kGcsPort = 6379;
constexpr int kDashboardPort = 8265;
constexpr int kClientPort = 10001;
// A host that is up accepts a connection at once, however busy its Ray is.
constexpr Millis kConnectTime = 1500ms;
constexpr Millis kGuessTime = 1s;
constexpr std::size_t kMaxProbeBytes = 64U << 20U;

using Gcs = std::shared_ptr<const GcsClient>;

struct Probed {
  int status = 0;
  Json body;
  std::string token;
};

// Without `known_token`, a token is sent only after a 401, because Ray refuses requests that have
// one while auth is off. An empty `known_token` means that the cluster is known to need none.
Result<Probed> probe(const Address& address, const std::string& target, Deadline deadline,
                     const std::optional<std::string>& known_token = std::nullopt) {
  std::string token = known_token.value_or("");
  const auto ask = [&] {
    return http_fetch(address, {.target = target, .headers = bearer_headers(token)}, deadline,
                      kMaxProbeBytes);
  };
  TRY_ASSIGN(HttpResponse response, ask());
  if (response.status == 401 && !known_token) {
    const auto loaded = load_token();
    if (!loaded)
      return fail(ErrorKind::Unauthenticated, "{} needs a token: {}.", address.to_string(),
                  loaded.error().message);
    token = *loaded;
    TRY_ASSIGN(response, ask());
  }
  if (response.status == 401 || response.status == 403) {
    return fail(ErrorKind::Unauthenticated, "{} refused the request: {}", address.to_string(),
                trim(response.body.substr(0, 300)));
  }
  auto body = parse_json(response.body);
  return Probed{response.status, body ? *std::move(body) : Json(), std::move(token)};
}

// Returns nothing if what answers at `address` is not a rayscope server.
Result<std::optional<FoundServer>> probe_server(
    const Address& address, Deadline deadline,
    const std::optional<std::string>& token = std::nullopt) {
  const auto probed = probe(address, "/api/v1/server", deadline, token);
  if (!probed) return probed.error();
  if (text_of(member(probed->body, "rayscope_version")).empty())
    return std::optional<FoundServer>();
  return std::optional(FoundServer{address, probed->token,
                                   std::string(text_of(member(probed->body, "gcs_address"))),
                                   std::string(text_of(member(probed->body, "session_name")))});
}

// A process on `host` gave `address` as its own. If that is a loopback address, it means `host`.
Address seen_from_here(Address address, const std::string& host) {
  if (is_loopback(address.host) && !is_loopback(host)) address.host = host;
  return address;
}

bool is_this_machine(const std::string& host) {
  return Listener::bind({host, 0}).has_value();
}

std::string why_out_of_reach(const Address& server, const Address& gcs) {
  if (is_loopback(server.host) && !is_this_machine(gcs.host)) {
    return "the cluster's rayscope server listens only on the loopback of its own machine. Run "
           "this there, or start the cluster with token authentication or with "
           "--dashboard-host=0.0.0.0.";
  }
  return fmt::format("the cluster's rayscope server does not answer at {}.", server.to_string());
}

Status check_listening(const Address& address, Deadline deadline) {
  const auto socket = Socket::connect(address, sooner(deadline, kConnectTime));
  if (socket) return {};
  return fail(ErrorKind::Unavailable,
              "no Ray cluster answers at {} ({}). Start one, or name another with --address.",
              address.to_string(), socket.error().message);
}

class Finder {
 public:
  Finder(bool use_server, Millis timeout) : use_server_(use_server), deadline_(after(timeout)) {}

  Result<FoundCluster> local() const {
    std::optional<Error> first_error;
    for (const Address& address : local_gcs_addresses()) {
      auto found = at_gcs(address);
      if (found) return found;
      if (found.error().kind != ErrorKind::Unavailable) return found;
      if (!first_error) first_error = found.error();
    }
    Error error =
        first_error.value_or(Error{ErrorKind::Unavailable,
                                   "no Ray cluster is running on this machine. Start one, or "
                                   "name one with --address or RAY_ADDRESS."});
    if (const auto latest = find_recording("latest"))
      error.message += fmt::format(" `--history latest` reads the latest recording, {}.", *latest);
    return error;
  }

  // An address without a scheme is tried as a GCS first, and then as an HTTP server.
  Result<FoundCluster> at_host_and_port(const Address& address) const {
    TRY(check_listening(address, deadline_));
    auto found = at_gcs(address);
    if (found || found.error().kind != ErrorKind::Unavailable) return found;
    const auto speaks_http =
        http_fetch(address, {.target = "/api/version"}, guess_deadline(), kMaxProbeBytes);
    return speaks_http && speaks_http->status < 500 ? at_url(address) : found;
  }

  Result<FoundCluster> at_url(const Address& address) const {
    TRY(check_listening(address, deadline_));
    const auto server = probe_server(address, deadline_);
    if (!server && server.error().kind == ErrorKind::Unauthenticated) return server.error();
    if (!server) {
      return fail(ErrorKind::Unavailable,
                  "no HTTP answer from {} ({}). If it is a GCS, leave out http://.",
                  address.to_string(), server.error().message);
    }
    if (!*server) return behind_dashboard(address);
    if (use_server_ || (*server)->gcs_address.empty()) return FoundCluster{.server = *server};
    TRY_ASSIGN(const Address gcs, parse_address((*server)->gcs_address));
    return at_gcs(seen_from_here(gcs, address.host));
  }

  Result<FoundCluster> behind_client(const Address& address) const {
    TRY(check_listening(address, deadline_));
    if (const auto gcs =
            is_loopback(address.host) ? local_gcs_behind_client_port(address.port) : std::nullopt)
      return at_gcs(*gcs);
    if (const auto advertised = server_advertised_through_client(address, sooner(deadline_, 5s));
        advertised && *advertised) {
      if (auto found = at_url(seen_from_here(**advertised, address.host))) return found;
    }
    auto found = at_gcs({address.host, kGcsPort});
    for (const int port : {kDefaultServerPort, kDashboardPort}) {
      if (!found && found.error().kind == ErrorKind::Unavailable)
        found = at_url({address.host, port});
    }
    if (found || found.error().kind != ErrorKind::Unavailable) return found;
    return fail(ErrorKind::Unavailable,
                "found no GCS, rayscope server or dashboard on {}. Give the address of one, such "
                "as --address {}.",
                address.host, Address{address.host, kGcsPort}.to_string());
  }

 private:
  Deadline guess_deadline() const { return sooner(deadline_, kGuessTime); }

  Result<FoundCluster> at_gcs(const Address& address, std::string_view session = "") const {
    TRY(check_listening(address, deadline_));
    const auto connected = GcsClient::connect(address, deadline_);
    if (!connected && connected.error().kind == ErrorKind::Unavailable) {
      return fail(ErrorKind::Unavailable,
                  "{}. Is it a GCS, and do RAY_USE_TLS and RAY_TLS_* match the cluster's?",
                  connected.error().message);
    }
    TRY_ASSIGN(const Gcs gcs, connected);
    if (!session.empty()) {
      TRY_ASSIGN(const std::string actual, gcs->session_name(deadline_));
      if (actual != session)
        return fail(ErrorKind::Unavailable, "{} is another cluster's GCS", address.to_string());
    }
    FoundCluster found{.gcs = gcs};
    if (!use_server_) return found;
    if (const auto advertised = advertised_server(*gcs, deadline_); advertised && *advertised) {
      found.server = server_of(*gcs, **advertised);
      if (!found.server) found.why_no_server = why_out_of_reach(**advertised, address);
    }
    return found;
  }

  // A killed server leaves its address in the GCS, and another process may have the port by now. So
  // the server must name this cluster's session.
  std::optional<FoundServer> server_of(const GcsClient& gcs, const Address& advertised) const {
    const std::string& token = gcs.credentials().token;
    std::vector<Address> places = {seen_from_here(advertised, gcs.address().host)};
    // A loopback address may also mean this machine. With a token it is tried only on the head,
    // because elsewhere the token would go to whichever process has that port.
    if (places[0] != advertised && (token.empty() || is_this_machine(gcs.address().host)))
      places.insert(places.begin(), advertised);
    const auto session = gcs.session_name(deadline_);
    for (const Address& place : places) {
      const auto server = probe_server(place, guess_deadline(), token);
      if (server && *server && session && (*server)->session_name == *session) return *server;
    }
    return std::nullopt;
  }

  // Ray's dashboard has no route that names its GCS, but it shows the raylets' command lines.
  std::vector<Address> gcs_addresses_shown_by(const Address& dashboard,
                                              const std::string& token) const {
    constexpr std::string_view kFlag = "--gcs-address=";
    const auto nodes = probe(dashboard, "/nodes?view=summary", deadline_, token);
    if (!nodes) return {};
    for (const Json& node : elements(member(member(nodes->body, "data"), "summary"))) {
      for (const Json& word : elements(member(node, "cmdline"))) {
        if (!text_of(word).starts_with(kFlag)) continue;
        const auto address = parse_address(text_of(word).substr(kFlag.size()));
        if (address)
          return {{dashboard.host, address->port}, seen_from_here(*address, dashboard.host)};
      }
    }
    return {};
  }

  Result<FoundCluster> behind_dashboard(const Address& dashboard) const {
    TRY_ASSIGN(const Probed version, probe(dashboard, "/api/version", deadline_));
    if (text_of(member(version.body, "ray_version")).empty()) {
      return fail(ErrorKind::Unavailable, "{} is neither Ray's dashboard nor a rayscope server.",
                  dashboard.to_string());
    }
    const std::string_view session = text_of(member(version.body, "session_name"));
    std::vector<Address> guesses =
        is_loopback(dashboard.host) ? local_gcs_addresses() : std::vector<Address>();
    std::ranges::copy(gcs_addresses_shown_by(dashboard, version.token),
                      std::back_inserter(guesses));
    guesses.push_back({dashboard.host, kGcsPort});
    for (const Address& guess : guesses) {
      if (auto found = at_gcs(guess, session)) return found;
    }
    const auto server =
        probe_server({dashboard.host, kDefaultServerPort}, guess_deadline(), version.token);
    if (use_server_ && server && *server && (*server)->session_name == session)
      return FoundCluster{.server = *server};
    return fail(ErrorKind::Unavailable,
                "{} is Ray's dashboard, but its GCS cannot be reached from here. Give --address "
                "HOST:PORT of the GCS "
                "(6379 by default), or run `rayscope serve` on the head.",
                dashboard.to_string());
  }

  bool use_server_;
  Deadline deadline_;
};

}  // namespace

Result<FoundCluster> find_cluster(const std::string& flag, bool use_server, Millis timeout) {
  const std::string given =
      !flag.empty() ? flag
                    : env("RAY_API_SERVER_ADDRESS").value_or(env("RAY_ADDRESS").value_or(""));
  std::string_view rest = trim(given);
  const Finder finder(use_server, timeout);
  if (rest.empty() || rest == "auto" || rest == "local") return finder.local();

  std::string scheme;
  if (const std::size_t mark = rest.find("://"); mark != std::string_view::npos) {
    scheme = to_lower(rest.substr(0, mark));
    rest.remove_prefix(mark + 3);
  }
  rest = rest.substr(0, rest.find_first_of("/?#"));
  if (!scheme.empty() && scheme != "http" && scheme != "ray") {
    return invalid(
        "{} addresses are not supported. Give HOST:PORT of a GCS, http://HOST:PORT or "
        "ray://HOST:PORT.",
        quote(scheme + "://"));
  }
  TRY_ASSIGN(
      const Address address,
      parse_address(rest, scheme == "http" ? 80 : (scheme == "ray" ? kClientPort : kGcsPort)));
  if (scheme == "http") return finder.at_url(address);
  return scheme == "ray" ? finder.behind_client(address) : finder.at_host_and_port(address);
}

}  // namespace rayscope
