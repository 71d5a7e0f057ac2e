#pragma once

#include "net/http/http.h"

namespace rayscope {

// Which views the page has.
enum class UiPage : std::uint8_t { Cluster, Archive, RunOfArchive };

// The UI's page or one of its files; nothing if the request is for something else.
std::optional<HttpResponse> answer_web_ui(std::string_view method, std::string_view path,
                                          UiPage page = UiPage::Cluster);

}  // namespace rayscope
