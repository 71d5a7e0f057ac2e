#include "net/http/http_client.h"

#include <curl/curl.h>
#include <openssl/ssl.h>

#include <array>
#include <system_error>

#include "base/mutex.h"
#include "base/text.h"

namespace rayscope {

// libcurl keeps a connection in the multi handle that made it, which one thread at a time may use.
class KeptConnections {
 public:
  KeptConnections() = default;
  KeptConnections(const KeptConnections&) = delete;
  KeptConnections& operator=(const KeptConnections&) = delete;
  ~KeptConnections() { std::ranges::for_each(idle_, curl_multi_cleanup); }

  CURLM* take() {
    const MutexLock lock(mutex_);
    if (idle_.empty()) return curl_multi_init();
    CURLM* const multi = idle_.back();
    idle_.pop_back();
    return multi;
  }

  void give_back(CURLM* multi) {
    constexpr std::size_t kMaxIdle = 32;
    if (const MutexLock lock(mutex_); multi != nullptr && idle_.size() < kMaxIdle) {
      idle_.push_back(multi);
      return;
    }
    curl_multi_cleanup(multi);
  }

 private:
  Mutex mutex_;
  std::vector<CURLM*> idle_ ABSL_GUARDED_BY(mutex_);
};

std::shared_ptr<KeptConnections> keep_connections() {
  return std::make_shared<KeptConnections>();
}

namespace {

// One request. It uses libcurl's multi interface, so that the deadline can move, and so that the
// reader's callbacks, which may block or throw, run outside libcurl.
class Transfer {
 public:
  Transfer(const Address& server, const FetchOptions& options)
      : server_(server),
        options_(options),
        may_use_proxy_(options.may_use_proxy && options.trust && !is_loopback(server.host)) {}
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  ~Transfer() {
    curl_multi_remove_handle(multi_, easy_);
    curl_easy_cleanup(easy_);
    if (options_.connections) {
      options_.connections->give_back(multi_);
    } else {
      curl_multi_cleanup(multi_);
    }
    curl_slist_free_all(headers_);
  }

  Status run(const HttpRequest& request, const ResponseReader& reader) {
    set_connection_options();
    set_request(request);
    if (setup_error_ != CURLE_OK) return error_for(setup_error_);
    TRY(check(curl_multi_add_handle(multi_, easy_)));

    bool has_delivered_head = false;
    Deadline deadline = reader.deadline();
    while (true) {
      int running = 0;
      TRY(check(curl_multi_perform(multi_, &running)));
      if (has_head_ && !std::exchange(has_delivered_head, true)) {
        TRY(reader.on_head(head()));
        deadline = reader.deadline();
      }
      if (!body_.empty()) {
        TRY(reader.on_body(body_));
        body_.clear();
        deadline = reader.deadline();
      }
      if (running == 0) return outcome();
      if (Clock::now() >= deadline) return Error{ErrorKind::Timeout, "timed out"};
      const auto wait_ms = static_cast<int>(std::min<Millis>(time_left(deadline), 1h).count());
      TRY(check(curl_multi_poll(multi_, nullptr, 0, wait_ms, nullptr)));
    }
  }

 private:
  template <typename Value>
  void set(CURLoption option, Value value) {
    if (setup_error_ == CURLE_OK) setup_error_ = curl_easy_setopt(easy_, option, value);
  }

  void set_connection_options() {
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_NOSIGNAL, 1L);
    // At the deadline, a name lookup that hangs is left to finish on its own thread.
    set(CURLOPT_QUICK_EXIT, 1L);
    set(CURLOPT_OPENSOCKETFUNCTION, open_socket);
    set(CURLOPT_ERRORBUFFER, detail_.data());
    set(CURLOPT_BUFFERSIZE, 65536L);
    set(CURLOPT_HEADERFUNCTION, on_header_line);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, on_data);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    if (!may_use_proxy_) set(CURLOPT_PROXY, "");
    // Our servers take "localhost" to mean 127.0.0.1, so ::1 may be someone else's.
    if (server_.host == "localhost") set(CURLOPT_IPRESOLVE, long{CURL_IPRESOLVE_V4});
    if (!options_.trust) return;
    set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
    set(CURLOPT_SSL_CTX_FUNCTION, use_trust_store);
    set(CURLOPT_SSL_CTX_DATA, options_.trust.get());
  }

