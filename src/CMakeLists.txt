# One target a layer. A layer may use only the layers that it names here and those below them;
# scripts/layers reads these lines and checks that.
function(cowrk_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;LIBRARIES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(cowrk_${name} OBJECT ${sources})
  target_include_directories(cowrk_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
  list(TRANSFORM layer_USES PREPEND cowrk_)
  target_link_libraries(cowrk_${name} PUBLIC ${layer_USES} fmt::fmt PRIVATE ${layer_LIBRARIES})
  set(layers ${layers} cowrk_${name} PARENT_SCOPE)
endfunction()

# A folder of modules/ that is built only if its libraries were FOUND, and that is loaded only when a run needs it.
# It may use the headers of the layers that it names, but links to none of their code.
function(cowrk_module name)
  cmake_parse_arguments(PARSE_ARGV 1 module "" "FOUND" "USES;LIBRARIES")
  if(NOT module_FOUND)
    message(STATUS "The libraries for the module ${name} were not found, so it will not be built")
    return()
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS modules/${name}/*.cpp)
  add_library(cowrk_${name} MODULE ${sources})
  set_target_properties(cowrk_${name} PROPERTIES PREFIX "" OUTPUT_NAME cowrk-${name}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/cowrk)
  target_include_directories(cowrk_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(cowrk_${name} PRIVATE fmt::fmt ${module_LIBRARIES})
  if(COWRK_INSTALL)
    install(TARGETS cowrk_${name} DESTINATION ${module_dir})
  endif()
  set(modules ${modules} ${name} PARENT_SCOPE)
endfunction()

set(layers "")
set(modules "")
cowrk_layer(core LIBRARIES Threads::Threads)
cowrk_layer(text USES core LIBRARIES Boost::headers simdjson::simdjson OpenSSL::Crypto)
set_source_files_properties(text/boost_json.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
cowrk_layer(system USES text LIBRARIES ${CMAKE_DL_LIBS})
cowrk_layer(metrics USES text LIBRARIES Boost::headers OpenSSL::Crypto ZLIB::ZLIB)
cowrk_layer(io USES system LIBRARIES PkgConfig::liburing)
cowrk_layer(net USES io LIBRARIES OpenSSL::SSL)
cowrk_layer(loop USES net)
cowrk_layer(wire USES system LIBRARIES OpenSSL::Crypto PkgConfig::brotli PkgConfig::zstd ZLIB::ZLIB)
target_link_libraries(cowrk_wire PUBLIC Boost::headers)
cowrk_layer(secrets USES wire net metrics)
cowrk_layer(client USES secrets)
cowrk_layer(engine USES client)
cowrk_layer(workloads USES engine loop LIBRARIES PkgConfig::luajit ${CMAKE_DL_LIBS})
cowrk_layer(importers USES workloads LIBRARIES Boost::headers)
cowrk_layer(serve USES wire net)
cowrk_layer(analysis USES metrics)
cowrk_layer(report USES metrics system LIBRARIES Boost::headers)
cowrk_layer(app USES workloads analysis report serve)
cowrk_layer(cli USES app importers LIBRARIES PkgConfig::toml)
cowrk_module(protobuf USES wire LIBRARIES PkgConfig::protobuf FOUND "${protobuf_FOUND}")
if(TARGET cowrk_protobuf)
  # A module links to no layer, so it builds its own copy of the one file that it needs.
  target_sources(cowrk_protobuf PRIVATE text/utf8.cpp)
endif()
cowrk_module(xdp USES io LIBRARIES PkgConfig::xdp FOUND "${xdp_FOUND}")
cowrk_module(quic USES wire LIBRARIES PkgConfig::quic Boost::headers FOUND "${quic_FOUND}")
cowrk_module(html USES workloads LIBRARIES PkgConfig::gumbo FOUND "${gumbo_FOUND}")
cowrk_module(regex USES workloads LIBRARIES PkgConfig::re2 FOUND "${re2_FOUND}")
cowrk_module(psl USES client LIBRARIES PkgConfig::psl FOUND "${psl_FOUND}")
# These call nothing in the C library, but Debian wants every library to name it.
foreach(name IN ITEMS html psl)
  target_link_options(cowrk_${name} PRIVATE LINKER:--no-as-needed)
endforeach()
target_include_directories(cowrk_workloads SYSTEM PRIVATE ${gumbo_INCLUDE_DIRS})

# These layers do no work for each request outside their headers, and their pages are a large part of a run's memory.
foreach(name IN ITEMS analysis app cli metrics report secrets system)
  target_compile_options(cowrk_${name} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()
# These run on the load's threads.
set_source_files_properties(metrics/request_sample.cpp metrics/sampled_request.cpp metrics/tail_recorder.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)

list(JOIN modules , module_names)
target_compile_definitions(cowrk_system PRIVATE COWRK_MODULES="${module_names}")

file(GLOB public_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/cowrk/*.hpp)
cowrk_embed(cowrk_workloads public_headers ${public_headers})
cowrk_embed(cowrk_workloads lua_prelude workloads/lua/wrk.lua)
cowrk_embed(cowrk_report page_assets report/page.css report/charts.js)

# Every layer, linked whole into the project's own programs.
list(TRANSFORM layers REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
add_library(cowrk_layers INTERFACE)
target_link_libraries(cowrk_layers INTERFACE ${layers} ${objects})
foreach(name IN LISTS modules)
  add_dependencies(cowrk_layers cowrk_${name})
endforeach()

file(STRINGS ${PROJECT_SOURCE_DIR}/include/cowrk/scenario.hpp binary_interface REGEX "int binary_interface =")
string(REGEX MATCH "[0-9]+" binary_interface "${binary_interface}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/cowrk/scenario.hpp)

# What other projects link: it is shared, so that they need no development package but fmt's.
add_library(cowrk_library SHARED ${objects})
add_library(cowrk::cowrk ALIAS cowrk_library)
set_target_properties(cowrk_library PROPERTIES OUTPUT_NAME cowrk EXPORT_NAME cowrk INSTALL_RPATH $ORIGIN/cowrk
                      VERSION ${binary_interface}.0.0 SOVERSION ${binary_interface})
target_link_libraries(cowrk_library PUBLIC fmt::fmt PRIVATE "$<BUILD_INTERFACE:cowrk_cli>")
add_dependencies(cowrk_library cowrk_layers)
target_link_options(cowrk_library PRIVATE LINKER:-Bsymbolic-functions)
target_compile_features(cowrk_library PUBLIC cxx_std_20)
target_include_directories(cowrk_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
