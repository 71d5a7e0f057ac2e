find_package(GTest REQUIRED)
static_dependency(rapidcheck rapidcheck)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(unit_tests ${sources})
compile_by_folder(unit_tests)
target_precompile_headers(unit_tests PRIVATE ${common_headers} <future> <gmock/gmock.h>)
target_include_directories(unit_tests PRIVATE .)
target_compile_options(unit_tests PRIVATE -O0)  # builds in a third of the time
target_link_libraries(unit_tests PRIVATE
  rayscope_cli fuzz_targets rayscope_warnings GTest::gmock_main deps::rapidcheck)
add_test(NAME unit_tests COMMAND unit_tests)
