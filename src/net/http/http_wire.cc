#include "net/http/http_wire.h"

#include <array>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

#include "base/text.h"

namespace rayscope {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using BeastText = boost::beast::string_view;

constexpr std::uint32_t kMaxHeadBytes = 64 * 1024;

class RequestParser final : public http::basic_parser<true> {
 public:
  explicit RequestParser(std::uint64_t max_body) {
    header_limit(kMaxHeadBytes);
    body_limit(max_body);
  }

  // Parses what is in `unread`, and reads the socket if that is not enough. Returns false if the
  // peer closed the connection before the request began.
  Result<bool> advance(Socket& socket, std::string& unread, Deadline deadline) {
    error_code error = http::error::need_more;
    if (!unread.empty()) unread.erase(0, put(boost::asio::buffer(unread), error));
    if (error == http::error::need_more) {
      std::array<char, 65536> buffer;
      TRY_ASSIGN(const std::size_t count, socket.read_some(buffer, deadline));
      unread.append(buffer.data(), count);
      if (count > 0) return true;
      if (!got_some()) return false;
      put_eof(error);
      if (error) return Error{ErrorKind::Unavailable, "the connection closed mid-message"};
    }
    if (error == http::error::body_limit) return Error{ErrorKind::Overloaded, "body too large"};
    if (error) return invalid("not valid HTTP ({})", error.message());
    return true;
  }

  std::string method;
  std::string target;
  Fields headers;
  std::string body;

 private:
  void on_request_impl(http::verb, BeastText verb, BeastText path, int, error_code&) override {
    method = verb;
    target = path;
  }
  void on_response_impl(int, BeastText, int, error_code&) override {}
  void on_field_impl(http::field, BeastText name, BeastText value, error_code&) override {
    headers.emplace_back(name, value);
  }
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  std::size_t on_body_impl(BeastText data, error_code&) override {
    body.append(data.data(), data.size());
    return data.size();
  }
  void on_chunk_header_impl(std::uint64_t, BeastText, error_code&) override {}
  std::size_t on_chunk_body_impl(std::uint64_t, BeastText data, error_code& error) override {
    return on_body_impl(data, error);
  }
  void on_finish_impl(error_code&) override {}
};

}  // namespace

Result<std::optional<HttpRequest>> read_request(Socket& socket, std::string& unread,
                                                std::size_t max_body, Deadline deadline) {
  RequestParser parser(max_body);
  bool has_sent_continue = false;
  while (!parser.is_done()) {
    if (parser.is_header_done() && !has_sent_continue && find_field(parser.headers, "Expect")) {
      TRY(socket.write_all("HTTP/1.1 100 Continue\r\n\r\n", time_left(deadline)));
      has_sent_continue = true;
    }
    TRY_ASSIGN(const bool open, parser.advance(socket, unread, deadline));
    if (!open) return std::optional<HttpRequest>();
  }
  // Lets the server treat HTTP/1.0 clients like any other that wants the connection closed.
  if (!parser.keep_alive()) parser.headers.insert(parser.headers.begin(), {"Connection", "close"});
  return std::optional(HttpRequest{std::move(parser.method), std::move(parser.target),
                                   std::move(parser.headers), std::move(parser.body)});
}

std::string_view reason_phrase(int status) {
  const BeastText phrase = http::obsolete_reason(static_cast<http::status>(status));
  return {phrase.data(), phrase.size()};
}

void append_headers(std::string& head, const Fields& headers) {
  for (const auto& [name, value] : headers) head.append(header_line(name, value)).append("\r\n");
}

}  // namespace rayscope
