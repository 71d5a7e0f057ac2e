# Compiles the target's files in each folder as one translation unit. Most of a file's compile time
# goes to parsing the same headers, so this makes the build and clang-tidy several times as fast.
# In return, the private names of files in one folder must differ from each other.
function(compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${name})
  endforeach()
endfunction()

# Parsing these takes a third of the time of a translation unit, so they are precompiled.
set(common_headers
  <algorithm> <atomic> <chrono> <cmath> <condition_variable> <deque> <filesystem> <fstream>
  <functional> <map> <memory> <mutex> <ranges> <set> <span> <thread> <unordered_map>
  <unordered_set> <variant> <vector>
  <boost/json/value.hpp> <boost/system/result.hpp> <fmt/core.h>)

# rayscope_layer(NAME [USES LAYER...] [LINKS LIBRARY...]) makes src/NAME the library rayscope_NAME.
function(rayscope_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LINKS")
  set(folder ${PROJECT_SOURCE_DIR}/src/${name})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${folder}/*.h)
  list(TRANSFORM arg_USES PREPEND rayscope_ OUTPUT_VARIABLE lower_layers)
  foreach(layer IN LISTS lower_layers)
    if(NOT TARGET ${layer})
      message(FATAL_ERROR "${name} may use only layers that are listed before it, not ${layer}.")
    endif()
  endforeach()

  add_library(rayscope_${name} STATIC ${sources})
  compile_by_folder(rayscope_${name})
  if(name STREQUAL base)
    target_precompile_headers(rayscope_base PRIVATE ${common_headers})
  else()
    target_precompile_headers(rayscope_${name} REUSE_FROM rayscope_base)
  endif()
  target_link_libraries(rayscope_${name} PUBLIC ${lower_layers} ${arg_LINKS} PRIVATE rayscope_warnings)
  target_include_directories(rayscope_${name} PUBLIC src)

  set(script ${PROJECT_SOURCE_DIR}/cmake/check_includes.cmake)
  add_custom_command(OUTPUT ${name}.includes-checked
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} "-DUSES=${arg_USES}" -P ${script}
    COMMAND ${CMAKE_COMMAND} -E touch ${name}.includes-checked
    DEPENDS ${sources} ${headers} ${script}
    COMMENT "Checking the includes of src/${name}"
    VERBATIM)
  target_sources(rayscope_${name} PRIVATE ${PROJECT_BINARY_DIR}/${name}.includes-checked)
endfunction()
