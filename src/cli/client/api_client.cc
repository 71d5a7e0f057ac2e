#include "cli/client/api_client.h"

#include "api/answer_json.h"
#include "api/router.h"
#include "cli/client/connection.h"
#include "net/http/http_client.h"
#include "net/token.h"

namespace rayscope {
namespace {

// At the timeout the server sends what it has so far. The client waits this much longer for that.
constexpr Millis kTimeToAnswer = 2s;
constexpr std::size_t kMaxErrorBytes = 1U << 20U;

void print_notes_in_header(const HttpResponse& head) {
  const auto target =
      parse_target(fmt::format("?notes={}", find_field(head.headers, kNotesHeader).value_or("")));
  if (const auto notes = target ? parse_json(target->query.front().second) : target.error())
    print_notes(*notes);
}

class SinkStream final : public BodyStream {
 public:
  explicit SinkStream(const ApiClient::Sink& sink) : sink_(sink) {}
  Status write(std::string_view data) override { return sink_(data); }
  bool client_has_left() const override { return false; }

 private:
  const ApiClient::Sink& sink_;
};

}  // namespace

ApiClient ApiClient::remote(Address server, std::string token, Millis timeout) {
  ApiClient client;
  client.server_ = std::move(server);
  client.token_ = std::move(token);
  client.timeout_ = timeout;
  return client;
}

ApiClient ApiClient::local(std::shared_ptr<StateService> state, Millis timeout) {
  ApiClient client;
  client.state_ = std::move(state);
  client.timeout_ = timeout;
  return client;
}

ApiClient ApiClient::with_more_time(Millis more) const {
  ApiClient client = *this;
  client.timeout_ += more;
  return client;
}

Result<Json> ApiClient::get(std::string_view path, const Fields& query) const {
  std::string body;
  TRY(stream(path, query, [&](std::string_view data) -> Status {
    body += data;
    return {};
  }));
  TRY_ASSIGN(Json answer, parse_json(body));
  was_complete_ = member(answer, "partial") != true;
  return answer;
}

Status ApiClient::stream(std::string_view path, Fields query, const Sink& sink,
                         bool endless) const {
  query.emplace_back("timeout", fmt::format("{}ms", timeout_.count()));
  const HttpRequest request{.target = make_target(path, query), .headers = bearer_headers(token_)};
  if (!state_) return stream_remote(request, sink, endless);
  const HttpResponse response = answer_api(*state_, request);
  if (response.status != 200) return error_in(response);
  print_notes_in_header(response);
  SinkStream body(sink);
  return response.stream ? response.stream(body) : sink(response.body);
}

Status ApiClient::stream_remote(const HttpRequest& request, const Sink& sink, bool endless) const {
  HttpResponse head{.status = 0};
  const auto on_head = [&](HttpResponse received) -> Status {
    head = std::move(received);
    print_notes_in_header(head);
    return {};
  };
  const auto on_body = [&](std::string_view data) -> Status {
    if (head.status == 200) return sink(data);
    if (head.body.size() < kMaxErrorBytes) head.body += data;
    return {};
  };
  const auto deadline = [&] {
    return after(endless && head.status == 200 ? Millis(24h * 365) : timeout_ + kTimeToAnswer);
  };
  if (const Status sent = http_stream(server_, request, {on_head, on_body, deadline}); !sent) {
    return fail(
        sent.error().kind == ErrorKind::Timeout ? ErrorKind::Timeout : ErrorKind::Unavailable,
        "{} the server at {}: {}",
        head.status == 0 ? "no answer from" : "the answer was cut off by", server_.to_string(),
        sent.error().message);
  }
  if (head.status != 200) return error_in(head);
  return {};
}

}  // namespace rayscope