  void set_request(const HttpRequest& request) {
    const char* scheme = options_.trust ? "https" : "http";
    set(CURLOPT_URL, fmt::format("{}://{}{}", scheme, server_.to_string(), request.target).c_str());
    set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    if (request.method == "HEAD") {
      set(CURLOPT_NOBODY, 1L);
    } else if (request.method != "GET" || !request.body.empty()) {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
      set(CURLOPT_POSTFIELDS, request.body.data());
    }
    // In libcurl's notation, "Name;" is an empty header, and "Name:" turns a default one off.
    for (const auto& [name, value] : request.headers) {
      add_header(value.empty() ? name + ";" : header_line(name, value));
    }
    for (const std::string name : {"Accept", "Content-Type", "Expect"}) {
      if (!find_field(request.headers, name)) add_header(name + ":");
    }
    if (!options_.connections) add_header("Connection: close");
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_HTTPHEADER, headers_);
  }

  void add_header(const std::string& line) {
    if (curl_slist* longer = curl_slist_append(headers_, line.c_str())) {
      headers_ = longer;
    } else {
      setup_error_ = CURLE_OUT_OF_MEMORY;
    }
  }

  // libcurl's own sockets would be inherited by child processes.
  static curl_socket_t open_socket(void*, curlsocktype, curl_sockaddr* address) {
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
  }

  static CURLcode use_trust_store(CURL*, void* context, void* store) {
    SSL_CTX_set1_cert_store(static_cast<SSL_CTX*>(context), static_cast<X509_STORE*>(store));
    return CURLE_OK;
  }

  // A blank line ends the head, unless it ends an interim response such as 100 Continue.
  static std::size_t on_header_line(char* line, std::size_t, std::size_t size, void* transfer) {
    auto& self = *static_cast<Transfer*>(transfer);
    if (trim({line, size}).empty() && self.info(CURLINFO_RESPONSE_CODE) >= 200) {
      self.has_head_ = true;
    }
    return size;
  }

  // libcurl reads only a few buffers in each curl_multi_perform(), which bounds `body_`.
  static std::size_t on_data(char* data, std::size_t, std::size_t size, void* transfer) {
    static_cast<Transfer*>(transfer)->body_.append(data, size);
    return size;
  }

  int info(CURLINFO what) const {
    long value = 0;
    curl_easy_getinfo(easy_, what, &value);
    return static_cast<int>(value);
  }

  HttpResponse head() const {
    HttpResponse response{.status = info(CURLINFO_RESPONSE_CODE)};
    curl_header* header = nullptr;
    while ((header = curl_easy_nextheader(easy_, CURLH_HEADER, -1, header)) != nullptr) {
      response.headers.emplace_back(header->name, trim(header->value));
    }
    response.content_type = find_field(response.headers, "Content-Type").value_or("");
    return response;
  }

  Status outcome() const {
    int queued = 0;
    const CURLcode code = curl_multi_info_read(multi_, &queued)->data.result;
    if (code == CURLE_OK && has_head_) return {};
    Error error = error_for(code == CURLE_OK ? CURLE_PARTIAL_FILE : code);
    if (info(CURLINFO_USED_PROXY) != 0) error.message += " (through the proxy in the environment)";
    return error;
  }

  Error error_for(CURLcode code) const {
    const std::string detail = detail_.front() != '\0' ? detail_.data() : curl_easy_strerror(code);
    const int os_error = info(CURLINFO_OS_ERRNO);
    // libcurl's text for a bad proxy URL is not shown, as it quotes the URL with its password.
    if (code == CURLE_COULDNT_RESOLVE_PROXY ||
        (code == CURLE_COULDNT_CONNECT && may_use_proxy_ && os_error == 0)) {
      return {ErrorKind::Unavailable, "HTTPS_PROXY is not the URL of a proxy that can be found"};
    }
    switch (code) {
      case CURLE_COULDNT_RESOLVE_HOST:
        return fail(ErrorKind::Unavailable, "cannot resolve {}", server_.host);
      case CURLE_COULDNT_CONNECT:
      case CURLE_SEND_ERROR:
      case CURLE_RECV_ERROR:
        return {ErrorKind::Unavailable,
                os_error != 0 ? std::generic_category().message(os_error) : detail};
      case CURLE_GOT_NOTHING:
        return {ErrorKind::Unavailable, "the connection closed without a reply"};
      case CURLE_PARTIAL_FILE:
        return {ErrorKind::Unavailable, "the connection closed mid-message"};
      case CURLE_OPERATION_TIMEDOUT:
        return {ErrorKind::Timeout, "timed out"};
      case CURLE_UNSUPPORTED_PROTOCOL:
      case CURLE_WEIRD_SERVER_REPLY:
      case CURLE_TOO_LARGE:
        return invalid("not valid HTTP ({})", detail);
      case CURLE_PEER_FAILED_VERIFICATION:
        return fail(ErrorKind::Unauthenticated, "its certificate is not trusted ({})", detail);
      case CURLE_SSL_CONNECT_ERROR:
        return fail(ErrorKind::Unavailable, "TLS failed ({})", detail);
      default:
        return {ErrorKind::Unavailable, detail};
    }
  }

  static Status check(CURLMcode code) {
    if (code == CURLM_OK) return {};
    return fail(ErrorKind::Internal, "libcurl failed: {}", curl_multi_strerror(code));
  }

  const Address& server_;
  const FetchOptions& options_;
  const bool may_use_proxy_;
  // The first call in a process also initializes libcurl, which is thread-safe.
  CURL* const easy_ = curl_easy_init();
  CURLM* const multi_ = options_.connections ? options_.connections->take() : curl_multi_init();
  curl_slist* headers_ = nullptr;
  CURLcode setup_error_ = CURLE_OK;
  std::array<char, CURL_ERROR_SIZE> detail_{};
  bool has_head_ = false;
  std::string body_;  // received, but not yet handed to the reader
};

}  // namespace

Result<HttpResponse> http_fetch(const Address& server, const HttpRequest& request,
                                Deadline deadline, std::size_t max_body,
                                const FetchOptions& options) {
  HttpResponse response;
  const auto keep_head = [&](HttpResponse head) -> Status {
    response = std::move(head);
    return {};
  };
  const auto keep_body = [&](std::string_view data) -> Status {
    if (response.body.size() + data.size() > max_body) {
      return fail(ErrorKind::Overloaded, "the reply is larger than {} bytes", max_body);
    }
    response.body += data;
    return {};
  };
  TRY(http_stream(server, request, {keep_head, keep_body, [=] { return deadline; }}, options));
  return response;
}

Status http_stream(const Address& server, const HttpRequest& request, const ResponseReader& reader,
                   const FetchOptions& options) {
  // The two are joined into a URL, in which neither may change what the other means.
  if (server.host.find_first_of("/?#@") != std::string::npos || !request.target.starts_with('/')) {
    return invalid("{} and {} do not make a URL", quote(server.host), quote(request.target));
  }
  return Transfer(server, options).run(request, reader);
}

}  // namespace rayscope
