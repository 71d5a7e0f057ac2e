#include "server/web_ui.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "server/web_assets.h"

namespace rayscope {
namespace {

// With no Trusted Types policy allowed, the browser refuses to make markup of any string.
constexpr const char* kContentPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

std::string_view content_type_of(std::string_view path) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kTypes = {
      {{".html", "text/html; charset=utf-8"},
       {".js", "text/javascript; charset=utf-8"},
       {".css", "text/css; charset=utf-8"},
       {".svg", "image/svg+xml"}}};
  for (const auto& [ending, type] : kTypes) {
    if (path.ends_with(ending)) return type;
  }
  return "application/octet-stream";
}

// web/src/lib/site.ts reads the mark.
std::string page_for(std::string_view html, UiPage page) {
  constexpr std::string_view kMark = R"(data-page="cluster")";
  if (page == UiPage::Cluster) return std::string(html);
  if (page == UiPage::Archive) return replace_all(html, kMark, R"(data-page="archive")");
  // All runs use the files at the root, so that a browser fetches them once.
  return replace_all(replace_all(html, kMark, R"(data-page="run")"), R"("./ui/)", R"("../../ui/)");
}

}  // namespace

std::optional<HttpResponse> answer_web_ui(std::string_view method, std::string_view path,
                                          UiPage page) {
  if (method != "GET" && method != "HEAD") return std::nullopt;
  const auto assets = web_assets();
  const auto asset = std::ranges::find(assets, path == "/" ? "/index.html" : path, &WebAsset::path);
  if (asset == assets.end()) return std::nullopt;
  // The other files have a hash of their content in their names, so they can be cached for good.
  const bool is_page = asset->path.ends_with(".html");
  return HttpResponse{
      .content_type = std::string(content_type_of(asset->path)),
      .headers = {{"Content-Security-Policy", kContentPolicy},
                  {"Referrer-Policy", "no-referrer"},
                  {"Cache-Control", is_page ? "no-cache" : "max-age=31536000, immutable"}},
      .body = is_page ? page_for(asset->bytes, page) : std::string(asset->bytes)};
}

}  // namespace rayscope
