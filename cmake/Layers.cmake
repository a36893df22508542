# Builds src/<name> as the library muster_<name>. The other arguments go to target_link_libraries.
# A Python file in the folder is embedded: `#include "runners/x/shim.py.inc"` gives it as a string literal.
function(muster_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.cpp)
  add_library(muster_${name} STATIC ${sources})
  compile_in_groups(muster_${name} ${sources})
  target_include_directories(muster_${name} PUBLIC src PRIVATE ${PROJECT_BINARY_DIR}/embedded)
  target_link_libraries(muster_${name} ${ARGN})

  file(GLOB_RECURSE shims CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src src/${name}/*.py)
  foreach(shim IN LISTS shims)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/${shim})
    file(READ src/${shim} text)
    file(CONFIGURE OUTPUT embedded/${shim}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  endforeach()
endfunction()
