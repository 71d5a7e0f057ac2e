cmake_minimum_required(VERSION 3.25)
project(rayscope VERSION 0.1.0 LANGUAGES CXX)

option(RAYSCOPE_TESTS "Build the unit tests" OFF)
option(RAYSCOPE_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)

# A folder under src/ is one library, and may use only the folders listed before it.
function(rayscope_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${folder}/*.cc)
  add_library(rayscope_${folder} STATIC ${sources})
  target_link_libraries(rayscope_${folder} PUBLIC ${ARGN} PRIVATE rayscope_warnings)
  target_include_directories(rayscope_${folder} PUBLIC src)
endfunction()

add_subdirectory(proto)
rayscope_library(base deps::base)
rayscope_library(model rayscope_base)
rayscope_library(net rayscope_base deps::net)
rayscope_library(ray rayscope_model rayscope_net rayscope_proto deps::grpc deps::yaml)
rayscope_library(store rayscope_model deps::sqlite)
rayscope_library(logs rayscope_model)
rayscope_library(metrics rayscope_model)
rayscope_library(state rayscope_ray rayscope_store rayscope_logs)
rayscope_library(doctor rayscope_state)
rayscope_library(api rayscope_doctor rayscope_metrics)
rayscope_library(server rayscope_api)
rayscope_library(agent rayscope_ray rayscope_logs rayscope_metrics)
rayscope_library(cli rayscope_server rayscope_agent)
set_source_files_properties(src/base/version.cc PROPERTIES
  COMPILE_DEFINITIONS RAYSCOPE_VERSION="${PROJECT_VERSION}")

add_executable(rayscope src/main.cc)
target_link_libraries(rayscope PRIVATE rayscope_cli rayscope_warnings)
target_link_options(rayscope PRIVATE -static)

if(SKBUILD)
  install(TARGETS rayscope DESTINATION ${SKBUILD_SCRIPTS_DIR})
  install(FILES python/rayscope.pth DESTINATION .)
else()
  install(TARGETS rayscope)
endif()

if(RAYSCOPE_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
