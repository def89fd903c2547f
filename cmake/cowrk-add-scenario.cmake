# cowrk_add_scenario(NAME SOURCES...)
# Builds a program that has cowrk's whole command line and runs the scenarios that the sources register.
function(cowrk_add_scenario name)
  set(sources ${ARGN})
  list(REMOVE_ITEM sources SOURCES)
  if(NOT sources)
    message(FATAL_ERROR "cowrk_add_scenario(${name}) needs at least one source file")
  endif()
  set(main ${CMAKE_CURRENT_BINARY_DIR}/cowrk_scenario_main.cpp)
  file(CONFIGURE OUTPUT ${main} CONTENT [[
#include <cowrk/run.hpp>
int main(int argc, char** argv) { return cowrk::run_command_line(argc, argv); }
]])
  add_executable(${name} ${sources} ${main})
  target_link_libraries(${name} PRIVATE cowrk::cowrk)
  # Otherwise a global called `socket` would stand in for the C library's function, in cowrk's own calls.
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden)
endfunction()
