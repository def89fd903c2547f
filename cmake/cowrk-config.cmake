include(CMakeFindDependencyMacro)
find_dependency(fmt 9)
include(${CMAKE_CURRENT_LIST_DIR}/cowrk-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/cowrk-add-scenario.cmake)
