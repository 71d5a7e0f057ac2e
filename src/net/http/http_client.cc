#include "net/http/http_client.h"

#include "net/tls.h"

namespace rayscope {
namespace {

std::string head_of(const Address& server, const HttpRequest& request) {
  std::string head =
      fmt::format("{} {} HTTP/1.1\r\nConnection: close\r\n", request.method, request.target);
  if (!find_field(request.headers, "Host")) append_headers(head, {{"Host", server.to_string()}});
  if (request.method != "GET" || !request.body.empty()) {
    head += fmt::format("Content-Length: {}\r\n", request.body.size());
  }
  append_headers(head, request.headers);
  return head + "\r\n";
}

ResponseReader reader_into(HttpResponse& response, Deadline deadline, std::size_t max_body) {
  const auto keep_head = [&response](HttpResponse head) -> Status {
    response = std::move(head);
    return {};
  };
  const auto keep_body = [&response, max_body](std::string_view data) -> Status {
    if (response.body.size() + data.size() > max_body) {
      return fail(ErrorKind::Overloaded, "the reply is larger than {} bytes", max_body);
    }
    response.body += data;
    return {};
  };
  return {keep_head, keep_body, [=] { return deadline; }};
}

}  // namespace

Result<HttpResponse> http_fetch(const Address& server, const HttpRequest& request,
                                Deadline deadline, std::size_t max_body) {
  HttpResponse response;
  TRY(http_stream(server, request, reader_into(response, deadline, max_body)));
  return response;
}

Result<HttpResponse> https_fetch(const Address& server, const TlsTrust& trust,
                                 const HttpRequest& request, Deadline deadline,
                                 std::size_t max_body) {
  TRY_ASSIGN(TlsConnection connection, TlsConnection::open(server, trust, deadline));
  TRY(connection.write_all(head_of(server, request) + request.body, deadline));
  HttpResponse response;
  TRY(read_response(std::bind_front(&TlsConnection::read_some, &connection),
                    request.method != "HEAD", reader_into(response, deadline, max_body)));
  return response;
}

Status http_stream(const Address& server, const HttpRequest& request,
                   const ResponseReader& reader) {
  TRY_ASSIGN(Socket socket, Socket::connect(server, reader.deadline()));
  TRY(socket.write_all(head_of(server, request), time_left(reader.deadline())));
  TRY(socket.write_all(request.body, time_left(reader.deadline())));
  return read_response(socket, request.method != "HEAD", reader);
}

}  // namespace rayscope
