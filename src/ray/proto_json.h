#pragma once

#include <string>
#include <string_view>

#include "ray/decode_context.h"

namespace google::protobuf {
class Message;
}

// Nested messages in the JSON form of Ray's State API: defaults printed, enums by name, ids in hex,
// 64-bit integers in quotes. Map keys are sorted, so that equal values give equal text.
namespace rayscope {

std::string message_json(const google::protobuf::Message& message, const DecodeContext& decoding);
std::string field_json(const google::protobuf::Message& message, const char* field,
                       const DecodeContext& decoding);

// A serialised runtime environment as a JSON object; {} if it is empty or unreadable.
std::string runtime_env_json(std::string_view serialized, const DecodeContext& decoding);

// A newer Ray may send a value that we have no name for.
inline std::string name_or_number(const std::string& name, int number) {
  return name.empty() ? "UNKNOWN_" + std::to_string(number) : name;
}

}  // namespace rayscope
