find_program(PROTOC protoc REQUIRED)
file(GLOB_RECURSE protos CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.proto)

set(generated "")
foreach(proto IN LISTS protos)
  string(REGEX REPLACE "\\.proto$" ".pb" stem ${proto})
  list(APPEND generated ${CMAKE_CURRENT_BINARY_DIR}/${stem}.cc ${CMAKE_CURRENT_BINARY_DIR}/${stem}.h)
endforeach()

# Calls go through gRPC's generic interface, so no service stubs are generated.
add_custom_command(
  OUTPUT ${generated}
  COMMAND ${PROTOC} --cpp_out=${CMAKE_CURRENT_BINARY_DIR} ${protos}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS ${protos})

add_library(rayscope_proto STATIC ${generated})
target_include_directories(rayscope_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(rayscope_proto PUBLIC deps::protobuf)
