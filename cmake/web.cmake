# Builds the web UI and embeds it in the server. npm works on a copy of web/ in the build folder,
# so that nothing is installed in the source tree.

find_program(NPM npm)
if(NOT NPM)
  message(FATAL_ERROR "npm was not found. ${install_hint}")
endif()

set(web_source ${PROJECT_SOURCE_DIR}/web)
set(web_copy ${PROJECT_BINARY_DIR}/web)

set(web_manifests ${web_source}/.npmrc ${web_source}/package.json ${web_source}/package-lock.json)
file(GLOB web_settings CONFIGURE_DEPENDS
  ${web_source}/*.html ${web_source}/*.js ${web_source}/*.ts ${web_source}/tsconfig.json)
file(GLOB_RECURSE web_code CONFIGURE_DEPENDS ${web_source}/src/*)
file(MAKE_DIRECTORY ${web_copy})

add_custom_command(OUTPUT ${web_copy}/node_modules/.package-lock.json
  COMMAND ${CMAKE_COMMAND} -E copy ${web_manifests} .
  COMMAND ${NPM} ci --prefer-offline --loglevel=error
  DEPENDS ${web_manifests}
  WORKING_DIRECTORY ${web_copy}
  COMMENT "Installing the web UI's packages"
  VERBATIM)

add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/web_assets.cc
  COMMAND ${CMAKE_COMMAND} -E rm -rf src
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${web_source}/src src
  COMMAND ${CMAKE_COMMAND} -E copy ${web_settings} .
  COMMAND ${NPM} run --silent build
  COMMAND node embed.js dist ${PROJECT_BINARY_DIR}/web_assets.cc
  DEPENDS ${web_copy}/node_modules/.package-lock.json ${web_settings} ${web_code}
  WORKING_DIRECTORY ${web_copy}
  COMMENT "Building the web UI"
  VERBATIM)

target_sources(rayscope_server PRIVATE ${PROJECT_BINARY_DIR}/web_assets.cc)
