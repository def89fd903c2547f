# cowrk_embed(TARGET FUNCTION FILES...) compiles text files into TARGET, as `cowrk::embedded_files FUNCTION()`.
function(cowrk_embed target function)
  set(entries "")
  foreach(path IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH path)
    cmake_path(GET path FILENAME name)
    file(READ ${path} content)
    string(APPEND entries "      {\"${name}\", R\"embedded(${content})embedded\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded/${function}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "core/embedded.hpp"

namespace cowrk {
embedded_files @function@() {
  static const embedded_file files[] = {
@entries@  };
  return files;
}
}  // namespace cowrk
]])
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
