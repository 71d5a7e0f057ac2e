#pragma once

#include "store/store.h"

// The file that holds a store: its format, who may write it, and copies of it.

namespace rayscope {

// Raise it with any change to the schema, add a migration, and add a fixture to tests/history.
inline constexpr std::uint32_t kFormatVersion = 1;

// Fails, having changed nothing, if the file is foreign, cut short or of a newer format.
Result<FileDescriptor> open_store_file(const std::string& path);

// Makes the file if there is none, and locks it as its one writer.
Result<FileDescriptor> claim_store_file(const std::string& path, const Facts& first_facts);
bool is_claimed(const FileDescriptor& file);

// With the files that SQLite keeps beside it.
std::int64_t store_file_size(const std::string& path);
void remove_store_file(const std::string& path);

// How the cluster ended. The export of a recording that goes on has none.
inline constexpr const char* kEndingFact = "ending";

// Writes one compact file that needs no other. There must be none at `destination`.
Status export_store(Store& store, const std::string& destination);

inline constexpr std::int64_t kMaxTasksInMemory = 100'000;
// What live answers need, as far as it can be read. Older ended tasks stay only in the counts.
std::unique_ptr<Connection> copy_into_memory(const std::string& path);

Facts read_facts(Connection& connection);
void write_facts(Connection& connection, const Facts& facts);

}  // namespace rayscope
