#pragma once

#include <optional>
#include <string>

#include "net/http/http.h"
#include "net/socket.h"

// The server's side of HTTP/1.1 on a socket. This is the only code that includes Beast.
namespace rayscope {

// `unread` carries bytes over from one request to the next. Returns nothing if the peer closed
// between requests; fails with Overloaded if the body is larger than `max_body`.
Result<std::optional<HttpRequest>> read_request(Socket& socket, std::string& unread,
                                                std::size_t max_body, Deadline deadline);

std::string_view reason_phrase(int status);
void append_headers(std::string& head, const Fields& headers);

}  // namespace rayscope
