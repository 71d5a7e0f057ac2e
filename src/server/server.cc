#include "server/server.h"

#include <cstdlib>
#include <list>

#include "base/log.h"
#include "base/outage_log.h"
#include "base/periodic.h"
#include "base/system.h"
#include "net/http_server.h"
#include "ray/registry.h"
#include "server/attachment.h"
#include "server/front_door.h"

namespace rayscope {
namespace {

constexpr Millis kGcsCallTime = 2s;
constexpr Millis kCheckPause = 1s;

class Server {
 public:
  explicit Server(const ServerOptions& options)
      : options_(options),
        attachment_(options.gcs, {.show_env_vars = options.show_env_vars}),
        door_([this] { return served(); }, options.allowed_hosts) {}

  Status start() {
    TRY(attachment_.check(after(kGcsCallTime)));
    TRY(listen());
    std::ignore = stay_findable();
    upkeep_.emplace([this] {
      if (gcs_outage_.note(attachment_.check(after(kGcsCallTime)))) std::ignore = stay_findable();
      return kCheckPause;
    });
    log_info("serving on http://{}", http_servers_.front().address().to_string());
    return {};
  }

  void prepare_to_exit() {
    stopping_ = true;
    const auto cluster = attachment_.cluster();
    const Deadline deadline = after(300ms);
    if (const auto known = advertised_server(cluster->gcs(), deadline);
        known && *known == advertised_) {
      std::ignore = withdraw_server(cluster->gcs(), deadline);
    }
    attachment_.abandon();
  }

 private:
  Served served() const {
    const auto cluster = attachment_.cluster();
    return {{cluster, &cluster->service()}, cluster->gcs().credentials().token};
  }

  Status listen() {
    Address address = options_.listen;
    const Credentials credentials = attachment_.cluster()->gcs().credentials();
    // HTTP must not lay open to other hosts what the cluster guards with certificates alone.
    if (options_.native && (!credentials.tls || !credentials.token.empty()))
      address.host = options_.node_ip;
    auto listener = Listener::bind(address);
    if (!listener && options_.native) listener = Listener::bind({address.host, 0});
    if (!listener) return invalid("{}. Choose another --port or --host.", listener.error().message);
    advertised_ = listener->address();
    if (is_wildcard(advertised_.host)) advertised_.host = host_toward(options_.gcs);
    http_servers_.emplace_back(
        *std::move(listener), [this](const HttpRequest& request) { return door_.answer(request); });
    return {};
  }

  std::string host_toward(const Address& peer) const {
    const auto socket = Socket::connect(peer, after(kGcsCallTime));
    return socket ? socket->local_host() : "127.0.0.1";
  }

  // The key is gone after a restart of the GCS without Redis, and stale after a server was killed.
  Status stay_findable() {
    // Nobody should be shown secrets by a server that they did not choose.
    if (stopping_ || (options_.show_env_vars && !options_.native)) return {};
    const auto cluster = attachment_.cluster();
    const Deadline deadline = after(kGcsCallTime);
    TRY_ASSIGN(const auto known, advertised_server(cluster->gcs(), deadline));
    if (known == advertised_) return {};
    // One on another machine's loopback cannot be probed, so each is replaced only once.
    if (known && !options_.native && (known == replaced_ || Socket::connect(*known, deadline)))
      return {};
    if (known) replaced_ = known;
    return advertise_server(cluster->gcs(), advertised_, deadline);
  }

  const ServerOptions options_;
  Attachment attachment_;
  FrontDoor door_;
  Address advertised_;
  std::optional<Address> replaced_;
  std::atomic<bool> stopping_ = false;
  OutageLog gcs_outage_{"reach the cluster"};
  std::list<HttpServer> http_servers_;
  std::optional<Periodic> upkeep_;
};

}  // namespace

Error run_server(const ServerOptions& options) {
  Server server(options);
  if (const Status started = server.start(); !started) return started.error();
  wait_for_stop_signal();
  server.prepare_to_exit();
  // Calls to a frozen node or GCS are not worth waiting for.
  std::_Exit(0);
}

}  // namespace rayscope
