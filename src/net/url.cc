#include "net/url.h"

#include <boost/url/parse.hpp>

#include "base/text.h"

namespace rayscope {

Result<Url> parse_url(std::string_view text) {
  const auto parsed = boost::urls::parse_uri(trim(text));
  if (parsed && (parsed->scheme() == "https" || parsed->scheme() == "http")) {
    const bool is_secure = parsed->scheme() == "https";
    const std::string authority(parsed->encoded_host_and_port());
    const std::string target(parsed->encoded_target());
    if (const auto server = parse_address(authority, is_secure ? 443 : 80)) {
      return Url{is_secure, *server, authority, target.starts_with('/') ? target : "/" + target,
                 parsed->userinfo()};
    }
  }
  return invalid("{} is not a URL such as https://HOST or http://HOST:PORT", quote(text));
}

}  // namespace rayscope
