#include "archive/runs/run_index.h"

#include <filesystem>
#include <fstream>

#include "archive/replica/cache_folder.h"
#include "archive/runs/run_fields.h"
#include "base/compression.h"
#include "base/system.h"
#include "base/text.h"
#include "base/varint.h"
#include "base/version.h"

namespace rayscope {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLargestIndexFile = 128U << 20U;
constexpr auto kLifeOfAnUnusedIndex = 30 * 24h;

// The names of the fields are part of it, so that a change to them cannot misread an old index.
std::string index_header() {
  std::string header = fmt::format("rayscope {} runs", rayscope_version());
  const auto add_name = [&](std::string_view name, const auto&) { (header += ' ') += name; };
  const RunSummary summary{.jobs = {{}}, .findings = {{}}, .exceptions = {{}}};
  visit_fields(summary, add_name);
  visit_fields(summary.upload, add_name);
  visit_lists(summary, [&](std::string_view, const auto& list, std::size_t, std::int64_t) {
    visit_fields(list.front(), add_name);
  });
  return header + '\n';
}

void visit_indexed_fields(auto& run, const auto& visit) {
  visit("name", run.name);
  visit("url", run.url);
  visit("is_file", run.is_file);
  visit("size_bytes", run.size_bytes);
  visit("modified_ms", run.modified_ms);
  visit_fields(run.summary, visit);
  visit_fields(run.summary.upload, visit);
}

Result<fs::path> index_path(const std::string& archive_url) {
  TRY_ASSIGN(const std::string cache, archive_cache_folder());
  return fs::path(cache) / "lists" / fmt::format("{:016x}", stable_hash(archive_url));
}

void remove_unused_indexes(const fs::path& folder) {
  std::error_code error;
  for (fs::directory_iterator file(folder, error), end; !error && file != end;
       file.increment(error)) {
    std::error_code ignored;
    if (file->last_write_time(ignored) < fs::file_time_type::clock::now() - kLifeOfAnUnusedIndex)
      fs::remove(*file, ignored);
  }
}

}  // namespace

std::string encode_run_index(const RunIndex& index) {
  std::string bytes = index_header();
  const auto put = [&]<typename Field>(std::string_view, const Field& field) {
    if constexpr (std::same_as<Field, std::string>) {
      put_varint(bytes, std::ssize(field));
      bytes += field;
    } else {
      put_varint(bytes, static_cast<std::int64_t>(field));
    }
  };
  for (const auto& [url, entry] : index) {
    put("version", entry.version);
    visit_indexed_fields(*entry.run, put);
    visit_lists(entry.run->summary,
                [&](std::string_view name, const auto& list, std::size_t, std::int64_t) {
                  put(name, list.size());
                  for (const auto& part : list) visit_fields(part, put);
                });
  }
  return bytes;
}

RunIndex decode_run_index(std::string_view bytes) {
  const std::string header = index_header();
  if (!bytes.starts_with(header)) return {};
  bytes.remove_prefix(header.size());
  bool is_damaged = false;
  const auto take_number = [&](std::size_t most) {
    is_damaged = is_damaged || bytes.empty();
    const auto number = static_cast<std::size_t>(take_varint(bytes));
    is_damaged = is_damaged || number > most;
    return is_damaged ? 0 : number;
  };
  const auto take = [&]<typename Field>(std::string_view name, Field& field) {
    if constexpr (std::same_as<Field, std::string>) {
      const std::size_t size = take_number(bytes.size());
      field = bytes.substr(0, size);
      bytes.remove_prefix(field.size());
    } else if constexpr (std::is_enum_v<Field>) {
      field = static_cast<Field>(take_number(names_of(field).size() - 1));
    } else {
      field = static_cast<Field>(take_number(largest_value_of(name)));
    }
  };
  RunIndex index;
  while (!bytes.empty()) {
    const auto run = std::make_shared<ListedRun>();
    IndexedRun entry{.run = run};
    take("version", entry.version);
    visit_indexed_fields(*run, take);
    visit_lists(run->summary, [&](std::string_view, auto& list, std::size_t most, std::int64_t) {
      list.resize(take_number(most));
      for (auto& part : list) visit_fields(part, take);
    });
    if (is_damaged) return {};
    index[run->url] = std::move(entry);
  }
  return index;
}

RunIndex load_run_index(const std::string& archive_url) {
  const auto path = index_path(archive_url);
  const auto frame = path ? read_file(*path, kLargestIndexFile) : path.error();
  const auto bytes = frame ? decompress_checked(*frame) : frame.error();
  if (!bytes) return {};
  std::error_code ignored;
  fs::last_write_time(*path, fs::file_time_type::clock::now(), ignored);
  return decode_run_index(*bytes);
}

void save_run_index(const std::string& archive_url, const RunIndex& index) {
  const auto path = index_path(archive_url);
  if (!path) return;
  std::error_code ignored;
  fs::create_directory(path->parent_path(), ignored);
  remove_unused_indexes(path->parent_path());
  const std::string unfinished = fmt::format("{}.{}", path->string(), random_hex(8));
  std::ofstream file(unfinished, std::ios::binary);
  file << compress_with_checksum(encode_run_index(index));
  file.close();
  if (file) fs::rename(unfinished, *path, ignored);
  fs::remove(unfinished, ignored);
}

}  // namespace rayscope
