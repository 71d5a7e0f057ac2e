#include "server/server.h"

#include <cstdlib>
#include <list>

#include "base/log.h"
#include "base/outage_log.h"
#include "base/periodic.h"
#include "base/system.h"
#include "base/text.h"
#include "net/http/http_server.h"
#include "net/token.h"
#include "ray/gcs/server_registry.h"
#include "server/archive/archive_site.h"
#include "server/cluster_connection.h"
#include "server/head/head.h"
#include "server/request_handler.h"

namespace rayscope {
namespace {

constexpr Millis kGcsCallTime = 2s;
constexpr Millis kCheckPause = 1s;
constexpr Millis kAdvertisePause = 10s;
// An agent's batch may be one of Ray's largest messages. Pushes wait for the store's one writer.
constexpr RpcLimits kPushLimits{.max_message = 32U << 20U, .max_calls = 64};

// Without this, the memory of a burst of large answers would never go back to the system.
Clock::duration return_free_memory() {
  release_free_memory();
  return 3s;
}

Result<Listener> listen_at(const Address& address) {
  auto listener = Listener::bind(address);
  if (!listener) return invalid("{}. Choose another --port or --host.", listener.error().message);
  return listener;
}

// A wrong value is logged and ignored, because the cluster should still get its server.
int push_port_setting() {
  const auto typed = env("RAYSCOPE_INTAKE_PORT");
  if (!typed) return kDefaultIntakePort;
  const auto port = parse_int(trim(*typed));
  if (port && *port >= 0 && *port <= 65535) return static_cast<int>(*port);
  log_error("ignoring RAYSCOPE_INTAKE_PORT: {} is not a number from 0 to 65535", quote(*typed));
  return kDefaultIntakePort;
}

class Server {
 public:
  explicit Server(const ServerOptions& options)
      : options_(options),
        connection_(options),
        handler_([this] { return context(); }, options.allowed_hosts) {}

  Status start() {
    TRY(connection_.check(after(kGcsCallTime)));
    if (options_.dashboard) TRY(head_.emplace(options_, connection_, handler_).start());
    TRY(listen());
    if (options_.native) TRY(listen_to_agents());
    std::ignore = advertise_when_due();
    upkeep_.emplace([this] {
      const auto before = connection_.current();
      const bool is_up = gcs_outage_.note(connection_.check(after(kGcsCallTime)));
      if (!is_up || before != connection_.current()) advertise_at_ = {};
      if (is_up) std::ignore = advertise_when_due();
      return kCheckPause;
    });
    log_info("serving on http://{}", http_->address().to_string());
    return {};
  }

  void prepare_to_exit() {
    stopping_ = true;
    connection_.close();
    const auto session = connection_.current();
    const Deadline deadline = after(300ms);
    if (const auto known = advertised_server(session->cluster->gcs(), deadline);
        known && *known == advertised_) {
      std::ignore = withdraw_server(session->cluster->gcs(), deadline);
    }
  }

 private:
  Credentials credentials() const { return connection_.current()->cluster->gcs().credentials(); }

  RequestContext context() const {
    const auto session = connection_.current();
    const std::shared_ptr<StateService> state(session, &session->cluster->service());
    return context_of_cluster([state](Deadline) { return std::shared_ptr(state); },
                              session->cluster->gcs().credentials().token);
  }

  // Without a token, the API listens no more widely than Ray's dashboard would.
  std::string native_host() const {
    if (!credentials().token.empty()) return options_.node_ip;
    // A cluster that is protected only by TLS certificates must not be readable from other hosts
    // over plain HTTP.
    if (credentials().tls) return "127.0.0.1";
    const std::string& dashboard = options_.listen.host;
    if (dashboard == "localhost") return "127.0.0.1";
    return is_wildcard(dashboard) ? options_.node_ip : dashboard;
  }

  Status listen() {
    Address address = options_.listen;
    if (options_.native) address.host = native_host();
    auto listener = listen_at(address);
    if (!listener && options_.native) listener = listen_at({address.host, 0});
    if (!listener) return listener.error();
    advertised_ = listener->address();
    if (is_wildcard(advertised_.host)) advertised_.host = host_toward(options_.gcs);
    http_.emplace(*std::move(listener),
                  [this, hosts = host_policy_for(address.host)](const HttpRequest& request) {
                    return handler_.answer(request, {hosts});
                  });
    return {};
  }

