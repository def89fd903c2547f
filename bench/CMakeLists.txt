find_package(benchmark REQUIRED)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2>=1.43)

file(GLOB microbenchmarks CONFIGURE_DEPENDS micro/*.cpp)
add_executable(cowrk-bench ${microbenchmarks} ${PROJECT_SOURCE_DIR}/tests/support/allocations.cpp)
target_include_directories(cowrk-bench PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(cowrk-bench PRIVATE cowrk_layers benchmark::benchmark_main PkgConfig::liburing PkgConfig::nghttp2)
set_source_files_properties(${PROJECT_SOURCE_DIR}/tests/support/allocations.cpp micro/race_asio.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(NOT COWRK_SANITIZERS STREQUAL thread)
  # Only to show that each one runs.
  add_test(NAME microbenchmarks COMMAND cowrk-bench --benchmark_min_time=0.001)
endif()

foreach(side client server http2)
  add_executable(bare-${side} bare/${side}.cpp)
  target_include_directories(bare-${side} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(bare-${side} PRIVATE fmt::fmt)
endforeach()
target_link_libraries(bare-http2 PRIVATE PkgConfig::nghttp2)

if(xdp_FOUND)
  set(borrowed io/xdp/segment.cpp modules/xdp/device.cpp modules/xdp/queue.cpp)
  list(TRANSFORM borrowed PREPEND ${PROJECT_SOURCE_DIR}/src/)
  add_executable(packet-server bare/packet_server.cpp ${borrowed})
  target_include_directories(packet-server PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(packet-server PRIVATE fmt::fmt PkgConfig::xdp)
endif()

cowrk_add_scenario(one-request scenarios/one_request.cpp)
cowrk_add_scenario(one-field scenarios/one_field.cpp)

add_executable(example-executors ${PROJECT_SOURCE_DIR}/apps/examples/executors.cpp)
target_link_libraries(example-executors PRIVATE cowrk::cowrk benchmark::benchmark_main)
