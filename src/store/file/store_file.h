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
// Whether another host, which shares this disk over the network, seems to be writing it.
bool is_written_elsewhere(const std::string& path, const FileDescriptor& file);

// Tells readers that the writer has stopped for now. It is a lock, which a full disk has room for.
void mark_paused(const FileDescriptor& file, bool paused);
bool is_marked_paused(const FileDescriptor& file);

// With the files that SQLite keeps beside it.
std::int64_t store_file_size(const std::string& path);
void remove_store_file(const std::string& path);
// On the disk that has it, or will. The largest number if that is unknown.
std::int64_t free_bytes_beside(const std::string& path);

// How the cluster ended. The export of a recording that goes on has none.
inline constexpr const char* kEndingFact = "ending";

// Writes one compact file that needs no other. There must be none at `destination`.
Status export_store(Store& store, const std::string& destination);
// The same from a file, with these facts added. It takes the place of any at `destination`.
Status replace_with_copy(const std::string& path, const std::string& destination,
                         const Facts& facts);

inline constexpr std::int64_t kMaxTasksInMemory = 100'000;

Facts read_facts(Connection& connection);
void write_facts(Connection& connection, const Facts& facts);
void add_to_fact(Connection& connection, const std::string& name, std::int64_t amount);

}  // namespace rayscope
