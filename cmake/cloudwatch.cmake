# Text that is compiled in: the files that `rayscope cloudwatch init` writes, and Amazon's root
# certificates, for images that have none.

function(embed_text name)
  set(text "")
  foreach(path IN LISTS ARGN)
    file(READ ${path} content)
    string(APPEND text "${content}")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/${name}.inc
    CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
endfunction()

set(starter ${PROJECT_SOURCE_DIR}/examples/cloudwatch)
embed_text(starter_cluster ${starter}/cluster.yaml)
foreach(kind agent dashboard alarms)
  embed_text(starter_${kind} ${starter}/monitoring/${kind}.json)
endforeach()

set(roots /usr/share/ca-certificates/mozilla)
file(GLOB amazon_roots ${roots}/Amazon_Root_CA_*.crt ${roots}/Starfield_Services_Root_*.crt)
if(NOT amazon_roots)
  message(WARNING "Without Debian's ca-certificates, the binary will rely on the image's own.")
endif()
embed_text(amazon_roots ${amazon_roots})

target_include_directories(rayscope_cloudwatch PRIVATE ${PROJECT_BINARY_DIR}/embedded)
target_include_directories(rayscope_aws PRIVATE ${PROJECT_BINARY_DIR}/embedded)
