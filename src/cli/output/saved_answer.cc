#include "cli/output/saved_answer.h"

#include <filesystem>
#include <fstream>

#include "base/system.h"
#include "base/text.h"
#include "cli/output/terminal.h"

namespace rayscope {

Status save_answer(const ApiClient& client, std::string_view route, const Fields& query,
                   const std::string& path) {
  if (path == "-") return client.stream(route, query, print_bytes);
  std::error_code error;
  const bool is_device =
      std::filesystem::exists(path, error) &&
      !std::filesystem::is_regular_file(std::filesystem::symlink_status(path, error));
  const std::string unfinished =
      is_device ? path : fmt::format("{}.{}.unfinished", path, random_hex(4));
  std::ofstream file(unfinished, std::ios::binary);
  const auto check = [&]() -> Status {
    return file ? Status() : invalid("cannot write {}: {}", path, errno_text());
  };
  TRY(check());
  Status status = client.stream(route, query, [&](std::string_view bytes) {
    file << bytes;
    return check();
  });
  file.close();
  if (status) status = check();
  if (is_device) return status;
  if (status && rename(unfinished.c_str(), path.c_str()) != 0)
    status = invalid("cannot write {}: {}", path, errno_text());
  std::filesystem::remove(unfinished, error);
  return status;
}

}  // namespace rayscope
