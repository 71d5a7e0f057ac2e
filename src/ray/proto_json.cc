#include "ray/proto_json.h"

#include <google/protobuf/message.h>

#include <map>

#include "base/json.h"
#include "base/text.h"

namespace rayscope {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

void write_message(JsonWriter& out, const Message& message, const DecodeContext& decoding);

void write_bytes(JsonWriter& out, const FieldDescriptor& field, const std::string& bytes,
                 const DecodeContext& decoding) {
  if (field.name().ends_with("_id")) {
    out.text(to_hex(bytes));
  } else if (field.name() == "serialized_exception") {
    // A pickle cannot be masked, so one that may hold a secret is left out.
    const bool safe = decoding.show_env_vars || (bytes.find("env_vars") == std::string::npos &&
                                                 decoding.mask(bytes) == bytes);
    out.text(safe ? to_base64(bytes) : "");
  } else if (field.name() == "serialized_runtime_env") {
    out.text(decoding.mask_runtime_env(bytes));
  } else {
    out.text(decoding.mask(bytes));
  }
}

void write_single(JsonWriter& out, const Message& message, const FieldDescriptor* field,
                  const DecodeContext& decoding) {
  const auto& reflection = *message.GetReflection();
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      out.integer(reflection.GetInt32(message, field));
      break;
    case FieldDescriptor::CPPTYPE_UINT32:
      out.integer(reflection.GetUInt32(message, field));
      break;
    case FieldDescriptor::CPPTYPE_INT64:
      out.text(std::to_string(reflection.GetInt64(message, field)));
      break;
    case FieldDescriptor::CPPTYPE_UINT64:
      out.text(std::to_string(reflection.GetUInt64(message, field)));
      break;
    case FieldDescriptor::CPPTYPE_DOUBLE:
      out.number(reflection.GetDouble(message, field));
      break;
    case FieldDescriptor::CPPTYPE_FLOAT:
      out.number(reflection.GetFloat(message, field));
      break;
    case FieldDescriptor::CPPTYPE_BOOL:
      out.boolean(reflection.GetBool(message, field));
      break;
    case FieldDescriptor::CPPTYPE_ENUM: {
      const int number = reflection.GetEnumValue(message, field);
      const auto* known = field->enum_type()->FindValueByNumber(number);
      out.text(name_or_number(known != nullptr ? known->name() : "", number));
      break;
    }
    case FieldDescriptor::CPPTYPE_STRING:
      write_bytes(out, *field, reflection.GetString(message, field), decoding);
      break;
    case FieldDescriptor::CPPTYPE_MESSAGE:
      write_message(out, reflection.GetMessage(message, field), decoding);
      break;
  }
}

void write_map(JsonWriter& out, const Message& message, const FieldDescriptor* field,
               const DecodeContext& decoding) {
  const auto& reflection = *message.GetReflection();
  std::map<std::string, const Message*> entries;
  for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
    const Message& entry = reflection.GetRepeatedMessage(message, field, i);
    entries[entry.GetReflection()->GetString(entry, field->message_type()->map_key())] = &entry;
  }
  out.begin_object();
  for (const auto& [key, entry] : entries) {
    write_single(out.key(key), *entry, field->message_type()->map_value(), decoding);
  }
  out.end_object();
}

// In the messages under proto/ that reach this, only messages and strings are ever repeated.
void write_field(JsonWriter& out, const Message& message, const FieldDescriptor* field,
                 const DecodeContext& decoding) {
  if (field->is_map()) return write_map(out, message, field, decoding);
  if (!field->is_repeated()) return write_single(out, message, field, decoding);
  const auto& reflection = *message.GetReflection();
  out.begin_array();
  for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
    if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
      write_message(out, reflection.GetRepeatedMessage(message, field, i), decoding);
    } else {
      write_bytes(out, *field, reflection.GetRepeatedString(message, field, i), decoding);
    }
  }
  out.end_array();
}

void write_message(JsonWriter& out, const Message& message, const DecodeContext& decoding) {
  out.begin_object();
  const auto& type = *message.GetDescriptor();
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor* field = type.field(i);
    if (field->has_presence() && !message.GetReflection()->HasField(message, field)) continue;
    write_field(out.key(field->name()), message, field, decoding);
  }
  out.end_object();
}

}  // namespace

std::string message_json(const Message& message, const DecodeContext& decoding) {
  JsonWriter out;
  write_message(out, message, decoding);
  return out.take();
}

std::string field_json(const Message& message, const char* field, const DecodeContext& decoding) {
  JsonWriter out;
  write_field(out, message, message.GetDescriptor()->FindFieldByName(field), decoding);
  return out.take();
}

std::string runtime_env_json(std::string_view serialized, const DecodeContext& decoding) {
  const auto parsed = parse_json(decoding.mask_runtime_env(serialized));
  return parsed && parsed->is_object() ? to_json(*parsed) : "{}";
}

}  // namespace rayscope
