#include "net/http_client.h"

namespace rayscope {

Result<HttpResponse> http_fetch(const Address& server, const HttpRequest& request,
                                Deadline deadline, std::size_t max_body) {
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
  TRY(http_stream(server, request, {keep_head, keep_body, [=] { return deadline; }}));
  return response;
}

Status http_stream(const Address& server, const HttpRequest& request,
                   const ResponseReader& reader) {
  TRY_ASSIGN(Socket socket, Socket::connect(server, reader.deadline()));
  std::string head =
      fmt::format("{} {} HTTP/1.1\r\nConnection: close\r\n", request.method, request.target);
  if (!find_field(request.headers, "Host")) append_headers(head, {{"Host", server.to_string()}});
  if (request.method != "GET" || !request.body.empty()) {
    head += fmt::format("Content-Length: {}\r\n", request.body.size());
  }
  append_headers(head, request.headers);
  TRY(socket.write_all(head + "\r\n", time_left(reader.deadline())));
  TRY(socket.write_all(request.body, time_left(reader.deadline())));
  return read_response(socket, request.method != "HEAD", reader);
}

}  // namespace rayscope
