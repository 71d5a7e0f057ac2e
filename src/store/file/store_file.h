#pragma once

#include "store/store.h"

// The file that holds a store: its format, who may write it, and copies of it.

namespace rayscope {

// Fails, having changed nothing, if the file is foreign, cut short or of a newer format.
Result<FileDescriptor> open_store_file(const std::string& path);

// Also works where the file or its folder cannot be written.
ReadConnection connect_to_read(const std::string& path);

// Makes the file if there is none, and locks it as its one writer.
Result<FileDescriptor> claim_store_file(const std::string& path, const Facts& first_facts);
void give_up_claim(const FileDescriptor& file);
// Whether a server holds that lock.
bool is_claimed(const FileDescriptor& file);
// Whether another host, which shares this disk over the network, seems to be writing it.
bool is_written_elsewhere(const std::string& path, const FileDescriptor& file);

// Tells readers that the writer has stopped for now. The mark is a lock, so it needs no disk space.
void mark_paused(const FileDescriptor& file, bool paused);
bool is_marked_paused(const FileDescriptor& file);

// Tells readers that this is a copy which is being kept up with a live recording. The mark is a
// file beside it, so that any process may set or clear it for all.
void mark_live(const std::string& path, bool live);
bool is_marked_live(const std::string& path);

// Makes a new database pass for a store.
void mark_as_store(Connection& connection);

// These two include the files that SQLite keeps beside the store.
std::int64_t store_file_size(const std::string& path);
void remove_store_file(const std::string& path);
// The free space on the disk of `path`, which need not exist yet. INT64_MAX if it is unknown.
std::int64_t free_bytes_beside(const std::string& path);

// The fact that says how the cluster ended. An export of a recording in progress lacks it.
inline constexpr const char* kEndingFact = "ending";

// Writes the store as one compact, self-contained file. `destination` must not exist.
Status export_store(Store& store, const std::string& destination);
// Does the same for the store file at `path`, adds these facts, and replaces `destination`.
Status replace_with_copy(const std::string& path, const std::string& destination,
                         const Facts& facts);

inline constexpr std::int64_t kMaxTasksInMemory = 100'000;

Facts read_facts(Connection& connection);
void write_facts(Connection& connection, const Facts& facts);
void add_to_fact(Connection& connection, const std::string& name, std::int64_t amount);

}  // namespace rayscope