  Status listen_to_agents() {
    serve_pushes(push_server_.emplace(credentials(), kPushLimits),
                 {[this](const AgentHello& hello) {
                    return connection_.current()->jobs->receiver().hello(hello);
                  },
                  [this](std::string_view events) {
                    return connection_.current()->jobs->receiver().take_tasks(events);
                  },
                  [this](const auto& folder, const auto& chunks) {
                    return connection_.current()->jobs->receiver().take_logs(folder, chunks);
                  }});
    auto port = push_server_->start({options_.node_ip}, push_port_setting());
    if (!port) {
      log_warning("{}; agents will be sent to another port. RAYSCOPE_INTAKE_PORT chooses one.",
                  port.error().message);
      port = push_server_->start({options_.node_ip}, 0);
    }
    TRY_ASSIGN(push_port_, port);
    log_info("taking the agents' reports on {}", Address{options_.node_ip, push_port_}.to_string());
    return {};
  }

  static std::string host_toward(const Address& peer) {
    const auto socket = Socket::connect(peer, after(kGcsCallTime));
    return socket ? socket->local_host() : "127.0.0.1";
  }

  Status advertise_when_due() {
    if (stopping_ || Clock::now() < advertise_at_) return {};
    TRY(advertise(connection_.current()->cluster->gcs(), after(kGcsCallTime)));
    advertise_at_ = after(kAdvertisePause);
    return {};
  }

  // Writes the server's addresses to the GCS. This is repeated, because the keys are lost when a
  // GCS without Redis restarts, and are stale after a server was killed.
  Status advertise(const GcsClient& gcs, Deadline deadline) {
    if (options_.native) {
      TRY(advertise_intake(gcs, {options_.node_ip, push_port_}, deadline));
      TRY(advertise_server(gcs, advertised_, deadline));
      return head_ ? head_->advertise(gcs, deadline) : Status();
    }
    // A server that shows secrets must be chosen explicitly, so it is not advertised.
    if (options_.show_env_vars) return {};
    TRY_ASSIGN(const auto known, advertised_server(gcs, deadline));
    // A server on another machine's loopback cannot be probed. Each address is replaced only once,
    // so that two servers do not keep overwriting each other.
    if (known && (known == advertised_ || known == replaced_ || Socket::connect(*known, deadline)))
      return {};
    if (known) replaced_ = known;
    return advertise_server(gcs, advertised_, deadline);
  }

  const ServerOptions options_;
  ClusterConnection connection_;
  RequestHandler handler_;
  Address advertised_;
  std::optional<Address> replaced_;
  Clock::time_point advertise_at_;
  int push_port_ = 0;
  std::atomic<bool> stopping_ = false;
  OutageLog gcs_outage_{"reach the cluster"};
  std::optional<Head> head_;
  std::optional<HttpServer> http_;
  std::optional<RpcServer> push_server_;
  std::optional<Periodic> upkeep_;
};

// With no cluster to ask, the token is this process's own setting.
Error serve_without_cluster(const ServerOptions& options, const std::string& what,
                            const std::function<RequestContext(const std::string&)>& context) {
  const auto token = token_mode_requested() ? load_token() : std::string();
  if (!token) return token.error();
  auto listener = listen_at(options.listen);
  if (!listener) return listener.error();
  RequestHandler handler([&] { return context(*token); }, options.allowed_hosts);
  const HttpServer http(*std::move(listener), [&](const HttpRequest& request) {
    return handler.answer(request, {host_policy_for(options.listen.host)});
  });
  log_info("serving {} on http://{}", what, http.address().to_string());
  const Periodic trimming(return_free_memory);
  wait_for_stop_signal();
  std::_Exit(0);
}

}  // namespace

Error serve_cluster(const ServerOptions& options) {
  Server server(options);
  if (const Status started = server.start(); !started) return started.error();
  const Periodic trimming(return_free_memory);
  wait_for_stop_signal();
  server.prepare_to_exit();
  // Calls to a frozen node or GCS are not worth waiting for.
  std::_Exit(0);
}

Error serve_recording(const ServerOptions& options, Run& run) {
  const auto first = run.state(after(30s));
  if (!first) return first.error();
  const std::string name = (*first)->recording_name().value_or(options.history_file);
  const StateGetter state = [&](Deadline deadline) { return run.state(deadline); };
  return serve_without_cluster(
      options, name, [&](const std::string& token) { return context_of_cluster(state, token); });
}

Error serve_archive(const ServerOptions& options, Archive& archive) {
  ArchiveSite site(archive);
  if (const Status usable = site.check_settings(); !usable) return usable.error();
  const Periodic closing([&] {
    site.close_idle_runs();
    return 10s;
  });
  return serve_without_cluster(options, archive.url(),
                               [&](const std::string& token) { return site.context(token); });
}

}  // namespace rayscope
