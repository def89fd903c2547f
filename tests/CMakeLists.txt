find_package(Catch2 REQUIRED)
# The peer and the oracle of the HTTP/2 session.
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2>=1.43)

file(GLOB simulator CONFIGURE_DEPENDS sim/*.cpp sim/tcp/*.cpp)
list(FILTER simulator EXCLUDE REGEX "/(main|[a-z0-9_]*_test)\\.cpp$")
add_library(cowrk_simulator STATIC ${simulator})
target_include_directories(cowrk_simulator PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(cowrk_simulator PUBLIC cowrk_workloads PRIVATE PkgConfig::nghttp2)
add_executable(cowrk-sim sim/main.cpp)
target_link_libraries(cowrk-sim PRIVATE cowrk_simulator cowrk_layers)
set(seeds 2000)
set(tcp_seeds 100000)
if(COWRK_SANITIZERS)
  # A seed then takes many times as long.
  set(seeds 300)
  set(tcp_seeds 1000)
endif()
file(GLOB unit_tests CONFIGURE_DEPENDS */*_test.cpp)
if(NOT TARGET cowrk_protobuf)
  message(STATUS "Without the module protobuf, the tests of spliced gRPC calls will not be built")
  list(FILTER unit_tests EXCLUDE REGEX "/body_splicer_test\\.cpp$")
endif()
if(COWRK_SANITIZERS STREQUAL thread)
  # The other layers and the simulators start no thread, so TSan would take minutes to find nothing in them.
  list(FILTER unit_tests INCLUDE REGEX "/(app|client|core|io|loop|system|workloads)/[^/]+$")
else()
  add_test(NAME simulator COMMAND cowrk-sim 1 ${seeds})
  add_test(NAME tcp-simulator COMMAND cowrk-sim tcp 1 ${tcp_seeds})
endif()

add_library(cowrk_h2_differential STATIC fuzz/h2_differential.cpp fuzz/h2_oracle.cpp fuzz/h2_script.cpp)
target_include_directories(cowrk_h2_differential PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(cowrk_h2_differential PUBLIC cowrk_wire PkgConfig::nghttp2)

add_executable(cowrk-tests ${unit_tests})
target_include_directories(cowrk-tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(cowrk-tests PRIVATE COWRK_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
# Unoptimised, the tests compile faster, and they show a stack that grows with each inline completion.
target_compile_options(cowrk-tests PRIVATE -O0)
target_link_libraries(cowrk-tests PRIVATE cowrk_h2_differential cowrk_simulator cowrk_layers OpenSSL::SSL)
if(TARGET Catch2::Catch2WithMain AND Catch2_VERSION VERSION_GREATER_EQUAL 3)
  target_link_libraries(cowrk-tests PRIVATE Catch2::Catch2WithMain)
else()
  target_sources(cowrk-tests PRIVATE support/catch2_main.cpp)
  target_link_libraries(cowrk-tests PRIVATE Catch2::Catch2)
endif()
target_sources(cowrk-tests PRIVATE support/allocations.cpp)
# The parts of a module that need none of its libraries.
target_sources(cowrk-tests PRIVATE ../src/modules/xdp/device_tree.cpp ../src/modules/xdp/drivers.cpp
                                   ../src/modules/xdp/port_pool.cpp)
set_source_files_properties(support/catch2_main.cpp support/allocations.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_test(NAME unit COMMAND cowrk-tests)

cowrk_add_scenario(test-flows e2e/flows.cpp)
cowrk_add_scenario(test-stream-flows e2e/stream_flows.cpp)

if(COWRK_SANITIZERS STREQUAL thread)
  set(selection -m threaded)
elseif(COWRK_SANITIZERS)
  set(selection -m "not release_only")
endif()
# The system's own Python is the one that has its packages. Most tests wait, so more run than there are cores.
add_test(NAME end-to-end COMMAND /usr/bin/python3 -B -m pytest tests/e2e -n 4 ${selection}
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(end-to-end PROPERTIES ENVIRONMENT COWRK_BUILD=${PROJECT_BINARY_DIR} TIMEOUT 3600)

if(COWRK_BUILD_FUZZERS)
  add_executable(cowrk-fuzz fuzz/targets.cpp fuzz/h2_sessions.cpp fuzz/streams.cpp fuzz/packets.cpp sim/tcp/wire.cpp)
  target_include_directories(cowrk-fuzz PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(cowrk-fuzz PRIVATE cowrk_h2_differential cowrk_layers)
  target_link_options(cowrk-fuzz PRIVATE -fsanitize=fuzzer)
endif()
